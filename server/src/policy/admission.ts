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
  let request = requestFor({ ...applied, namespace: applied.namespace ?? 'default' });

  const run = (rule: PodRule): void => {
    const judged = judgeBy(rule, request, applied.namespace === undefined);
    if (!judged) return;
    const { mutated, unknown, podSecurity, faults } = judged;
    (unknown || podSecurity || faults.length > 0 ? objections : passed).push(judged);
    if (!mutated) return;
    const before = podIn(request);
    request = requestWith(request, mutated);
    if (!isDeepStrictEqual(before, podIn(request))) mutations.push({ rule, before, after: podIn(request) });
  };
  const step = (rule: PodRule | 'next'): void => {
    if (rule === 'next') request = requestAfter(request) ?? request;
    else run(rule);
  };
  const giveUp = (rule: PodRule | 'next', unknown: Unknown): void => {
    if (rule !== 'next')
      objections.push({ rule, mode: rule.match(request)?.mode ?? 'audit', request, faults: [], unknown });
  };

  // All requests share one time limit, because starting that costs more than a rule does.
  const steps: (PodRule | 'next')[] = [...rules];
  for (let later = requestAfter(request); later; later = requestAfter(later)) steps.push('next', ...rules);
  boundedEach(steps, step, giveUp);
  return { objections, mutations, passed };
}

function podIn({ object, template = [] }: AdmissionRequest): DataMap {
  return mapAt(object(), ...template);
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
  const outcome = orUnknown(() => matched.run());
  if (isUnknown(outcome)) return { rule, mode, request, faults: [], unknown: matched.unknown ?? outcome };

  const { faults = [], mutated, podSecurity } = outcome;
  const changes = mutated !== undefined && !isDeepStrictEqual(mutated, request.object());
  const { unknown } = matched;
  if (unknown && (changes || faults.length > 0)) return { rule, mode, request, faults: [], unknown };
  if (podSecurity) return { rule, mode, request, faults: [], podSecurity, unknown };
  return { rule, mode, request, faults: narrowed(faults, rule, request), mutated: changes ? mutated : undefined };
}
