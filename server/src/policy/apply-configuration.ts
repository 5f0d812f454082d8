// Merges an apply configuration into an object, as server-side apply does.
import { spend } from '../expressions/bounded';
import { ExpressionFailure } from '../kubernetes/tristate';
import { isDefined } from '../util/collections';
import { dataAt, listAt, mapAt } from '../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../yaml/node';
import { MERGE_KEYS } from './kyverno/cluster-policy/strategic-merge';

/** The lists whose items are told apart by a second field too, and its default. */
const SECOND_KEYS = new Map([
  ['ports', { key: 'protocol', fallback: 'TCP' }],
  ['topologySpreadConstraints', { key: 'whenUnsatisfiable', fallback: '' }],
]);

/** The maps, and the lists of maps, that the API takes only as a whole. So it does any list with no key. */
const ATOMIC_MAPS = new Set([
  'configMapKeyRef',
  'fieldRef',
  'imagePullSecrets',
  'labelSelector',
  'nodeSelector',
  'ownerReferences',
  'resourceFieldRef',
  'secretKeyRef',
  'selector',
]);

/** Without `replacesAtomic`, a field that is taken only as a whole is an `ExpressionFailure`. */
export function applyConfiguration(object: DataMap, patch: DataMap, replacesAtomic: boolean): DataMap {
  const merged = (data: Data | undefined, given: Data, field: string): Data => {
    spend(1);
    if (isDataList(given) && field === 'finalizers') return [...new Set([...listAt(data), ...given])];
    if (isDataList(given) && MERGE_KEYS.has(field)) {
      return mergedList(listAt(data), given, field, (item, own) => merged(item, own, field));
    }
    if (isDataMap(given) && !ATOMIC_MAPS.has(field)) {
      const fields = Object.entries(given).map(
        ([key, child]) => [key, merged(dataAt(data, [key]), child, key)] as const,
      );
      return Object.fromEntries(
        [...new Map([...Object.entries(mapAt(data)), ...fields])].filter(([, one]) => one !== null),
      );
    }
    if (replacesAtomic || !(isDataList(given) || isDataMap(given))) return given;
    throw new ExpressionFailure(`an apply configuration may not set ${field}, which only a JSON patch can change`);
  };
  return mapAt(merged(object, patch, ''));
}

/** The patch's items keep their order. A new one goes as late as that allows. */
function mergedList(
  items: readonly Data[],
  patches: readonly Data[],
  field: string,
  merge: (item: Data | undefined, patch: Data) => Data,
): Data[] {
  spend(items.length * patches.length);
  const [own, given] = [items.map((item) => idOf(item, field)), patches.map((item) => idOf(item, field))];
  if (new Set(given).size < given.length) {
    throw new ExpressionFailure(`an apply configuration has the same item twice in ${field}`);
  }
  const patched = patches.map((patch, index) => merge(items[own.indexOf(given[index] ?? '')], patch));
  const result: Data[] = [];
  let taken = 0;
  for (const [index, id] of own.entries()) {
    const next = given.findIndex((other, at) => at >= taken && own.includes(other));
    if (!given.includes(id)) {
      result.push(...[items[index]].filter(isDefined));
    } else if (given[next] === id) {
      result.push(...patched.slice(taken, next + 1));
      taken = next + 1;
    }
  }
  return [...result, ...patched.slice(taken)];
}

function idOf(item: Data, field: string): string {
  const [key = '', second] = [MERGE_KEYS.get(field), SECOND_KEYS.get(field)];
  const id = dataAt(item, [key]);
  if (id === undefined) throw new ExpressionFailure(`an item of ${field} has no ${key}`);
  return JSON.stringify([id, second && (dataAt(item, [second.key]) ?? second.fallback)]);
}
