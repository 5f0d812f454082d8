// Takes a workload's requests through the policies in the cluster's order: each is mutated, then validated, and the next
// is made from the result.
import { isDeepStrictEqual } from 'node:util';
import { boundedEach } from '../expressions/bounded';
import type { Mode } from '../findings/finding';
import {
  type AdmissionRequest,
  type Applied,
  requestAfter,
  requestFor,
  requestWith,
  withoutNamespace,
} from '../kubernetes/admission-request';
import { isUnknown, orUnknown, type Unknown } from '../kubernetes/tristate';
import { mapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { narrowed } from './narrow';
import type { Fault, PodRule, PodSecurityDemand, RuleOutcome } from './pod-rule';

/** One mutation that changed the pod or its template. Both objects hold the pod's `metadata` and `spec`. */
export interface Mutation {
  readonly rule: PodRule;
  readonly before: DataMap;
  readonly after: DataMap;
}

/** What one rule has against one request, or why that is not known. */
export interface Objection {
  readonly rule: PodRule;
  readonly mode: Mode;
  readonly request: AdmissionRequest;
  readonly faults: readonly Fault[];
  readonly podSecurity?: PodSecurityDemand;
  readonly unknown?: Unknown;
}

export interface Admission {
  readonly objections: readonly Objection[];
  readonly mutations: readonly Mutation[];
  /** The validating rules that were run on one of the requests. */
  readonly passed: readonly Pick<Objection, 'rule' | 'mode'>[];
}

/** A resource that names no namespace is judged in `default`, as kubectl would apply it. */
export function admit(rules: readonly PodRule[], applied: Applied): Admission {
  const objections: Objection[] = [];
  const mutations: Mutation[] = [];
  const passed: Pick<Objection, 'rule' | 'mode'>[] = [];
  let request: AdmissionRequest | undefined = requestFor({ ...applied, namespace: applied.namespace ?? 'default' });

  for (; request; request = requestAfter(request)) {
    let current: AdmissionRequest = request;
    const step = (rule: PodRule): void => {
      const judged = judgeBy(rule, current, applied.namespace === undefined);
      if (!judged) return;
      const { mutated, ...objection } = judged;
      if (objection.unknown || objection.podSecurity || objection.faults.length > 0) objections.push(objection);
      else passed.push(objection);
      if (!mutated) return;
      const next = requestWith(current, mutated);
      const [before, after] = [current, next].map(({ object, template = [] }) => mapAt(object(), ...template));
      if (before && after && !isDeepStrictEqual(before, after)) mutations.push({ rule, before, after });
      current = next;
    };
    boundedEach(rules, step, (rule, unknown) => {
      objections.push({ rule, mode: rule.match(current)?.mode ?? 'audit', request: current, faults: [], unknown });
    });
    request = current;
  }
  return { objections, mutations, passed };
}

/** Nothing if the rule does not apply. With `isAssumed`, the request's namespace is only an assumption. */
function judgeBy(rule: PodRule, request: AdmissionRequest, isAssumed: boolean): (Objection & RuleOutcome) | undefined {
  const inAny = isAssumed ? rule.match(withoutNamespace(request)) : undefined;
  if (isAssumed && !inAny) return undefined;
  const inOwn = rule.match(request);
  // A validation for other namespaces is run all the same, since the resource may be applied to one of them.
  const matched = inOwn ?? (rule.stage === 'validate' ? inAny : undefined);
  if (!matched) return undefined;

  const dependsOnNamespace = isAssumed && (inAny?.unknown !== undefined || /namespace/i.test(rule.text));
  const mode = matched.mode === 'enforce' && dependsOnNamespace ? 'assumed' : matched.mode;
  const head = { rule, mode, request, faults: [] };
  const outcome = orUnknown(() => matched.run());
  if (isUnknown(outcome)) return { ...head, unknown: matched.unknown ?? outcome };

  const { faults = [], mutated, podSecurity } = outcome;
  const changes = mutated !== undefined && !isDeepStrictEqual(mutated, request.object());
  if (matched.unknown && (changes || faults.length > 0)) return { ...head, unknown: matched.unknown };
  if (podSecurity) return { ...head, podSecurity, unknown: matched.unknown };
  return { ...head, faults: narrowed(faults, rule, request), mutated: changes ? mutated : undefined };
}
