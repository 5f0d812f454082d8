// The step at which the API server validates an object: after the mutations, and before any policy judges it.
import { type Finding, toFinding } from '../findings/finding';
import { type AdmissionRequest, knownObjectIn } from '../kubernetes/admission-request';
import { KINDS, MEANT_AS_BUILT_IN, POD, rowOf } from '../kubernetes/kinds';
import { toPod } from '../kubernetes/pod';
import { minorOf, versionInCluster } from '../kubernetes/standard';
import { RULES } from '../rules';
import { faultsOf, type FoundFault, type SentObject } from '../rules/validation';
import { asValue } from '../yaml/data';
import { focusOf, namedPath, samePlaceIn } from '../yaml/paths';
import type { Value } from '../yaml/value';
import type { Admission } from './admission';

/** Before this version, only the pods of a StatefulSet are validated, and not its template. */
const TEMPLATE_OF_STATEFUL_SET_SINCE = 34;
/** The controllers of other custom resources may add volumes or defaults to the pod. */
const COPY_THEIR_TEMPLATE = ['DeploymentConfig', 'Rollout', 'ScaledJob'];

/** The resource as it is written. Nothing where that says too little. */
function subjectOf({ workload, clusterVersion }: Admission): SentObject | undefined {
  const { pod, complete, made, resource } = workload;
  if (!pod?.standard || !complete || made || resource.group === undefined) return undefined;
  const kind =
    MEANT_AS_BUILT_IN.test(resource.group) && resource.kind !== 'DeploymentConfig' ? resource.kind : undefined;
  // The API server demands a selector, so something else must be meant to complete this.
  if (rowOf(resource, KINDS)?.selects && resource.value.get('spec', 'selector').isUnset) return undefined;
  return { object: resource.value, kind, pod, minor: minorOf(versionInCluster('latest', clusterVersion)) };
}

/** `own` is the resource's own request. There is none where nothing can have changed it. */
export function validationFindings(admission: Admission, [own]: readonly AdmissionRequest[]): Finding[] {
  const subject = subjectOf(admission);
  if (!subject) return [];
  const faults = faultsOf(subject);
  const left = own && faults.length > 0 ? leftIn(own, subject, faults) : faults;
  return [...afterPodMutations(admission, subject, left), ...causedByMutations(admission, subject, faults)]
    .filter((fault) => admission.isCertain({ ...fault, proposals: [] }) && !mayBeSupplied(admission, subject, fault))
    .map((fault) => findingOf(admission, subject, fault));
}

/** Those of the written faults that the mutations of the resource itself leave. */
function leftIn(own: AdmissionRequest, subject: SentObject, faults: readonly FoundFault[]): readonly FoundFault[] {
  const data = knownObjectIn(own);
  if (!data || !own.template) return faults;
  const object = asValue(data);
  const pod = toPod(object.get(...own.template, 'spec'), POD, new Set());
  const later = faultsOf({ ...subject, object, pod });
  return faults.filter((fault) => later.some((other) => isSame(fault, subject.object, other, object)));
}

/** Where only the Pod is validated, a mutation of the Pod may mend a fault too. */
function afterPodMutations(
  admission: Admission,
  subject: SentObject,
  faults: readonly FoundFault[],
): readonly FoundFault[] {
  const pod = faults.length > 0 ? admission.policies?.report().mutatedPod : undefined;
  if (!pod) return faults;
  const later = faultsOf({ ...subject, pod });
  const stays = (fault: FoundFault): boolean => later.some((other) => isSame(fault, subject.pod.spec, other, pod.spec));
  return faults.filter((fault) => fault.check.kinds || !isOfPods(subject, fault) || stays(fault));
}

/** Such as a limit that a policy adds below the request. It is placed as near as can be, and names the policy. */
function causedByMutations({ policies }: Admission, subject: SentObject, written: readonly FoundFault[]): FoundFault[] {
  const report = policies?.report();
  const pod = report?.mutatedPod;
  const [from, to] = [pod?.spec.parent, subject.pod.spec.parent];
  if (!report || !pod || !from || !to) return [];
  return faultsOf({ ...subject, pod }).flatMap((fault) => {
    if (fault.check.kinds || written.some((other) => isSame(other, to, fault, from))) return [];
    const mutator = report.mutatorOf(fault.field, from) ?? (fault.against && report.mutatorOf(fault.against, from));
    if (!mutator) return [];
    const field = samePlaceIn(to, fault.field, from);
    const message = `${fault.message}. ${mutator.label} makes it so`;
    return {
      ...fault,
      field,
      span: focusOf(field),
      message,
      related: mutator.source,
      isOfPods: true,
      proposal: undefined,
    };
  });
}

/**
 * Whether two versions of an object have the same fault. A mutation may have moved the items of a list, and a default
 * may have moved the fault to the field beside it.
 */
function isSame(fault: FoundFault, top: Value, other: FoundFault, otherTop: Value): boolean {
  const placeOf = ({ field }: FoundFault, from: Value): string =>
    namedPath(field.parent ?? field, from).replace(/\/\d+(?=\/|$)/g, '');
  return (
    fault.check === other.check && fault.phrase === other.phrase && placeOf(fault, top) === placeOf(other, otherTop)
  );
}

/** Whether the API server sees the fault only when a Pod is made. */
function isOfPods({ kind, minor }: SentObject, fault: FoundFault): boolean {
  const isUnread = kind === undefined || (kind === 'StatefulSet' && minor < TEMPLATE_OF_STATEFUL_SET_SINCE);
  return kind === 'Pod' || fault.isOfPods === true || (isUnread && !fault.check.kinds);
}

/** An injector or a controller may add what a Pod lacks. That comes too late for a template that is itself validated. */
function mayBeSupplied({ workload, applied }: Admission, subject: SentObject, fault: FoundFault): boolean {
  if (!fault.lacks || !isOfPods(subject, fault)) return false;
  if (subject.kind === undefined && !COPY_THEIR_TEMPLATE.includes(workload.resource.kind)) return true;
  return RULES.some(({ injectorOf }) => injectorOf?.(subject.pod, applied.definitions) !== undefined);
}

function findingOf({ workload, policies }: Admission, subject: SentObject, fault: FoundFault): Finding {
  const { field, span, related, phrase, lacks, against, proposal } = fault;
  const { kind } = workload.resource;
  const cure = lacks ?? against;
  const mode = cure && policies?.report().maySupply(cure) ? 'assumed' : fault.mode;
  const refused = kind !== 'Pod' && isOfPods(subject, fault) ? `the pods of this ${kind}` : `this ${kind}`;
  const outcome = `The API server ${mode === 'assumed' ? 'may refuse' : 'refuses'} ${refused}.`;
  return toFinding(fault.rule, {
    field,
    span,
    related,
    mode,
    message: `${fault.message}.`,
    explanation: { outcome, phrases: [phrase], hasProposal: proposal !== undefined },
    proposals: proposal ? [proposal] : [],
  });
}
