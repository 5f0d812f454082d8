// A rule's `podSecurity`: the standard that it names, and what its exclusions excuse.
import type { Container, Pod } from '../../../kubernetes/pod';
import { isLevel, isVersion, minorOf } from '../../../kubernetes/standard';
import { Unknown } from '../../../kubernetes/tristate';
import type { CheckId } from '../../../rules/pod-security/checks';
import type { PodSecurityViolation } from '../../../rules/rule';
import { matchesWildcard } from '../../../util/wildcard';
import { formatPath, startsWith, type Value } from '../../../yaml/value';
import type { RequiredStandard } from '../../pod-rule';

/** Kyverno's names for upstream's checks. */
export const CONTROLS: Readonly<Record<string, readonly CheckId[]>> = {
  AppArmor: ['appArmorProfile'],
  Capabilities: ['capabilities_baseline', 'capabilities_restricted'],
  'Host Namespaces': ['hostNamespaces'],
  'Host Ports': ['hostPorts'],
  'HostPath Volumes': ['hostPathVolumes'],
  HostProcess: ['windowsHostProcess'],
  'Privilege Escalation': ['allowPrivilegeEscalation'],
  'Privileged Containers': ['privileged'],
  '/proc Mount Type': ['procMount'],
  'Running as Non-root': ['runAsNonRoot'],
  'Running as Non-root user': ['runAsUser'],
  Seccomp: ['seccompProfile_baseline', 'seccompProfile_restricted'],
  SELinux: ['seLinuxOptions'],
  Sysctls: ['sysctls'],
  'Volume Types': ['restrictedVolumes'],
};

/** Kyverno runs a check even under a version from before that check. This is the first with all that restricted added. */
const OLDEST_MINOR = 23;

/** `exclusions` are those of the rule and of its exceptions. */
export function requiredStandard(podSecurity: Value, exclusions: readonly Value[]): RequiredStandard {
  const level = podSecurity.get('level').string ?? '';
  const written = podSecurity.get('version').string || 'latest';
  if (!isLevel(level) || !isVersion(written)) throw new Unknown('its level or version is not valid', podSecurity);
  const version = minorOf(written) < OLDEST_MINOR ? `v1.${OLDEST_MINOR}` : written;
  return { standard: { level, version }, excuses: (violation, pod) => isExcused(violation, pod, exclusions) };
}

/** An exclusion with `images` is for the fields of those containers, and one without for the fields of the pod. */
function isExcused({ field, checks, missing }: PodSecurityViolation, pod: Pod, all: readonly Value[]): boolean {
  const exclusions = all.filter((exclusion) =>
    CONTROLS[exclusion.get('controlName').string ?? '']?.some((id) => checks.includes(id)),
  );
  const excusesIn = (container: Container, at: Value): boolean =>
    exclusions.some(
      (exclusion) =>
        anyMatches(exclusion.get('images'), container.value.get('image').string ?? '') &&
        coversField(exclusion, at, pod),
    );
  const own = pod.containers.find(({ value }) => startsWith(field.path, value.path));
  if (own) return excusesIn(own, field);
  const forPod = exclusions.filter((exclusion) => exclusion.get('images').items.length === 0);
  if (!missing) return forPod.some((exclusion) => coversField(exclusion, field, pod));

  // Kyverno lays a setting that the pod lacks at each container's door. An exclusion without images excuses one of them.
  const fieldIn = (container: Container): Value => container.securityContext.get(field.step ?? '');
  const lacking = pod.containers.filter(
    (container) => fieldIn(container).isUnset && !excusesIn(container, fieldIn(container)),
  );
  const isExcusable = (container: Container): boolean =>
    container.value.parent?.step === 'containers' &&
    forPod.some((exclusion) => coversField(exclusion, fieldIn(container), pod));
  return lacking.length <= forPod.length && lacking.every(isExcusable);
}

function coversField(exclusion: Value, field: Value, pod: Pod): boolean {
  const restricted = exclusion.get('restrictedField').string;
  const path = formatPath(field.path.slice(pod.spec.path.length - 1)).replace(/\d+/g, '*');
  const isAnnotation = path.startsWith('metadata');
  if (restricted && !isAnnotation && !path.startsWith(restricted) && !restricted.startsWith(path)) return false;
  const values = exclusion.get('values');
  const found = field.kind === 'map' ? field.get('path').scalar : field.scalar;
  return values.items.length === 0 || found === undefined || anyMatches(values, String(found));
}

function anyMatches(patterns: Value, text: string): boolean {
  return patterns.items.some(({ scalar }) => matchesWildcard(String(scalar), text));
}
