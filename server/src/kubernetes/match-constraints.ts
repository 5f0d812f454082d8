// Whether an admission request is one that a policy's `matchConstraints` select.
import type { Value } from '../yaml/value';
import type { AdmissionRequest } from './admission-request';
import { CONTROLLERS, pluralOf } from './kinds';
import { selects, selectsNamespace } from './selector';
import { all, type Tristate } from './tristate';

/** `withoutRules` is the answer where no resource rule is listed: a binding then covers all that its policy does. */
export function constraintsMatch(constraints: Value, request: AdmissionRequest, withoutRules = false): Tristate {
  const rules = constraints.get('resourceRules').items;
  const fits = (rule: Value): boolean =>
    namesKind(rule, request.kind) &&
    rule.get('scope').string !== 'Cluster' &&
    allows(rule.get('apiGroups'), request.group) &&
    allows(rule.get('apiVersions'), request.version) &&
    allows(rule.get('operations'), 'CREATE') &&
    (rule.get('resourceNames').items.length === 0 || allows(rule.get('resourceNames'), request.name));
  const isListed = rules.length > 0 ? rules.some(fits) : withoutRules;
  if (!isListed || constraints.get('excludeResourceRules').items.some(fits)) return false;
  return all([
    selects(constraints.get('objectSelector'), request.labels),
    selectsNamespace(constraints.get('namespaceSelector'), request.namespaceLabels),
  ]);
}

export function namesKind(resourceRule: Value, kind: string): boolean {
  return ['*/*', pluralOf(kind), `${pluralOf(kind)}/*`].some((name) => allows(resourceRule.get('resources'), name));
}

function allows(list: Value, name: string): boolean {
  return list.items.some(({ string }) => string === '*' || string === name);
}

/** Whether any of a list of rules is for Pods or their controllers. */
export function namesWorkloads(resourceRules: Value): boolean {
  return resourceRules.items.some((rule) => ['Pod', ...CONTROLLERS].some((kind) => namesKind(rule, kind)));
}
