// What the built-in plugins that complete a Pod have in common.
import { listAt, mapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { type AdmissionRequest, knownPodIn } from '../admission-request';
import type { ObjectsInForce } from '../cluster-objects';
import { APPLIED_LISTS } from '../pod';

/** It changes nothing the second time, so it may run again after a mutation. */
export type PodPlugin = (request: AdmissionRequest, objects: ObjectsInForce) => AdmissionRequest;

/** The plugin leaves alone every request that is not for a Pod which is known in full. */
export function podPlugin(
  admit: (request: AdmissionRequest, spec: DataMap, objects: ObjectsInForce) => AdmissionRequest,
): PodPlugin {
  return (request, objects) => {
    const pod = knownPodIn(request);
    return pod ? admit(request, mapAt(pod.spec), objects) : request;
  };
}

export function withSpec(pod: DataMap, fields: DataMap): DataMap {
  return { ...pod, spec: { ...mapAt(pod.spec), ...fields } };
}

/** The spec's lists of containers, with each container replaced. */
export function changedContainers(spec: DataMap, change: (container: DataMap, list: string) => DataMap): DataMap {
  const lists = APPLIED_LISTS.filter((list) => list in spec);
  return Object.fromEntries(lists.map((list) => [list, listAt(spec, list).map((one) => change(mapAt(one), list))]));
}
