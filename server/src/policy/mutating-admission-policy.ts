// Kubernetes' MutatingAdmissionPolicy. It does nothing until a binding names it.
import { type Activation, toCel } from '../expressions/cel';
import { type AdmissionRequest, requestWith } from '../kubernetes/admission-request';
import { constraintsMatch } from '../kubernetes/match-constraints';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import { all, ExpressionFailure, isUnknown, orUnknown, unknownIn } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import { activationOf, withVariables } from './activation';
import { mutatedBy, patchOf, whenConditionsHold } from './mutations';
import type { PodRule, RuleMatch, RuleOutcome } from './pod-rule';
import { paramsOf, type PolicyResources } from './resources';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { failsClosed } from './validations';
import { writesOfExpressions } from './writes';

export function compileMutatingAdmissionPolicy(source: PolicySource): CompiledPolicy {
  const { resource, project, others } = source;
  const spec = resource.value.get('spec');
  const bindings = others(POLICY_KINDS.mutatingAdmissionBinding)
    .map((binding) => binding.resource.value.get('spec'))
    .filter((binding) => binding.get('policyName').string === resource.name);

  const podRules = bindings.map((binding): PodRule => ({
    ...nameRule(source, patchOf(spec.get('mutations', 0)).get('expression')),
    stage: 'mutate',
    phase: 'api-server',
    isReinvoked: spec.get('reinvocationPolicy').string === 'IfNeeded',
    writes: writesOfExpressions(spec),
    match(request): RuleMatch | undefined {
      const applies = all([
        constraintsMatch(spec.get('matchConstraints'), request),
        constraintsMatch(binding.get('matchResources'), request, true),
      ]);
      if (!applies) return undefined;
      return { unknown: unknownIn(applies), mode: 'enforce', run: (given) => mutate(spec, binding, given, project) };
    },
  }));
  return { podRules };
}

/** Runs the policy once for each object that the binding selects, and once with none if the policy takes none. */
function mutate(spec: Value, binding: Value, request: AdmissionRequest, project: PolicyResources): RuleOutcome {
  const [paramKind, paramRef] = [spec.get('paramKind'), binding.get('paramRef')];
  const each = paramKind.isSet && paramRef.isSet ? paramsOf(paramKind, paramRef, request.namespace, project) : [null];
  const scopeOf = (seen: AdmissionRequest, params: Data): Activation =>
    withVariables(spec, activationOf(seen, project), { params: toCel(params) });

  let current = request;
  for (const params of each) {
    const outcome = whenConditionsHold(spec, scopeOf(request, params), () => {
      for (const mutation of spec.get('mutations').items) {
        const result = orUnknown(() => mutatedBy(mutation, current.object(), scopeOf(current, params), false));
        // A policy that fails open loses only the mutation that fails.
        if (result instanceof ExpressionFailure && !failsClosed(spec)) continue;
        if (isUnknown(result)) throw result;
        current = requestWith(current, result);
      }
      return current.object();
    });
    if (outcome.violations) return outcome;
  }
  return current === request ? {} : { mutated: current.object() };
}
