// Kubewarden, whose policies Podmit does not evaluate. The result is unknown for each workload that one matches.
import { type AdmissionRequest, inNamespace } from '../../kubernetes/admission-request';
import { constraintsMatch, namesWorkloads } from '../../kubernetes/match-constraints';
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import type { Resource } from '../../kubernetes/resource';
import { all, type Tristate, Unknown, unknownIn } from '../../kubernetes/tristate';
import { asValue } from '../../yaml/data';
import type { Data } from '../../yaml/node';
import { activationOf, conditionsHold } from '../activation';
import type { KindHandler } from '../engine';
import type { PodRule, RuleOutcome } from '../pod-rule';
import { nameRule, type PolicySource } from '../source';
import { writesOfSettings } from '../writes';

const WHAT = 'the policies of Kubewarden';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.kubewarden,
    compile: (source) => (isForPods(source.resource) ? { podRules: [ruleOf(source)], isUnevaluated: true } : {}),
    lint: (resource) => ({ unevaluated: isForPods(resource) ? WHAT : undefined }),
  },
];

function ruleOf(source: PolicySource): PodRule {
  const { resource, project } = source;
  const spec = resource.value.get('spec');
  const mutates = spec.get('mutating').boolean === true;
  const isMonitor = spec.get('mode').string === 'monitor';
  const selects = selectorOf(resource);
  const run = (request: AdmissionRequest): RuleOutcome => {
    if (conditionsHold(spec.get('matchConditions'), activationOf(request, project)) === false) return {};
    throw new Unknown(`Podmit does not evaluate ${WHAT}`);
  };
  return {
    ...nameRule(source, resource.value.get('kind')),
    ...(mutates && !isMonitor ? { stage: 'mutate', writes: writesOfSettings(spec) } : { stage: 'validate' }),
    match(request) {
      const applies = selects(request);
      return applies ? { unknown: unknownIn(applies), mode: isMonitor ? 'audit' : 'enforce', run } : undefined;
    },
  };
}

function selectorOf({ kind, namespace, value }: Resource): (request: AdmissionRequest) => Tristate {
  const dataOf = (key: string): Data => value.get('spec', key).toData() ?? {};
  const constraints = asValue({
    resourceRules: dataOf('rules'),
    objectSelector: dataOf('objectSelector'),
    namespaceSelector: dataOf('namespaceSelector'),
  });
  // A policy with no namespace is applied together with the resources beside it.
  const own = kind.startsWith('Cluster') ? undefined : namespace;
  return (request) =>
    all([
      constraintsMatch(constraints, request, true),
      !own || inNamespace(request, [own], value.get('metadata', 'namespace')),
    ]);
}

function isForPods({ value }: Resource): boolean {
  const rules = value.get('spec', 'rules');
  return rules.items.length === 0 || namesWorkloads(rules);
}
