// Workloads for the API server's checks between fields. The integration suite sends each to a real server.
export interface Parts {
  kind?: string;
  name?: string;
  /** Laid over the controller's spec, the pod's labels, the pod's spec and its container. */
  controller?: object;
  labels?: object;
  spec?: object;
  container?: object;
}

export const other = (more: object = {}) => ({ name: 'other', image: 'other:1', ...more });
export const volume = (name: string) => ({ name, emptyDir: {} });
export const claim = (name: string) => ({
  metadata: { name },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});
export const mounting = (name: string, more: object = {}) => ({ volumeMounts: [{ name, mountPath: '/a', ...more }] });

export function workload({ kind = 'Deployment', name = 'web', controller, labels, spec, container }: Parts) {
  const app = { app: 'web' };
  const isJob = kind.endsWith('Job');
  const template = {
    metadata: { labels: labels ?? app },
    spec: {
      ...(isJob && { restartPolicy: 'Never' }),
      containers: [{ name: 'web', image: 'web:1', ...container }],
      ...spec,
    },
  };
  const isCore = ['Pod', 'ReplicationController'].includes(kind);
  const head = { apiVersion: isJob ? 'batch/v1' : isCore ? 'v1' : 'apps/v1', kind, metadata: { name } };
  if (kind === 'Pod') return { ...head, spec: template.spec };
  const own = { ...(!isJob && { selector: isCore ? app : { matchLabels: app } }), template, ...controller };
  return { ...head, spec: kind === 'CronJob' ? { schedule: '0 0 * * *', jobTemplate: { spec: own } } : own };
}

const EXEC = { exec: { command: ['true'] } };
const TCP = { tcpSocket: { port: 80 } };
const SECRET = { secretKeyRef: { name: 'a', key: 'b' } };
const GPU = 'nvidia.com/gpu';
const resources = (requests: object, limits?: object) => ({ container: { resources: { requests, limits } } });
const ports = (...list: object[]) => ({ ports: list });
const data = (mount: object) => ({ spec: { volumes: [volume('data')] }, container: mounting('data', mount) });
const tolerating = (toleration: object) => ({ spec: { tolerations: [toleration] } });
const expressions = (expression: object) => ({ matchExpressions: [{ key: 'app', ...expression }] });
const preferring = (expression: object) => ({
  spec: {
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: expressions(expression) }],
      },
    },
  },
});
const spread = (whenUnsatisfiable: string) => ({ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable });
const sysctls = (...names: string[]) => ({ securityContext: { sysctls: names.map((name) => ({ name, value: '1' })) } });
const rolling = (rollingUpdate: object, type?: string) => ({ type, rollingUpdate });
const FAILURES = {
  podFailurePolicy: { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] },
};

