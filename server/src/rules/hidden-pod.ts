// Slips that hide a built-in workload's pod from Podmit. The API server refuses them, so they must not pass as clean.
import type { Violation } from '../findings/finding';
import type { KindRow } from '../kubernetes/kind-row';
import { builtInLike, MEANT_AS_BUILT_IN } from '../kubernetes/kinds';
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import { decision, set, show } from './proposals';
import type { ResourceContext } from './rule';

const CONSEQUENCE = 'The API server refuses the object, and its pod was not checked.';

/** A `kind` or an `apiVersion` that is slightly off. */
export function misnamedWorkload(resource: Resource, context: ResourceContext): Violation[] {
  const row = rowMeant(resource, context);
  return row ? misnamed(resource, row) : [];
}

/** A list of containers that is not in the pod spec. */
export function strayContainers(resource: Resource, context: ResourceContext): Violation[] {
  const row = rowMeant(resource, context);
  if (!row || misnamed(resource, row).length > 0) return [];
  const field = findContainers(resource.value);
  const message = `In a ${resource.kind}, containers belongs in ${row.podSpecs.join()}. ${CONSEQUENCE}`;
  return field ? [{ field, message, proposals: [] }] : [];
}

/** The built-in workload that a resource without any pod seems meant to be. A patch may call itself anything. */
function rowMeant({ kind, group, document }: Resource, { workloads, partial }: ResourceContext): KindRow | undefined {
  if (workloads.length > 0 || partial || document.templated) return undefined;
  return group !== undefined && MEANT_AS_BUILT_IN.test(group) ? builtInLike(kind) : undefined;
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
      ? { field, message, proposals: [decision(`Change it to ${meant}`, set(field, meant))] }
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
