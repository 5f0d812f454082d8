// Random workloads, with random LimitRanges and quotas for their namespace. The API server takes nearly all as valid.
import fc from 'fast-check';

const one = fc.constantFrom;
/** Mostly absent. */
const rarely = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const maybe = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 2 });

/** Each from small to large, in mixed notations. */
const LADDERS = {
  cpu: [0, '100500u', '0.2', '250m', 0.5, '700m', 1, '1500m', '2', 4],
  memory: ['64Mi', '1e8', '0.1Gi', '128M', '256Mi', '500M', '0.5Gi', '1G', '1024Mi', '3Gi'],
  'ephemeral-storage': ['100Mi', '500M', '1Gi', '2G'],
  storage: ['500Mi', '1G', '1Gi', '1.5Gi', '5Gi'],
};
type Resource = keyof typeof LADDERS;

/** Some of the keys, each with amounts that ascend in the order of the keys. */
function ascending(keys: readonly string[], resources: readonly Resource[], isThere = fc.boolean()) {
  const ofResource = (resource: Resource) => {
    const ladder = LADDERS[resource];
    const rungs = fc.tuple(...keys.map(() => fc.nat(ladder.length - 1)));
    return fc
      .tuple(rungs, fc.tuple(...keys.map(() => isThere)))
      .map(([drawn, there]) =>
        drawn.sort((a, b) => a - b).map((rung, index) => (there[index] ? { [resource]: ladder[rung] } : {})),
      );
  };
  return fc
    .tuple(...resources.map(ofResource))
    .map((all) =>
      Object.fromEntries(keys.map((key, index) => [key, Object.assign({}, ...all.map((row) => row[index]))])),
    );
}

const seldom = one(true, false, false, false);
const amounts = (resources: readonly Resource[]) => ascending(['requests', 'limits'], resources);

const container = fc.record({
  resources: fc.oneof(
    fc.constant({}),
    amounts(['cpu', 'memory']),
    amounts(['cpu', 'memory', 'ephemeral-storage']),
    ascending(['requests', 'limits'], ['cpu', 'memory'], fc.constant(true)),
    one({ limits: { 'example.com/gpu': 1 } }),
  ),
  volumeMounts: rarely(one([{ name: 'own', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' }])),
});

const TOLERATIONS = [
  { operator: 'Exists' },
  { key: 'node.kubernetes.io/not-ready', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 10 },
  { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'pool', operator: 'Equal', value: 'sandbox', effect: 'NoSchedule' },
];
const nearTo = (term: object) => ({
  podAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { topologyKey: 'zone', labelSelector: { matchLabels: { tier: 'db' } }, ...term },
    ],
  },
});

const podSpec = fc
  .record({
    containers: fc.array(container, { minLength: 1, maxLength: 2 }),
    initContainers: fc.array(fc.tuple(container, maybe(one('Always'))), { maxLength: 2 }),
    serviceAccountName: maybe(one('puller', 'quiet')),
    automountServiceAccountToken: rarely(fc.boolean()),
    imagePullSecrets: rarely(one([{ name: 'own' }])),
    priorityClassName: maybe(one('high', 'system-cluster-critical')),
    runtimeClassName: rarely(one('sandbox')),
    hostNetwork: rarely(one(true)),
    tolerations: rarely(fc.subarray(TOLERATIONS)),
    affinity: rarely(one(nearTo({ namespaces: ['other'] }), nearTo({ matchLabelKeys: ['app', 'absent'] }))),
    resources: rarely(rarely(one({ limits: { cpu: 16, memory: '16Gi' } }, { requests: { cpu: 16 } }))),
  })
  .map(({ containers, initContainers, ...rest }) => ({
    ...rest,
    volumes: [{ name: 'own', emptyDir: {} }],
    containers: containers.map((own, index) => ({ name: `app-${index}`, image: 'web:1', ...own })),
    initContainers: initContainers.map(([own, restartPolicy], index) => ({
      name: `init-${index}`,
      image: 'init',
      restartPolicy,
      ...own,
    })),
  }));

const claim = fc.record({ storage: one(...LADDERS.storage), storageClassName: maybe(one('fast', '')) });

const workload = fc
  .record({
    kind: one(
      'Pod',
      'Deployment',
      'Deployment',
      'ReplicaSet',
      'ReplicationController',
      'StatefulSet',
      'StatefulSet',
      'DaemonSet',
      'Job',
      'CronJob',
    ),
    spec: podSpec,
    replicas: one(undefined, 1, 2, 3),
    isIndexed: fc.boolean(),
    start: rarely(one(5)),
    activeDeadlineSeconds: maybe(one(600)),
    claims: fc.array(claim, { maxLength: 2 }),
  })
  .map(({ kind, spec, replicas, isIndexed, start, activeDeadlineSeconds, claims }) => {
    const labels = { app: 'web' };
    const template = { metadata: { labels, annotations: { note: 'kept' } }, spec };
    const ending = { ...spec, restartPolicy: 'Never', activeDeadlineSeconds };
    const selecting = { selector: { matchLabels: labels }, template };
    const job = {
      parallelism: replicas,
      ...(isIndexed && { completionMode: 'Indexed', completions: 2 }),
      template: { ...template, spec: ending },
    };
    const volumeClaimTemplates = claims.map(({ storage, storageClassName }, index) => ({
      metadata: { name: `data-${index}` },
      spec: { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage } } },
    }));
    const stateful = {
      serviceName: 'web',
      podManagementPolicy: 'Parallel',
      ordinals: start && { start },
      volumeClaimTemplates,
    };
    const [apiVersion, own] = {
      Pod: ['v1', ending],
      ReplicationController: ['v1', { replicas, template }],
      Deployment: ['apps/v1', { replicas, ...selecting }],
      ReplicaSet: ['apps/v1', { replicas, ...selecting }],
      StatefulSet: ['apps/v1', { replicas, ...selecting, ...stateful }],
      DaemonSet: ['apps/v1', selecting],
      Job: ['batch/v1', job],
      CronJob: ['batch/v1', { schedule: '0 0 1 1 *', jobTemplate: { spec: job } }],
    }[kind];
    return { apiVersion, kind, metadata: { name: 'web' }, spec: own };
  });

