// The `variables` and validations in CEL that a ValidatingAdmissionPolicy, a ValidatingPolicy and `validate.cel` share.
import { type Activation, evaluate, holds, toCel } from '../expressions/cel';
import { isOneOfSeveral, takeLastRead } from '../expressions/reads';
import type { Mode } from '../findings/finding';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import { isPlaceholder } from '../kubernetes/resource';
import { ExpressionFailure, isUnknown, orUnknown, type Unknown } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { activationOf, conditionsHold, withVariables } from './activation';
import { type PolicyViolation, outcomeOfError, type RuleOutcome } from './pod-rule';
import { paramsOf, type PolicyResources } from './resources';

export interface CelChecks {
  /** What has the `variables`. */
  readonly spec: Value;
  readonly conditions: Value;
  readonly validations: Value;
  readonly failsClosed: boolean;
  /** Failing open then excuses only an error in the conditions. */
  readonly errorsRefuse?: boolean;
  /** For a validation that has no message of its own. */
  readonly message?: string;
}

/** Those of a whole policy. */
export function checksOf(spec: Value): CelChecks {
  const conditions = spec.get('matchConditions');
  return { spec, conditions, validations: spec.get('validations'), failsClosed: failsClosed(spec) };
}

/** Whether an error in a rule refuses the request. */
export function failsClosed(spec: Value): boolean {
  return (spec.get('webhookConfiguration', 'failurePolicy').string ?? spec.get('failurePolicy').string) !== 'Ignore';
}

/** `more` are further variables, such as `params`. One validation that fails outweighs any that is unknown. */
export function runValidations(checks: CelChecks, base: Activation, more: object = {}): RuleOutcome {
  const activation = withVariables(checks.spec, base, more);
  takeLastRead();
  const applies = conditionsHold(checks.conditions, activation);
  if (applies instanceof ExpressionFailure) return outcomeOfError(applies, checks.failsClosed);
  if (!applies) return {};

  const violations: PolicyViolation[] = [];
  let unknown: Unknown | undefined;
  let path: Path | undefined;
  takeLastRead();
  for (const validation of checks.validations.items) {
    const truth = holds(validation.get('expression'), activation);
    // A validation that only reads a variable has the fields of the one that first needed it.
    path = takeLastRead() ?? path;
    if (truth === false) {
      const message = messageOf(validation, activation) ?? checks.message ?? '';
      violations.push({ message, path, isGuess: true, isOneOfSeveral: isOneOfSeveral(path) });
    } else if (truth instanceof ExpressionFailure) {
      violations.push(...(outcomeOfError(truth, checks.errorsRefuse ?? checks.failsClosed, path).violations ?? []));
    } else if (isUnknown(truth)) {
      unknown ??= truth;
    }
  }
  if (violations.length > 0 && isUnknown(applies)) throw applies;
  if (violations.length === 0 && unknown) throw unknown;
  return { violations };
}

/** The objects that the reference selects, or one null if the policy takes none. */
export function paramsFor(
  spec: Value,
  paramRef: Value,
  { namespace }: AdmissionRequest,
  project: PolicyResources,
): Data[] | ExpressionFailure {
  const paramKind = spec.get('paramKind');
  const all = paramKind.isSet && paramRef.isSet ? paramsOf(paramKind, paramRef, namespace, project) : [null];
  const isRefused = all.length === 0 && paramRef.get('parameterNotFoundAction').string === 'Deny';
  return isRefused ? new ExpressionFailure('the cluster does not have its parameters') : all;
}

/** Runs the validations once for each of their parameters. */
export function runWithParams(
  checks: CelChecks,
  paramRef: Value,
  request: AdmissionRequest,
  project: PolicyResources,
  run = runValidations,
): RuleOutcome {
  const activation = activationOf(request, project);
  const all = paramsFor(checks.spec, paramRef, request, project);
  if (all instanceof ExpressionFailure) return outcomeOfError(all, checks.failsClosed, []);
  return {
    violations: all.flatMap((params) => run(checks, activation, { params: toCel(params) }).violations ?? []),
  };
}

/** As in the cluster, a message expression that fails gives way to the plain message. */
export function messageOf(validation: Value, activation: Activation): string | undefined {
  const expression = validation.get('messageExpression');
  const computed = expression.isSet ? orUnknown(() => evaluate(expression, activation)) : undefined;
  takeLastRead();
  return typeof computed === 'string' && computed.trim() ? computed : validation.get('message').string;
}

/** For a list of `validationActions`. With none, a policy denies. */
export function modeOfActions({ items }: Value): Mode {
  if (items.length === 0 || items.some(({ string }) => string === 'Deny')) return 'enforce';
  return items.some(isPlaceholder) ? 'assumed' : 'audit';
}
