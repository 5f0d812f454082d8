// `match` and `exclude`, in rules and exceptions alike.
import { inNamespace, SENDER, type AdmissionRequest } from '../../../kubernetes/admission-request';
import { hasAll, selects, selectsNamespace } from '../../../kubernetes/selector';
import { all, any, not, Unknown, type Tristate } from '../../../kubernetes/tristate';
import { weakMemo } from '../../../util/memo';
import { matchesWildcard } from '../../../util/wildcard';
import type { Value } from '../../../yaml/value';
import { CONTROLLERS } from '../image-request';
import { stringsIn } from './rules';

const VERSION = /^(?:v\d+(?:(?:alpha|beta)\d+)?|\*)$/;

export function ruleMatches(rule: Value, request: AdmissionRequest): Tristate {
  return all([blockMatches(rule.get('match'), request), not(blockMatches(rule.get('exclude'), request))]);
}

/** An empty block matches nothing. */
export function blockMatches(block: Value, request: AdmissionRequest): Tristate {
  if (block.isUnset) return false;
  const answers = filtersOf(block).map((filter) => filterMatches(filter, request));
  return block.get('any').items.length > 0 ? any(answers) : all(answers);
}

export function filtersOf(block: Value): Value[] {
  return [block.get('any').items, block.get('all').items].find((filters) => filters.length > 0) ?? [block];
}

/** The fields of a filter that ask who sends the request. */
export function senderFields(filter: Value): Value[] {
  return ['subjects', 'roles', 'clusterRoles'].map((key) => filter.get(key)).filter(({ items }) => items.length > 0);
}

/** The kinds that a filter names, each as group, version and kind. Subresources are left out. */
export const kindsOf = weakMemo((filter: Value): (readonly [group: string, version: string, kind: string])[] => {
  return stringsIn(filter.get('resources', 'kinds')).flatMap((text) => {
    const [first = '', second, third, ...rest] = text.replace(/\.(?=[^/]*$)/g, '/').split('/');
    if (second === undefined) return [['*', '*', first] as const];
    if (third === undefined) return VERSION.test(first) ? [['*', first, second] as const] : [];
    return rest.length > 0 || (VERSION.test(first) && first !== '*') ? [] : [[first, second, third] as const];
  });
});

/** Whether the rule names a kind that makes pods. */
export function isForPods(rule: Value): boolean {
  const kinds = filtersOf(rule.get('match')).flatMap(kindsOf);
  return kinds.some(([, , pattern]) => ['Pod', ...CONTROLLERS].some((kind) => matchesWildcard(pattern, kind)));
}

function filterMatches(filter: Value, request: AdmissionRequest): Tristate {
  const resources = filter.get('resources');
  const senders = senderFields(filter);
  if (resources.keys.length === 0 && senders.length === 0) return false;
  const ifListed = (key: string, test: (patterns: string[], field: Value) => Tristate): Tristate => {
    const field = resources.get(key);
    if (field.isUnset) return true;
    if (field.kind === 'unknown') return new Unknown('a template writes part of the policy', field);
    const patterns = field.string ? [field.string] : stringsIn(field);
    return patterns.length === 0 || test(patterns, field);
  };

  const named = (patterns: string[]): boolean => patterns.some((pattern) => matchesWildcard(pattern, request.name));
  const actual = [request.group, request.version, request.kind];
  return all([
    ifListed('operations', (operations) => operations.includes('CREATE')),
    ifListed('kinds', () =>
      kindsOf(filter).some((kind) => kind.every((part, at) => matchesWildcard(part, actual[at] ?? ''))),
    ),
    ifListed('name', named),
    ifListed('names', named),
    ifListed('namespaces', (patterns, field) => inNamespace(request, patterns, field)),
    hasAll(resources.get('annotations'), request.annotations),
    selects(resources.get('selector'), request.labels),
    selectsNamespace(resources.get('namespaceSelector'), request.namespaceLabels),
    ...senders.map((field) => new Unknown(SENDER, field)),
  ]);
}
