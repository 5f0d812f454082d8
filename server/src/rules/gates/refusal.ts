// What the findings of a LimitRange and of a ResourceQuota have in common.
import { OUTCOMES, type Proposal } from '../../findings/finding';
import { type AdmissionRequest, isForClaim } from '../../kubernetes/admission-request';
import { amountsOf, type Side } from '../../kubernetes/amounts';
import { describeObject, type ObjectInForce } from '../../kubernetes/cluster-objects';
import { addedAt, describeMade, writtenAt } from '../../kubernetes/origins';
import { APPLIED_LISTS, containerAt } from '../../kubernetes/pod';
import { listAt, mapAt } from '../../yaml/data';
import { focusOf } from '../../yaml/paths';
import type { Path } from '../../yaml/value';
import type { CausedViolation } from '../rule';

export interface Refusal {
  readonly by: ObjectInForce;
  readonly request: AdmissionRequest;
  /** What is at fault in the request's object. */
  readonly path: Path;
  /** Names the container at that path. Leave it out where the fault is in the sum of all. */
  readonly isOfContainer?: boolean;
  /** The API server's own. */
  readonly words: string;
  /** Whole sentences that follow them. */
  readonly more?: string;
  /** Tells apart the refusals of one field by one object. */
  readonly cause: string;
  readonly proposals?: readonly Proposal[];
}

export function violationOf(refusal: Refusal): CausedViolation {
  const { by, request, path, words, more, cause, isOfContainer, proposals = [] } = refusal;
  const field = writtenAt(request, path);
  const label = describeObject(by);
  const subject =
    (isOfContainer && containerAt(request.object(), path)?.label) || (isForClaim(request) && describeMade(request));
  const supplier = addedAt(request, path)?.by;
  const sentences = [
    `${subject ? `${subject}: ${words}` : words.replace(/^(?=m[ai]|exceeded|failed)./, (first) => first.toUpperCase())}.`,
    supplier && `${supplier} supplies the ${path.at(-2) === 'limits' ? 'limit' : 'request'}.`,
    more,
  ];
  const mode = by.isAssumed ? 'assumed' : 'enforce';
  const outcome = `${label} ${OUTCOMES[mode]}.`;
  const why = by.isAssumed ? ' It names no namespace, or the workload names none, or it has several definitions.' : '';
  return {
    field,
    span: focusOf(field),
    message: sentences.filter(Boolean).join(' '),
    missing: field.isUnset,
    mode,
    related: by.place && { ...by.place, message: label },
    explanation: { outcome: outcome + why, hasProposal: proposals.length > 0 },
    proposals,
    cause: `${label} ${cause}`,
  };
}

/** The paths of a Pod's containers. */
export function containerPathsIn({ object }: AdmissionRequest): Path[] {
  return APPLIED_LISTS.flatMap((list) => listAt(object(), 'spec', list).map((_, index) => ['spec', list, index]));
}

/** The path of an amount in a container or a spec. A request that is only a copy of the written limit leads to that. */
export function amountPath(request: AdmissionRequest, holder: Path, side: Side, resource: string): Path {
  const own = [...holder, 'resources', side, resource];
  const limit = own.with(-2, 'limits');
  return writtenAt(request, own).isUnset && writtenAt(request, limit).isSet ? limit : own;
}

/** Where the most of a Pod's total comes from: the pod's own amount, or else the largest of its containers'. */
export function largestShare(request: AdmissionRequest, side: Side, resource: string): Path {
  const amountAt = (path: Path): number =>
    amountsOf(mapAt(request.object(), ...path), side).get(resource)?.thousandths ?? -1;
  const [largest = ['spec']] = containerPathsIn(request).sort((a, b) => amountAt(b) - amountAt(a));
  return amountPath(request, amountAt(['spec']) < 0 ? largest : ['spec'], side, resource);
}