/** What it is, the workload, the text that is underlined, and the title of the fix if there is one. */
// prettier-ignore
export const REFUSED: [string, Parts, string, string?][] = [
  ['a request above its limit', resources({ memory: '1025Mi' }, { memory: '1Gi' }), '1025Mi'],
  ['the same in other units', resources({ cpu: 1 }, { cpu: '999m' }), '1'],
  ['fewer GPUs than the limit', resources({ [GPU]: 1 }, { [GPU]: 2 }), '1'],
  ['a GPU with no limit', resources({ [GPU]: 1 }), '1', 'Set the limit to 1 too'],
  ["a limit above the pod's", { spec: { resources: { limits: { cpu: 1 } } }, ...resources({ cpu: '1m' }, { cpu: 2 }) }, '2'],
  ['a claim that the pod lacks', { container: { resources: { claims: [{ name: 'gpu' }] } } }, 'gpu'],
  ['a mount with no volume', { container: mounting('cache') }, 'cache'],
  ['a misspelt mount', { spec: { volumes: [volume('config')] }, container: mounting('conifg') }, 'conifg', 'Change it to config'],
  ['a mount of another number', { spec: { volumes: [volume('data-1')] }, container: mounting('data-2') }, 'data-2'],
  ['a misspelt claim', { kind: 'StatefulSet', controller: { volumeClaimTemplates: [claim('data')] }, container: mounting('date') }, 'date', 'Change it to data'],
  ['two volumes of one name', { spec: { volumes: [volume('data'), volume('data')] } }, 'data'],
  ['two sources', { spec: { volumes: [{ ...volume('data'), secret: { secretName: 'a' } }] } }, 'secret', 'Remove secret'],
  ['two mounts at one path', { ...data({}), container: { volumeMounts: [{ name: 'data', mountPath: '/a' }, { name: 'data', mountPath: '/a' }] } }, '/a'],
  ['an absolute subPath', data({ subPath: '/etc' }), '/etc', 'Remove the leading slash'],
  ['a subPath that climbs', data({ subPath: 'a/../b' }), 'a/../b'],
  ['both kinds of subPath', data({ subPath: 'a', subPathExpr: 'b' }), 'b'],
  ['two containers of one name', { spec: { initContainers: [other({ name: 'web' })] } }, 'web'],
  ['value and valueFrom', { container: { env: [{ name: 'A', value: 'a', valueFrom: SECRET }] } }, 'valueFrom'],
  ['an empty valueFrom', { container: { env: [{ name: 'A', valueFrom: {} }] } }, 'valueFrom'],
  ['two sources of a variable', { container: { env: [{ name: 'A', valueFrom: { ...SECRET, fieldRef: { fieldPath: 'metadata.name' } } }] } }, 'fieldRef'],
  ['two sources in envFrom', { container: { envFrom: [{ configMapRef: { name: 'a' }, secretRef: { name: 'a' } }] } }, 'secretRef'],
  ['a probe on an init container', { spec: { initContainers: [other({ readinessProbe: EXEC })] } }, 'readinessProbe', 'Remove readinessProbe'],
  ['a probe with two actions', { container: { livenessProbe: { ...EXEC, ...TCP } } }, 'tcpSocket'],
  ['a probe with none', { container: { livenessProbe: { periodSeconds: 5 } } }, 'livenessProbe'],
  ['a second success for liveness', { container: { livenessProbe: { ...EXEC, successThreshold: 2 } } }, '2', 'Change it to 1'],
  ['a grace period for readiness', { container: { readinessProbe: { ...EXEC, terminationGracePeriodSeconds: 5 } } }, '5', 'Remove terminationGracePeriodSeconds'],
  ['a long sleep', { container: { lifecycle: { preStop: { sleep: { seconds: 31 } } } } }, '31'],
  ['two ports of one name', { container: ports({ name: 'http', containerPort: 80 }, { name: 'http', containerPort: 81 }) }, 'http'],
  ['a host port twice', { container: ports({ containerPort: 80, hostPort: 90 }, { containerPort: 81, hostPort: 90 }) }, '90'],
  ["a port twice on the host's network", { spec: { hostNetwork: true }, container: ports({ containerPort: 80 }, { containerPort: 80 }) }, '80'],
  ['the same in a Pod', { kind: 'Pod', spec: { hostNetwork: true }, container: ports({ containerPort: 80 }, { containerPort: 80 }) }, '80'],
  ["another port on the host's network", { spec: { hostNetwork: true }, container: ports({ containerPort: 80, hostPort: 90 }) }, '90', 'Change it to 80'],
  ['Exists with a value', tolerating({ key: 'a', operator: 'Exists', value: 'b' }), 'b'],
  ['a toleration with no key', tolerating({ effect: 'NoSchedule' }), 'effect'],
  ['seconds without NoExecute', tolerating({ operator: 'Exists', tolerationSeconds: 5 }), '5'],
  ['In with no values', preferring({ operator: 'In', values: [] }), 'In'],
  ['Exists with values', preferring({ operator: 'Exists', values: ['a'] }), 'values'],
  ['a spread constraint twice', { spec: { topologySpreadConstraints: [spread('DoNotSchedule'), spread('DoNotSchedule')] } }, 'zone'],
  ['no name servers', { spec: { dnsPolicy: 'None' } }, 'None'],
  ["sharing the host's processes", { spec: { hostPID: true, shareProcessNamespace: true } }, 'true'],
  ['a sysctl twice', { spec: sysctls('kernel.shm_rmid_forced', 'kernel.shm_rmid_forced') }, 'kernel.shm_rmid_forced'],
  ["a sysctl of the host's network", { spec: { hostNetwork: true, ...sysctls('net.ipv4.tcp_syncookies') } }, 'net.ipv4.tcp_syncookies'],
  ['a label of another value', { labels: { app: 'shop' } }, 'shop'],
  ['a missing label', { kind: 'ReplicationController', labels: { tier: 'a' } }, 'app', 'Add the label app to the pod template'],
  ['an unmet expression', { controller: { selector: expressions({ operator: 'NotIn', values: ['web'] }) } }, 'matchExpressions'],
  ['a selector on a Job', { kind: 'Job', controller: { selector: { matchLabels: { app: 'web' } } } }, 'selector', 'Remove selector'],
  ['a Deployment that never restarts', { spec: { restartPolicy: 'Never' } }, 'Never', 'Change it to Always'],
  ['a DaemonSet with a deadline', { kind: 'DaemonSet', spec: { activeDeadlineSeconds: 5 } }, '5', 'Remove activeDeadlineSeconds'],
  ['a Job with no restartPolicy', { kind: 'Job', spec: { restartPolicy: undefined } }, 'spec', 'Set restartPolicy: Never'],
  ['a CronJob that always restarts', { kind: 'CronJob', spec: { restartPolicy: 'Always' } }, 'Always', 'Set restartPolicy: Never'],
  ['OnFailure with a podFailurePolicy', { kind: 'Job', controller: FAILURES, spec: { restartPolicy: 'OnFailure' } }, 'OnFailure', 'Set restartPolicy: Never'],
  ['Recreate with rollingUpdate', { controller: { strategy: rolling({ maxSurge: 1 }, 'Recreate') } }, 'rollingUpdate', 'Remove rollingUpdate'],
  ['no room to roll', { controller: { strategy: rolling({ maxSurge: 0, maxUnavailable: '0%' }) } }, '0%'],
  ['readiness beyond the deadline', { controller: { minReadySeconds: 600 } }, '600'],
  ['OnDelete with rollingUpdate', { kind: 'StatefulSet', controller: { updateStrategy: rolling({ partition: 1 }, 'OnDelete') } }, 'rollingUpdate', 'Remove rollingUpdate'],
  ['a surge beside the default', { kind: 'DaemonSet', controller: { updateStrategy: rolling({ maxSurge: 2 }) } }, '2'],
  ['a long StatefulSet', { kind: 'StatefulSet', name: 'a'.repeat(54) }, 'a'.repeat(54)],
  ['a StatefulSet with a dot', { kind: 'StatefulSet', name: 'a.b' }, 'a.b'],
  ['a long CronJob', { kind: 'CronJob', name: 'a'.repeat(53) }, 'a'.repeat(53)],
  ['a long Job', { kind: 'Job', name: 'a'.repeat(64) }, 'a'.repeat(64)],
];

