// Says a change to a resource as a strategic-merge patch, and joins those that are for the same one.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../kubernetes/resource';
import { groupBy, isDefined } from '../../util/collections';
import { childOf, listAt, mapAt } from '../../yaml/data';
import { type Change, patched, toPatch } from '../../yaml/edit/change';
import { printBlock } from '../../yaml/edit/print';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { chainTo } from '../../yaml/paths';
import type { Path, Value } from '../../yaml/value';

const GROUPS_WITH_SCHEMA = ['', 'apps', 'batch'];

/** The lists of a pod whose items Kustomize merges, and the key that it tells them by. Any other list is replaced. */
const MERGE_KEYS: ReadonlyMap<unknown, string> = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['volumes', 'name'],
  ['volumeMounts', 'mountPath'],
  ['ports', 'containerPort'],
]);

/** A map with this key stands for the text of its value, until all that goes into that text is known. */
const AS_TEXT = 'podmit-as-text';

/** Kustomize merges lists only in the kinds whose schema it has. */
export function mergesLists({ group = '' }: Resource): boolean {
  return GROUPS_WITH_SCHEMA.includes(group);
}

/** The list of a custom resource that a patch could change only by repeating all of it. */
export function listInTheWay(resource: Resource, change: Change): Value | undefined {
  const chain = chainTo(resource.document.root.get(...change.path), resource.value);
  return mergesLists(resource) ? undefined : chain.find(({ items }) => items.some(({ kind }) => kind === 'map'));
}

/** The patch without its kind and name. `original` is the resource as its base has it. */
export function bodyFor(resource: Resource, change: Change, original = resource): DataMap | undefined {
  if (listInTheWay(resource, change)) return undefined;
  const chain = chainTo(resource.document.root.get(...change.path), resource.value);

  const inMap = (depth: number): DataMap => {
    const value = chain[depth] as Value;
    const key = String(value.step);
    const isLast = depth === chain.length - 1;
    if (isLast && change.op === 'rename') return { [key]: null, [change.to]: value.toData() ?? null };
    if (isLast && change.op === 'remove') return { [key]: null };
    if (!isLast && typeof chain[depth + 1]?.step === 'string') return { [key]: inMap(depth + 1) };
    const mergeKey = MERGE_KEYS.get(key);
    if (mergeKey && !isLast) return { [key]: inList(depth + 1, mergeKey) };
    const below = { ...change, path: change.path.slice(value.path.length) };
    return { [key]: replacing(value, patched(value.toData(), toPatch([below]))) };
  };
  const inList = (depth: number, mergeKey: string): Data[] => {
    const item = chain[depth] as Value;
    // A port is told by its protocol too, if it has one.
    const keys = [mergeKey, 'protocol'].filter((key) => item.get(key).isSet);
    const identity = Object.fromEntries(keys.map((key) => [key, item.get(key).toData() ?? null]));
    if (depth < chain.length - 1)
      return [...namesBefore(item, resource, original), { ...identity, ...inMap(depth + 1) }];
    return [{ ...identity, ...(change.op === 'set' ? mapAt(replacing(item, change.value)) : { $patch: 'delete' }) }];
  };
  return chain.length > 0 ? inMap(0) : undefined;
}

/** A patch cannot rename a key. Where one that passes the test also gets a new value, the old key goes and the new one is set. */
export function withoutRenames(changes: readonly Change[], test: (rename: Change) => boolean): Change[] {
  const renames = changes.filter((change) => change.op === 'rename').filter(test);
  const isSet = (path: Path): boolean => changes.some((one) => one.op === 'set' && isDeepStrictEqual(one.path, path));
  return changes.map((change) => {
    const rename = renames.find(({ path }) => isDeepStrictEqual(path, change.path) && isSet(path));
    if (!rename) return change;
    return change === rename
      ? { op: 'remove', path: change.path }
      : { ...change, path: change.path.with(-1, rename.to) };
  });
}

