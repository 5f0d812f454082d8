// Workloads that differ in what policies look at.
const container = (name: string, image: string, more: object = {}) => ({ name, image, ...more });
const LOCKED = { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
const NON_ROOT = { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } };

const TEMPLATES = {
  bare: { spec: { containers: [container('app', 'nginx')] } },
  hardened: {
    metadata: { labels: { app: 'web', 'team.test/owner': 'shop' }, annotations: { 'audit.test/level': 'high' } },
    spec: {
      securityContext: NON_ROOT,
      containers: [
        container('app', 'corp.test/app:1.2.3', {
          securityContext: LOCKED,
          resources: { limits: { memory: '0.5Gi', cpu: 0.5 } },
          ports: [{ name: 'http', containerPort: 8080 }],
          livenessProbe: { httpGet: { port: 8080 } },
        }),
      ],
      volumes: [{ name: 'scratch' }],
    },
  },
  mixed: {
    metadata: { labels: { app: 'web' } },
    spec: {
      securityContext: NON_ROOT,
      initContainers: [container('setup', 'busybox:latest', { securityContext: { runAsUser: 0 } })],
      containers: [
        container('app', 'corp.test/app:2.0.0', { securityContext: LOCKED, resources: { limits: { memory: '2Gi' } } }),
        container('proxy', 'quay.io/proxy:latest', {
          securityContext: { allowPrivilegeEscalation: true, capabilities: { add: ['NET_ADMIN'] } },
          env: [{ name: 'MODE', value: 'edge' }],
          ports: [{ containerPort: 80, hostPort: 80 }],
        }),
      ],
    },
  },
  reversed: {
    spec: {
      hostNetwork: false,
      containers: [
        container('proxy', 'quay.io/proxy:1'),
        container('app', 'corp.test/app:1', { securityContext: LOCKED }),
      ],
      volumes: [{ name: 'settings', configMap: { name: 'settings' } }],
    },
  },
  agent: {
    metadata: { labels: { app: 'agent', tier: 'node' } },
    spec: {
      hostPID: true,
      serviceAccountName: 'agent',
      containers: [container('agent', 'corp.test/agent:3', { securityContext: { privileged: true } })],
      volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }],
    },
  },
};

const named = (name: string) => ({ name, namespace: 'shop' });

export const PODS = Object.entries(TEMPLATES).map(([name, template]) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { ...named(name), ...('metadata' in template && template.metadata) },
  spec: template.spec,
}));

export const CONTROLLERS = PODS.flatMap(({ metadata: { name, labels, annotations }, spec }) => {
  const template = { metadata: { labels: { run: name, ...labels }, annotations }, spec };

  const job = { spec: { template: { ...template, spec: { ...spec, restartPolicy: 'Never' } } } };
  const selecting = { selector: { matchLabels: { run: name } }, template };
  return [
    ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind, spec: selecting })),
    { apiVersion: 'batch/v1', kind: 'Job', ...job },
    { apiVersion: 'batch/v1', kind: 'CronJob', spec: { schedule: '@daily', jobTemplate: job } },
  ].map((controller) => ({ ...controller, metadata: named(`${name}-${controller.kind.toLowerCase()}`) }));
});

export const WORKLOADS = [...PODS, ...CONTROLLERS];
