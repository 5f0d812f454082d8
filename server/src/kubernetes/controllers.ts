// What Kubernetes' controllers make of a workload, as they submit it: before the API server's defaults and plugins.
import { childOf, dataAt, listAt, mapAt, stringAt } from '../yaml/data';
import type { Data, DataMap } from '../yaml/node';
import { APPLIED_LISTS } from './pod';
import { apiVersionOf } from './resource';

/** Stand-ins for what is drawn at random or hashed. Each has the length and the alphabet of the real thing. */
export const SUFFIX = 'xxxxx';
const HASH = 'xxxxxxxxxx';
const UID = 'xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx';
const NODE = 'xxxxxxxx';
/** What every stand-in has. */
export const STAND_IN = 'xxxx';
/** A CronJob names its Job after the minute at which it is due. */
const MINUTE = '30000000';

/** A generated name keeps this much of its prefix. */
const MAX_PREFIX_LENGTH = 58;
const JOB_PREFIX = 'batch.kubernetes.io/';
const INDEX = `${JOB_PREFIX}job-completion-index`;

/** An object that a controller acts on. */
export interface Owner {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly name: string;
  /** Empty where it is not known in full. */
  readonly object: DataMap;
}

export interface Submitted {
  readonly name: string;
  readonly object: DataMap;
}

/** What one kind of controller puts into a Pod, over its template. */
interface PodTraits {
  readonly name?: string;
  readonly generateName?: string;
  readonly labels?: DataMap;
  readonly annotations?: DataMap;
  readonly finalizers?: readonly string[];
  readonly spec?: DataMap;
}

const POD_TRAITS: Readonly<Record<string, (owner: Owner, spec: DataMap) => PodTraits>> = {
  'apps StatefulSet': statefulPod,
  'apps DaemonSet': daemonPod,
  'batch Job': jobPod,
};

/** The same object with other stand-ins, which start with a digit. */
export function drawnAgain(object: DataMap): DataMap {
  const text = JSON.stringify(object).replace(/x{4,}/g, ({ length }) =>
    '7b4d9c2f68'.padEnd(length, '5').slice(0, length),
  );
  return JSON.parse(text) as DataMap;
}

export function replicaSetOf(deployment: Owner): Submitted {
  const { metadata, spec } = deployment.object;
  const hash = { 'pod-template-hash': HASH };
  const labels = { ...mapAt(spec, 'template', 'metadata', 'labels'), ...hash };
  const replicas = childOf(spec, 'replicas') ?? 1;
  const annotations = {
    ...mapAt(metadata, 'annotations'),
    'deployment.kubernetes.io/desired-replicas': textOf(replicas),
    'deployment.kubernetes.io/max-replicas': textOf(Number(replicas) + surgeOf(mapAt(spec), Number(replicas))),
    'deployment.kubernetes.io/revision': '1',
  };
  const object = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { labels, annotations, ownerReferences: [referenceTo(deployment)] },
    spec: {
      replicas,
      minReadySeconds: childOf(spec, 'minReadySeconds') ?? 0,
      selector: { ...mapAt(spec, 'selector'), matchLabels: { ...mapAt(spec, 'selector', 'matchLabels'), ...hash } },
      template: { ...mapAt(spec, 'template'), metadata: { ...mapAt(spec, 'template', 'metadata'), labels } },
    },
  };
  return { name: `${deployment.name}-${HASH}`, object };
}

function surgeOf(spec: DataMap, replicas: number): number {
  const surge = textOf(dataAt(spec, ['strategy', 'rollingUpdate', 'maxSurge']) ?? 0);
  return surge.endsWith('%') ? Math.ceil((replicas * Number.parseInt(surge)) / 100) : Number(surge);
}

export function jobOf(cronJob: Owner): Submitted {
  const template = mapAt(cronJob.object, 'spec', 'jobTemplate');
  const metadata = { ...handedOn(template), ownerReferences: [referenceTo(cronJob)] };
  const object = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: mapAt(template.spec) };
  return { name: `${cronJob.name}-${MINUTE}`, object };
}

/** Those of a StatefulSet's first pod, one for each of its templates. */
export function claimsOf(set: Owner): Submitted[] {
  return listAt(set.object, 'spec', 'volumeClaimTemplates').map((template) => {
    const labels = {
      ...mapAt(template, 'metadata', 'labels'),
      ...mapAt(set.object, 'spec', 'selector', 'matchLabels'),
    };
    const metadata = { ...mapAt(template, 'metadata'), labels };
    return {
      name: `${stringAt(template, 'metadata', 'name')}-${set.name}-${firstOrdinalOf(set)}`,
      object: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: mapAt(template, 'spec') },
    };
  });
}

/** The first Pod that the owner's controller makes from a template. */
export function podOf(owner: Owner, template: DataMap): Submitted {
  const traits = POD_TRAITS[`${owner.group} ${owner.kind}`]?.(owner, mapAt(template.spec)) ?? {};
  const { generateName = `${owner.name}-`, name = generateName.slice(0, MAX_PREFIX_LENGTH) + SUFFIX } = traits;
  const { labels, annotations } = handedOn(template);
  // Argo Rollouts makes ReplicaSets, as a Deployment does.
  const controller = owner.kind === 'Rollout' ? { ...owner, group: 'apps', version: 'v1', kind: 'ReplicaSet' } : owner;
  const metadata = {
    generateName,
    labels: { ...labels, ...traits.labels },
    annotations: { ...annotations, ...traits.annotations },
    finalizers: [...listAt(template, 'metadata', 'finalizers'), ...(traits.finalizers ?? [])],
    ownerReferences: [referenceTo(controller)],
  };
  const spec = { ...mapAt(template.spec), ...traits.spec };
  return { name, object: { apiVersion: 'v1', kind: 'Pod', metadata, spec } };
}