/** A map of a patch is merged into the one that is there, so the keys that are to go need a null. */
function replacing(old: Value, data: Data): Data {
  if (!isDataMap(data)) return data;
  const gone = old.keys.filter((key) => !(key in data)).map((key): [string, Data] => [key, null]);
  const kept = Object.entries(data).map(([key, child]): [string, Data] => [key, replacing(old.get(key), child)]);
  return Object.fromEntries([...kept, ...gone]);
}

/**
 * Kustomize moves the containers that a patch names to the front, so the patch names the earlier ones too. A sidecar that
 * the base lacks is left out, since another overlay may lack it as well.
 */
function namesBefore(item: Value, resource: Resource, original: Resource): Data[] {
  const list = item.parent;
  if (list?.step !== 'containers' && list?.step !== 'initContainers') return [];
  const namesIn = (items: readonly Value[]): string[] => items.map((one) => one.get('name').string).filter(isDefined);
  const inBase = namesIn(original.value.get(...list.path.slice(resource.value.path.length)).items);
  return namesIn(list.items.slice(0, Number(item.step)))
    .filter((name) => list.step === 'initContainers' || inBase.includes(name))
    .map((name) => ({ name }));
}

/** What a patch that is already written needs, to say all that the data says. */
export function extending(written: Value, data: Data): Change[] {
  const { path } = written;
  const entries = Object.entries(mapAt(data));
  if (entries.length > 0) return entries.flatMap(([key, child]) => extending(written.get(key), child));
  if (isDataMap(data) && written.kind === 'map') return [];
  const mergeKey = MERGE_KEYS.get(written.step);
  if (!isDataList(data) || !mergeKey)
    return isDeepStrictEqual(written.toData(), data) ? [] : [{ op: 'set', path, value: data }];
  return data.flatMap((item): Change[] => {
    const same = written.items.find((one) => one.get(mergeKey).scalar === childOf(item, mergeKey));
    return same ? extending(same, item) : [{ op: 'append', path, value: item }];
  });
}

/** Stands for the text of a patch in a change that `joinPatches` will get. */
export function asText(patch: DataMap): Data {
  return { [AS_TEXT]: patch };
}

/** Each setting asks for its own patch. Together they make one for a workload, and one item for a container. */
export function joinPatches(changes: readonly Change[]): Change[] {
  const groups = groupBy(changes, ({ op, path }) => JSON.stringify([op, path]));
  return [...groups.values()].flatMap((group): Change[] => {
    const [first] = group;
    if (first.op !== 'set' && first.op !== 'append') return group;
    const values = group.flatMap((change) => ('value' in change ? [change.value] : []));
    const results = first.op === 'set' ? [values.reduce(joined)] : listAt(joined([], values));
    return results.map((value) => ({ ...first, value: printed(value) }));
  });
}

function joined(one: Data, other: Data): Data {
  if (isDataMap(one) && isDataMap(other)) {
    const added = Object.entries(other).map(([key, child]): [string, Data] => [
      key,
      joined(childOf(one, key) ?? null, child),
    ]);
    return { ...one, ...Object.fromEntries(added) };
  }
  if (!isDataList(one) || !isDataList(other)) return other;
  const items = [...one];
  for (const item of other) {
    if (items.some((present) => isDeepStrictEqual(present, item))) continue;
    const index = items.findIndex((present) => isDeepStrictEqual(identityOf(present), identityOf(item)));
    if (index < 0) items.push(item);
    else items[index] = joined(items[index] ?? null, item);
  }
  return items;
}

/** A container, a volume or a port goes by its key, and a patch by its target. All post-renderers count as one. */
function identityOf(item: Data): Data {
  if (childOf(item, 'kustomize') !== undefined) return 'kustomize';
  return ['target', ...MERGE_KEYS.values()].map((key) => childOf(item, key)).find(isDefined) ?? item;
}

function printed(data: Data): Data {
  if (isDataList(data)) return data.map(printed);
  if (!isDataMap(data)) return data;
  const patch = childOf(data, AS_TEXT);
  if (patch !== undefined) return printBlock(printed(patch));
  return Object.fromEntries(Object.entries(data).map(([key, child]) => [key, printed(child)]));
}
