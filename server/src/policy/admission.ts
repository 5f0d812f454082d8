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
import { CONTAINER_LISTS, containerOf } from '../kubernetes/pod';
import { isUnknown, orUnknown, type Unknown } from '../kubernetes/tristate';
import { listAt, mapAt, withMapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { startsWith } from '../yaml/value';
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
  return { ...head, faults: byContainer(faults, rule, request), mutated: changes ? mutated : undefined };
}

/**
 * An expression stops at the first container that fails it, or reads all of them. Running it on each container alone
 * shows which are at fault, and where.
 */
function byContainer(faults: readonly Fault[], rule: PodRule, request: AdmissionRequest): readonly Fault[] {
  const isVague = ({ isGuess, path }: Fault): boolean => isGuess === true && (!path || containerOf(path) !== undefined);
  if (!faults.some(isVague) || !request.template) return faults;
  const path = [...request.template, 'spec'];
  const spec = mapAt(request.object(), ...path);
  const containers = CONTAINER_LISTS.flatMap((list) =>
    listAt(spec, list).map((container, index) => ({ list, container, index })),
  );
  if (containers.length < 2) return faults;

  const own = containers.flatMap(({ list, container, index }) => {
    const alone = { ...spec, initContainers: [], ephemeralContainers: [], containers: [], [list]: [container] };
    const object = withMapAt(request.object(), path, alone);
    const outcome = orUnknown(() => rule.match({ ...request, object: () => object })?.run());
    const found = isUnknown(outcome) ? [] : (outcome?.faults ?? []);
    const at = [...path, list, 0];
    return found.flatMap((fault) =>
      fault.path && startsWith(fault.path, at) ? { ...fault, path: fault.path.with(at.length - 1, index) } : [],
    );
  });
  return own.length > 0 ? [...faults.filter((fault) => !isVague(fault)), ...own] : faults;
}
