// Kubernetes' ValidatingAdmissionPolicy. It does nothing until a binding names it.
import { constraintsMatch } from '../kubernetes/match-constraints';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { all, Unknown, unknownIn } from '../kubernetes/tristate';
import type { PodRule, RuleMatch } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { checksOf, modeOfActions, runWithParams } from './validations';

export function compileAdmissionPolicy(source: PolicySource): CompiledPolicy {
  const { resource, project, others } = source;
  const spec = resource.value.get('spec');
  const bindings = others(POLICY_KINDS.admissionBinding)
    .map((binding) => binding.resource.value.get('spec'))
    .filter((binding) => binding.get('policyName').string === resource.name);

  const podRules = bindings.map((binding): PodRule => ({
    ...nameRule(source, spec.get('validations', 0, 'expression')),
    stage: 'validate',
    match(request): RuleMatch | undefined {
      const applies = all([
        constraintsMatch(spec.get('matchConstraints'), request),
        constraintsMatch(binding.get('matchResources'), request, true),
      ]);
      if (!applies) return undefined;
      return {
        unknown: unknownIn(applies),
        mode: modeOfActions(binding.get('validationActions')),
        run: (given) => runWithParams(checksOf(spec), binding.get('paramRef'), given, project),
      };
    },
  }));
  return { podRules };
}

export function lintBinding({ value }: Resource, reader: PolicyReader): LintResult {
  const field = value.get('spec', 'policyName');
  const name = reader.attempt(() => reader.text(field));
  if (typeof name === 'string' && name && reader.project.find('ValidatingAdmissionPolicy', name).length === 0) {
    reader.report(new Unknown(`the policy ${name} was not found in the project`, field));
  }
  return { fragment: true };
}
