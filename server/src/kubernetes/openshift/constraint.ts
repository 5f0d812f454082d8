// Which of OpenShift's security context constraints judge a pod, and which IDs the default ones allow it.
import { uniqueBy } from '../../util/collections';
import type { Value } from '../../yaml/value';
import type { Applied } from '../admission-request';
import { ASSIGNED_PREFIX, type Label, type Namespace } from '../namespace';
import { effective, type Pod } from '../pod';
import { isCore } from '../resource';
import { ANY_CONSTRAINT, constraintsOf, type ConstraintGrants } from './grants';

/** OpenShift applies no constraint in these, nor in a namespace with a run level. */
const EXEMPT_NAMESPACES = ['default', 'kube-public', 'kube-system', 'openshift', 'openshift-infra', 'openshift-node'];

/** Everyone may use these two. They differ only in the IDs that they allow, and the second needs a user namespace. */
const RESTRICTED_V2 = 'restricted-v2';
const RESTRICTED_V3 = 'restricted-v3';
const IN_USER_NAMESPACE: IdRange = { first: 1000, last: 65_534 };

/** OpenShift 4.20 has Kubernetes v1.33. */
export const OPENSHIFT_4_20 = 33;

export interface IdRange {
  readonly first: number;
  readonly last: number;
  /** The Namespace's annotation, if the range comes from one. */
  readonly label?: Label;
}

/** What a Namespace's annotations assign to its pods. */
export interface AssignedIds {
  readonly users?: IdRange;
  readonly groups?: IdRange;
  readonly seLinuxLevel?: Label;
}

/** How OpenShift's constraints bear on one workload. */
export interface Constraints extends AssignedIds {
  /** Those that it may use, or asks for, besides the defaults. Some count even where the platform is not known to be OpenShift. */
  readonly granted: readonly string[];
  /** Whether a default one judges it. A bare Pod may also use those of whoever creates it. */
  readonly byDefault: 'yes' | 'perhaps' | 'no';
  /** It asks for a constraint that nothing in sight grants to its account. */
  readonly lacksGrant?: boolean;
}

/** One of the defaults, as it is in a namespace. Users and fsGroups with no range have one that is not in sight. */
export interface DefaultConstraint {
  readonly name: string;
  readonly runAsUser?: IdRange;
  readonly fsGroup?: IdRange;
  /** Without a range, any group is allowed. */
  readonly supplementalGroups?: IdRange;
  readonly needsUserNamespace: boolean;
}

/** An ID that a constraint refuses. Without a range it only may, unless the ID is root's. */
export interface RefusedId {
  readonly field: Value;
  readonly range?: IdRange;
  readonly isCertain: boolean;
}

/** The annotation with which a pod rules out every other constraint. It grants nothing. */
export function requiredBy(pod: Pod): Value {
  return pod.metadata.get('annotations', 'openshift.io/required-scc');
}

export function constraintsFor(
  { workload, resource, namespace, definitions }: Applied,
  isOpenShift: boolean,
  grants: readonly ConstraintGrants[],
): Constraints {
  const pod = workload?.pod;
  // OLM's own account creates the pod of a catalog, and may use any constraint.
  if (!pod) return { granted: [], byDefault: 'no' };
  const required = requiredBy(pod).string;
  const name = pod.spec.get('serviceAccountName').string || pod.spec.get('serviceAccount').string || 'default';
  const usable = constraintsOf({ name, namespace }, grants, isOpenShift);
  // Of all constraints, anyuid is tried first, and privileged admits every pod.
  const named = usable.includes(ANY_CONSTRAINT) ? ['anyuid', 'privileged'] : usable;
  const granted = (required ? [required] : named).filter((one) => one !== RESTRICTED_V2 && one !== RESTRICTED_V3);

  const hasRunLevel = definitions.some(({ labels }) =>
    /^[01]$/.test(labels.get('openshift.io/run-level')?.value ?? ''),
  );
  const isExempt = pod.windows || hasRunLevel || EXEMPT_NAMESPACES.includes(namespace ?? '');
  if (!isOpenShift || isExempt) return { granted, byDefault: 'no' };
  const isOpen = granted.length > 0 || (isCore(resource, 'Pod') && !required);
  const lacksGrant = !usable.includes(ANY_CONSTRAINT) && granted.some((one) => !usable.includes(one));
  return { granted, byDefault: isOpen ? 'perhaps' : 'yes', lacksGrant, ...assignedBy(definitions) };
}

