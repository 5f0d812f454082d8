// `match` and `exclude`, in rules and exceptions alike.
import { maskedIn } from '../../../expressions/masked';
import { inNamespace, SENDER, type AdmissionRequest } from '../../../kubernetes/admission-request';
import { CONTROLLERS } from '../../../kubernetes/kinds';
import { hasAll, selects, selectsNamespace } from '../../../kubernetes/selector';
import { all, any, not, Unknown, type Tristate } from '../../../kubernetes/tristate';
import { isDefined } from '../../../util/collections';
import { weakMemo } from '../../../util/memo';
import { matchesWildcard } from '../../../util/wildcard';
import type { Value } from '../../../yaml/value';
import { stringsIn } from './rules';

const VERSION = /^(?:v\d+(?:(?:alpha|beta)\d+)?|\*)$/;

type KindPattern = readonly [group: string, version: string, kind: string];
type RequestTest = (request: AdmissionRequest) => Tristate;

export function compileMatch(rule: Value): RequestTest {
  const matches = compileBlock(rule.get('match'));
  if (rule.get('exclude').isUnset) return matches;
  const excludes = compileBlock(rule.get('exclude'));
  return (request) => all([matches(request), not(excludes(request))]);
}

/** An empty block matches nothing. */
export function blockMatches(block: Value, request: AdmissionRequest): Tristate {
  return compileBlock(block)(request);
}

const compileBlock = weakMemo((block: Value): RequestTest => {
  if (block.isUnset) return () => false;
  return joined(block.get('any').items.length > 0 ? any : all, filtersOf(block).map(compileFilter));
});

function joined(logic: typeof all, tests: readonly RequestTest[]): RequestTest {
  if (tests.length === 1 && tests[0]) return tests[0];
  return (request) => logic(tests.map((test) => test(request)));
}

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
export const kindsOf = weakMemo((filter: Value): KindPattern[] => {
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

/** A filter is read once, and only the fields that it sets are then tested on each request. */
function compileFilter(filter: Value): RequestTest {
  const resources = filter.get('resources');
  const senders = senderFields(filter).map((field) => new Unknown(SENDER, field));
  if (resources.keys.length === 0 && senders.length === 0) return () => false;

  const ifSet = (key: string, test: (request: AdmissionRequest, field: Value) => Tristate): RequestTest | undefined => {
    const field = resources.get(key);
    return field.isUnset ? undefined : (request) => test(request, field);
  };
  const ifListed = (
    key: string,
    test: (request: AdmissionRequest, patterns: string[], field: Value) => Tristate,
  ): RequestTest | undefined => {
    const field = resources.get(key);
    if (field.kind === 'unknown') return () => new Unknown('a template writes part of the policy', field);
    const patterns = field.string ? [field.string] : stringsIn(field);
    return patterns.length === 0 ? undefined : (request) => test(request, patterns, field);
  };
  const kinds = kindsOf(filter);
  const tests = [
    ifListed('operations', (_, operations) => operations.includes('CREATE')),
    ifListed('kinds', (request) => kinds.some((kind) => isOfKind(request, kind))),
    ifListed('name', isNamed),
    ifListed('names', isNamed),
    ifListed('namespaces', inNamespace),
    ifSet('annotations', ({ annotations }, field) => maskedIn(field) ?? hasAll(field, annotations)),
    ifSet('selector', ({ labels }, field) => selects(field, labels)),
    ifSet('namespaceSelector', ({ namespaceLabels }, field) => selectsNamespace(field, namespaceLabels)),
  ].filter(isDefined);
  return joined(all, [...tests, ...senders.map((unknown) => () => unknown)]);
}

function isOfKind(request: AdmissionRequest, [group, version, kind]: KindPattern): boolean {
  return (
    matchesWildcard(kind, request.kind) &&
    matchesWildcard(group, request.group) &&
    matchesWildcard(version, request.version)
  );
}

function isNamed({ name }: AdmissionRequest, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, name));
}
