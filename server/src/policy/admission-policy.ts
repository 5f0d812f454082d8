// Kubernetes' ValidatingAdmissionPolicy. It does nothing until a binding names it.
import type { Mode } from '../findings/finding';
import { constraintsMatch } from '../kubernetes/match-constraints';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { all, isUnknown, orUnknown, Unknown, unknownIn } from '../kubernetes/tristate';
import type { Value } from '../yaml/value';
import type { PodRule, RuleMatch } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { checksOf, modeOfActions, runAnnotations, runWithParams } from './validations';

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
  // An error in an annotation denies even under a binding that only warns. Missing parameters are the other rule's to report.
  const annotation = spec.get('auditAnnotations', 0, 'valueExpression');
  const annotations = (annotation.isSet ? bindings : []).map((binding) =>
    ruleFor(binding, annotation, 'enforce', (given) => {
      const outcome = orUnknown(() =>
        runWithParams(checksOf(spec), binding.get('paramRef'), given, project, runAnnotations),
      );
      return isUnknown(outcome) ? {} : outcome;
    }),
  );
  return { podRules: [...validations, ...annotations] };
}

export function lintBinding({ kind, value }: Resource, reader: PolicyReader): LintResult {
  const field = value.get('spec', 'policyName');
  const name = reader.attempt(() => reader.text(field));
  if (typeof name === 'string' && name && reader.project.find(kind.replace(/Binding$/, ''), name).length === 0) {
    reader.report(new Unknown(`the policy ${name} was not found in the project`, field));
  }
  return { fragment: true };
}
