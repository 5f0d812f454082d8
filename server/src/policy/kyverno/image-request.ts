// The admission requests in which Kyverno finds an image.
import { fail } from '../../images/outcome';
import { type ImageSubject, type Requirement, settled } from '../../images/requirement';
import { type AdmissionRequest, podRequestAfter, requestAfter, requestFor } from '../../kubernetes/admission-request';
import type { ImageReference } from '../../kubernetes/image-reference';
import { KINDS, rowOf } from '../../kubernetes/kinds';
import { CONTAINER_LISTS } from '../../kubernetes/pod';

/** The kinds whose images Kyverno finds unaided, besides Pod. */
export const CONTROLLERS = [
  'DaemonSet',
  'Deployment',
  'Job',
  'StatefulSet',
  'ReplicaSet',
  'ReplicationController',
  'CronJob',
];

export interface ImageRequest extends AdmissionRequest {
  /** The list of containers that the image is in, if Kyverno looks there without an extractor. */
  readonly list?: string;
}

/** `job` is for a CronJob. `pod` is absent for a Pod itself, and for an image that only a policy's extractor finds. */
export function requestsOf(subject: ImageSubject): {
  readonly own: ImageRequest;
  readonly job?: ImageRequest;
  readonly pod?: ImageRequest;
} {
  const { resource, container } = subject;
  const listName = container?.value.parent?.step;
  const list = CONTAINER_LISTS.find((candidate) => candidate === listName) ?? 'containers';
  const isBuiltIn = container && (resource.kind === 'Pod' || CONTROLLERS.includes(resource.kind));
  const request = requestFor(subject);
  const own = { ...request, list: isBuiltIn ? list : undefined };
  const makesPods = resource.kind !== 'Pod' && (container ?? rowOf(resource, KINDS)) !== undefined;
  const job = resource.kind === 'CronJob' && isBuiltIn ? requestAfter(request) : undefined;
  return makesPods ? { own, job: job && { ...job, list }, pod: { ...podRequestAfter(request), list } } : { own };
}

/** As Kyverno matches an image: with no `library/`, and with no tag once there is a digest. */
export function spell({ registry, path, tag = 'latest', digest }: ImageReference): string {
  return `${registry}/${path}${digest ? `@${digest}` : `:${tag}`}`;
}

/** An error in a rule's conditions refuses every image that the rule covers, however well it is signed. */
export function refusalFor(why: string): Requirement {
  return settled(fail('policy-error', `Its conditions give an error, as ${why}. Give the expression a default.`));
}
