// Whether an admission request is one that a policy's `matchConstraints` select.
import type { Value } from '../yaml/value';
import type { AdmissionRequest } from './admission-request';
import { selects, selectsNamespace } from './selector';
import { all, type Tristate } from './tristate';

export function constraintsMatch(constraints: Value, request: AdmissionRequest): Tristate {
  const fits = (rule: Value): boolean =>
    namesKind(rule, request.kind) &&
    allows(rule.get('apiGroups'), request.group) &&
    allows(rule.get('apiVersions'), request.version) &&
    allows(rule.get('operations'), 'CREATE') &&
    (rule.get('resourceNames').items.length === 0 || allows(rule.get('resourceNames'), request.name));
  return all([
    constraints.get('resourceRules').items.some(fits),
    !constraints.get('excludeResourceRules').items.some(fits),
    selects(constraints.get('objectSelector'), request.labels),
    selectsNamespace(constraints.get('namespaceSelector'), request.namespaceLabels),
  ]);
}

export function namesKind(resourceRule: Value, kind: string): boolean {
  return ['*/*', pluralOf(kind)].some((name) => allows(resourceRule.get('resources'), name));
}

function allows(list: Value, name: string): boolean {
  return list.items.some(({ string }) => string === '*' || string === name);
}

/** The plural that nearly every kind has. Only the cluster knows for sure. */
export function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  return /(?:s|x|ch|sh)$/.test(name) ? `${name}es` : /[^aeiou]y$/.test(name) ? `${name.slice(0, -1)}ies` : `${name}s`;
}
