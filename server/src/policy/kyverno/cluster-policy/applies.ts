// Whether a rule applies to a request that it selects: the webhook's conditions, the exceptions and the preconditions.
import { evaluateConditions } from '../../../expressions/conditions';
import { noteRead } from '../../../expressions/reads';
import type { AdmissionRequest } from '../../../kubernetes/admission-request';
import { all, any, ExpressionFailure, not, type Tristate, Unknown } from '../../../kubernetes/tristate';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import { activationOf, conditionsHold } from '../../activation';
import type { PolicySource } from '../../source';
import { exceptionsToRule, type MatchedException } from '../exceptions';
import { entriesOf } from './rules';

/** A rule, or its copy for controllers, under the name that exceptions know it by. */
export interface NamedRule {
  readonly source: PolicySource;
  readonly rule: Value;
  readonly name: string;
}

interface Applicability {
  readonly applies: Tristate;
  /** Why a condition gives an error in the cluster too. */
  readonly failure?: string;
  /** Those of `podSecurity` in the exceptions that apply. */
  readonly exclusions?: readonly Value[];
}

/** `scope` has the variables of the preconditions, and `exceptionScope` gives those of the exceptions. */
export function applicability(
  { source, rule, name }: NamedRule,
  request: AdmissionRequest,
  scope: DataMap,
  exceptionScope = (): DataMap => scope,
): Applicability {
  const webhookConditions = source.resource.value.get('spec', 'webhookConfiguration', 'matchConditions');
  const isSent = webhookConditions.isUnset || conditionsHold(webhookConditions, activationOf(request, source.project));
  if (isSent instanceof ExpressionFailure) return { applies: true, failure: isSent.why };
  if (!isSent) return { applies: false };
  // Unquoted, a name such as `n` or `on` is a boolean, and the cluster does not take the policy.
  if (rule.get('context').items.some((entry) => entry.get('name').string === undefined))
    throw new Unknown('a name in its context is not a string');

  const exceptions = exceptionsToRule(source, name, request, exceptionScope);
  const isInPart = ({ spec, applies }: MatchedException): boolean =>
    applies === true && rule.get('validate', 'podSecurity').isSet && spec.get('podSecurity').items.length > 0;
  const isExcepted = any(exceptions.filter((exception) => !isInPart(exception)).map(({ applies }) => applies));

  const preconditions = evaluateConditions(rule.get('preconditions'), scope);
  const { truth, read } = preconditions;
  const failure = truth !== false && entriesOf(rule).length > 0 ? preconditions.failure : preconditions.reachedFailure;
  if (failure !== undefined && read) noteRead(read);
  return {
    applies: all([isSent, failure !== undefined || truth, not(isExcepted)]),
    failure,
    exclusions: exceptions.filter(isInPart).flatMap(({ spec }) => spec.get('podSecurity').items),
  };
}
