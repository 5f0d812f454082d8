// The part of the PodSpec schema that bears on admission. Other fields are no concern of Podmit's.
import type { Value } from '../yaml/value';
import type { Pod } from './pod';

export type Schema = 'boolean' | 'integer' | 'string' | ListSchema | MapSchema;
export interface ListSchema {
  readonly items: Schema;
}
export interface MapSchema {
  readonly fields: ReadonlyMap<string, Schema>;
  /** All its fields are listed. */
  readonly closed: boolean;
}

function some(fields: Record<string, Schema>): MapSchema {
  return { fields: new Map(Object.entries(fields)), closed: false };
}

function only(fields: Record<string, Schema>): MapSchema {
  return { ...some(fields), closed: true };
}

// prettier-ignore
export const RESTRICTED_VOLUME_SOURCES = ['configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'image',
  'persistentVolumeClaim', 'projected', 'secret'];
// prettier-ignore
export const OTHER_VOLUME_SOURCES = ['hostPath', 'awsElasticBlockStore', 'azureDisk', 'azureFile', 'cephfs', 'cinder',
  'fc', 'flexVolume', 'flocker', 'gcePersistentDisk', 'gitRepo', 'glusterfs', 'iscsi', 'nfs', 'photonPersistentDisk',
  'portworxVolume', 'quobyte', 'rbd', 'scaleIO', 'storageos', 'vsphereVolume'];
export const VOLUME_SOURCES = [...RESTRICTED_VOLUME_SOURCES, ...OTHER_VOLUME_SOURCES];

const PROFILE = only({ type: 'string', localhostProfile: 'string' });
const SHARED_SECURITY = {
  appArmorProfile: PROFILE,
  runAsGroup: 'integer',
  runAsNonRoot: 'boolean',
  runAsUser: 'integer',
  seLinuxOptions: only({ level: 'string', role: 'string', type: 'string', user: 'string' }),
  seccompProfile: PROFILE,
  windowsOptions: only({
    gmsaCredentialSpec: 'string',
    gmsaCredentialSpecName: 'string',
    hostProcess: 'boolean',
    runAsUserName: 'string',
  }),
} as const;

export const POD_SECURITY = only({
  ...SHARED_SECURITY,
  fsGroup: 'integer',
  fsGroupChangePolicy: 'string',
  seLinuxChangePolicy: 'string',
  supplementalGroups: { items: 'integer' },
  supplementalGroupsPolicy: 'string',
  sysctls: { items: only({ name: 'string', value: 'string' }) },
});

export const CAPABILITIES = only({ add: { items: 'string' }, drop: { items: 'string' } });
export const CONTAINER_SECURITY = only({
  ...SHARED_SECURITY,
  allowPrivilegeEscalation: 'boolean',
  capabilities: CAPABILITIES,
  privileged: 'boolean',
  procMount: 'string',
  readOnlyRootFilesystem: 'boolean',
});

const HANDLER = some({ httpGet: some({ host: 'string' }), tcpSocket: some({ host: 'string' }) });
const CONTAINER = some({
  image: 'string',
  lifecycle: some({ postStart: HANDLER, preStop: HANDLER }),
  livenessProbe: HANDLER,
  ports: { items: some({ containerPort: 'integer', hostPort: 'integer' }) },
  readinessProbe: HANDLER,
  securityContext: CONTAINER_SECURITY,
  startupProbe: HANDLER,
});

export const HOST_FIELDS = ['hostIPC', 'hostNetwork', 'hostPID', 'hostUsers'];
const POD_SPEC = some({
  ...Object.fromEntries(HOST_FIELDS.map((key) => [key, 'boolean'] as const)),
  containers: { items: CONTAINER },
  ephemeralContainers: { items: CONTAINER },
  initContainers: { items: CONTAINER },
  os: only({ name: 'string' }),
  securityContext: POD_SECURITY,
  volumes: { items: some(Object.fromEntries(VOLUME_SOURCES.map((source) => [source, some({})]))) },
});

export interface Typed {
  readonly value: Value;
  readonly schema: Schema;
}

/** Every set value of a pod that the schema describes. Of a custom resource's variation, only the security contexts. */
export function typedValues(pod: Pod): Typed[] {
  const found: Typed[] = [];
  const visit = (value: Value, schema: Schema): void => {
    if (!value.isSet) return;
    found.push({ value, schema });
    if (typeof schema === 'string') return;
    if ('items' in schema) return value.items.forEach((item) => visit(item, schema.items));
    for (const key of value.keys) {
      const field = schema.fields.get(key);
      if (field) visit(value.get(key), field);
    }
  };
  if (pod.standard) {
    visit(pod.spec, POD_SPEC);
  } else {
    visit(pod.securityContext, POD_SECURITY);
    for (const { securityContext } of pod.containers) visit(securityContext, CONTAINER_SECURITY);
  }
  return found;
}

export function hasRightType({ value, schema }: Typed): boolean {
  if (typeof schema !== 'string') return value.kind === ('items' in schema ? 'list' : 'map');
  return schema === 'integer' ? Number.isInteger(value.number) : typeof value.scalar === schema;
}
