import { OUTCOMES, type Violation } from '../findings/finding';
import type { Label } from '../kubernetes/namespace';
import { isFilledIn, type IdRange } from '../kubernetes/openshift/constraint';
import { DEFAULT_CONSTRAINT } from '../kubernetes/openshift/grants';
import { effective, scopesOf, type Pod, type Scope } from '../kubernetes/pod';
import { isDefined, uniqueBy } from '../util/collections';
import { listOf } from '../util/words';
import type { Value } from '../yaml/value';
import { allowPrivilegeEscalation } from './pod-security/allow-privilege-escalation';
import { capabilities } from './pod-security/capabilities';
import { hostNamespaces } from './pod-security/host-namespaces';
import { hostPorts } from './pod-security/host-ports';
import { privileged } from './pod-security/privileged';
import { sysctls } from './pod-security/sysctls';
import { volumeTypes } from './pod-security/volume-types';
import { decision, remove, removeEntry, show } from './proposals';
import type { PodContext, Rule } from './rule';

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: web:1`;

export const scc: Rule = {
  id: 'scc',
  group: 'Policies',
  summary: "OpenShift's default security context constraint, `restricted-v2`, refuses this setting.",
  details: `This rule applies with \`cluster.platform: openshift\`, or with a snapshot of an OpenShift cluster. The refusal
reads "unable to validate against any security context constraint". \`restricted-v2\` refuses:

- a \`runAsUser\` outside the Namespace's range, and an \`fsGroup\` other than the first of its groups
- SELinux options other than the Namespace's level, and any seccomp profile but \`RuntimeDefault\`
- privileged containers, privilege escalation, and any added capability but \`NET_BIND_SERVICE\`
- the host's namespaces and ports, volumes that reach the node or storage directly, and unsafe sysctls

The finding is a warning where the Namespace's range is not in sight, where the service account is granted another
constraint, and on a bare Pod, which may also use the constraints of whoever creates it.`,
  fix: `Removes the setting, so that OpenShift assigns its own. The image must then work with any UID: what it writes to
should belong to group 0. A workload that needs the setting needs another constraint, such as \`nonroot-v2\`.`,
  bad: `${DEPLOYMENT}
      securityContext:
        runAsUser: 1000`,
  good: DEPLOYMENT,
  refusesAtAnyLevel: true,
  checkPod,
};

/** What the constraint has in common with Pod Security. */
const SHARED_CHECKS = [
  privileged.checks?.privileged,
  allowPrivilegeEscalation.checks?.allowPrivilegeEscalation,
  capabilities.checks?.capabilities_restricted,
  hostNamespaces.checks?.hostNamespaces,
  hostPorts.checks?.hostPorts,
  volumeTypes.checks?.restrictedVolumes,
  sysctls.checks?.sysctls,
].filter(isDefined);

/** OpenShift allows the sysctls that Pod Security does at v1.32. */
const SYSCTLS_AS_OF = 32;

function checkPod(pod: Pod, { workload, constraints, isCertain }: PodContext): Violation[] {
  const { byDefault, granted } = constraints;
  // That constraint admits any pod.
  if (byDefault === 'no' || granted.includes('privileged')) return [];
  const violations = [
    ...SHARED_CHECKS.flatMap((check) => check(pod, SYSCTLS_AS_OF)).filter(({ field }) => !isFilledIn(field)),
    ...usersOf(pod).flatMap((field) => checkUser(field, constraints.users)),
    ...checkFsGroup(pod.securityContext.get('fsGroup'), constraints.groups),
    ...scopesOf(pod).flatMap((scope) => [...checkSeccomp(scope), ...checkSeLinux(scope, constraints.seLinuxLevel)]),
  ];
  // An operator chooses the service account of its pods.
  const isSure = byDefault === 'yes' && pod.standard && workload.complete;
  const others = granted.length > 0 ? ` It may also use ${listOf(granted)}, which Podmit does not evaluate.` : '';
  return violations.filter(isCertain).map((violation) => {
    const mode = isSure ? (violation.mode ?? 'enforce') : 'assumed';
    const outcome = `OpenShift's constraint ${DEFAULT_CONSTRAINT} ${OUTCOMES[mode]}.${others}`;
    const explanation = { outcome, hasProposal: violation.proposals.length > 0 };
    return { ...violation, mode, message: `${violation.message}.`, explanation };
  });
}

/** The pod's own UID counts only if some container takes it. */
function usersOf(pod: Pod): Value[] {
  const fields = pod.containers.map((container) => effective(pod, container, 'runAsUser'));
  return uniqueBy(fields, ({ path }) => path.join());
}

function checkUser(field: Value, range: IdRange | undefined): Violation[] {
  const { number } = field;
  if (number === undefined || (range && range.first <= number && number <= range.last)) return [];
  const wanted = range ? `from ${range.first} to ${range.last}` : "of the namespace's own range";
  return [unassigned(field, `OpenShift allows only a UID ${wanted}`, range?.label, number === 0)];
}

function checkFsGroup(field: Value, range: IdRange | undefined): Violation[] {
  if (field.number === undefined || field.number === range?.first) return [];
  const wanted = range ? `the fsGroup ${range.first}` : "the namespace's own fsGroup";
  return [unassigned(field, `OpenShift allows only ${wanted}`, range?.label, field.number === 0)];
}

function checkSeLinux({ securityContext }: Scope, level: Label | undefined): Violation[] {
  const field = securityContext.get('seLinuxOptions');
  const partsOf = (text = ''): string => text.split(/[:,]/).sort().join();
  const own = field.get('level').string;
  const isHopeless = !own || ['user', 'role', 'type'].some((key) => field.get(key).string);
  if (field.kind !== 'map' || (!isHopeless && level && partsOf(own) === partsOf(level.value))) return [];
  return [unassigned(field, "OpenShift allows only the namespace's own SELinux level", level, isHopeless)];
}

/** For a value that must be the one that an annotation assigns. `isHopeless` says that no annotation could. */
function unassigned(field: Value, rule: string, annotation: Label | undefined, isHopeless: boolean): Violation {
  return {
    field,
    message: `${rule}. Remove ${field.step}, and it assigns one`,
    mode: annotation || isHopeless ? 'enforce' : 'assumed',
    related: annotation && { ...annotation, message: `The namespace is assigned ${annotation.value}` },
    proposals: [decision(`Remove ${field.step} (the image must work with what OpenShift assigns)`, removeEntry(field))],
  };
}

function checkSeccomp({ label, securityContext }: Scope): Violation[] {
  const field = securityContext.get('seccompProfile', 'type');
  if (field.string !== 'Localhost' && field.string !== 'Unconfined') return [];
  const message = `${label} has the seccomp profile ${show(field)}. OpenShift allows only RuntimeDefault`;
  const removal = remove(securityContext.get('seccompProfile'));
  return [{ field, message, proposals: [decision("Remove the profile (the runtime's default applies)", removal)] }];
}
