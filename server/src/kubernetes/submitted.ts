// The objects that reach the API server for a workload, before any plugin or policy has seen them.
import { mapAt } from '../yaml/data';
import { type DataMap, isDataMap } from '../yaml/node';
import { type AdmissionRequest, isForPod, knownObjectIn, podRequestAfter, requestFor } from './admission-request';
import type { Workload } from './workload';

export interface SubmittedObjects {
  /** The resource as it is written. */
  readonly own?: DataMap;
  /**
   * The first Pod that its controller would make, with stand-ins for generated names, hashes and UIDs. Absent for a
   * resource that is itself a Pod.
   */
  readonly pod?: DataMap;
}

/** Each is absent where a patch, a template or an operator keeps it from being known in full. */
export function submittedFor(workload: Workload, namespace: string): SubmittedObjects {
  const { resource } = workload;
  const request = requestFor({ resource, workload, namespace, definitions: [] });
  const data = workload.complete || workload.made ? resource.value.toData() : undefined;
  const podAfter = (own: AdmissionRequest): DataMap | undefined => knownObjectIn(podRequestAfter(own));
  return {
    own: isDataMap(data) ? { ...data, metadata: { ...mapAt(data.metadata), namespace } } : undefined,
    pod: isForPod(request) ? undefined : podAfter(request),
  };
}
