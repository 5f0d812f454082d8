// The Pod that a controller would submit, as one that the API server can be sent.
import type { WorkloadReport } from '../../engine/report';
import { podRequestAfter, requestFor, requestWith } from '../../kubernetes/admission-request';
import { listAt, mapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';

/** `stored` is the workload's resource as the cluster would keep it. */
export function podOf({ workload, definitions }: WorkloadReport, stored: DataMap, namespace: string): DataMap {
  const request = requestWith(requestFor({ resource: workload.resource, workload, namespace, definitions }), stored);
  const pod = podRequestAfter(request).object();
  // To block an owner's deletion takes a permission that the user need not have.
  const ownerReferences = listAt(pod, 'metadata', 'ownerReferences').map((owner) => ({
    ...mapAt(owner),

    blockOwnerDeletion: false,
  }));
  return { ...pod, metadata: { ...mapAt(pod.metadata), ownerReferences } };
}
