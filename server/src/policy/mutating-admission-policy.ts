// Kubernetes' MutatingAdmissionPolicy. It does nothing until a binding names it.
import { type Activation, toCel } from '../expressions/cel';
import { type AdmissionRequest, requestWith } from '../kubernetes/admission-request';
import { POLICY_KINDS } from '../kubernetes/policy-kinds';
import { ExpressionFailure, isUnknown, orUnknown } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import { activationOf, withVariables } from './activation';
import { bindingsOf, matchUnder } from './bindings';
import { mutatedBy, patchOf, whenConditionsHold } from './mutations';
import { outcomeOfError, type PodRule, type RuleOutcome } from './pod-rule';
import type { PolicyResources } from './resources';
import { type CompiledPolicy, nameRule, type PolicySource } from './source';
import { failsClosed, paramsFor } from './validations';
import { writesOfExpressions } from './writes';

export function compileMutatingAdmissionPolicy(source: PolicySource): CompiledPolicy {
  const { resource, project } = source;
  const spec = resource.value.get('spec');
  const bindings = bindingsOf(source, POLICY_KINDS.mutatingAdmissionBinding);
  const podRules = bindings.map((binding): PodRule => ({
    ...nameRule(source, patchOf(spec.get('mutations', 0)).get('expression')),
    stage: 'mutate',
    phase: 'api-server',
    isReinvoked: spec.get('reinvocationPolicy').string === 'IfNeeded',
    writes: writesOfExpressions(spec),
    match: matchUnder(binding, spec, { mode: 'enforce', run: (given) => mutate(spec, binding, given, project) }),
  }));
  return { podRules };
}

/** Runs the policy once for each of its parameters. */
function mutate(spec: Value, binding: Value, request: AdmissionRequest, project: PolicyResources): RuleOutcome {
  const each = paramsFor(spec, binding.get('paramRef'), request, project);
  if (each instanceof ExpressionFailure) return outcomeOfError(each, failsClosed(spec), []);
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
