// Takes a workload's requests through the policies in the cluster's order: each is mutated, then validated, and the next
// is made from the result.
import { isDeepStrictEqual } from 'node:util';
import { noticingTexts } from '../expressions/reads';
import { asAssumed, type Mode } from '../findings/finding';
import {
  type AdmissionRequest,
  type Applied,
  assumingDefault,
  requestAfter,
  requestFor,
  requestWith,
  withoutNamespace,
} from '../kubernetes/admission-request';
import { isPlaceholder } from '../kubernetes/resource';
import { typedValues } from '../kubernetes/schema';
import { isUnknown, type Unknown } from '../kubernetes/tristate';
import { mapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import type { Value } from '../yaml/value';
import { narrowed } from './narrow';
import type { Fault, PodRule, PodSecurityDemand, RuleMatch, RuleOutcome } from './pod-rule';
import { runLimited } from './runaway';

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
  readonly provisional: readonly ProvisionalPass[];
}

/** A validating rule passed, but looked at a field whose value is a variable that nothing sets. */
interface ProvisionalPass extends Pick<Objection, 'rule' | 'mode'> {
  readonly field: Value;
}

export function admit(rules: readonly PodRule[], applied: Applied): Admission {
  const objections: Objection[] = [];
  const mutations: Mutation[] = [];
  const provisional: ProvisionalPass[] = [];
  const placeholders = placeholdersIn(applied);

  /** Gives the request as the rule leaves it. */
  const step = (request: AdmissionRequest, rule: PodRule): AdmissionRequest => {
    const judged = judgeBy(rule, request, applied.namespace === undefined, placeholders);
    if (!judged) return request;
    const { mutated, unknown, podSecurity, faults, mode, placeholder } = judged;
    if (unknown || podSecurity || faults.length > 0) objections.push(judged);
    else if (placeholder && rule.stage === 'validate') provisional.push({ rule, mode, field: placeholder });
    if (!mutated) return request;
    const next = requestWith(request, mutated);
    const [before, after] = [podIn(request), podIn(next)];
    if (!isDeepStrictEqual(before, after)) mutations.push({ rule, before, after });
    return next;
  };

  let request: AdmissionRequest | undefined = requestFor(assumingDefault(applied));
  while (request) request = requestAfter(rules.reduce(step, request));
  return { objections, mutations, provisional };
}

function placeholdersIn({ workload }: Applied): Value[] {
  const fields = workload?.pod ? typedValues(workload.pod) : [];
  return fields.map(({ value }) => value).filter(isPlaceholder);
}

function podIn({ object, template = [] }: AdmissionRequest): DataMap {
  return mapAt(object(), ...template);
}

interface Judged extends Objection, Pick<RuleOutcome, 'mutated'> {
  /** The first of the workload's placeholders that the rule looked at. */
  readonly placeholder?: Value;
}

/** Nothing if the rule does not apply. With `isAssumed`, the request's namespace is only an assumption. */
function judgeBy(
  rule: PodRule,
  request: AdmissionRequest,
  isAssumed: boolean,
  placeholders: readonly Value[],
): Judged | undefined {
  const inAny = isAssumed ? rule.match(withoutNamespace(request)) : undefined;
  if (isAssumed && !inAny) return undefined;
  const inOwn = rule.match(request);
  // A validation for other namespaces is run all the same, since the resource may be applied to one of them.
  const matched = inOwn ?? (rule.stage === 'validate' ? inAny : undefined);
  if (!matched) return undefined;

  let placeholder: Value | undefined;
  const notice = (text: string): void => {
    placeholder ??= placeholders.find(({ string = '' }) => text.includes(string));
  };
  const { result: outcome, isExceeded } = noticingTexts(notice, () =>
    runLimited(rule, inOwn ? request : withoutNamespace(request), matched.run),
  );
  const dependsOnNamespace = (any: RuleMatch): boolean =>
    any.unknown !== undefined || (objects(outcome) && !objectsInAny(rule, any, request));
  const mode =
    matched.mode === 'enforce' && inAny && dependsOnNamespace(inAny) ? asAssumed(matched.mode) : matched.mode;
  if (isUnknown(outcome)) return { rule, mode, request, faults: [], unknown: matched.unknown ?? outcome };

  const { faults = [], mutated, podSecurity } = outcome;
  const changes = mutated !== undefined && !isDeepStrictEqual(mutated, request.object());
  const { unknown } = matched;
  if (unknown && (changes || faults.length > 0)) return { rule, mode, request, faults: [], unknown };
  if (podSecurity) return { rule, mode, request, faults: [], podSecurity, unknown };
  // Narrowing runs the rule again, and it would only meet its limit again.
  const exact = isExceeded ? faults : narrowed(faults, rule, request);
  return { rule, mode, request, faults: exact, mutated: changes ? mutated : undefined, placeholder };
}

function objects(outcome: RuleOutcome | Unknown): boolean {
  return !isUnknown(outcome) && (outcome.podSecurity !== undefined || (outcome.faults ?? []).length > 0);
}

/** Whether the rule objects whatever the namespace is. It is run on a request in which that is unknown. */
function objectsInAny(rule: PodRule, match: RuleMatch, request: AdmissionRequest): boolean {
  return objects(runLimited(rule, withoutNamespace(request), match.run).result);
}
