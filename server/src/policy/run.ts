// Runs the policies' rules on the requests of one workload, and keeps what they find.
import { isDeepStrictEqual } from 'node:util';
import { noticingTexts } from '../expressions/reads';
import { asAssumed, type Mode } from '../findings/finding';
import {
  type AdmissionRequest,
  type Doubt,
  isForClaim,
  requestWith,
  withoutNamespace,
} from '../kubernetes/admission-request';
import { drawnAgain, STAND_IN } from '../kubernetes/controllers';
import { isUnknown, Unknown } from '../kubernetes/tristate';
import type { Workload } from '../kubernetes/workload';
import { weakMemo } from '../util/memo';
import { mapAt, stringAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import type { Value } from '../yaml/value';
import { narrowed } from './narrow';
import type { PolicyViolation, PodRule, RequiredStandard, RuleMatch, RuleOutcome } from './pod-rule';
import { runLimited } from './runaway';

/** One mutation that changed the pod or its template. Both objects hold the pod's `metadata` and `spec`. */
export interface Mutation {
  readonly rule: PodRule;
  readonly before: DataMap;
  readonly after: DataMap;
}

/** What one rule makes of one request, or why that is not known. */
export interface RuleResult {
  readonly rule: PodRule;
  readonly mode: Mode;
  readonly request: AdmissionRequest;
  readonly violations: readonly PolicyViolation[];
  readonly podSecurity?: RequiredStandard;
  readonly unknown?: Unknown;
  readonly mutated?: DataMap;
  readonly excusedBy?: readonly string[];
  readonly isInvoked?: boolean;
  /** The first of the workload's placeholders that the rule looked at. */
  readonly placeholder?: Value;
}

export class PolicyRun {
  /** Those that are no pass. */
  readonly results: RuleResult[] = [];
  readonly mutations: Mutation[] = [];
  /** The exceptions that spared the workload a rule. */
  readonly exceptions = new Set<string>();
  /** The mutations whose conditions have held, whether or not they changed anything. */
  readonly invoked = new Set<PodRule>();

  constructor(
    readonly workload: Workload,
    /** The namespace of the requests is only an assumption. */
    private readonly isAssumed: boolean,
    /** The fields whose value is a variable that nothing sets. */
    private readonly placeholders: readonly Value[],
  ) {}

  /** Gives the request as the rule leaves it. */
  apply(rule: PodRule, request: AdmissionRequest): AdmissionRequest {
    const seen = request.outline && rule.stage === 'validate' ? outlineOf(request) : request;
    const result = resultOf(rule, seen, this.isAssumed, this.placeholders);
    if (!result) return request;
    for (const exception of result.excusedBy ?? []) this.exceptions.add(exception);
    const { mutated, unknown, podSecurity, violations, placeholder } = result;
    if (unknown || podSecurity || violations.length > 0) this.results.push(result);
    // A rule that passed on a value which comes later may yet fail.
    else if (placeholder && rule.stage === 'validate')
      this.results.push({ ...result, unknown: placeholderIn(placeholder) });
    if (result.isInvoked) this.invoked.add(rule);
    if (!mutated) return request;
    const next = requestWith(request, mutated);
    const [before, after] = [podIn(request), podIn(next)];
    if (!isForClaim(request) && !isDeepStrictEqual(before, after)) this.mutations.push({ rule, before, after });
    return next;
  }
}

/** A validation that reads only the metadata of an operator's pod has a result. */
const outlineOf = weakMemo((request: AdmissionRequest) => ({ ...request, object: request.outline ?? request.object }));

function podIn({ object, template = [] }: AdmissionRequest): DataMap {
  return mapAt(object(), ...template);
}

/** Nothing if the rule does not apply. */
function resultOf(
  rule: PodRule,
  request: AdmissionRequest,
  isAssumed: boolean,
  placeholders: readonly Value[],
): RuleResult | undefined {
  const inAny = isAssumed ? rule.match(withoutNamespace(request)) : undefined;
  if (isAssumed && !inAny) return undefined;
  const inOwn = rule.match(request);
  // A validation for other namespaces is run all the same, since the resource may be applied to one of them.
  const matched = inOwn ?? (rule.stage === 'validate' ? inAny : undefined);
  if (!matched) return undefined;

  let placeholder: Value | undefined;
  let readsStandIn = false;
  const notice = (text: string): void => {
    readsStandIn ||= text.includes(STAND_IN);
    placeholder ??= placeholders.find(({ string = '' }) => text.includes(string));
  };
  const { result: outcome, isExceeded } = noticingTexts(notice, () =>
    runLimited(rule, inOwn ? request : withoutNamespace(request), matched.run),
  );
  const dependsOnNamespace = (any: RuleMatch): boolean =>
    any.unknown !== undefined || (fails(outcome) && !failsInAny(rule, any, request));
  const mode = inAny && matched.mode !== 'audit' && dependsOnNamespace(inAny) ? asAssumed(matched.mode) : matched.mode;
  if (isUnknown(outcome)) return { rule, mode, request, violations: [], unknown: matched.unknown ?? outcome };

  const { violations = [], mutated, podSecurity, excusedBy } = outcome;
  const changes = mutated !== undefined && !isDeepStrictEqual(mutated, request.object());
  const doubt =
    rule.stage === 'validate' && inOwn && !isExceeded && decidingDoubt(rule, inOwn, request, outcome, readsStandIn);
  if (doubt) return { rule, mode, request, violations: [], unknown: new Unknown(doubt.why) };
  const { unknown } = matched;
  if (unknown && (changes || violations.length > 0)) return { rule, mode, request, violations: [], unknown };
  if (podSecurity) return { rule, mode, request, violations: [], podSecurity, unknown, excusedBy };
  // Narrowing runs the rule again, and it would only meet its limit again. An outline has no containers.
  const exact = isExceeded || request.outline ? violations : narrowed(violations, rule, request);
  return {
    rule,
    mode,
    request,
    violations: exact,
    mutated: changes ? mutated : undefined,
    isInvoked: !!mutated,
    placeholder,
    excusedBy,
  };
}

const GENERATED: Doubt = { why: 'it depends on a name or a hash that the cluster generates', otherwise: drawnAgain };

/** A guess in the request that the outcome depends on. The rule is run again with the other guess. */
function decidingDoubt(
  rule: PodRule,
  match: RuleMatch,
  request: AdmissionRequest,
  outcome: RuleOutcome,
  readsStandIn: boolean,
): Doubt | undefined {
  // A text of the user's own that looks like a stand-in must not be changed.
  const isGenerated = readsStandIn && !request.applied.resource.document.text.includes(STAND_IN);
  return [...(request.doubts ?? []), ...(isGenerated ? [GENERATED] : [])].find((doubt) => {
    const { result } = runLimited(rule, variantsOf(request)(doubt), match.run);
    return !isUnknown(result) && fails(result) !== fails(outcome);
  });
}

/** All rules share them, so that each is converted for CEL once. */
const variantsOf = weakMemo((request: AdmissionRequest) =>
  weakMemo(({ otherwise }: Doubt): AdmissionRequest => {
    const object = otherwise(request.object());
    return { ...request, name: stringAt(object, 'metadata', 'name') ?? request.name, object: () => object };
  }),
);

function fails(outcome: RuleOutcome | Unknown): boolean {
  return !isUnknown(outcome) && (outcome.podSecurity !== undefined || (outcome.violations ?? []).length > 0);
}

/** Whether the rule fails whatever the namespace is. It is run on a request in which that is unknown. */
function failsInAny(rule: PodRule, match: RuleMatch, request: AdmissionRequest): boolean {
  return fails(runLimited(rule, withoutNamespace(request), match.run).result);
}

export function placeholderIn({ path }: Value): Unknown {
  return new Unknown(`a variable stands for the value of ${path.findLast((step) => typeof step === 'string')}`);
}
