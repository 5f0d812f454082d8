// What a rule that validates or mutates makes of a request which it matches.
import { isDeepStrictEqual } from 'node:util';
import { maskedIn } from '../../../expressions/masked';
import { type AdmissionRequest, requestWith } from '../../../kubernetes/admission-request';
import { ExpressionFailure, Unknown } from '../../../kubernetes/tristate';
import { mapAt } from '../../../yaml/data';
import type { DataMap } from '../../../yaml/node';
import type { Path, Value } from '../../../yaml/value';
import { outcomeOfError, type RuleOutcome, type RuleRun } from '../../pod-rule';
import { failsClosed, runWithParams } from '../../validations';
import type { MatchedException } from '../exceptions';
import { compileApplicability, type NamedRule } from './applies';
import { mutatedBy } from './mutate';
import { requiredStandard } from './pod-security';
import { scopeOf } from './scope';
import { violationsOf } from './validate';

/** A rule as it stands for one kind of request: itself, or its copy for controllers. */
interface PlacedRule extends NamedRule {
  /** Where its patterns and patches start. */
  readonly path: Path;
}

/** The rule's `validate` or `mutate`. */
type RuleAction = (input: {
  readonly request: AdmissionRequest;
  readonly object: DataMap;
  readonly scope: DataMap;
  readonly inPart: readonly MatchedException[];
}) => RuleOutcome;

export function compileRun(copy: PlacedRule): RuleRun {
  const { source, rule } = copy;
  const masked = maskedIn(rule.get('validate')) ?? maskedIn(rule.get('mutate'));
  const applicability = compileApplicability(copy);
  const action = rule.get('validate').isUnset ? compileMutation(copy) : compileValidation(copy);

  const run: RuleRun = (request) => {
    const scope = scopeOf(source, rule, request);
    const { applies, failure, inPart = [], excusedBy } = applicability(request, scope);
    if (failure !== undefined) throw new ExpressionFailure(failure);
    if (!applies) return { excusedBy };
    if (masked) throw masked;

    const outcome = action({ request, object: request.object(), scope, inPart });
    if (applies === true) return excusedBy?.length ? { ...outcome, excusedBy } : outcome;
    // A condition that is unknown matters only if the rule would do something.
    const changes = outcome.mutated && !isDeepStrictEqual(outcome.mutated, request.object());
    if (outcome.violations?.length || changes || outcome.podSecurity) throw new Unknown(applies.why);
    return outcome;
  };
  return (request) => {
    try {
      return run(request);
    } catch (error) {
      if (!(error instanceof ExpressionFailure)) throw error;
      return outcomeOfError(error, failsClosed(source.resource.value.get('spec')));
    }
  };
}

function compileMutation({ source, rule, path }: PlacedRule): RuleAction {
  return ({ request, object, scope }) => {
    const scopeFor = (current: DataMap): DataMap =>
      current === object ? scope : scopeOf(source, rule, requestWith(request, current));
    return { mutated: mutatedBy(rule.get('mutate'), object, { source, scopeFor, path, depth: 0 }) };
  };
}

function compileValidation({ source, rule, path }: PlacedRule): RuleAction {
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
    return ({ inPart }) => {
      const exclusions = [podSecurity.get('exclude'), ...inPart.map(({ spec }) => spec.get('podSecurity'))];
      return {
        podSecurity: requiredStandard(
          podSecurity,
          exclusions.flatMap(({ items }) => items),
        ),
      };
    };
  }

  const unevaluated = unevaluatedCheck(validate);
  return ({ object, scope }) => {
    if (unevaluated) throw unevaluated;
    return {
      violations: violationsOf(validate, { source, depth: 0, scope, root: mapAt(object, ...path), path, message }),
    };
  };
}

/** Why a rule's `validate` is of a sort that Podmit does not evaluate, if that is so. */
export function unevaluatedCheck(validate: Value): Unknown | undefined {
  const key = ['manifests', 'assert'].find((name) => validate.get(name).keys.length > 0);
  return key ? new Unknown(`Podmit does not evaluate validate.${key}`, validate.get(key)) : undefined;
}
