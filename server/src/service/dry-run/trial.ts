// Tries one workload in the cluster: the resource itself, and then the Pod that its controller would submit.
import { matchesIn } from '../../deploy/resources';
import { KINDS, rowOf } from '../../kubernetes/kinds';
import { parseQuantity } from '../../kubernetes/quantity';
import { isCore, resourcesOf, type Resource } from '../../kubernetes/resource';
import { type ClusterReply, type ClusterRequest, ClusterError, isPathSegment } from '../../project/cluster/kubectl';
import { documentsWith } from '../../project/file-summary';
import { getOrCompute } from '../../util/collections';
import { lazy } from '../../util/memo';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import { type DataMap, isDataMap } from '../../yaml/node';
import { type DryRunCandidate, toObject, whyNotSent, withQuotes } from './candidates';
import type { SendRequest } from './connection';
import { podOf } from './pod';
import { asksForMore, asUpdate, hasItsPods, isMadeAnew } from './update';
import { type ClusterFailure, exceededIn, failedFor, isDenied, isUndecoded, missingIn, whyNoVerdict } from './words';

export type TrialOutcome =
  | { readonly result: 'admitted' }
  | { readonly result: 'refused'; readonly words: string; readonly isAboutPod: boolean }
  /** `why` is a clause. */
  | { readonly result: 'unknown'; readonly why: string; readonly words?: string };

interface ResourceTrial {
  readonly reply: ClusterReply;
  /** As the cluster has it now. */
  readonly live?: DataMap;
}

const ADMITTED: TrialOutcome = { result: 'admitted' };
const MOST_SINGLE_LOOK_UPS = 8;
const PODS = (namespace: string): string[] => ['api', 'v1', 'namespaces', namespace, 'pods'];

/** The account in kube-system that makes the pods of each kind. For any other, it is that of ReplicaSets. */
const CONTROLLER_ACCOUNTS: Readonly<Record<string, string>> = {
  StatefulSet: 'statefulset-controller',
  DaemonSet: 'daemon-set-controller',
  ReplicationController: 'replication-controller',
  DeploymentConfig: 'replication-controller',
  Job: 'job-controller',
  CronJob: 'job-controller',
  ScaledJob: 'job-controller',
  JobSet: 'job-controller',
};

/** The trials of one run in one cluster. */
export class Trials {
  /** Pods were sent as the user to an OpenShift cluster, since the controller's account could not be impersonated. */
  askedAsUser = false;
  private readonly reads = new Map<string, Promise<ClusterReply>>();
  private readonly lookUps = new Map<string, number>();
  private readonly resources = new Map<Resource, Promise<ResourceTrial | TrialOutcome>>();
  private readonly isOpenShift = lazy(
    async () => (await this.read(['apis', 'security.openshift.io', 'v1'])).object !== undefined,
  );

  constructor(
    private readonly sendRequest: SendRequest,
    /** The cluster of the project that this is. */
    private readonly cluster: string | undefined,
    private readonly defaultNamespace = 'default',
  ) {}

  async run(candidate: DryRunCandidate): Promise<TrialOutcome> {
    const { workload, namespace = this.defaultNamespace } = candidate.report;
    const { resource } = workload;
    const why = whyNotSent(candidate) ?? (isPathSegment(namespace) ? undefined : 'its namespace has no valid name');
    if (why) return { result: 'unknown', why };

    const object = toObject(resource, namespace);
    const trial = await getOrCompute(this.resources, resource, () => this.tryResource(resource, object, namespace));
    const outcome = await this.withPod(candidate, object, trial, namespace);
    // A label such as `debug: yes` is refused before any plugin sees the object, which hides all that they would say.
    const quoted = outcome.result === 'refused' && isUndecoded(outcome.words) && withQuotes(resource, object);
    if (!quoted) return outcome;
    const next = await this.withPod(candidate, quoted, await this.tryResource(resource, quoted, namespace), namespace);
    return next.result === 'refused'
      ? { ...outcome, words: `${outcome.words}. With that value in quotes: ${next.words}` }
      : outcome;
  }

