// Kubernetes' ValidatingAdmissionPolicy. It does nothing until a binding names it.
import { type Activation, evaluate } from '../expressions/cel';
import { takeLastRead } from '../expressions/reads';
import type { Mode } from '../findings/finding';
import { SENDER } from '../kubernetes/admission-request';
import { constraintsMatch } from '../kubernetes/match-constraints';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { all, ExpressionFailure, isUnknown, orUnknown, Unknown, unknownIn } from '../kubernetes/tristate';
import type { Value } from '../yaml/value';
import { activationWithSender, conditionsHold, withVariables } from './activation';
import { checkExpression, isForPods, lintValidatingPolicy, readerFor } from './lint-cel';
import { outcomeOfError, type PodRule, type RuleMatch, type RuleOutcome } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { type CelChecks, checksOf, failsClosed, modeOfActions, runWithParams } from './validations';

export function compileAdmissionPolicy(source: PolicySource): CompiledPolicy {
  const { resource, project, others } = source;
  const spec = resource.value.get('spec');
  const bindings = others(POLICY_KINDS.admissionBinding)
    .map((binding) => binding.resource.value.get('spec'))
    .filter((binding) => binding.get('policyName').string === resource.name);

  const ruleFor = (binding: Value, line: Value, mode: Mode, run: RuleMatch['run']): PodRule => ({
    ...nameRule(source, line),
    stage: 'validate',
    match(request): RuleMatch | undefined {
      const applies = all([
        constraintsMatch(spec.get('matchConstraints'), request),
        constraintsMatch(binding.get('matchResources'), request, true),
      ]);
      return applies ? { unknown: unknownIn(applies), mode, run } : undefined;
    },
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
  const own = readerFor(reader, isForPods(spec) && failsClosed(spec)).reportingOnly(({ why }) => why !== SENDER);
  for (const field of annotationsOf(spec)) own.attempt(() => checkExpression(field, spec, own));
  return lintValidatingPolicy(resource, reader);
}

export function lintBinding({ kind, value }: Resource, reader: PolicyReader): LintResult {
  const field = value.get('spec', 'policyName');
  const name = reader.attempt(() => reader.text(field));
  if (typeof name === 'string' && name && reader.project.find(kind.replace(/Binding$/, ''), name).length === 0) {
    reader.report(new Unknown(`the policy ${name} was not found in the project`, field));
  }
  return { fragment: true };
}
