// Kubernetes' ValidatingAdmissionPolicy. It does nothing until a binding names it.
import { constraintsMatch } from '../../kubernetes/match-constraints';
import { all, unknownIn } from '../../kubernetes/tristate';
import { runWithParams } from '../params';
import { type PodRule, type RuleMatch } from '../pod-rule';
import { labelOf, lineOf, type PolicySource, type ProjectResource } from '../source';
import { modeOfActions } from '../validations';

export function compileAdmissionPolicy(source: PolicySource, bindings: readonly ProjectResource[]): PodRule[] {
  const { resource, project } = source;
  const spec = resource.value.get('spec');
  const label = labelOf(resource);
  const checks = {
    spec,
    conditions: spec.get('matchConditions'),
    validations: spec.get('validations'),
    failsClosed: spec.get('failurePolicy').string !== 'Ignore',
  };
  const own = bindings
    .map((binding) => binding.resource.value.get('spec'))
    .filter((binding) => binding.get('policyName').string === resource.name);

  return own.map((binding) => ({
    id: { kind: resource.kind, name: resource.name },
    stage: 'validate',
    label,
    source: lineOf(source, spec.get('validations', 0, 'expression'), label),
    match(request): RuleMatch | undefined {
      const applies = all([
        constraintsMatch(spec.get('matchConstraints'), request),
        constraintsMatch(binding.get('matchResources'), request, true),
      ]);
      if (!applies) return undefined;
      return {
        unknown: unknownIn(applies),
        mode: modeOfActions(binding.get('validationActions')),
        run: (given) => runWithParams(checks, binding.get('paramRef'), given, project),
      };
    },
  }));
}
