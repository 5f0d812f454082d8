// An object as the API server hands it to a policy: without zero values, and with the defaults filled in.
import { setOwn } from '../util/collections';
import { childOf, dataAt, mapAt } from '../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../yaml/node';
import { COMPUTE, toQuantities, totalOfContainers } from './amounts';
import { parseImageReference } from './image-reference';
import { MEANT_AS_BUILT_IN } from './kinds';
import { CONTAINER_LISTS } from './pod';
import { canonicalQuantity } from './quantity';

/** Go leaves these out when they are false or 0. Other fields of those types are pointers, and stay. */
const OMITTED_AT_ZERO = new Set(
  'hostNetwork hostPID hostIPC hostPort stdin stdinOnce tty readOnly initialDelaySeconds minReadySeconds paused'.split(
    ' ',
  ),
);

/** Their keys are the user's own, so an empty text in them stays. An empty one is left out. */
const FREE_MAPS = new Set(['labels', 'annotations', 'matchLabels', 'nodeSelector', 'limits', 'requests', 'overhead']);

const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'];
const HOOKS = ['postStart', 'preStop'];
const SOURCES_OF_FILES = ['configMap', 'secret', 'downwardAPI', 'projected'];

/** One of these that has no labels takes those of its template. */
export const TAKE_TEMPLATE_LABELS = ['Job', 'ReplicationController'];

const VOLUME_DEFAULTS = new Map<string, DataMap>([
  ['hostPath', { type: '' }],
  ['azureDisk', { cachingMode: 'ReadWrite', fsType: 'ext4', kind: 'Shared', readOnly: false }],
  ['iscsi', { iscsiInterface: 'default' }],
  ['rbd', { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' }],
  ['scaleIO', { storageMode: 'ThinProvisioned', fsType: 'xfs' }],
]);

const POD_DEFAULTS = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  securityContext: {},
  terminationGracePeriodSeconds: 30,
};

/** A map of the stored object. That is a copy, so the defaults are written straight into it. */
type Stored = Record<string, Data>;

/** For each built-in kind, what fills in its `spec`. */
const SPECS: Readonly<Record<string, (spec: Stored) => void>> = {
  Pod: fillOwnPodSpec,
  PersistentVolumeClaim: fillClaim,
  ReplicationController: (spec) => fillController(spec, { replicas: 1 }),
  ReplicaSet: (spec) => fillController(spec, { replicas: 1 }),
  Deployment(spec) {
    fillController(spec, { replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 });
    fillStrategy(ensured(spec, 'strategy'), { maxSurge: '25%', maxUnavailable: '25%' });
  },
  StatefulSet(spec) {
    fillController(spec, {
      replicas: 1,
      revisionHistoryLimit: 10,
      serviceName: '',
      podManagementPolicy: 'OrderedReady',
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
    });
    fillStrategy(ensured(spec, 'updateStrategy'), { partition: 0 });
    forEachMap(spec.volumeClaimTemplates, (claim) => forEachMap(claim.spec, fillClaim));
  },
  DaemonSet(spec) {
    fillController(spec, { revisionHistoryLimit: 10 });
    fillStrategy(ensured(spec, 'updateStrategy'), { maxSurge: 0, maxUnavailable: 1 });
  },
  Job(spec) {
    if (spec.parallelism === undefined) spec.completions ??= 1;
    fillController(spec, {
      parallelism: 1,
      backoffLimit: spec.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
      podReplacementPolicy: spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
      completionMode: 'NonIndexed',
      manualSelector: false,
      suspend: false,
    });
  },
  CronJob(spec) {
    fill(spec, {
      concurrencyPolicy: 'Allow',
      suspend: false,
      successfulJobsHistoryLimit: 3,
      failedJobsHistoryLimit: 1,
    });
    const job = ensured(spec, 'jobTemplate');
    job.metadata ??= {};
    fillController(ensured(job, 'spec'), {});
  },
};

/** A custom resource is left as it is, since its defaults are in its definition. */
export function withDefaults(object: DataMap, group: string, kind: string): DataMap {
  const fillSpec = MEANT_AS_BUILT_IN.test(group) && Object.hasOwn(SPECS, kind) ? SPECS[kind] : undefined;
  if (!fillSpec) return object;
  const stored = withoutZeros(object);
  fillSpec(ensured(stored, 'spec'));
  const labels = dataAt(stored, ['spec', 'template', 'metadata', 'labels']);
  if (labels && TAKE_TEMPLATE_LABELS.includes(kind)) ensured(stored, 'metadata').labels ??= labels;
  return stored;
}

/** A copy, which shares only what is in the free maps. */
function withoutZeros(map: DataMap): Stored {
  const stored: Stored = {};
  for (const key in map) {
    const data = map[key] ?? null;
    if (!isZero(key, data)) setOwn(stored, key, FREE_MAPS.has(key) && isDataMap(data) ? { ...data } : cleaned(data));
  }
  return stored;
}

function cleaned(data: Data): Data {
  if (typeof data !== 'object' || data === null) return data;
  return isDataList(data) ? data.map(cleaned) : withoutZeros(data);
}

function isZero(key: string, data: Data): boolean {
  // An empty class asks for none, and a missing one for the default.
  if (key === 'storageClassName') return data === null;
  if (!data) return data === null || data === '' || OMITTED_AT_ZERO.has(key);
  if (typeof data !== 'object') return false;
  return isDataList(data) ? data.length === 0 : FREE_MAPS.has(key) && Object.keys(data).length === 0;
}

function fillStrategy(strategy: Stored, rollingUpdate: DataMap): void {
  strategy.type ??= 'RollingUpdate';
  if (strategy.type === 'RollingUpdate') fill(ensured(strategy, 'rollingUpdate'), rollingUpdate);
}

function fillController(spec: Stored, defaults: DataMap): void {
  fill(spec, defaults);
  const template = ensured(spec, 'template');
  template.metadata ??= {};
  fillPodSpec(ensured(template, 'spec'));
}

function fillPodSpec(spec: Stored): void {
  fill(spec, POD_DEFAULTS);
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  if (account !== undefined) Object.assign(spec, { serviceAccountName: account, serviceAccount: account });
  for (const list of CONTAINER_LISTS) forEachMap(spec[list], fillContainer);
  forEachMap(spec.volumes, fillVolume);
  forEachMap(spec.resources, fillResources);
}

/** A Pod gets more than a template does, and an admission plugin gives it an account. */
function fillOwnPodSpec(spec: Stored): void {
  fill(spec, { serviceAccount: 'default', enableServiceLinks: true });
  fillPodSpec(spec);
  const fillMore = (container: Stored): void => {
    forEachMap(container.resources, (resources) => {
      if (resources.limits) resources.requests = { ...mapAt(resources.limits), ...mapAt(resources.requests) };
    });
    if (spec.hostNetwork === true)
      forEachMap(container.ports, (port) => fill(port, { hostPort: port.containerPort ?? 0 }));
  };
  for (const list of CONTAINER_LISTS) forEachMap(spec[list], fillMore);
  forEachMap(spec.resources, (resources) => {
    if (!resources.limits) return;
    const ofContainers = [...totalOfContainers(spec, 'requests')].filter(([name]) => COMPUTE.includes(name));
    resources.requests = {
      ...mapAt(resources.limits),
      ...toQuantities(new Map(ofContainers)),
      ...mapAt(resources.requests),
    };
  });
}

function fillClaim(spec: Stored): void {
  spec.volumeMode ??= 'Filesystem';
  forEachMap(spec.resources, fillResources);
}

function fillResources({ limits, requests }: Stored): void {
  forEachMap(limits, makeCanonical);
  forEachMap(requests, makeCanonical);
}

function fillContainer(container: Stored): void {
  container.imagePullPolicy ??= isLatest(container.image) ? 'Always' : 'IfNotPresent';
  container.terminationMessagePath ??= '/dev/termination-log';
  container.terminationMessagePolicy ??= 'File';
  container.resources ??= {};
  forEachMap(container.resources, fillResources);
  forEachMap(container.ports, (port) => fill(port, { protocol: 'TCP' }));
  forEachMap(container.env, ({ valueFrom }) =>
    forEachMap(childOf(valueFrom, 'fieldRef'), (field) => fill(field, { apiVersion: 'v1' })),
  );
  for (const key of PROBES) fillProbe(container, key);
  for (const hook of HOOKS) forEachMap(childOf(container.lifecycle, hook), fillHandler);
}

function isLatest(image: Data | undefined): boolean {
  const reference = typeof image === 'string' ? parseImageReference(image) : undefined;
  return reference !== undefined && (reference.tag ?? (reference.digest ? '' : 'latest')) === 'latest';
}

/**
 * Policies compare probes as a whole, and a failure is shown on the field that was read last. The defaults therefore go
 * before what is written.
 */
function fillProbe(container: Stored, key: string): void {
  const written = container[key];
  if (!isDataMap(written)) return;
  const probe = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3, ...written };
  fillHandler(probe);
  container[key] = probe;
}

