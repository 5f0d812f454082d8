// Workloads whose every field fits the schema, so that only their combination can be at fault.
import fc from 'fast-check';
import { claim, other, type Parts, volume } from './field-cases';

const oneOf = <T>(...values: T[]) => fc.constantFrom(...values);
const some = (fields: Record<string, fc.Arbitrary<unknown>>, ...requiredKeys: string[]) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 2 });

const name = oneOf('a', 'b', 'c');
const amounts = some({
  cpu: oneOf<unknown>(0.5, '500m', '501m', 1, '1e0', '0'),
  memory: oneOf('1G', '1Gi', '1024Mi', '1073741825', '512m'),
});
const gpus = some({ 'example.com/gpu': oneOf(1, 2) });
const action = { exec: oneOf({ command: ['true'] }), httpGet: oneOf({ port: 80 }, null) };
const probe = some({ ...action, successThreshold: oneOf(0, 1, 2) });
const port = some(
  {
    containerPort: oneOf(80, 81),
    hostPort: oneOf(0, 80, 81),
    name,
    protocol: oneOf('TCP', 'UDP'),
    hostIP: oneOf('', '10.0.0.1'),
  },
  'containerPort',
);
const source = some({ secretKeyRef: oneOf({ name: 'a', key: 'a' }), fieldRef: oneOf({ fieldPath: 'metadata.name' }) });
const mount = some(
  {
    name,
    mountPath: oneOf('/a', '/a/', '/b'),
    subPath: oneOf('', 'a', 'a', '/a', '..'),
    subPathExpr: oneOf('', '$(A)'),
  },
  'name',
  'mountPath',
);
const expression = some(
  {
    key: oneOf('app', 'tier'),
    operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'),
    values: fc.subarray(['web', 'shop']),
  },
  'key',
  'operator',
);
const labels = some({ app: oneOf('web', 'shop'), tier: oneOf('web', '') }, 'app');
const pods = oneOf<unknown>(0, '0%', 1, '50%');
const rollingUpdate = some({ maxSurge: pods, maxUnavailable: pods });

const container = fc.oneof(
  some({ resources: some({ requests: amounts, limits: amounts }, 'requests') }, 'resources'),
  some({ resources: some({ requests: gpus, limits: gpus }) }, 'resources'),
  some({ ports: few(port) }, 'ports'),
  some({ livenessProbe: probe, readinessProbe: probe, restartPolicy: oneOf(undefined, 'Always') }),
  some({
    lifecycle: some({ preStop: some({ exec: action.exec, sleep: some({ seconds: oneOf(0, 30, 40) }, 'seconds') }) }),
  }),
  some({ env: few(some({ name, value: oneOf('', 'a'), valueFrom: source }, 'name')) }, 'env'),
);
const further = few(fc.tuple(name, container).map(([one, more]) => other({ name: one, ...more })));
const toleration = some({
  key: oneOf('', 'a'),
  operator: oneOf('Equal', 'Exists'),
  value: oneOf('', 'a'),
  effect: oneOf('NoSchedule', 'NoExecute'),
  tolerationSeconds: oneOf(0, 5),
});
const term = some(
  { topologyKey: oneOf('zone'), labelSelector: some({ matchExpressions: few(expression) }) },
  'topologyKey',
  'labelSelector',
);

const SERVICES = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];
const kind = oneOf(...SERVICES, 'Pod', 'Job', 'CronJob', 'ReplicationController');
const parts = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record({ kind, ...fields }) as fc.Arbitrary<Parts>;

export const arbitraryParts = fc.oneof(
  {
    weight: 3,
    arbitrary: parts({
      container,
      spec: some({ hostNetwork: fc.boolean(), terminationGracePeriodSeconds: oneOf(0, 40) }),
    }),
  },
  {
    weight: 3,
    arbitrary: parts({ spec: some({ initContainers: further, containers: further, hostNetwork: fc.boolean() }) }),
  },
  parts({
    spec: some(
      {
        hostNetwork: fc.boolean(),
        containers: few(few(port)).map((all) => all.map((ports, at) => other({ name: `c${at}`, ports }))),
      },
      'containers',
    ),
  }),
  parts({
    container: some({ volumeMounts: few(mount) }),
    spec: some({ volumes: fc.array(name.map(volume), { maxLength: 3 }) }),
  }),
  parts({
    kind: oneOf('StatefulSet'),
    controller: some({ volumeClaimTemplates: fc.subarray(['a', 'b', 'c'].map(claim)) }, 'volumeClaimTemplates'),
    container: some({ volumeMounts: few(some({ name, mountPath: name }, 'name', 'mountPath')) }, 'volumeMounts'),
    spec: some({ volumes: few(name.map(volume)) }),
  }),
  parts({ spec: some({ tolerations: few(toleration) }, 'tolerations') }),
  parts({
    spec: some(
      { affinity: some({ podAntiAffinity: some({ requiredDuringSchedulingIgnoredDuringExecution: few(term) }) }) },
      'affinity',
    ),
  }),
  parts({
    spec: some({ restartPolicy: oneOf(undefined, 'Always', 'Never', 'OnFailure'), activeDeadlineSeconds: oneOf(5) }),
  }),
  parts({
    spec: some({
      dnsPolicy: oneOf('None', 'Default'),
      dnsConfig: some({ nameservers: fc.subarray(['10.0.0.1']) }),
      hostPID: fc.boolean(),
      shareProcessNamespace: fc.boolean(),
    }),
  }),
  parts({ name: oneOf(52, 53, 54, 63, 64).map((length) => 'a'.repeat(length)) }),
  parts({
    kind: oneOf(...SERVICES),
    labels,
    controller: some(
      { selector: some({ matchLabels: labels, matchExpressions: few(expression) }, 'matchLabels') },
      'selector',
    ),
  }),
  parts({
    kind: oneOf('Deployment'),
    controller: some({
      strategy: some({ type: oneOf('Recreate', 'RollingUpdate'), rollingUpdate }),
      minReadySeconds: oneOf(0, 60),
      progressDeadlineSeconds: oneOf(60, 61),
    }),
  }),
  parts({
    kind: oneOf('DaemonSet'),
    controller: some(
      { updateStrategy: some({ type: oneOf('OnDelete', 'RollingUpdate'), rollingUpdate }) },
      'updateStrategy',
    ),
  }),
);
