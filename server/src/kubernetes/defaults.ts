// An object as the API server hands it to a policy: without zero values, and with the defaults filled in.
import { weakMemo } from '../util/memo';
import { mapAt } from '../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../yaml/node';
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

const PROBE = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
const FILE_MODE = { defaultMode: 0o644 };

/** The defaults in each map of a container, by the map's path. They apply only where the map is written. */
const CONTAINER_DEFAULTS: Readonly<Record<string, DataMap>> = {
  'ports[]': { protocol: 'TCP' },
  'env[].valueFrom.fieldRef': { apiVersion: 'v1' },
  livenessProbe: PROBE,
  readinessProbe: PROBE,
  startupProbe: PROBE,
  ...Object.fromEntries(
    ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle.postStart', 'lifecycle.preStop'].map((handler) => [
      `${handler}.httpGet`,
      { path: '/', scheme: 'HTTP' },
    ]),
  ),
};

const VOLUME_DEFAULTS: Readonly<Record<string, DataMap>> = {
  configMap: FILE_MODE,
  secret: FILE_MODE,
  downwardAPI: FILE_MODE,
  projected: FILE_MODE,
  hostPath: { type: '' },
  'projected.sources[].serviceAccountToken': { expirationSeconds: 3600 },
};

const POD_DEFAULTS = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  securityContext: {},
  terminationGracePeriodSeconds: 30,
};

/** For each built-in kind, its `spec` with the defaults. */
const SPECS: Readonly<Record<string, (spec: DataMap) => DataMap>> = {
  Pod: ownPodSpec,
  ReplicationController: (spec) => ({ replicas: 1, ...withTemplate(spec) }),
  ReplicaSet: (spec) => ({ replicas: 1, ...withTemplate(spec) }),
  Deployment: (spec) => ({
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
    ...withTemplate(spec),
    strategy: strategy(spec.strategy, { maxSurge: '25%', maxUnavailable: '25%' }),
  }),
  StatefulSet: (spec) => ({
    replicas: 1,
    revisionHistoryLimit: 10,
    serviceName: '',
    podManagementPolicy: 'OrderedReady',
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
    ...withTemplate(spec),
    updateStrategy: strategy(spec.updateStrategy, { partition: 0 }),
  }),
  DaemonSet: (spec) => ({
    revisionHistoryLimit: 10,
    ...withTemplate(spec),
    updateStrategy: strategy(spec.updateStrategy, { maxSurge: 0, maxUnavailable: 1 }),
  }),
  Job: (spec) => ({
    ...(spec.parallelism === undefined && { completions: 1 }),
    parallelism: 1,
    backoffLimit: 6,
    completionMode: 'NonIndexed',
    manualSelector: false,
    suspend: false,
    ...withTemplate(spec),
  }),
  CronJob: (spec) => ({
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
    ...spec,
    jobTemplate: { metadata: {}, ...mapAt(spec.jobTemplate), spec: withTemplate(mapAt(spec.jobTemplate, 'spec')) },
  }),
};

/** A custom resource is left as it is, since its defaults are in its definition. */
export function withDefaults(object: DataMap, group: string, kind: string): DataMap {
  const specOf = MEANT_AS_BUILT_IN.test(group) && Object.hasOwn(SPECS, kind) ? SPECS[kind] : undefined;
  if (!specOf) return object;
  const stored = withoutZeros(object);
  return { ...stored, spec: specOf(mapAt(stored.spec)) };
}

function withoutZeros(map: DataMap): DataMap {
  const isZero = (key: string, data: Data): boolean =>
    data === null ||
    data === '' ||
    (isDataList(data) && data.length === 0) ||
    (OMITTED_AT_ZERO.has(key) && !data) ||
    (FREE_MAPS.has(key) && isDataMap(data) && Object.keys(data).length === 0);
  const clean = (data: Data): Data =>
    isDataList(data) ? data.map(clean) : isDataMap(data) ? withoutZeros(data) : data;
  const kept = Object.entries(map).filter(([key, data]) => !isZero(key, data));
  return Object.fromEntries(kept.map(([key, data]) => [key, FREE_MAPS.has(key) ? data : clean(data)]));
}

