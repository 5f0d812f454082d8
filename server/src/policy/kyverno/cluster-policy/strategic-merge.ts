// `patchStrategicMerge`. The anchors are resolved against the object first, and what is left is merged as Kustomize does.
import { allocateText, examine, spend } from '../../../expressions/bounded';
import { CONTAINER_LISTS } from '../../../kubernetes/pod';
import { groupBy, isDefined } from '../../../util/collections';
import { dataAt, listAt, mapAt } from '../../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../../yaml/node';
import { hasAnchor, parseKey } from './anchors';
import { passes, Pattern } from './pattern';

/** The field that identifies an item, for each list that is merged. Any other list is replaced. */
export const MERGE_KEYS = new Map([
  ...[...CONTAINER_LISTS, 'volumes', 'env', 'imagePullSecrets', 'resourceClaims', 'schedulingGates'].map(
    (list) => [list, 'name'] as const,
  ),
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['ports', 'containerPort'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['ownerReferences', 'uid'],
]);

/** Resolving an anchor changes the patch in place. */
type OpenPatch = Record<string, Data>;

/** The kind of condition that is not met. In a list, a plain one leaves out the item, and a global one the whole patch. */
type Unmet = 'condition' | 'global';

export function strategicMerge(object: DataMap, patch: DataMap): DataMap {
  const open = copyOf(patch);
  return resolveMap(open, object) ? object : mapAt(merged(object, withoutAnchors(open) ?? {}, ''));
}

function copyOf(patch: DataMap): OpenPatch {
  allocateText(examine(patch));
  return JSON.parse(JSON.stringify(patch)) as OpenPatch;
}

function resolveMap(patch: OpenPatch, data: Data | undefined): Unmet | undefined {
  resolveAdditions(patch, data);
  for (const anchor of ['global', 'condition'] as const) {
    const conditions = Object.entries(patch).filter(([written]) => parseKey(written).anchor === anchor);
    if (!conditions.every(([written, pattern]) => isMet(pattern, dataAt(data, [parseKey(written).key])))) return anchor;
  }
  for (const [key, child] of Object.entries(patch).filter(([written]) => !parseKey(written).anchor)) {
    const target = dataAt(data, [key]);
    const unmet = isDataMap(child)
      ? resolveMap(child, target)
      : isDataList(child) && resolveList(child as Data[], target);
    if (unmet) return unmet;
  }
  return undefined;
}

/** Says whether there were any. */
function resolveAdditions(patch: OpenPatch, data: Data | undefined): boolean {
  const additions = Object.entries(patch).filter(([written]) => parseKey(written).anchor === 'addition');
  for (const [written, value] of additions) {
    const { key } = parseKey(written);
    Reflect.deleteProperty(patch, written);
    if (dataAt(data, [key]) === undefined) patch[key] = value;
  }
  return additions.length > 0;
}

function isMet(pattern: Data, data: Data | undefined): boolean {
  if (data === undefined) return false;
  if (isDataMap(pattern) && resolveAdditions(pattern, data)) return true;
  // Kyverno compares a lone scalar as text.
  const asScalar = (one: Data): Data => (typeof one === 'object' ? one : String(one));
  return passes(new Pattern(asScalar(pattern)).match(asScalar(data)));
}

/**
 * An item with anchors is for every item of the object that meets its conditions, and becomes one named item for each.
 * Kyverno resolves one copy of it against all of them in turn, so the first decides each `+()` for the others too.
 */
function resolveList(patches: Data[], data: Data | undefined): Unmet | undefined {
  for (const anchored of patches.filter(isDataMap).filter((item) => hasAnchor(item))) {
    const patch = copyOf(anchored);
    const isGlobal = hasAnchor(anchored, (anchor) => anchor === 'global');
    const results = (data === undefined ? [undefined] : listAt(data)).map((item) => {
      // Each item may get a copy of the patch.
      const length = examine(patch);
      spend(length);
      allocateText(length);
      const unmet = resolveMap(patch, item);
      const name = dataAt(item, ['name']);
      const plain = unmet || isGlobal ? undefined : withoutAnchors(patch);
      if (isDataMap(plain) && name !== undefined) patches.push({ ...plain, name });
      return unmet;
    });
    if (results.includes('global') && !results.includes(undefined)) return 'global';
  }
  return undefined;
}

/** A copy without the conditions. Nothing if nothing else is left, as of an empty map. */
function withoutAnchors(patch: Data, isCondition = false): Data | undefined {
  if (isDataList(patch)) {
    const items = patch
      .filter((item) => !hasAnchor(item))
      .map((item) => withoutAnchors(item))
      .filter(isDefined);
    return items.length > 0 || patch.length === 0 ? items : undefined;
  }
  if (!isDataMap(patch)) return isCondition ? undefined : patch;
  const entries = Object.entries(patch).flatMap(([written, child]) => {
    const { anchor, key } = parseKey(written);
    const plain = withoutAnchors(child, anchor !== undefined);
    return plain === undefined ? [] : [[key, plain] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Nothing where the patch deletes the field. */
function merged(data: Data | undefined, patch: Data, key: string): Data | undefined {
  if (isDataList(patch)) return mergedList(listAt(data), patch, MERGE_KEYS.get(key));
  if (!isDataMap(patch)) return patch ?? undefined;
  const { $patch: directive, ...fields } = patch;
  if (directive === 'delete') return undefined;
  const result = new Map(directive === 'replace' ? [] : Object.entries(mapAt(data)));
  for (const [name, child] of Object.entries(fields)) {
    const next = merged(result.get(name), child, name);
    if (next === undefined) result.delete(name);
    else result.set(name, next);
  }
  return Object.fromEntries(result);
}

/** The items that the patch names come first. */
function mergedList(items: readonly Data[], patches: readonly Data[], mergeKey: string | undefined): readonly Data[] {
  if (mergeKey === undefined) return patches;
  spend(patches.length * items.length);
  const idOf = (item: Data): Data | undefined => dataAt(item, [mergeKey]);
  const byId = groupBy(patches, idOf);
  const patchedItems = Array.from(byId, ([id, own]) =>
    own.reduce<Data | undefined>(
      (item, patch) => merged(item, patch, ''),
      items.find((item) => idOf(item) === id),
    ),
  );
  return [...patchedItems.filter(isDefined), ...items.filter((item) => !byId.has(idOf(item)))];
}
