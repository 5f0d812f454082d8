// Slips that hide a built-in workload's pod from Podmit. The API server refuses them, so they must not pass as clean.
import { KINDS, type KindRow } from '../kubernetes/kinds';
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import { decision, set, show } from './fixes';
import { invalidValue } from './invalid-value';
import { misplacedField } from './misplaced-field';
import type { RuleViolation, Violation } from './rule';

/** The group of a custom resource has a dot, so none of these can be one. */
const MEANT_AS_BUILT_IN = /^(?:|core|apps?|batch|extensions)$/i;
const CONSEQUENCE = 'The API server refuses the object, and its pod was not checked.';

const BUILT_IN = new Map(
  KINDS.filter(({ groups }) => groups.every((group) => MEANT_AS_BUILT_IN.test(group))).map((row) => [
    row.kind.toLowerCase(),
    row,
  ]),
);

/** The built-in workload that a kind names, but for case, spaces and punctuation. */
export function builtInLike(kind: string): KindRow | undefined {
  return BUILT_IN.get(kind.normalize('NFKC').toLowerCase().replace(/\W/g, ''));
}

/** For a resource in which no workload was found. */
export function hiddenPod(resource: Resource): RuleViolation[] {
  const { kind, group } = resource;
  const row = builtInLike(kind);
  if (!row || group === undefined || !MEANT_AS_BUILT_IN.test(group)) return [];
  const misnomers = misnamed(resource, row).map((violation) => ({ ...violation, rule: invalidValue }));
  const field = misnomers.length === 0 && findContainers(resource.value);
  if (!field) return misnomers;
  const message = `In a ${kind}, containers belongs in ${row.podSpecs.join()}. ${CONSEQUENCE}`;
  return [{ rule: misplacedField, field, message, fixes: [] }];
}

function misnamed({ value, kind, group = '' }: Resource, row: KindRow): Violation[] {
  const corrections = [
    { key: 'kind', meant: row.kind, wrong: kind !== row.kind },
    { key: 'apiVersion', meant: row.groups[0] ? `${row.groups[0]}/v1` : 'v1', wrong: !row.groups.includes(group) },
  ];
  return corrections.flatMap(({ key, meant, wrong }) => {
    const field = value.get(key);
    const message = `For a ${row.kind}, ${key} must be ${meant}, but is ${show(field)}. ${CONSEQUENCE}`;
    return wrong && field.isSet
      ? { field, message, fixes: [decision(`Change it to ${meant}`, set(field, meant))] }
      : [];
  });
}

/** The nearest list of containers. A map that aliases repeat is searched once. */
function findContainers(root: Value): Value | undefined {
  const maps = new Map([[root.span.start, root]]);
  for (const map of maps.values()) {
    if (map.get('containers').kind === 'list') return map.get('containers');
    for (const [, child] of map.entries) if (child.kind === 'map') maps.set(child.span.start, child);
  }
  return undefined;
}
