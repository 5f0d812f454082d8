// What Podmit expects of a project's last workload, in a form that can be compared with what a cluster stores.
import type { Admission } from '../../../server/src/engine/admission';
import { requestsOf } from '../../../server/src/engine/chain';
import type { Plugin } from '../../../server/src/kubernetes/admission-request';
import { objectsInForce } from '../../../server/src/kubernetes/cluster-objects';
import { analysed } from '../../support/engine';
import type { Manifest } from './controllers';

export function predicted(objects: readonly Manifest[]) {
  const { workloads, findings, inputs } = analysed(objects, { config: { level: 'privileged' } });
  const { workload, namespace, definitions, constraints, standard } = workloads.at(-1)!;
  const unchanged: Plugin = (request) => request;
  const requests = requestsOf({
    workload,
    constraints,
    enforced: standard,
    policies: { mutate: unchanged, validate: unchanged },
    applied: { resource: workload.resource, workload, namespace, definitions },
    objects: objectsInForce(namespace, inputs.ownObjects),
  } as Admission);
  return { findings, objects: requests.map((request) => request.object() as Manifest) };
}

/** What only the storing of an object gives it, or a controller that acts on it later. */
const BOOKKEEPING = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];
const GENERATED = /^[bcdfghjklmnpqrstvwxz2456789]+$/;

/** The object with `*` for each hash, UID, random suffix and minute. */
export function comparable({ metadata, spec, status }: Manifest): Manifest {
  const kept = Object.entries(metadata).filter(([key]) => !BOOKKEEPING.includes(key));
  const labels: Record<string, string> = metadata.labels ?? {};
  const generated = [
    labels['pod-template-hash'],
    labels['controller-revision-hash']?.split('-').at(-1),
    metadata.generateName && !labels['apps.kubernetes.io/pod-index'] ? metadata.name.slice(-5) : undefined,
  ].filter((text): text is string => GENERATED.test(text ?? ''));
  // A StatefulSet's controller lists the volumes of its claims in any order.
  const isClaimed = (volume: Manifest) => volume.persistentVolumeClaim?.claimName.endsWith(`-${metadata.name}`);
  const volumes = spec.volumes?.toSorted((a: Manifest, b: Manifest) =>
    isClaimed(a) && isClaimed(b) ? a.name.localeCompare(b.name) : 0,
  );
  const text = JSON.stringify({ metadata: Object.fromEntries(kept), spec: { ...spec, volumes }, qos: status?.qosClass })
    .replace(/\b\w{8}(?:-\w{4}){3}-\w{12}\b/g, '*')
    .replace(/kube-api-access-\w{5}/g, 'kube-api-access-*')
    .replace(/-[23]\d{7}\b/g, '-*')
    .replace(/("key":"metadata.name","operator":"In","values":\[)"\w+"/, '$1"*"');
  return JSON.parse(generated.reduce((all, one) => all.replaceAll(one, '*'), text));
}
