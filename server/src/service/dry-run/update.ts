// A workload that the cluster has already is tried as an update, and a quota counts its pods already.
import { CONTAINER_LISTS } from '../../kubernetes/pod';
import { parseQuantity } from '../../kubernetes/quantity';
import { dataAt, listAt, mapAt, stringAt } from '../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import type { Path } from '../../yaml/value';

/** The cluster adds to these what no update may take away, such as a Job's selector or a Pod's node. */
const COMPLETED_KINDS = ['Pod', 'Job'];

/** Whether its tool deletes it before it applies it, so that it is always a new object. */
export function isMadeAnew(object: DataMap): boolean {
  const annotations = mapAt(object, 'metadata', 'annotations');
  return (
    'helm.sh/hook' in annotations ||
    'argocd.argoproj.io/hook' in annotations ||
    /\bForce=true\b/.test(stringAt(annotations, 'argocd.argoproj.io/sync-options') ?? '') ||
    /^enabled$/i.test(stringAt(annotations, 'kustomize.toolkit.fluxcd.io/force') ?? '')
  );
}

/** What the cluster would hold once the object is applied over the live one. */
export function asUpdate(object: DataMap, live: DataMap): DataMap {
  // A controller may write the status meanwhile. Only a custom resource must say which version it replaces.
  const isCustom = stringAt(object, 'apiVersion')?.includes('.') === true;
  const metadata = { ...mapAt(live.metadata), managedFields: null, ...(!isCustom && { resourceVersion: null }) };
  if (COMPLETED_KINDS.includes(stringAt(object, 'kind') ?? '')) return mapAt(laidOver(object, { ...live, metadata }));
  return { ...object, metadata: { ...metadata, labels: {}, ...mapAt(object.metadata) } };
}

function laidOver(own: Data, live: Data | undefined): Data {
  if (isDataMap(own) && isDataMap(live))
    return {
      ...live,
      ...Object.fromEntries(Object.entries(own).map(([key, value]) => [key, laidOver(value, dataAt(live, [key]))])),
    };
  if (!isDataList(own) || !isDataList(live) || !own.every(isDataMap)) return own ?? live ?? null;
  // Items go by their name, and those without one by their place. What the cluster has added to the list stays.
  const idOf = (item: Data, index: number): string | number =>
    stringAt(item, 'mountPath') ?? stringAt(item, 'name') ?? index;
  const rest = new Map(own.map((item, index) => [idOf(item, index), item]));
  const kept = live.map((item, index) => {
    const mine = rest.get(idOf(item, index));
    rest.delete(idOf(item, index));
    return mine ? laidOver(mine, item) : item;
  });
  return [...kept, ...rest.values()];
}

/** Whether the live workload has all the pods that the updated one wants. */
export function hasItsPods(updated: DataMap, live: DataMap): boolean {
  const count = (...path: Path): number => Number(dataAt(live, ['status', ...path]) ?? 0);
  switch (updated.kind) {
    case 'Job':
      return count('active') + count('succeeded') + count('failed') > 0;
    case 'CronJob':
      return listAt(live, 'status', 'active').length > 0;
    case 'DaemonSet':
      return count('currentNumberScheduled') >= count('desiredNumberScheduled');
    default:
      return count('replicas') >= Number(dataAt(updated, ['spec', 'replicas']) ?? 1);
  }
}

/** Whether a container of one pod spec has a higher request or limit than it has in the other. */
export function asksForMore(spec: DataMap, before: DataMap): boolean {
  const amountsOf = (one: DataMap): Map<string, number> => {
    const containers = CONTAINER_LISTS.flatMap((list) => listAt(one, list));
    const amounts = containers.flatMap((container) =>
      ['requests', 'limits'].flatMap((list) => {
        const resources = mapAt(container, 'resources', list);
        return Object.keys(resources).map((name): [string, number] => [
          `${stringAt(container, 'name')} ${list} ${name}`,
          parseQuantity(stringAt(resources, name) ?? '') ?? 0,
        ]);
      }),
    );
    // A new container may get amounts from a LimitRange.
    return new Map([...amounts, ['containers', containers.length]]);
  };
  const earlier = amountsOf(before);
  return [...amountsOf(spec)].some(([name, amount]) => amount > (earlier.get(name) ?? 0));
}