/** How many pods an object asks for at once. A DaemonSet has at least one. It is NaN where a variable stands for it. */
export function podCountOf({ kind, object }: Pick<Owner, 'kind' | 'object'>): number {
  const { replicas = 1, parallelism = 1, completions = Infinity } = mapAt(object.spec);
  return kind === 'Job' ? Math.min(Number(parallelism), Number(completions)) : Number(replicas);
}

/** What the API server adds to the pod template of a Job, unless that has a selector of its own making. */
export function jobLabelsOf({ name, object }: Pick<Owner, 'name' | 'object'>): DataMap {
  if (mapAt(object.spec).manualSelector === true) return {};
  return {
    'controller-uid': UID,
    'job-name': name,
    [`${JOB_PREFIX}controller-uid`]: UID,
    [`${JOB_PREFIX}job-name`]: name,
  };
}

function handedOn(template: DataMap): { labels: DataMap; annotations: DataMap } {
  return { labels: mapAt(template, 'metadata', 'labels'), annotations: mapAt(template, 'metadata', 'annotations') };
}

function referenceTo(owner: Owner): DataMap {
  const { kind, name } = owner;
  return { apiVersion: apiVersionOf(owner), kind, name, uid: UID, controller: true, blockOwnerDeletion: true };
}

function textOf(data: Data): string {
  return typeof data === 'object' ? '' : String(data);
}

function firstOrdinalOf({ object }: Owner): string {
  return textOf(dataAt(object, ['spec', 'ordinals', 'start']) ?? 0);
}

/** A volume for each claim comes first, in place of any with the same name. */
function statefulPod(set: Owner, spec: DataMap): PodTraits {
  const index = firstOrdinalOf(set);
  const name = `${set.name}-${index}`;
  const claimed = listAt(set.object, 'spec', 'volumeClaimTemplates').flatMap(
    (claim) => stringAt(claim, 'metadata', 'name') ?? [],
  );
  const volumes = [
    ...claimed.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-${name}` } })),
    ...listAt(spec.volumes).filter((volume) => !claimed.includes(stringAt(volume, 'name') ?? '')),
  ];
  return {
    name,
    labels: {
      'apps.kubernetes.io/pod-index': index,
      'controller-revision-hash': `${set.name}-${HASH}`,
      'statefulset.kubernetes.io/pod-name': name,
    },
    spec: { volumes, hostname: name, subdomain: stringAt(set.object, 'spec', 'serviceName') ?? '' },
  };
}

/** The pod is tied to one node, and stays there whatever the node's condition. */
function daemonPod(_: Owner, spec: DataMap): PodTraits {
  const tolerating = (effect: string, conditions: readonly string[]): DataMap[] =>
    conditions.map((condition) => ({ key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect }));
  const wanted = [
    ...tolerating('NoExecute', ['not-ready', 'unreachable']),
    ...tolerating('NoSchedule', ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']),
    ...tolerating('NoSchedule', spec.hostNetwork === true ? ['network-unavailable'] : []),
  ];
  const inPlaceOf = (own: Data): DataMap | undefined =>
    wanted.find((one) => ['key', 'operator', 'effect'].every((key) => one[key] === childOf(own, key)));
  const kept = listAt(spec.tolerations).map((own) => inPlaceOf(own) ?? own);

  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [NODE] }] }];
  const nodeAffinity = {
    ...mapAt(spec.affinity, 'nodeAffinity'),
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return {
    labels: { 'controller-revision-hash': HASH, 'pod-template-generation': '1' },
    spec: {
      tolerations: [...kept, ...wanted.filter((one) => !kept.includes(one))],
      affinity: { ...mapAt(spec.affinity), nodeAffinity },
    },
  };
}

function jobPod(job: Owner, spec: DataMap): PodTraits {
  const { completionMode, backoffLimitPerIndex } = mapAt(job.object.spec);
  const labels = jobLabelsOf(job);
  const finalizers = [`${JOB_PREFIX}job-tracking`];
  if (completionMode !== 'Indexed') return { labels, finalizers };

  const fieldRef = { apiVersion: 'v1', fieldPath: `metadata.labels['${INDEX}']` };
  const variable = { name: 'JOB_COMPLETION_INDEX', valueFrom: { fieldRef } };
  const withIndex = (container: Data): Data => {
    const env = listAt(container, 'env');
    const hasOwn = env.some((one) => childOf(one, 'name') === variable.name);
    return hasOwn ? container : { ...mapAt(container), env: [...env, variable] };
  };
  const lists = APPLIED_LISTS.map((list) => [list, listAt(spec, list).map(withIndex)] as const);
  const failures: DataMap = backoffLimitPerIndex === undefined ? {} : { [`${JOB_PREFIX}job-index-failure-count`]: '0' };
  return {
    generateName: `${job.name.slice(0, MAX_PREFIX_LENGTH - '-0-'.length)}-0-`,
    labels: { ...labels, [INDEX]: '0' },
    annotations: { [INDEX]: '0', ...failures },
    finalizers,
    spec: { ...Object.fromEntries(lists), hostname: `${job.name}-0` },
  };
}
