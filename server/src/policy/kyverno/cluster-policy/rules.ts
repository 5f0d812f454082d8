// The rules of a ClusterPolicy or Policy that verify images, and what a failure of one does.
import type { Mode } from '../../../kubernetes/image-verdict';
import type { Resource } from '../../../kubernetes/resource';
import type { Value } from '../../../yaml/value';
import { all, type Truth } from '../../truth';
import { selectsNamespace } from '../labels';
import { inNamespace, type Request } from '../request';

export function imageRules({ value }: Resource): Value[] {
  return value.get('spec', 'rules').items.filter((rule) => entriesOf(rule).length > 0);
}

export function entriesOf(rule: Value): Value[] {
  return rule.get('verifyImages').items;
}

export function enforces(action: Value): boolean {
  return action.string === 'Enforce' || action.string === 'enforce';
}

export function stringsIn(list: Value): string[] {
  return list.items.flatMap(({ string }) => string ?? []);
}

/** The actions that a rule's entries set. They decide for the whole rule, and Enforce wins. */
export function ownActions(rule: Value): Value[] {
  return entriesOf(rule)
    .map((entry) => entry.get('failureAction'))
    .filter(({ isUnset }) => !isUnset);
}

export function modeOf(spec: Value, rule: Value, request: Request): Mode {
  const own = ownActions(rule);
  if (own.length > 0) return own.some(enforces) ? 'enforce' : 'audit';

  const possible: Value[] = [];
  const certain = spec.get('validationFailureActionOverrides').items.some((override) => {
    const applies = overrides(override, request);
    if (applies) possible.push(override.get('action'));
    return applies === true;
  });
  if (!certain) possible.push(spec.get('validationFailureAction'));
  return possible.every(enforces) ? 'enforce' : possible.some(enforces) ? 'assumed' : 'audit';
}

function overrides(override: Value, request: Request): Truth {
  const namespaces = override.get('namespaces');
  return all([
    override.get('action').isSet,
    namespaces.isUnset || inNamespace(request, stringsIn(namespaces), namespaces),
    selectsNamespace(override.get('namespaceSelector'), request.namespaceLabels),
  ]);
}
