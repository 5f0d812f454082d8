// Pods that differ from a restricted one in one way, with the checks that they fail at restricted:v1.34.
// The unit suite holds Podmit to these verdicts, and the integration suite holds a real API server to them.
import { pod, restrictedSpec, type Extras } from './manifests';

export interface PodCase extends Extras {
  name: string;
  annotations?: Record<string, string>;
  fails: string[];
}

export const podOf = ({ annotations, ...extras }: Omit<PodCase, 'name' | 'fails'>) =>
  pod(restrictedSpec(extras), { annotations });

const dropAndAdd = (...add: string[]) => ({ capabilities: { drop: ['ALL'], add } });
const sysctl = (name: string) => ({ sysctls: [{ name, value: '1' }] });
const windows: Extras = {
  spec: { os: { name: 'windows' } },
  podSettings: { seccompProfile: undefined },
  container: { securityContext: undefined },
};
const mounted = (source: object): Extras => ({
  spec: { volumes: [{ name: 'data', ...source }] },
  container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
});
const APP_ARMOR = 'container.apparmor.security.beta.kubernetes.io/web';

// prettier-ignore
export const POD_CASES: PodCase[] = [
  { name: 'nothing amiss', fails: [] },
  { name: 'escalation allowed', settings: { allowPrivilegeEscalation: true }, fails: ['allowPrivilegeEscalation'] },
  { name: 'escalation null', settings: { allowPrivilegeEscalation: null }, fails: ['allowPrivilegeEscalation'] },
  { name: 'a bare init container', spec: { initContainers: [{ name: 'init', image: 'init:1' }] },
    fails: ['allowPrivilegeEscalation', 'capabilities_restricted'] },
  { name: 'privileged', settings: { privileged: true, allowPrivilegeEscalation: undefined },
    fails: ['allowPrivilegeEscalation', 'privileged'] },
  { name: 'privileged for a Bidirectional mount', settings: { privileged: true, allowPrivilegeEscalation: true },
    spec: { volumes: [{ name: 'data' }] },
    container: { volumeMounts: [{ name: 'data', mountPath: '/data', mountPropagation: 'Bidirectional' }] },
    fails: ['allowPrivilegeEscalation', 'privileged'] },
  { name: 'drops all in lower case', settings: { capabilities: { drop: ['all'] } }, fails: ['capabilities_restricted'] },
  { name: 'adds NET_BIND_SERVICE', settings: dropAndAdd('NET_BIND_SERVICE'), fails: [] },
  { name: 'adds it with a prefix', settings: dropAndAdd('CAP_NET_BIND_SERVICE'), fails: ['capabilities_restricted'] },
  { name: 'adds CHOWN and NET_RAW', settings: dropAndAdd('CHOWN', 'NET_RAW'), fails: ['capabilities_restricted'] },
  { name: 'adds CAP_SYS_ADMIN', settings: { ...dropAndAdd('CAP_SYS_ADMIN'), allowPrivilegeEscalation: undefined },
    fails: ['allowPrivilegeEscalation', 'capabilities_restricted'] },
  { name: 'non-root on the container only', podSettings: { runAsNonRoot: undefined }, settings: { runAsNonRoot: true },
    fails: [] },
  { name: 'a null that inherits non-root', settings: { runAsNonRoot: null }, fails: [] },
  { name: 'root on the pod, overridden', podSettings: { runAsNonRoot: false }, settings: { runAsNonRoot: true },
    fails: ['runAsNonRoot'] },
  { name: 'a UID in place of non-root', podSettings: { runAsNonRoot: undefined, runAsUser: 1000 }, fails: ['runAsNonRoot'] },
  { name: 'UID 0', settings: { runAsUser: 0 }, fails: ['runAsUser'] },
  { name: 'GID 0', settings: { runAsGroup: 0 }, fails: [] },
  { name: 'unconfined seccomp', settings: { seccompProfile: { type: 'Unconfined' } }, fails: ['seccompProfile_restricted'] },
  { name: 'only a seccomp annotation', podSettings: { seccompProfile: undefined },
    annotations: { 'seccomp.security.alpha.kubernetes.io/pod': 'localhost/own.json' }, fails: ['seccompProfile_restricted'] },
  { name: 'unconfined AppArmor', podSettings: { appArmorProfile: { type: 'Unconfined' } }, fails: ['appArmorProfile'] },
  { name: 'an AppArmor annotation', annotations: { [APP_ARMOR]: 'unconfined' }, fails: ['appArmorProfile'] },
  { name: 'a local AppArmor profile', annotations: { [APP_ARMOR]: 'localhost/own' }, fails: [] },
  { name: 'hostPID', spec: { hostPID: true, hostIPC: false }, fails: ['hostNamespaces'] },
  { name: 'hostNetwork with a port', spec: { hostNetwork: true }, container: { ports: [{ containerPort: 80 }] },
    fails: ['hostNamespaces', 'hostPorts'] },
  { name: 'a hostPort', container: { ports: [{ containerPort: 80, hostPort: 80 }] }, fails: ['hostPorts'] },
  { name: 'hostPort 0', container: { ports: [{ containerPort: 80, hostPort: 0 }] }, fails: [] },
  { name: 'a hostPath volume', ...mounted({ hostPath: { path: '/data' } }), fails: ['restrictedVolumes'] },
  { name: 'an NFS volume', ...mounted({ nfs: { server: 'nas', path: '/data' } }), fails: ['restrictedVolumes'] },
  { name: 'a null hostPath', ...mounted({ hostPath: null }), fails: [] },
  { name: 'a probe of a host', container: { livenessProbe: { httpGet: { host: '127.0.0.1', port: 80 } } },
    fails: ['hostProbesAndHostLifecycle'] },
  { name: 'a hook to a host', container: { lifecycle: { preStop: { httpGet: { host: 'db', port: 80 } } } },
    fails: ['hostProbesAndHostLifecycle'] },
  { name: 'an unmasked /proc', spec: { hostUsers: false }, settings: { procMount: 'Unmasked' }, fails: ['procMount'] },
  { name: 'a safe sysctl', podSettings: sysctl('net.ipv4.tcp_rmem'), fails: [] },
  { name: 'an unsafe sysctl', podSettings: sysctl('net.core.somaxconn'), fails: ['sysctls'] },
  { name: 'a sysctl with slashes', podSettings: sysctl('net/ipv4/tcp_syncookies'), fails: ['sysctls'] },
  { name: 'an SELinux level', settings: { seLinuxOptions: { type: 'container_engine_t', level: 's0' } }, fails: [] },
  { name: 'an SELinux user', podSettings: { seLinuxOptions: { user: 'system_u', type: 'spc_t' } }, fails: ['seLinuxOptions'] },
  { name: 'Windows', ...windows, fails: [] },
  { name: 'a Windows host process', ...windows, spec: { ...windows.spec, hostNetwork: true },
    podSettings: { ...windows.podSettings, windowsOptions: { hostProcess: true } },
    fails: ['hostNamespaces', 'windowsHostProcess'] },
];

