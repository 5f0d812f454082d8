import { OUTCOMES, type Violation } from '../findings/finding';
import type { Label } from '../kubernetes/namespace';
import {
  type DefaultConstraint,
  defaultFor,
  isFilledIn,
  OPENSHIFT_4_20,
  type RefusedId,
  refusedIds,
  requiredBy,
  usesHostUsers,
} from '../kubernetes/openshift/constraint';
import { scopesOf, type Pod, type Scope } from '../kubernetes/pod';
import { profileOfAnnotation, seccompAnnotation } from '../kubernetes/security-context';
import { isDefined } from '../util/collections';
import { listOf } from '../util/words';
import type { Value } from '../yaml/value';
import { allowPrivilegeEscalation } from './pod-security/allow-privilege-escalation';
import { capabilities } from './pod-security/capabilities';
import { hostNamespaces } from './pod-security/host-namespaces';
import { hostPorts } from './pod-security/host-ports';
import { privileged } from './pod-security/privileged';
import { sysctls } from './pod-security/sysctls';
import { volumeTypes } from './pod-security/volume-types';
import { decision, remove, removeEntry, set, show } from './proposals';
import type { ConstraintContext, Rule } from './rule';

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
  summary: "OpenShift's default security context constraints refuse this setting.",
  details: `This rule applies with \`cluster.platform: openshift\`, or with a snapshot of an OpenShift cluster. The refusal
reads "unable to validate against any security context constraint". \`restricted-v2\` refuses:

- a \`runAsUser\` outside the Namespace's range, and an \`fsGroup\` other than the first of its groups
- SELinux options other than the Namespace's level
- any seccomp profile but \`RuntimeDefault\`, also in the old annotations
- privileged containers, privilege escalation, and any added capability but \`NET_BIND_SERVICE\`
- the host's namespaces and ports, volumes that reach the node or storage directly, and unsafe sysctls

From OpenShift 4.20, a pod with \`hostUsers: false\` may use \`restricted-v3\` instead. That allows a \`runAsUser\`, an
\`fsGroup\` and \`supplementalGroups\` from 1000 to 65534, and refuses the same otherwise.

The annotation \`openshift.io/required-scc\` selects a constraint and grants none. It gets a warning if nothing in the
project lets the service account use that constraint.

Any other finding is a warning where the Namespace's range is not in sight, where the service account is granted another
constraint, and on a bare Pod, which may also use the constraints of whoever creates it.`,
  fix: `Removes the setting, so that OpenShift assigns its own. The image must then work with any UID: what it writes to
should belong to group 0. A workload that needs the setting needs another constraint, such as \`nonroot-v2\`.`,
  bad: `${DEPLOYMENT}
      securityContext:
        runAsUser: 1000`,
  good: DEPLOYMENT,
  refusesAtAnyLevel: true,
  checkConstraints,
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

/** What keeps the pod from being admitted by a default constraint, or from using the one that it requires. */
function checkConstraints(pod: Pod, { constraints, minor, isSure }: ConstraintContext): Violation[] {
  const { granted, lacksGrant, seLinuxLevel } = constraints;
  const constraint = defaultFor(pod, constraints, minor);
  if (lacksGrant || !constraint) return [unusable(requiredBy(pod), lacksGrant === true)];
  // That constraint admits any pod.
  if (granted.includes('privileged')) return [];

  const violations = [
    ...SHARED_CHECKS.flatMap((check) => check(pod, SYSCTLS_AS_OF)).filter(({ field }) => !isFilledIn(field)),
    ...refusedIds(pod, constraint).map(refusalOf),
    ...checkUserNamespace(pod, constraint),
    ...(minor < OPENSHIFT_4_20 ? pod.volumes.flatMap(checkImageVolume) : []),
    ...scopesOf(pod).flatMap((scope) => [...checkSeccomp(pod, scope), ...checkSeLinux(scope, seLinuxLevel)]),
  ];
  const verb = requiredBy(pod).string ? 'requires' : 'may also use';
  const others = granted.length > 0 ? ` It ${verb} ${listOf(granted)}, which Podmit does not evaluate.` : '';
  return violations.map((violation) => {
    const mode = isSure ? (violation.mode ?? 'enforce') : 'assumed';
    const outcome = `OpenShift's constraint ${constraint.name} ${OUTCOMES[mode]}.${others}`;
    const explanation = { outcome, hasProposal: violation.proposals.length > 0 };
    return { ...violation, mode, message: `${violation.message}.`, explanation };
  });
}