  private async withPod(
    candidate: DryRunCandidate,
    object: DataMap,
    trial: ResourceTrial | TrialOutcome,
    namespace: string,
  ): Promise<TrialOutcome> {
    const { resource, pod, made } = candidate.report.workload;
    const { reply, live } = 'reply' in trial ? trial : {};
    const ofResource = 'result' in trial ? trial : this.outcomeOf(trial.reply, candidate, namespace, false);
    if (ofResource.result === 'refused' || isCore(resource, 'Pod')) return ofResource;
    if (made || !pod?.standard)
      return ofResource.result === 'unknown' ? ofResource : { result: 'unknown', why: 'an operator writes its pod' };

    // The controller makes the pod from what the cluster's mutations have left of the resource.
    const stored = reply?.object ?? object;
    const podReply = await this.tryPod(podOf(candidate.report, stored, namespace), resource.kind, namespace);
    const specPath = pod.spec.path.slice(resource.value.path.length);
    const quota = podReply.object ? undefined : exceededIn(podReply.message);
    // The quota is the last plugin, so all the others have admitted the pod.
    if (quota && live && hasItsPods(stored, live)) {
      if (!asksForMore(mapAt(stored, ...specPath), mapAt(live, ...specPath))) return ofResource;
      const amount = (text = ''): number => parseQuantity(text) ?? 0;
      if (Object.entries(quota.requested).every(([name, text]) => amount(text) <= amount(quota.limited[name])))
        return {
          result: 'unknown',
          why: 'its pods ask for more than before, and a quota has room for them only if the old ones free enough',
        };
    }
    const ofPod = this.outcomeOf(podReply, candidate, namespace, true);
    return ofPod.result === 'refused' || ofResource.result === 'admitted' ? ofPod : ofResource;
  }

  private async tryResource(
    resource: Resource,
    written: DataMap,
    namespace: string,
  ): Promise<ResourceTrial | TrialOutcome> {
    const { group = '', version = '', kind } = resource;
    // An API that is not Kubernetes' own may ignore a dry run, so no file can have another kind sent.
    if (!rowOf(resource, KINDS))
      return { result: 'unknown', why: `only its pod was tried, as Podmit does not know the kind ${kind}` };
    const api = group ? ['apis', group, version] : ['api', version];
    const listed = api.every(isPathSegment) ? await this.read(api) : undefined;
    if (listed && !listed.object && listed.reason !== 'NotFound')
      return { result: 'unknown', why: 'its API could not be read', words: listed.message };
    const served = listAt(listed?.object, 'resources').find(
      (one) => stringAt(one, 'kind') === kind && isPathSegment(stringAt(one, 'name') ?? ''),
    );
    if (!served) {
      const words = `no matches for kind "${kind}" in version "${api.slice(1).join('/')}"`;
      return group.includes('.')
        ? { result: 'unknown', why: 'its kind is not installed yet', words }
        : { result: 'refused', words, isAboutPod: false };
    }

    const isNamespaced = mapAt(served).namespaced === true;
    const object = isNamespaced ? written : { ...written, metadata: { ...mapAt(written.metadata), namespace: null } };
    const collection = [...api, ...(isNamespaced ? ['namespaces', namespace] : []), stringAt(served, 'name') ?? ''];
    const create = (): Promise<ClusterReply> => this.send({ method: 'POST', segments: collection, object });
    // A name that cannot stand in a path is that of no object. It goes only in the body, where the server judges it.
    const name = stringAt(object, 'metadata', 'name') ?? '';
    if (!isPathSegment(name)) return { reply: await create() };

    const segments = [...collection, name];
    const live = await this.liveObject(collection, name);
    if (live && !isMadeAnew(object))
      return { live, reply: await this.send({ method: 'PUT', segments, object: asUpdate(object, live) }) };
    const reply = await create();
    if (reply.object || !failedFor('AlreadyExists', reply)) return { reply };
    // The name is looked at last, so all the plugins have admitted the object. That says nothing of an update.
    return isMadeAnew(object)
      ? { reply: { object } }
      : { result: 'unknown', why: 'it exists, and you are not allowed to read it' };
  }