const ratio = rarely(fc.dictionary(one('cpu', 'memory'), one(1, '1500m', 2, 10), { noNullPrototype: true }));
const entry = (type: string, bounds: fc.Arbitrary<object>, ratios: fc.Arbitrary<unknown> = ratio) =>
  fc.tuple(bounds, ratios).map(([own, maxLimitRequestRatio]) => ({ type, ...own, maxLimitRequestRatio }));

const limitRange = fc
  .tuple(
    maybe(entry('Container', ascending(['min', 'defaultRequest', 'default', 'max'], ['cpu', 'memory'], seldom))),
    rarely(entry('Pod', ascending(['min', 'max'], ['cpu', 'memory'], seldom))),
    maybe(entry('PersistentVolumeClaim', ascending(['min', 'max'], ['storage'], fc.constant(true)), one(undefined))),
  )
  .map((limits) => ({ kind: 'LimitRange', spec: { limits: limits.filter(Boolean) } }));

const some = (names: readonly string[], values: readonly unknown[]) =>
  fc.dictionary(one(...names), one(...values), { maxKeys: 1, noNullPrototype: true });
const joined = (...parts: fc.Arbitrary<object>[]) => fc.tuple(...parts).map((all): object => Object.assign({}, ...all));

const ofPods = some(['pods', 'count/pods'], [0, 1, 2, '5']);
const ofCompute = joined(
  some(['cpu', 'requests.cpu', 'limits.cpu'], ['500m', 1, '2.5', 4, 8, 40]),
  some(['memory', 'requests.memory', 'limits.memory'], ['512Mi', '1G', '2Gi', '8Gi', '40Gi']),
  ofPods,
);
const ofOthers = joined(
  some(['requests.storage', 'fast.storageclass.storage.k8s.io/requests.storage'], ['1Gi', '3G', '10Gi']),
  some(['ephemeral-storage', 'limits.ephemeral-storage'], ['1Gi', '3G']),
  some(
    ['persistentvolumeclaims', 'fast.storageclass.storage.k8s.io/persistentvolumeclaims', 'requests.example.com/gpu'],
    [0, 1, 3],
  ),
  some(['count/deployments.apps', 'count/replicasets.apps', 'count/jobs.batch', 'replicationcontrollers'], [0, 1]),
);
const byPriority = one(
  { operator: 'In', values: ['high'] },
  { operator: 'In', values: ['normal'] },
  { operator: 'NotIn', values: ['high'] },
  { operator: 'Exists' },
  { operator: 'DoesNotExist' },
).map((expression) => ({ matchExpressions: [{ scopeName: 'PriorityClass', ...expression }] }));

const quota = fc
  .oneof(
    fc.record({ hard: ofCompute }),
    fc.record({ hard: ofOthers }),
    fc.record({ hard: ofPods, scopes: one(['BestEffort'], ['BestEffort', 'NotTerminating']) }),
    fc.record({ hard: ofCompute, scopeSelector: byPriority }),
    fc.record({
      hard: ofCompute,
      scopes: one(['Terminating'], ['NotTerminating'], ['NotBestEffort'], ['CrossNamespacePodAffinity']),
    }),
  )
  .filter(({ hard }) => Object.keys(hard).length > 0)
  .map((spec) => ({ kind: 'ResourceQuota', spec }));

/** What the random workloads name, and is in no namespace. */
export const CLASSES = [
  ...[
    { metadata: { name: 'normal' }, value: 10, globalDefault: true },
    { metadata: { name: 'high' }, value: 1000, preemptionPolicy: 'Never' },
  ].map((own) => ({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', ...own })),
  {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'sandbox' },
    handler: 'runsc',
    overhead: { podFixed: { cpu: 0.25, memory: '120Mi' } },
    scheduling: { nodeSelector: { pool: 'sandbox' }, tolerations: [{ key: 'pool', operator: 'Exists' }] },
  },
];

const ACCOUNTS = [
  { kind: 'ServiceAccount', metadata: { name: 'puller' }, imagePullSecrets: [{ name: 'registry' }] },
  { kind: 'ServiceAccount', metadata: { name: 'quiet' }, automountServiceAccountToken: false },
];

/** The objects of one namespace, which they do not name yet. The workload is the last. */
export const arbitraryNamespace = fc
  .tuple(maybe(limitRange), fc.array(quota, { maxLength: 2 }), workload)
  .map(([range, quotas, last]) => {
    const bounds = [range ?? [], quotas].flat().map((own, index) => ({ metadata: { name: `bound-${index}` }, ...own }));
    const objects = [...[...ACCOUNTS, ...bounds].map((own) => ({ apiVersion: 'v1', ...own })), last];
    // This leaves out what is not set.
    return JSON.parse(JSON.stringify(objects)) as { kind: string; metadata: object }[];
  });