function strategy(written: Data | undefined, rollingUpdate: DataMap): DataMap {
  const own = { type: 'RollingUpdate', ...mapAt(written) };
  if (own.type !== 'RollingUpdate') return own;
  return { ...own, rollingUpdate: { ...rollingUpdate, ...mapAt(written, 'rollingUpdate') } };
}

function withTemplate(spec: DataMap): DataMap {
  const template = mapAt(spec.template);
  return { ...spec, template: { metadata: {}, ...template, spec: podSpec(mapAt(template.spec)) } };
}

function podSpec(spec: DataMap): DataMap {
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  const filled = withContainers({ ...POD_DEFAULTS, ...spec }, container);
  return {
    ...updated(filled, ['volumes[]'], volume),
    ...(account !== undefined && { serviceAccountName: account, serviceAccount: account }),
  };
}

/** A Pod gets more than a template does, and an admission plugin gives it an account. */
function ownPodSpec(spec: DataMap): DataMap {
  const filled = podSpec({ serviceAccount: 'default', enableServiceLinks: true, ...spec });
  return withContainers(filled, (one) => {
    const requesting = updated(one, ['resources'], (resources) =>
      resources.limits
        ? { ...resources, requests: { ...mapAt(resources.limits), ...mapAt(resources.requests) } }
        : resources,
    );
    if (spec.hostNetwork !== true) return requesting;
    return updated(requesting, ['ports[]'], (port) => ({ hostPort: port.containerPort ?? 0, ...port }));
  });
}

function withContainers(spec: DataMap, update: (container: DataMap) => DataMap): DataMap {
  return CONTAINER_LISTS.reduce((result, list) => updated(result, [`${list}[]`], update), spec);
}

function container(written: DataMap): DataMap {
  const { image } = written;
  const reference = typeof image === 'string' ? parseImageReference(image) : undefined;
  const isLatest = reference !== undefined && (reference.tag ?? (reference.digest ? '' : 'latest')) === 'latest';
  const own = {
    imagePullPolicy: isLatest ? 'Always' : 'IfNotPresent',
    resources: {},
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    ...written,
  };
  const filled = withEach(own, CONTAINER_DEFAULTS);
  return ['limits', 'requests'].reduce((result, key) => updated(result, ['resources', key], quantities), filled);
}

function quantities(resources: DataMap): DataMap {
  const canonical = (data: Data): Data => (typeof data === 'object' ? data : canonicalQuantity(String(data)));
  return Object.fromEntries(Object.entries(resources).map(([name, data]) => [name, canonical(data)]));
}

function volume(written: DataMap): DataMap {
  const hasSource = Object.keys(written).some((key) => key !== 'name');
  return hasSource ? withEach(written, VOLUME_DEFAULTS) : { ...written, emptyDir: {} };
}

function withEach(map: DataMap, table: Readonly<Record<string, DataMap>>): DataMap {
  return rowsOf(table).reduce(
    (result, { path, defaults }) => updated(result, path, (found) => ({ ...defaults, ...found })),
    map,
  );
}

const rowsOf = weakMemo((table: Readonly<Record<string, DataMap>>) =>
  Object.entries(table).map(([path, defaults]) => ({ path: path.split('.'), defaults })),
);

/** Updates each map that is written at the path. A step that ends in `[]` leads to all items of a list. */
function updated(map: DataMap, [step, ...rest]: readonly string[], update: (map: DataMap) => DataMap): DataMap {
  if (step === undefined) return update(map);
  const key = step.replace('[]', '');
  const child = map[key];
  if (child === undefined) return map;
  const below = (data: Data): Data => (isDataMap(data) ? updated(data, rest, update) : data);
  return { ...map, [key]: isDataList(child) ? child.map(below) : below(child) };
}