/** Pods that the API server refuses before Pod Security sees them. */
// prettier-ignore
export const INVALID_CASES: (Omit<PodCase, 'fails'> & { rule: string })[] = [
  { name: 'a quoted boolean', settings: { allowPrivilegeEscalation: 'false' }, rule: 'invalid-value' },
  { name: 'a quoted UID', podSettings: { runAsUser: '1000' }, rule: 'invalid-value' },
  { name: 'a negative UID', podSettings: { runAsUser: -1 }, rule: 'invalid-value' },
  { name: 'a drop that is no list', settings: { capabilities: { drop: 'ALL' } }, rule: 'invalid-value' },
  { name: 'a profile that is no map', podSettings: { seccompProfile: 'RuntimeDefault' }, rule: 'invalid-value' },
  { name: 'an empty profile', settings: { seccompProfile: {} }, rule: 'invalid-value' },
  { name: 'Localhost without a file', settings: { seccompProfile: { type: 'Localhost' } }, rule: 'invalid-value' },
  { name: 'privileged without escalation', settings: { privileged: true }, rule: 'invalid-value' },
  { name: 'Linux settings on Windows', spec: windows.spec, rule: 'invalid-value' },
  { name: 'an annotation against its field', annotations: { 'seccomp.security.alpha.kubernetes.io/pod': 'unconfined' },
    rule: 'invalid-value' },
  { name: 'hostNetwork in a user namespace', spec: { hostUsers: false, hostNetwork: true }, rule: 'invalid-value' },
  { name: 'a volume with two sources', ...mounted({ emptyDir: {}, configMap: { name: 'a' } }), rule: 'invalid-value' },
  { name: 'a container setting on the pod', podSettings: { allowPrivilegeEscalation: false }, rule: 'misplaced-field' },
  { name: 'a pod setting on a container', settings: { fsGroup: 1000 }, rule: 'misplaced-field' },
  { name: 'a setting outside securityContext', container: { runAsUser: 1000 }, rule: 'misplaced-field' },
  { name: 'a wrong case', settings: { readOnlyRootFileSystem: true }, rule: 'misplaced-field' },
];
