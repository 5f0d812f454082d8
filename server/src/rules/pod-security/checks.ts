// Pod Security Admission's checks as data, under upstream's IDs. The rules beside this file implement them.
import type { Pod } from '../../kubernetes/pod';
import { LEVELS, minorOf, type Level, type Standard } from '../../kubernetes/standard';

/** Versions are the N of v1.N. */
export interface Check {
  readonly level: Level;
  readonly since: number;
  /** The phrase that names the check in the API server's refusal. */
  readonly reason: string;
  /** The baseline check that it takes over from. That one stays off even for a pod that this one skips. */
  readonly replaces?: string;
  readonly skipsWindowsSince?: number;
  readonly skipsUserNamespacesSince?: number;
}

const baseline = { level: 'baseline', since: 0 } as const;
const restricted = { level: 'restricted', since: 0 } as const;
const linuxOnly = { level: 'restricted', skipsWindowsSince: 25 } as const;

const TABLE = {
  appArmorProfile: { ...baseline, reason: 'forbidden AppArmor profile' },
  capabilities_baseline: { ...baseline, reason: 'non-default capabilities' },
  hostNamespaces: { ...baseline, reason: 'host namespaces' },
  hostPathVolumes: { ...baseline, reason: 'hostPath volumes' },
  hostPorts: { ...baseline, reason: 'hostPort' },
  hostProbesAndHostLifecycle: { ...baseline, since: 34, reason: 'probe or lifecycle host' },
  privileged: { ...baseline, reason: 'privileged' },
  procMount: { ...baseline, reason: 'procMount', skipsUserNamespacesSince: 35 },
  seLinuxOptions: { ...baseline, reason: 'seLinuxOptions' },
  seccompProfile_baseline: { ...baseline, reason: 'seccompProfile' },
  sysctls: { ...baseline, reason: 'forbidden sysctls' },
  windowsHostProcess: { ...baseline, reason: 'hostProcess' },
  allowPrivilegeEscalation: { ...linuxOnly, since: 8, reason: 'allowPrivilegeEscalation != false' },
  capabilities_restricted: {
    ...linuxOnly,
    since: 22,
    reason: 'unrestricted capabilities',
    replaces: 'capabilities_baseline',
  },
  procMount_restricted: { ...restricted, since: 35, reason: 'procMount', replaces: 'procMount' },
  restrictedVolumes: { ...restricted, reason: 'restricted volume types', replaces: 'hostPathVolumes' },
  runAsNonRoot: { ...restricted, reason: 'runAsNonRoot != true', skipsUserNamespacesSince: 35 },
  runAsUser: { ...restricted, since: 23, reason: 'runAsUser=0', skipsUserNamespacesSince: 35 },
  seccompProfile_restricted: { ...linuxOnly, since: 19, reason: 'seccompProfile', replaces: 'seccompProfile_baseline' },
} satisfies Record<string, Check>;

export type CheckId = keyof typeof TABLE;
export const CHECKS: Readonly<Record<CheckId, Check>> = TABLE;

/** The checks that a standard runs on a pod, or with no pod, on any Linux pod in the host's user namespace. */
export function activeChecks({ level, version }: Standard, pod?: Pod): CheckId[] {
  const minor = minorOf(version);
  const reached = (since: number | undefined): boolean => since !== undefined && minor >= since;
  const inForce = (Object.keys(CHECKS) as CheckId[]).filter(
    (id) => reached(CHECKS[id].since) && LEVELS.indexOf(CHECKS[id].level) <= LEVELS.indexOf(level),
  );
  const replaced = new Set(inForce.map((id) => CHECKS[id].replaces));
  const hostUsers = pod?.spec.get('hostUsers');
  const ownUsers = hostUsers?.boolean === false || hostUsers?.kind === 'unknown';
  return inForce.filter(
    (id) =>
      !replaced.has(id) &&
      !(pod?.windows && reached(CHECKS[id].skipsWindowsSince)) &&
      !(ownUsers && reached(CHECKS[id].skipsUserNamespacesSince)),
  );
}