  /** Past the first few of a collection, one list is cheaper than a request for each. */
  private async liveObject(collection: readonly string[], name: string): Promise<DataMap | undefined> {
    const key = collection.join('/');
    const count = (this.lookUps.get(key) ?? 0) + 1;
    this.lookUps.set(key, count);
    const list = count > MOST_SINGLE_LOOK_UPS ? (await this.read(collection)).object : undefined;
    if (list)
      return listAt(list, 'items')
        .filter(isDataMap)
        .find((item) => stringAt(item, 'metadata', 'name') === name);
    return (await this.send({ method: 'GET', segments: [...collection, name] })).object;
  }

  private async tryPod(object: DataMap, kind: string, namespace: string): Promise<ClusterReply> {
    const create = async (as?: string): Promise<ClusterReply> => {
      const reply = await this.send({ method: 'POST', segments: PODS(namespace), object, as });
      // The first pod of a StatefulSet may be there already.
      return !reply.object && failedFor('AlreadyExists', reply) ? { object } : reply;
    };
    if (!(await this.isOpenShift())) return create();
    // OpenShift lets a pod use the constraints of whoever sends it, besides those of its own account.
    const asController = await create(
      `system:serviceaccount:kube-system:${CONTROLLER_ACCOUNTS[kind] ?? 'replicaset-controller'}`,
    );
    if (asController.object || !isDenied(asController)) return asController;
    this.askedAsUser = true;
    return create();
  }

  private outcomeOf(
    reply: ClusterReply,
    candidate: DryRunCandidate,
    namespace: string,
    isAboutPod: boolean,
  ): TrialOutcome {
    if (!reply.object) {
      const why = whyNoVerdict(reply) ?? this.whyNotYet(reply, candidate, namespace);
      return why
        ? { result: 'unknown', why, words: reply.message }
        : { result: 'refused', words: reply.message, isAboutPod };
    }
    const constraint = stringAt(reply.object, 'metadata', 'annotations', 'openshift.io/scc');
    const mayBeOfUser =
      isAboutPod && this.askedAsUser && constraint !== undefined && !/^restricted-v\d+$/.test(constraint);
    return mayBeOfUser
      ? {
          result: 'unknown',
          why: `OpenShift admits it under ${constraint} when you send it, and its controller may not have that constraint`,
        }
      : ADMITTED;
  }

  /** A clause, if what the cluster lacks comes with the project. */
  private whyNotYet({ message }: ClusterFailure, candidate: DryRunCandidate, namespace: string): string | undefined {
    const missing = missingIn(message);
    if (!missing) return undefined;
    const { kind, name } = missing;
    // Helm, Flux and Argo CD can each make the namespace of what they install.
    const isInstalled = ['chart', 'release', 'application'].includes(candidate.rendering?.target.noun ?? '');
    const isImplied = kind === 'Namespace' ? isInstalled : kind === 'ServiceAccount' && name === 'default';
    const comes =
      isImplied || this.isInProject(candidate, kind, name, kind === 'ServiceAccount' ? namespace : undefined);
    return comes ? `the ${kind} ${name} has not been applied yet` : undefined;
  }

  private isInProject(
    { project, written }: DryRunCandidate,
    kind: string,
    name: string,
    namespace: string | undefined,
  ): boolean {
    const { deployment, contents, host } = project;
    const reference = { kind, name, namespace };
    if (
      deployment
        .outputsIn(this.cluster)
        .some(({ rendering }) => rendering && matchesIn(rendering, reference).length > 0)
    )
      return true;
    const files = (contents.filesByKind.get(kind) ?? []).filter((file) => deployment.getsAsWritten(this.cluster, file));
    return [written?.text ?? '', ...files.map((file) => host.files.read(file).text ?? '')]
      .filter((text) => text.includes(name))
      .flatMap((text) => documentsWith(text, (other) => other === kind).flatMap(resourcesOf))
      .some(
        (one) => one.kind === kind && one.name === name && (!namespace || (one.namespace ?? namespace) === namespace),
      );
  }

  /** Each path is read once. */
  private read(segments: readonly string[]): Promise<ClusterReply> {
    return getOrCompute(this.reads, segments.join('/'), () => this.send({ method: 'GET', segments }));
  }

  private async send(request: ClusterRequest): Promise<ClusterReply> {
    const reply = await this.sendRequest(request);
    if (!reply.object && failedFor('Unauthorized', reply))
      throw new ClusterError('The cluster does not accept your login.');
    return reply;
  }
}