/** Each is close to one that is refused. */
// prettier-ignore
export const ACCEPTED: [string, Parts][] = [
  ['equal amounts in other units', resources({ memory: '1024Mi', cpu: 0.1 }, { memory: '1Gi', cpu: '100m' })],
  ['amounts that round to the same', resources({ cpu: '900u' }, { cpu: '100u' })],
  ['a limit alone for a GPU', resources({}, { [GPU]: 1 })],
  ['a claim as a volume', { kind: 'StatefulSet', controller: { volumeClaimTemplates: [claim('data')] }, container: mounting('data') }],
  ['a volume that a claim replaces', { kind: 'StatefulSet', controller: { volumeClaimTemplates: [claim('data')] }, spec: { volumes: [volume('data'), volume('data')] } }],
  ['dots within a subPath', data({ subPath: 'a..b' })],
  ['an empty value beside valueFrom', { container: { env: [{ name: 'A', value: '', valueFrom: SECRET }] } }],
  ['a variable twice', { container: { env: [{ name: 'A' }, { name: 'A' }] } }],
  ["a container's restartPolicy", { container: { restartPolicy: 'Always' } }],
  ['a probe on a sidecar', { spec: { initContainers: [other({ restartPolicy: 'Always', readinessProbe: EXEC })] } }],
  ['an action that is null', { container: { livenessProbe: { ...EXEC, httpGet: null } } }],
  ['a port twice', { container: ports({ containerPort: 80 }, { containerPort: 80 }) }],
  ['one name in two containers', { spec: { initContainers: [other(ports({ name: 'a', containerPort: 80 }))] }, container: ports({ name: 'a', containerPort: 80 }) }],
  ['a host port for each protocol', { spec: { hostNetwork: true }, container: ports({ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }) }],
  ['two kinds of spread', { spec: { topologySpreadConstraints: [spread('DoNotSchedule'), spread('ScheduleAnyway')] } }],
  ['more labels than the selector', { labels: { app: 'web', tier: 'a' } }],
  ['a manual selector', { kind: 'Job', name: 'a'.repeat(64), controller: { manualSelector: true, selector: { matchLabels: { app: 'web' } } } }],
  ['a Pod with a deadline', { kind: 'Pod', spec: { restartPolicy: 'Never', activeDeadlineSeconds: 5 } }],
  ['the longest StatefulSet', { kind: 'StatefulSet', name: 'a'.repeat(52) }],
  ['the longest CronJob', { kind: 'CronJob', name: 'a'.repeat(52) }],
  ['a long Deployment', { name: 'a'.repeat(100) }],
];
