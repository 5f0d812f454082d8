// The LimitRanger plugin gives each container the amounts that it leaves out.
import { isDeepStrictEqual } from 'node:util';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { type AdmissionRequest, withAddition } from '../admission-request';
import { type Amounts, amountsIn, formatAmount, type Side } from '../amounts';
import { type ClusterObject, describeObject } from '../cluster-objects';
import { changedContainers, podPlugin, withSpec } from './pod-plugin';

const ANNOTATION = 'kubernetes.io/limit-ranger';

/** The entries of a LimitRange for a `Container`, a `Pod` or a `PersistentVolumeClaim`. */
export function limitsFor({ data }: ClusterObject, type: string): DataMap[] {
  return listAt(data, 'spec', 'limits')
    .map((item) => mapAt(item))
    .filter((item) => item.type === type);
}

/** When it stores a LimitRange, the API server takes the default limit from `max`, and the request from that or `min`. */
export function defaultsOf(range: ClusterObject, side: Side): Amounts {
  const weakestFirst = side === 'limits' ? ['max', 'default'] : ['min', 'max', 'default', 'defaultRequest'];
  return new Map(
    limitsFor(range, 'Container').flatMap((item) => weakestFirst.flatMap((key) => [...amountsIn(item[key])])),
  );
}

export const limitRanger = podPlugin((request, _, objects) => {
  const ranges = objects.bounds().filter(({ kind }) => kind === 'LimitRange');
  const add = (current: AdmissionRequest, range: ClusterObject): AdmissionRequest =>
    withAddition(current, withDefaultsOf(current.object(), range), describeObject(range));
  const filled = ranges.reduce(add, request);
  if (filled === request || ranges.length < 2) return filled;

  // The first to have a default wins, and the server takes them in no fixed order.
  const inReverse = mapAt(ranges.reduceRight(withDefaultsOf, request.object()).spec);
  if (isDeepStrictEqual(inReverse, filled.object().spec)) return filled;
  const withOthers = (container: DataMap, list: string): DataMap => {
    const same = listAt(inReverse, list).find((other) => stringAt(other, 'name') === container.name);
    return same ? { ...container, resources: mapAt(same, 'resources') } : container;
  };
  const doubt = {
    why: 'several LimitRanges give different defaults, and any of them may win',
    otherwise: (pod: DataMap): DataMap => withSpec(pod, changedContainers(mapAt(pod.spec), withOthers)),
  };
  return { ...filled, doubts: [...(filled.doubts ?? []), doubt] };
});

/** The same pod if the LimitRange has nothing to add. */
function withDefaultsOf(pod: DataMap, range: ClusterObject): DataMap {
  const notes: Record<string, string[]> = { containers: [], initContainers: [] };
  const lists = changedContainers(mapAt(pod.spec), (container, list) => {
    const resources = { ...mapAt(container.resources) };
    for (const side of ['requests', 'limits'] as const) {
      const own = mapAt(resources[side]);
      const added = [...defaultsOf(range, side)].filter(([name]) => !Object.hasOwn(own, name));
      if (added.length === 0) continue;
      resources[side] = { ...own, ...Object.fromEntries(added.map(([name, amount]) => [name, formatAmount(amount)])) };
      const names = added.map(([name]) => name).sort();
      const noun = list === 'containers' ? 'container' : 'init container';
      notes[list]?.push(`${names.join(', ')} ${side.slice(0, -1)} for ${noun} ${stringAt(container, 'name')}`);
    }
    return { ...container, resources };
  });
  const note = Object.values(notes).flat().join('; ');
  if (!note) return pod;
  const annotations = { ...mapAt(pod.metadata, 'annotations'), [ANNOTATION]: `LimitRanger plugin set: ${note}` };
  return { ...withSpec(pod, lists), metadata: { ...mapAt(pod.metadata), annotations } };
}