function fillHandler(handler: Stored): void {
  if (isDataMap(handler.grpc)) handler.grpc = { service: '', ...handler.grpc };
  if (isDataMap(handler.httpGet)) handler.httpGet = { path: '/', scheme: 'HTTP', ...handler.httpGet };
}

function makeCanonical(quantities: Stored): void {
  for (const name in quantities) {
    const amount = quantities[name];
    if (typeof amount !== 'object') setOwn<Data>(quantities, name, canonicalQuantity(String(amount)));
  }
}

function fillVolume(volume: Stored): void {
  if (Object.keys(volume).every((key) => key === 'name')) volume.emptyDir = {};
  for (const source of SOURCES_OF_FILES) forEachMap(volume[source], (files) => fill(files, { defaultMode: 0o644 }));
  for (const source in volume) forEachMap(volume[source], (own) => fill(own, VOLUME_DEFAULTS.get(source) ?? {}));
  forEachMap(childOf(volume.ephemeral, 'volumeClaimTemplate'), (claim) => {
    claim.metadata ??= {};
    forEachMap(claim.spec, fillClaim);
  });
  forEachMap(childOf(volume.projected, 'sources'), ({ serviceAccountToken }) =>
    forEachMap(serviceAccountToken, (token) => fill(token, { expirationSeconds: 3600 })),
  );
}

function fill(map: Stored, defaults: DataMap): void {
  for (const key in defaults) map[key] ??= defaults[key] ?? null;
}

/** The map under the key, which is put there if there is none. */
function ensured(parent: Stored, key: string): Stored {
  const map = mapAt(parent[key]);
  parent[key] = map;
  return map;
}

/** The data itself if it is a map, or else each map in it if it is a list. Defaults apply only where a map is written. */
function forEachMap(data: Data | undefined, visit: (map: Stored) => void): void {
  if (isDataMap(data)) visit(data);
  else if (isDataList(data)) for (const item of data) if (isDataMap(item)) visit(item);
}
