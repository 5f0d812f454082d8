// The API server's checks between the fields of a workload. Each says nothing of a value that is unknown or mistyped.
import { invalidValue } from '../invalid-value';
import type { Fault, SentObject } from './check';
import { containerNames, containerRestarts, environment } from './containers';
import {
  nameForPods,
  restartsOfJob,
  restartsOfService,
  updatesOfDaemonSet,
  updatesOfDeployment,
  updatesOfStatefulSet,
} from './controllers';
import { hostNetworkSysctls, nameServers, sharedProcesses, sysctlNames } from './pod-settings';
import { hostNetworkPorts, hostPortConflicts, portNames } from './ports';
import { probes, sleeps } from './probes';
import { podResources, requestsAndLimits, resourceClaims } from './resources';
import { affinities, spreadConstraints, tolerations } from './scheduling';
import { selectorOfController } from './selectors';
import { mountedVolumes, mountPaths, volumeNames, volumeSources } from './volumes';

export type { SentObject };

export interface FieldCheck {
  readonly run: (subject: SentObject) => Fault[];
  /** It is skipped unless the pod or a container has one of these keys. That keeps most checks off most workloads. */
  readonly needs?: readonly string[];
  /** The kinds that it is for. Without them it is about the pod, whatever holds that. */
  readonly kinds?: readonly string[];
  /** The first and the last N of the versions v1.N that make the check, with their default feature gates. */
  readonly since?: number;
  readonly until?: number;
}

const KEEP_RUNNING = ['DaemonSet', 'Deployment', 'ReplicaSet', 'ReplicationController', 'StatefulSet'];

const CHECKS: readonly FieldCheck[] = [
  { run: volumeNames, needs: ['volumes'] },
  { run: volumeSources, needs: ['volumes'] },
  { run: mountedVolumes, needs: ['volumeMounts', 'volumeDevices'] },
  { run: mountPaths, needs: ['volumeMounts'] },
  { run: containerNames },
  { run: environment, needs: ['env', 'envFrom'] },
  { run: containerRestarts, needs: ['restartPolicy'], since: 29, until: 33 },
  { run: probes },
  { run: sleeps, needs: ['lifecycle'], since: 30 },
  { run: portNames, needs: ['ports'] },
  { run: hostNetworkPorts, needs: ['hostNetwork'] },
  { run: hostPortConflicts, needs: ['ports'] },
  { run: requestsAndLimits, needs: ['resources'] },
  { run: podResources, needs: ['resources'], since: 34 },
  { run: resourceClaims, needs: ['resources'], since: 34 },
  { run: tolerations, needs: ['tolerations'] },
  { run: affinities, needs: ['affinity'] },
  { run: spreadConstraints, needs: ['topologySpreadConstraints'] },
  { run: nameServers, needs: ['dnsPolicy'] },
  { run: sharedProcesses, needs: ['hostPID'] },
  { run: sysctlNames, needs: ['securityContext'] },
  { run: hostNetworkSysctls, needs: ['hostNetwork'], since: 29 },
  { run: selectorOfController, kinds: [...KEEP_RUNNING, 'Job'] },
  { run: nameForPods, kinds: ['CronJob', 'Job', 'StatefulSet'] },
  { run: restartsOfService, needs: ['restartPolicy', 'activeDeadlineSeconds'], kinds: KEEP_RUNNING },
  { run: restartsOfJob, kinds: ['CronJob', 'Job'] },
  { run: updatesOfDeployment, kinds: ['Deployment'] },
  { run: updatesOfStatefulSet, kinds: ['StatefulSet'] },
  { run: updatesOfDaemonSet, kinds: ['DaemonSet'] },
];

export interface FoundFault extends Fault {
  readonly rule: string;
  readonly check: FieldCheck;
}

export function faultsOf(subject: SentObject): FoundFault[] {
  const { kind = '', minor } = subject;
  const written = new Set(subject.pod.spec.keys);
  for (const { value } of subject.pod.containers) for (const key of value.keys) written.add(key);
  const found: FoundFault[] = [];
  for (const check of CHECKS) {
    const { run, kinds, since = 0, until = Infinity } = check;
    if (minor < since || minor > until || kinds?.includes(kind) === false) continue;
    if (check.needs?.some((key) => written.has(key)) === false) continue;
    for (const fault of run(subject)) found.push({ ...fault, rule: invalidValue.id, check });
  }
  return found;
}
