// `matchConstraints`, and their copies for controllers.
import type { Value } from '../../../yaml/value';
import { all, type Truth } from '../../truth';
import { selects, selectsNamespace } from '../labels';
import { CONTROLLERS, type Request } from '../request';

export function constraintsMatch(constraints: Value, request: Request): Truth {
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

/** Only a policy for all pods and nothing else is copied to their controllers. */
export function isGeneratedFor(spec: Value, kind: string): boolean {
  const constraints = spec.get('matchConstraints');
  const [rule, ...others] = constraints.get('resourceRules').items;
  const only = (key: string, name: string): boolean =>
    rule?.get(key).items.length === 1 && rule.get(key, 0).string === name;
  const chosen = spec.get('autogen', 'podControllers', 'controllers');
  return (
    CONTROLLERS.includes(kind) &&
    kind !== 'ReplicationController' &&
    (chosen.isUnset || chosen.items.some(({ string }) => string === pluralOf(kind))) &&
    others.length === 0 &&
    only('apiGroups', '') &&
    only('apiVersions', 'v1') &&
    only('resources', 'pods') &&
    !rule?.get('resourceNames').isSet &&
    constraints.get('objectSelector').keys.length + constraints.get('excludeResourceRules').items.length === 0
  );
}

function allows(list: Value, name: string): boolean {
  return list.items.some(({ string }) => string === '*' || string === name);
}

/** The plural that nearly every kind has. Only the cluster knows for sure. */
function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  return /(?:s|x|ch|sh)$/.test(name) ? `${name}es` : /[^aeiou]y$/.test(name) ? `${name.slice(0, -1)}ies` : `${name}s`;
}
