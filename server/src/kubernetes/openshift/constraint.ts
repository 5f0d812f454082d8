// What OpenShift's default constraint, restricted-v2, does with a pod. It fills in what is unset, and then judges it.
import { listAt, mapAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { type AdmissionRequest, type Applied, requestWith } from '../admission-request';
import type { Label, Namespace } from '../namespace';
import { CONTAINER_LISTS } from '../pod';
import { isCore } from '../resource';
import { isUnknown, orUnknown } from '../tristate';
import { constraintsOf, DEFAULT_CONSTRAINT, type ConstraintGrants } from './grants';

/** OpenShift applies no constraint in these, nor in a namespace with a run level. */
const EXEMPT_NAMESPACES = ['default', 'kube-public', 'kube-system', 'openshift', 'openshift-infra', 'openshift-node'];
const ANNOTATION_PREFIX = 'openshift.io/sa.scc.';
/** The first ID that a cluster hands out. It stands in for a range that is not in sight. */
const FIRST_ASSIGNED_ID = 1_000_000_000;

export interface IdRange {
  readonly first: number;
  readonly last: number;
  readonly label: Label;
}

/** What a Namespace's annotations assign to its pods. */
export interface AssignedIds {
  readonly users?: IdRange;
  readonly groups?: IdRange;
  readonly seLinuxLevel?: Label;
}

/** How OpenShift's constraints bear on one workload. */
export interface Constraints extends AssignedIds {
  /** Those that it may use besides the default. Some count even where the platform is not known to be OpenShift. */
  readonly granted: readonly string[];
  /** Whether restricted-v2 is the one that judges it. A bare Pod may also use those of whoever creates it. */
  readonly byDefault: 'yes' | 'perhaps' | 'no';
}

export function constraintsFor(
  { workload, resource, namespace, definitions }: Applied,
  isOpenShift: boolean,
  grants: readonly ConstraintGrants[],
): Constraints {
  const pod = workload?.pod;
  // OLM's own account creates the pod of a catalog, and may use any constraint.
  if (!pod) return { granted: [], byDefault: 'no' };
  const required = pod.metadata.get('annotations', 'openshift.io/required-scc').string;
  const name = pod.spec.get('serviceAccountName').string ?? pod.spec.get('serviceAccount').string ?? 'default';
  const granted = required
    ? [required].filter((one) => one !== DEFAULT_CONSTRAINT)
    : constraintsOf({ name, namespace }, grants, isOpenShift);

  const hasRunLevel = definitions.some(({ labels }) =>
    /^[01]$/.test(labels.get('openshift.io/run-level')?.value ?? ''),
  );
  const isExempt = pod.windows || hasRunLevel || EXEMPT_NAMESPACES.includes(namespace ?? '');
  if (!isOpenShift || isExempt) return { granted, byDefault: 'no' };
  const isOpen = granted.length > 0 || (isCore(resource, 'Pod') && !required);
  return { granted, byDefault: isOpen ? 'perhaps' : 'yes', ...assignedBy(definitions) };
}

function assignedBy(definitions: readonly Namespace[]): AssignedIds {
  const annotation = (key: string): Label | undefined =>
    definitions.flatMap(({ annotations, file }) => {
      const found = annotations.get(ANNOTATION_PREFIX + key);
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

/** Whether restricted-v2 supplies what Pod Security misses at this field. It adds ALL to any list of dropped capabilities. */
export function isFilledIn({ step, parent, isUnset }: Value): boolean {
  if (step === 'drop' || parent?.step === 'drop') return true;
  return isUnset && (step === 'allowPrivilegeEscalation' || step === 'runAsNonRoot' || step === 'seccompProfile');
}

/** The request for a Pod, as restricted-v2 leaves it. Any other stays as it is. */
export function withOpenShiftDefaults(request: AdmissionRequest, assigned: AssignedIds): AdmissionRequest {
  const pod = request.kind === 'Pod' && request.group === '' && orUnknown(request.object);
  return !pod || isUnknown(pod) ? request : requestWith(request, { ...pod, spec: filledIn(mapAt(pod.spec), assigned) });
}

function filledIn(spec: DataMap, { users, groups }: AssignedIds): DataMap {
  const own = mapAt(spec.securityContext);
  const fill = (container: Data): DataMap => {
    const context = mapAt(container, 'securityContext');
    const drop = [...new Set([...listAt(context, 'capabilities', 'drop'), 'ALL'])];
    const securityContext = {
      allowPrivilegeEscalation: false,
      ...(own.runAsUser === undefined && { runAsUser: users?.first ?? FIRST_ASSIGNED_ID }),
      ...(own.runAsNonRoot === undefined && { runAsNonRoot: true }),
      ...context,
      capabilities: { ...mapAt(context.capabilities), drop },
    };
    return { ...mapAt(container), securityContext };
  };
  const lists = CONTAINER_LISTS.filter((key) => key in spec).map((key) => [key, listAt(spec, key).map(fill)] as const);
  const defaults = { fsGroup: groups?.first ?? FIRST_ASSIGNED_ID, seccompProfile: { type: 'RuntimeDefault' } };
  return { ...spec, ...Object.fromEntries(lists), securityContext: { ...defaults, ...own } };
}