/** For a required constraint. The cluster may have a grant, or a constraint of that name, that the project does not show. */
function unusable(field: Value, lacksGrant: boolean): Violation {
  const message = lacksGrant
    ? `Nothing in the project lets the service account use ${show(field)}. This annotation only selects a constraint, so grant it too.`
    : `OpenShift has no constraint ${show(field)} before 4.20. Remove the annotation.`;
  const phrase = lacksGrant ? 'not usable by user or serviceaccount' : 'failed to retrieve the required SCC';
  const explanation = { outcome: `OpenShift ${OUTCOMES.assumed}.`, phrases: [phrase] };
  return { field, message, mode: 'assumed', explanation, proposals: [] };
}

function refusalOf({ field, range, isCertain }: RefusedId): Violation {
  const noun = field.step === 'runAsUser' ? 'UID' : field.step === 'fsGroup' ? 'fsGroup' : 'supplemental group';
  const rule = `OpenShift allows only ${describeRange(noun, range)}`;
  return unassigned(field, rule, range?.label, isCertain ? 'enforce' : 'assumed');
}

function describeRange(noun: string, range: RefusedId['range']): string {
  if (!range) return noun === 'UID' ? "a UID of the namespace's own range" : `the namespace's own ${noun}`;
  if (range.first === range.last) return `the ${noun} ${range.first}`;
  return `${noun === 'fsGroup' ? 'an' : 'a'} ${noun} from ${range.first} to ${range.last}`;
}

function checkUserNamespace(pod: Pod, { name, needsUserNamespace }: DefaultConstraint): Violation[] {
  if (!needsUserNamespace || !usesHostUsers(pod)) return [];
  const field = pod.spec.get('hostUsers');
  const proposals = [decision('Set hostUsers: false (the pod runs in a user namespace)', set(field, false))];
  return [{ field, message: `Set hostUsers to false, as ${name} demands`, missing: field.isUnset, proposals }];
}

function checkImageVolume(volume: Value): Violation[] {
  const field = volume.get('image');
  return field.isSet ? [{ field, message: 'OpenShift allows no image volume before 4.20', proposals: [] }] : [];
}

function checkSeLinux({ securityContext }: Scope, level: Label | undefined): Violation[] {
  const field = securityContext.get('seLinuxOptions');
  const partsOf = (text = ''): string => text.split(/[:,]/).sort().join();
  const own = field.get('level').string;
  const isHopeless = !own || ['user', 'role', 'type'].some((key) => field.get(key).string);
  if (field.kind !== 'map' || (!isHopeless && level && partsOf(own) === partsOf(level.value))) return [];
  const mode = level || isHopeless ? 'enforce' : 'assumed';
  return [unassigned(field, "OpenShift allows only the namespace's own SELinux level", level, mode)];
}

/** For a value that OpenShift assigns where the pod has none. `annotation` is where it takes that from. */
function unassigned(field: Value, rule: string, annotation: Label | undefined, mode: Violation['mode']): Violation {
  const name = typeof field.step === 'number' ? `the group ${field.number}` : field.step;
  const instead = typeof field.step === 'number' ? '' : ', and it assigns one';
  return {
    field,
    message: `${rule}. Remove ${name}${instead}`,
    mode,
    related: annotation && { ...annotation, message: `The namespace is assigned ${annotation.value}` },
    proposals: [decision(`Remove ${name} (the image must work with what OpenShift assigns)`, removeEntry(field))],
  };
}

/** The old annotation counts as much as the field, and the API server refuses a pod in which the two differ. */
function checkSeccomp(pod: Pod, scope: Scope): Violation[] {
  const profile = scope.securityContext.get('seccompProfile');
  const annotation = seccompAnnotation(pod, scope);
  const type = profile.get('type');
  const isRefused = (text: string | undefined): boolean => text === 'Localhost' || text === 'Unconfined';
  const field = isRefused(type.string) ? type : isRefused(profileOfAnnotation(annotation.string)?.type) && annotation;
  if (!field) return [];
  const message = `${scope.label} has the seccomp profile ${show(field)}. OpenShift allows only RuntimeDefault`;
  const removals = [...(field === type ? [profile] : []), annotation].filter(({ isSet }) => isSet).map(remove);
  return [{ field, message, proposals: [decision("Remove the profile (the runtime's default applies)", ...removals)] }];
}
