// The PolicyExceptions of the group kyverno.io, which name rules.
import { evaluateConditions } from '../../../expressions/conditions';
import type { AdmissionRequest } from '../../../kubernetes/admission-request';
import { POLICY_KINDS } from '../../../kubernetes/policy-kinds';
import { all } from '../../../kubernetes/tristate';
import { matchesWildcard } from '../../../util/wildcard';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import type { PolicySource } from '../../source';
import { type MatchedException, matchingExceptions } from '../exceptions';
import { compileBlock } from './match';

/** `name` is the rule's, or that of its copy for controllers, if the request is for one. */
export function exceptionsToRule(
  source: PolicySource,
  name: string,
  request: AdmissionRequest,
  scope: () => DataMap,
): MatchedException[] {
  const { resource: policy } = source;
  const policyName = policy.kind === 'Policy' ? `${policy.namespace ?? request.namespace}/${policy.name}` : policy.name;
  const namesRule = (item: Value): boolean =>
    item.get('policyName').string === policyName &&
    item.get('ruleNames').strings.some((pattern) => matchesWildcard(pattern, name));
  return matchingExceptions(source, POLICY_KINDS.exception, (spec) => {
    if (!spec.get('exceptions').items.some(namesRule)) return false;
    const { truth, failure } = evaluateConditions(spec.get('conditions'), scope());
    return all([compileBlock(spec.get('match'))(request), !failure && truth]);
  });
}
