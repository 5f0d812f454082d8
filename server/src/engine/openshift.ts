// OpenShift's constraints as steps of the admission chain. They fill in and judge a Pod before the mutations, and again after.
import { type Finding, toFinding, type Violation } from '../findings/finding';
import { type AdmissionRequest, type Plugin, requestWith } from '../kubernetes/admission-request';
import { POD } from '../kubernetes/kinds';
import { defaultFor } from '../kubernetes/openshift/constraint';
import { filledIn } from '../kubernetes/openshift/fill-in';
import { type Pod, toPod } from '../kubernetes/pod';
import { minorOf, versionInCluster } from '../kubernetes/standard';
import { isUnknown, orUnknown } from '../kubernetes/tristate';
import { RULES } from '../rules';
import { uniqueBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import { asValue } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { focusOf, namedPath, samePlaceIn } from '../yaml/paths';
import type { Admission } from './admission';

/** The fields that a constraint fills in with a stand-in, where the Namespace's annotations are not in sight. */
const ASSIGNED_FIELDS = new Set<unknown>(['runAsUser', 'fsGroup', 'seLinuxOptions']);

/** The Pod as it was each time that it came to the constraints. */
const podsSeen = weakMemo<Admission, Pod[]>(() => []);

/** Only policies read the Pod that it leaves, or make one that differs from what is written. */
export function constraintsPlugin(admission: Admission): Plugin | undefined {
  const { constraints, policies } = admission;
  if (constraints.byDefault === 'no' || !policies) return undefined;
  return (request) => {
    const object = podOf(request);
    if (!object) return request;
    const pod = toPod(asValue(object).get('spec'), POD, new Set());
    podsSeen(admission).push(pod);
    const constraint = defaultFor(pod, constraints, minorIn(admission));
    if (!constraint || constraints.byDefault !== 'yes') return request;
    return requestWith(request, filledIn(object, constraint, constraints.seLinuxLevel?.value));
  };
}

export function constraintFindings(admission: Admission): Finding[] {
  const { workload, constraints, isCertain } = admission;
  const { pod, guessed, resource } = workload;
  if (!pod || guessed || resource.document.problem || constraints.byDefault === 'no') return [];
  // An operator chooses the service account of its pods.
  const isSure = constraints.byDefault === 'yes' && pod.standard && workload.complete;
  const context = { constraints, minor: minorIn(admission), isSure };
  return RULES.flatMap(({ id, checkConstraints: check }) =>
    (check ? afterMutations(admission, pod, (one) => check(one, context)) : [])
      .filter(isCertain)
      .map((violation) => toFinding(id, violation)),
  );
}

/** A violation that the mutations leave is told of the written pod. One that they cause is placed as near as can be. */
function afterMutations(admission: Admission, pod: Pod, check: (pod: Pod) => Violation[]): Violation[] {
  const written = check(pod);
  const report = admission.policies?.report();
  const to = pod.spec.parent;
  const seen = podsSeen(admission);
  if (!report?.mutatedPod || !to || seen.length === 0) return written;

  const violations = seen.flatMap((mutated) => {
    const from = mutated.spec.parent ?? mutated.spec;
    return check(mutated).flatMap((violation): Violation[] => {
      const mutator = report.mutatorOf(violation.field, from);
      const same = written.filter(({ field }) => namedPath(field, to) === namedPath(violation.field, from));
      if (!mutator && (same.length > 0 || ASSIGNED_FIELDS.has(violation.field.step))) return same;
      const field = samePlaceIn(to, violation.field, from);
      const message = mutator ? `${violation.message} ${mutator.label} makes it so.` : violation.message;
      const explanation = violation.explanation && { ...violation.explanation, hasProposal: false };
      const placed = { field, span: focusOf(field), message, missing: false, related: mutator?.source };
      return [{ ...violation, ...placed, explanation, proposals: [] }];
    });
  });
  return uniqueBy(violations, ({ field, message }) => `${field.path.join()} ${message}`);
}

function podOf(request: AdmissionRequest): DataMap | undefined {
  const object = request.kind === 'Pod' && request.group === '' ? orUnknown(request.object) : undefined;
  return isUnknown(object) ? undefined : object;
}

function minorIn({ enforced }: Admission): number {
  return minorOf(versionInCluster('latest', enforced.clusterVersion));
}
