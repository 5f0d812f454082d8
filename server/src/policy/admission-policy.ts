// Kubernetes' ValidatingAdmissionPolicy. It does nothing until a binding names it.
import { type Activation, evaluate } from '../expressions/cel';
import { takeLastRead } from '../expressions/reads';
import type { Mode } from '../findings/finding';
import { SENDER } from '../kubernetes/admission-request';
import { namesWorkloads } from '../kubernetes/match-constraints';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';
import type { Value } from '../yaml/value';
import { activationWithSender, conditionsHold, withVariables } from './activation';
import { bindingsOf, matchUnder } from './bindings';
import { checkExpression, lintValidatingPolicy, readerFor } from './lint-cel';
import { outcomeOfError, type PodRule, type RuleMatch, type RuleOutcome } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { type CelChecks, checksOf, failsClosed, modeOfActions, runWithParams } from './validations';

export function compileAdmissionPolicy(source: PolicySource): CompiledPolicy {
  const { resource, project } = source;
  const spec = resource.value.get('spec');
  const bindings = bindingsOf(source, POLICY_KINDS.admissionBinding);
  const ruleFor = (binding: Value, line: Value, mode: Mode, run: RuleMatch['run']): PodRule => ({
    ...nameRule(source, line),
    stage: 'validate',
    match: matchUnder(binding, spec, { mode, run }),
  });
  const validations = bindings.map((binding) =>
    ruleFor(
      binding,
      spec.get('validations', 0, 'expression'),
      modeOfActions(binding.get('validationActions')),
      (given) => runWithParams(checksOf(spec), binding.get('paramRef'), given, project),
    ),
  );
  // An error in an annotation denies even under a binding that only warns.
  const annotation = spec.get('auditAnnotations', 0, 'valueExpression');
  const annotations = (annotation.isSet && failsClosed(spec) ? bindings : []).map((binding) =>
    ruleFor(binding, annotation, 'enforce', (given) =>
      runWithParams(checksOf(spec), binding.get('paramRef'), given, project, runAnnotations),
    ),
  );
  return { podRules: [...validations, ...annotations] };
}

/** The errors in a policy's `auditAnnotations`. Their values decide nothing. */
function runAnnotations(checks: CelChecks, base: Activation, more: object = {}): RuleOutcome {
  const activation = withVariables(checks.spec, base, more);
  const applies = conditionsHold(checks.conditions, activation);
  // An error in a condition is the other rule's to report.
  if (!applies || applies instanceof ExpressionFailure) return {};
  const withSender = withVariables(checks.spec, activationWithSender(base), more);
  const problems = annotationsOf(checks.spec).flatMap((expression) => {
    takeLastRead();
    const problem = orUnknown(() => evaluate(expression, activation));
    const path = takeLastRead();
    if (!isUnknown(problem)) return [];
    const onlyQuotesSender = problem.why === SENDER && !isUnknown(orUnknown(() => evaluate(expression, withSender)));
    return onlyQuotesSender ? [] : { problem, path };
  });
  const violations = problems.flatMap(({ problem, path }) =>
    problem instanceof ExpressionFailure ? (outcomeOfError(problem, true, path).violations ?? []) : [],
  );
  const [first] = problems;
  if (first && isUnknown(applies)) throw applies;
  if (first && violations.length === 0)
    throw new Unknown(`an error in its auditAnnotations would refuse the request, and ${first.problem.why}`);
  return { violations };
}

function annotationsOf(spec: Value): Value[] {
  return spec.get('auditAnnotations').items.map((annotation) => annotation.get('valueExpression'));
}

export function lintAdmissionPolicy(resource: Resource, reader: PolicyReader): LintResult {
  const spec = resource.value.get('spec');
  const own = readerFor(
    reader,
    namesWorkloads(spec.get('matchConstraints', 'resourceRules')) && failsClosed(spec),
  ).reportingOnly(({ why }) => why !== SENDER);
  for (const field of annotationsOf(spec)) own.attempt(() => checkExpression(field, spec, own));
  return lintValidatingPolicy(resource, reader);
}
