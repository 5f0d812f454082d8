// `match` and `exclude`, in rules and exceptions alike.
import { maskedIn } from '../../../expressions/masked';
import { inNamespace, SENDER, type AdmissionRequest } from '../../../kubernetes/admission-request';
import { CONTROLLERS } from '../../../kubernetes/kinds';
import { hasAll, selects, selectsNamespace } from '../../../kubernetes/selector';
import { all, any, not, Unknown, type Tristate } from '../../../kubernetes/tristate';
import { weakMemo } from '../../../util/memo';
import { matchesWildcard } from '../../../util/wildcard';
import type { Value } from '../../../yaml/value';

const VERSION = /^(?:v\d+(?:(?:alpha|beta)\d+)?|\*)$/;

type KindPattern = readonly [group: string, version: string, kind: string];
type RequestTest = (request: AdmissionRequest) => Tristate;

export function compileMatch(rule: Value): RequestTest {
  const matches = compileBlock(rule.get('match'));
  const excludes = compileBlock(rule.get('exclude'));
  return (request) => {
    const matched = matches(request);
    return matched && all([matched, not(excludes(request))]);
  };
}

/** An empty block or filter matches nothing. */
export const compileBlock = weakMemo((block: Value): RequestTest => {
  if (block.isUnset) return () => false;
  const logic = block.get('any').items.length > 0 ? any : all;
  const filters = filtersOf(block).map((filter): RequestTest[] => [
    ...filter.get('resources').entries.map(([key, field]) => compileField(key, field, filter)),
    ...senderFields(filter).map((field) => () => new Unknown(SENDER, field)),
  ]);
  return (request) => logic(filters.map((tests) => tests.length > 0 && all(tests.map((test) => test(request)))));
});

export function filtersOf(block: Value): Value[] {
  return [block.get('any').items, block.get('all').items].find((filters) => filters.length > 0) ?? [block];
}

export function allFiltersOf(rule: Value): Value[] {
  return [...filtersOf(rule.get('match')), ...filtersOf(rule.get('exclude'))];
}

/** The fields of a filter that ask who sends the request. */
export function senderFields(filter: Value): Value[] {
  return ['subjects', 'roles', 'clusterRoles'].map((key) => filter.get(key)).filter(({ items }) => items.length > 0);
}

/** The kinds that a filter names, each as group, version and kind. Subresources are left out. */
export function kindsOf(filter: Value): KindPattern[] {
  return filter.get('resources', 'kinds').strings.flatMap(kindPatternOf);
}

/** Nothing for one that matches only subresources. */
export function kindPatternOf(text: string): KindPattern[] {
  const [first = '', second, third, ...rest] = text.replace(/\.(?=[^/]*$)/g, '/').split('/');
  if (second === undefined) return [['*', '*', first] as const];
  if (third === undefined) return VERSION.test(first) ? [['*', first, second] as const] : [];
  return rest.length > 0 || (VERSION.test(first) && first !== '*') ? [] : [[first, second, third] as const];
}

/** Whether the rule names a kind that makes pods. */
export function isForPods(rule: Value): boolean {
  const kinds = filtersOf(rule.get('match')).flatMap(kindsOf);
  return kinds.some(([, , pattern]) => ['Pod', ...CONTROLLERS].some((kind) => matchesWildcard(pattern, kind)));
}

/** For one field of a filter's `resources`. One that is empty, or that Kyverno does not have, rules nothing out. */
function compileField(key: string, field: Value, filter: Value): RequestTest {
  if (key === 'annotations') return ({ annotations }) => maskedIn(field) ?? hasAll(field, annotations);
  if (key === 'selector') return ({ labels }) => selects(field, labels);
  if (key === 'namespaceSelector') return ({ namespaceLabels }) => selectsNamespace(field, namespaceLabels);
  if (field.kind === 'unknown') return () => new Unknown('a template writes part of the policy', field);
  const patterns = field.string ? [field.string] : field.strings;
  const kinds = kindsOf(filter);
  if (patterns.length === 0) return () => true;
  if (key === 'operations') return () => patterns.includes('CREATE');
  if (key === 'kinds') return (request) => kinds.some((kind) => isOfKind(request, kind));
  if (key === 'namespaces') return (request) => inNamespace(request, patterns, field);
  return ({ name }) => (key !== 'name' && key !== 'names') || patterns.some((one) => matchesWildcard(one, name));
}

function isOfKind(request: AdmissionRequest, [group, version, kind]: KindPattern): boolean {
  return (
    matchesWildcard(kind, request.kind) &&
    matchesWildcard(group, request.group) &&
    matchesWildcard(version, request.version)
  );
}
