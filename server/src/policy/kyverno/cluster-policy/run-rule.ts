// What a rule that validates or mutates makes of a request which it matches.
import { isDeepStrictEqual } from 'node:util';
import { compileConditions } from '../../../expressions/conditions';
import { maskedIn } from '../../../expressions/masked';
import { type AdmissionRequest, requestWith } from '../../../kubernetes/admission-request';
import { all, any, ExpressionFailure, not, type Tristate, Unknown } from '../../../kubernetes/tristate';
import { mapAt } from '../../../yaml/data';
import type { DataMap } from '../../../yaml/node';
import type { Path, Value } from '../../../yaml/value';
import { activationOf, conditionsHold } from '../../activation';
import { runWithParams } from '../../params';
import { outcomeOfError, type RuleOutcome } from '../../pod-rule';
import type { PolicySource } from '../../source';
import { exceptionsToRule, type MatchedException } from '../exceptions';
import { mutatedBy } from './mutate';
import { demandOf } from './pod-security';
import { failsClosed } from './rules';
import { scopeOf } from './scope';
import { compileCheck, unlessFailed } from './validate';

/** A rule as it stands for one kind of request: itself, or its copy for controllers. */
export interface RuleCopy {
  readonly source: PolicySource;
  readonly rule: Value;
  readonly name: string;
  /** Where its patterns and patches start. */
  readonly path: Path;
}

/** Throws an `Unknown` when there is no answer. */
export type RuleRun = (request: AdmissionRequest) => RuleOutcome;

/** The rule's `validate` or `mutate`. */
type RuleAction = (input: ActionInput) => RuleOutcome;

interface ActionInput extends Pick<Excuse, 'exclusions'> {
  readonly request: AdmissionRequest;
  readonly object: DataMap;
  readonly scope: DataMap;
}

/** What the exceptions do to a rule. */
interface Excuse {
  readonly isExcepted: Tristate;
  /** Those of `podSecurity` in the exceptions that apply. */
  readonly exclusions: readonly Value[];
}

const NO_EXCUSE: Excuse = { isExcepted: false, exclusions: [] };

export function compileRun(copy: RuleCopy): RuleRun {
  const run = compileIfApplicable(copy);
  return (request) => {
    try {
      return run(request);
    } catch (error) {
      if (!(error instanceof ExpressionFailure)) throw error;
      return outcomeOfError(error, failsClosed(copy.source.resource.value.get('spec')));
    }
  };
}

/** A condition that is unknown matters only if the rule would do something. */
function compileIfApplicable(copy: RuleCopy): RuleRun {
  const { source, rule } = copy;
  const webhookConditions = source.resource.value.get('spec', 'webhookConfiguration', 'matchConditions');
  const isAlwaysSent = webhookConditions.isUnset;
  // Unquoted, a name such as `n` or `on` is a boolean, and the cluster does not take the policy.
  const hasBadName = rule.get('context').items.some((entry) => entry.get('name').string === undefined);
  const preconditions = compileConditions(rule.get('preconditions'));
  const masked = maskedIn(rule.get('validate')) ?? maskedIn(rule.get('mutate'));
  const action = rule.get('validate').isUnset ? compileMutation(copy) : compileValidation(copy);

  return (request) => {
    const isSent = isAlwaysSent || conditionsHold(webhookConditions, activationOf(request, source.project));
    if (isSent instanceof ExpressionFailure) throw isSent;
    if (!isSent) return {};
    if (hasBadName) throw new Unknown('a name in its context is not a string');

    const scope = scopeOf(source, rule, request);
    const { isExcepted, exclusions } = source.exceptions.length > 0 ? excuseFor(copy, request, scope) : NO_EXCUSE;
    const applies = all([isSent, unlessFailed(preconditions(scope)).truth, not(isExcepted)]);
    if (!applies) return {};
    if (masked) throw masked;

    const outcome = action({ request, object: request.object(), scope, exclusions });
    if (applies === true) return outcome;
    const changes = outcome.mutated && !isDeepStrictEqual(outcome.mutated, request.object());
    if (outcome.faults?.length || changes || outcome.podSecurity) throw new Unknown(applies.why);
    return outcome;
  };
}

function excuseFor({ source, rule, name }: RuleCopy, request: AdmissionRequest, scope: DataMap): Excuse {
  const exceptions = exceptionsToRule(source, name, request, () => scope);
  const isInPart = ({ spec, applies }: MatchedException): boolean =>
    applies === true && rule.get('validate', 'podSecurity').isSet && spec.get('podSecurity').items.length > 0;
  return {
    isExcepted: any(exceptions.filter((exception) => !isInPart(exception)).map(({ applies }) => applies)),
    exclusions: exceptions.filter(isInPart).flatMap(({ spec }) => spec.get('podSecurity').items),
  };
}

function compileMutation({ source, rule, path }: RuleCopy): RuleAction {
  return ({ request, object, scope }) => {
    const scopeFor = (current: DataMap): DataMap =>
      current === object ? scope : scopeOf(source, rule, requestWith(request, current));
    return { mutated: mutatedBy(rule.get('mutate'), object, { source, scopeFor, path, depth: 0 }) };
  };
}

function compileValidation({ source, rule, path }: RuleCopy): RuleAction {
  const validate = rule.get('validate');
  const message = validate.get('message').string ?? '';
  const cel = validate.get('cel');
  if (cel.isSet) {
    // Here an error is a failure, whatever the failure policy.
    const lists = { conditions: rule.get('celPreconditions'), validations: cel.get('expressions') };
    const checks = { spec: cel, ...lists, failsClosed: true, message };
    return ({ request }) => runWithParams(checks, cel.get('paramRef'), request, source.project);
  }

  const podSecurity = validate.get('podSecurity');
  if (podSecurity.isSet) {
    const own = podSecurity.get('exclude').items;
    return ({ exclusions }) => ({ podSecurity: demandOf(podSecurity, [...own, ...exclusions]) });
  }

  const unevaluated = unevaluatedCheck(validate);
  const check = compileCheck(validate, { source, message, depth: 0 });
  return ({ object, scope }) => {
    if (unevaluated) throw unevaluated;
    return { faults: check({ scope, root: mapAt(object, ...path), path }) };
  };
}

/** Why a rule's `validate` is of a sort that Podmit does not evaluate, if that is so. */
export function unevaluatedCheck(validate: Value): Unknown | undefined {
  const key = ['manifests', 'assert'].find((name) => validate.get(name).keys.length > 0);
  return key ? new Unknown(`Podmit does not evaluate validate.${key}`, validate.get(key)) : undefined;
}
