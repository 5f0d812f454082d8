// Whether a rule applies to a request that it selects: the webhook's conditions, the exceptions and the preconditions.
import { evaluateConditions } from '../../../expressions/conditions';
import { noteRead } from '../../../expressions/reads';
import type { AdmissionRequest } from '../../../kubernetes/admission-request';
import { POLICY_KINDS } from '../../../kubernetes/policy-kinds';
import { all, any, ExpressionFailure, not, type Tristate, Unknown } from '../../../kubernetes/tristate';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import { activationOf, conditionsHold } from '../../activation';
import type { PolicySource } from '../../source';
import { excusesAmong, type MatchedException } from '../exceptions';
import { exceptionsToRule } from './exceptions';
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
  /** The exceptions that only excuse some checks of a `podSecurity`. */
  readonly inPart?: readonly MatchedException[];
  readonly excusedBy?: readonly string[];
}

/** `scope` has the variables of the preconditions, and `exceptionScope` gives those of the exceptions. */
type ApplicabilityTest = (request: AdmissionRequest, scope: DataMap, exceptionScope?: () => DataMap) => Applicability;

export function compileApplicability({ source, rule, name }: NamedRule): ApplicabilityTest {
  const webhookConditions = source.resource.value.get('spec', 'webhookConfiguration', 'matchConditions');
  const isAlwaysSent = webhookConditions.isUnset;
  const preconditions = rule.get('preconditions');
  // Unquoted, a name such as `n` or `on` is a boolean, and the cluster does not take the policy.
  const hasBadName = rule.get('context').items.some((entry) => entry.get('name').string === undefined);
  const hasExceptions = source.others(POLICY_KINDS.exception).length > 0;
  const isForImages = entriesOf(rule).length > 0;
  const isInPart = ({ spec, applies }: MatchedException): boolean =>
    applies === true && rule.get('validate', 'podSecurity').isSet && spec.get('podSecurity').items.length > 0;

  return (request, scope, exceptionScope = () => scope) => {
    const isSent = isAlwaysSent || conditionsHold(webhookConditions, activationOf(request, source.project));
    if (isSent instanceof ExpressionFailure) return { applies: true, failure: isSent.why };
    if (!isSent) return { applies: false };
    if (hasBadName) throw new Unknown('a name in its context is not a string');

    const exceptions = hasExceptions ? exceptionsToRule(source, name, request, exceptionScope) : [];
    const isExcepted = any(exceptions.map((exception) => !isInPart(exception) && exception.applies));
    const { truth, read, failure: anyFailure, reachedFailure } = evaluateConditions(preconditions, scope);
    const failure = isForImages && truth !== false ? anyFailure : reachedFailure;
    if (failure !== undefined && read) noteRead(read);
    return {
      applies: all([isSent, failure !== undefined || truth, not(isExcepted)]),
      failure,
      inPart: exceptions.filter(isInPart),
      excusedBy: truth ? excusesAmong(exceptions) : undefined,
    };
  };
}
