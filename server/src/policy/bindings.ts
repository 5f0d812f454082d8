// What Kubernetes' two kinds of admission policy share: their bindings.
import type { AdmissionRequest } from '../kubernetes/admission-request';
import { constraintsMatch } from '../kubernetes/match-constraints';
import type { PolicyKinds } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { all, Unknown, unknownIn } from '../kubernetes/tristate';
import type { Value } from '../yaml/value';
import type { PodRule, RuleMatch } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import type { PolicySource } from './source';

/** The `spec` of each binding that names the policy. */
export function bindingsOf({ resource, others }: PolicySource, kinds: PolicyKinds): Value[] {
  return others(kinds)
    .map((binding) => binding.resource.value.get('spec'))
    .filter((binding) => binding.get('policyName').string === resource.name);
}

/** A request must be selected by both the policy and the binding. */
export function matchUnder(binding: Value, spec: Value, terms: Omit<RuleMatch, 'unknown'>): PodRule['match'] {
  return (request: AdmissionRequest) => {
    const applies = all([
      constraintsMatch(spec.get('matchConstraints'), request),
      constraintsMatch(binding.get('matchResources'), request, true),
    ]);
    return applies ? { ...terms, unknown: unknownIn(applies) } : undefined;
  };
}

export function lintBinding({ kind, value }: Resource, reader: PolicyReader): LintResult {
  const field = value.get('spec', 'policyName');
  const name = reader.attempt(() => reader.text(field));
  if (typeof name === 'string' && name && reader.project.find(kind.replace(/Binding$/, ''), name).length === 0) {
    reader.report(new Unknown(`the policy ${name} was not found in the project`, field));
  }
  return { fragment: true };
}
