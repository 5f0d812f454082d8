// A real kube-apiserver with all its default plugins, and the controllers that make pods. Nothing is scheduled or run.
import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';
import { pluralOf } from '../../../server/src/kubernetes/kinds';
import { startApiServer } from './api-server';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** A Kubernetes object, as JSON. */
export type Manifest = Record<string, ReturnType<typeof JSON.parse>>;

export interface Outcome {
  /** `refused` is about the object itself, and `failed-create` about something that its controller sends. */
  readonly verdict: 'created' | 'refused' | 'failed-create' | 'none';
  /** The words of the server, or of the event. */
  readonly message?: string;
  /** As they are stored, in the order of their names. */
  readonly pods: Manifest[];
}

const CONTROLLERS =
  'deployment,replicaset,replicationcontroller,statefulset,daemonset,job,serviceaccount,resourcequota';
const WORKLOADS = 'CronJob Deployment StatefulSet DaemonSet Job ReplicationController ReplicaSet Pod'.split(' ');
const PATIENCE = { timeout: 180_000, interval: 100 };

function collectionOf({ apiVersion, kind, metadata }: Manifest) {
  const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${base}${metadata.namespace ? `/namespaces/${metadata.namespace}` : ''}/${pluralOf(kind)}`;
}

/** The Job that a CronJob's controller would create, which saves waiting for the schedule. */
function jobOf({ metadata: { name, namespace, uid }, spec: { jobTemplate } }: Manifest): Manifest {
  const owner = { apiVersion: 'batch/v1', kind: 'CronJob', name, uid, controller: true, blockOwnerDeletion: true };
  const minutes = Math.floor(Date.now() / 60_000);
  const metadata = { ...jobTemplate.metadata, name: `${name}-${minutes}`, namespace, ownerReferences: [owner] };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: jobTemplate.spec };
}

export async function startCluster() {
  const server = await startApiServer({ 'disable-admission-plugins': '', 'enable-priority-and-fairness': false });

  async function send(url: string, object?: Manifest, method?: string) {
    const { status, body } = await server.request(url, object && JSON.stringify(object), method);
    return { ok: status < 300, body: JSON.parse(body) as Manifest };
  }

  const list = async (url: string) => (await send(url)).body.items as Manifest[];

  /** Stores an object that is no workload, and waits until it is in force. A namespaced one must name its namespace. */
  async function create(object: Manifest) {
    const { kind, metadata } = object;
    const url = `${collectionOf(object)}/${metadata.name}`;
    const exists = kind === 'ServiceAccount' && metadata.name === 'default';
    const { ok, body } = exists ? await send(url, object, 'PUT') : await send(collectionOf(object), object);
    if (!ok) throw new Error(body.message);
    if (kind === 'Namespace') await vi.waitFor(() => server.succeed(`${url}/serviceaccounts/default`), PATIENCE);
    if (kind === 'ResourceQuota') await vi.waitUntil(async () => (await send(url)).body.status.used, PATIENCE);
  }

  async function outcomeOf({ kind, metadata: { namespace, uid }, spec }: Manifest, timeout: number): Promise<Outcome> {
    // No pod becomes ready, so a StatefulSet that starts them in order stops at its first.
    const most = spec.podManagementPolicy === 'OrderedReady' ? 1 : (spec.completions ?? Infinity);
    const wanted = Math.min(spec.replicas ?? spec.parallelism ?? 1, most);
    const ownerOf = ({ metadata }: Manifest) => metadata.ownerReferences?.[0].uid;
    for (const deadline = Date.now() + timeout; ; await sleep(200)) {
      const sets = kind === 'Deployment' ? await list(`/apis/apps/v1/namespaces/${namespace}/replicasets`) : [];
      const owners = [uid, ...sets.filter((set) => ownerOf(set) === uid).map(({ metadata }) => metadata.uid)];
      const all = await list(`/api/v1/namespaces/${namespace}/pods`);
      const pods = all.filter((pod) => pod.metadata.uid === uid || owners.includes(ownerOf(pod)));
      if (pods.length >= wanted) return { verdict: 'created', pods };
      const event = (await list(`/api/v1/namespaces/${namespace}/events`)).find(
        ({ reason, involvedObject, message }) =>
          /^(?:FailedCreate|ReplicaSetCreateError)$/.test(reason) &&
          owners.includes(involvedObject.uid) &&
          // Two pods that are charged to a quota at once may collide, and the controller then tries again.
          !message.includes('the object has been modified'),
      );
      if (event) return { verdict: 'failed-create', message: event.message, pods };
      if (Date.now() > deadline) return { verdict: 'none', pods };
    }
  }

  async function start(workload: Manifest, timeout: number): Promise<Outcome> {
    const { ok, body } = await send(collectionOf(workload), workload);
    if (!ok) return { verdict: 'refused', message: body.message, pods: [] };
    return body.kind === 'CronJob' ? start(jobOf(body), timeout) : outcomeOf(body, timeout);
  }

  /**
   * Stores the objects in their order, the workloads last, and gives an outcome for each workload. Nothing is removed,
   * so each project needs a namespace of its own. Several can then be deployed at once.
   */
  async function deploy(objects: readonly Manifest[], timeout = 60_000) {
    for (const object of objects.filter(({ kind }) => !WORKLOADS.includes(kind))) await create(object);
    // The plugins read from caches, which follow a moment later.
    await sleep(300);
    const outcomes: Outcome[] = [];
    for (const one of objects.filter(({ kind }) => WORKLOADS.includes(kind))) outcomes.push(await start(one, timeout));
    return outcomes;
  }

  try {
    await server.run('kube-controller-manager', {
      kubeconfig: server.kubectlEnvironment().KUBECONFIG,
      controllers: CONTROLLERS,
      'secure-port': 0,
      'leader-elect': false,
      'use-service-account-credentials': true,
      'kube-api-qps': 500,
      'kube-api-burst': 500,
    });
    // A DaemonSet needs a node. A new one is tainted as not ready, and an update takes that away.
    const labels = { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
    const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'node', labels } };
    await create(node);
    await send('/api/v1/nodes/node', node, 'PUT');
    await vi.waitFor(() => server.succeed('/api/v1/namespaces/default/serviceaccounts/default'), PATIENCE);
  } catch (error) {
    await server.stop();
    throw error;
  }
  return { ...server, create, list, deploy };
}