function assignedBy(definitions: readonly Namespace[]): AssignedIds {
  const annotation = (key: string): Label | undefined =>
    definitions.flatMap(({ annotations, file }) => {
      const found = annotations.get(ASSIGNED_PREFIX + key);
      return found ? { file, ...found } : [];
    })[0];
  const users = rangeIn(annotation('uid-range'));
  return { users, groups: rangeIn(annotation('supplemental-groups')) ?? users, seLinuxLevel: annotation('mcs') };
}

/** The first block, which is written as `START/SIZE` or as `START-END`. */
function rangeIn(label: Label | undefined): IdRange | undefined {
  const [, start, separator, other] = /^(\d+)([/-])(\d+)/.exec(label?.value ?? '') ?? [];
  if (!label || start === undefined) return undefined;
  const first = Number(start);
  return { first, last: separator === '/' ? first + Number(other) - 1 : Number(other), label };
}

/**
 * The default that admits the pod's IDs, or else comes nearest to it. `minor` is the N of Kubernetes v1.N. There is none
 * only for a pod that requires restricted-v3 where that does not exist.
 */
export function defaultFor(pod: Pod, assigned: AssignedIds, minor: number): DefaultConstraint | undefined {
  const ranked = defaultsFor(pod, assigned, minor).map((constraint) => {
    const refused = refusedIds(pod, constraint);
    return { constraint, certain: refused.filter(({ isCertain }) => isCertain).length, all: refused.length };
  });
  return ranked.sort((a, b) => a.certain - b.certain || a.all - b.all)[0]?.constraint;
}

/** Those that may admit the pod, in the order in which OpenShift tries them. */
function defaultsFor(pod: Pod, { users, groups }: AssignedIds, minor: number): DefaultConstraint[] {
  const v2 = {
    name: RESTRICTED_V2,
    runAsUser: users,
    fsGroup: groups && { ...groups, last: groups.first },
    needsUserNamespace: false,
  };
  const ids = IN_USER_NAMESPACE;
  const v3 = { name: RESTRICTED_V3, runAsUser: ids, fsGroup: ids, supplementalGroups: ids, needsUserNamespace: true };
  const ifServed = minor >= OPENSHIFT_4_20 ? [v3] : [];
  const required = requiredBy(pod).string;
  if (required === RESTRICTED_V3) return ifServed;
  return required === RESTRICTED_V2 || usesHostUsers(pod) ? [v2] : [v2, ...ifServed];
}

/** A value that is not known yet may be `false`. */
export function usesHostUsers({ spec }: Pod): boolean {
  return spec.get('hostUsers').isUnset || spec.get('hostUsers').boolean === true;
}

export function refusedIds(pod: Pod, { runAsUser, fsGroup, supplementalGroups }: DefaultConstraint): RefusedId[] {
  const outside = (fields: readonly Value[], range: IdRange | undefined): RefusedId[] =>
    fields
      .filter(({ number }) => number !== undefined && !(range && range.first <= number && number <= range.last))
      .map((field) => ({ field, range, isCertain: range !== undefined || field.number === 0 }));
  // The pod's own UID counts only if some container takes it.
  const users = pod.containers.map((container) => effective(pod, container, 'runAsUser'));
  return [
    ...outside(
      uniqueBy(users, ({ path }) => path.join()),
      runAsUser,
    ),
    ...outside([pod.securityContext.get('fsGroup')], fsGroup),
    ...outside(supplementalGroups ? pod.securityContext.get('supplementalGroups').items : [], supplementalGroups),
  ];
}

/** Whether the defaults supply what Pod Security misses at this field. They add ALL to any list of dropped capabilities. */
export function isFilledIn({ step, parent, isUnset }: Value): boolean {
  if (step === 'drop' || parent?.step === 'drop') return true;
  return isUnset && (step === 'allowPrivilegeEscalation' || step === 'runAsNonRoot' || step === 'seccompProfile');
}
