import type { Value } from '../yaml/value';
import { type ImageReference, parseImageReference } from './image-reference';
import type { KindRow } from './kind-row';
import { select } from './kinds';
import type { Namespace } from './namespace';
import { userTestIn } from './operators/made-pod';
import { type Container, effective, type Pod } from './pod';
import type { Resource } from './resource';
import type { Workload } from './workload';

/** One place where a resource names an image. */
export interface ImageUse {
  readonly value: Value;
  /** As written. */
  readonly text: string;
  /** Absent when the text is templated or is no valid reference. */
  readonly reference?: ImageReference;
  /** A template action or a variable stands in it, so there is nothing to look up. */
  readonly templated: boolean;
  readonly resource: Resource;
  /** The resource's own namespace, or the one that the user gave for resources without any. */
  readonly namespace?: string;
  /** The definitions of that namespace: those in the same text or rendering, or else the project's. */
  readonly definitions: readonly Namespace[];
  /** For the image of a container. */
  readonly workload?: Workload;
  readonly container?: Container;
  /** Names the policy whose mutation adds the container. The image is then written nowhere, and `value` is `containers`. */
  readonly addedBy?: string;
  /** Whether the kubelet will test the image's own user: `already`, or `once-hardened` when `runAsNonRoot` is unset. */
  readonly userTested?: 'already' | 'once-hardened';
}

const VARIABLE = /\{\{|\$[{(A-Za-z_]/;

export function imagesOf(resource: Resource, row: KindRow | undefined, workloads: readonly Workload[]): ImageUse[] {
  const ofContainers = workloads.flatMap((workload) => {
    const { pod, complete, made } = workload;
    return (pod?.containers ?? []).flatMap((container) => {
      const userTested = pod && complete ? userTest(pod, container) : made && userTestIn(made, container);
      return imageAt(container.value.get('image'), resource).map((use) => ({
        workload,
        container,
        userTested,
        ...use,
      }));
    });
  });
  const others = (row?.images ?? []).flatMap((pattern) => select(resource.value, pattern));
  return [...ofContainers, ...others.flatMap((value) => imageAt(value, resource))];
}

/** Nothing where no image is written. OpenShift leaves a blank for a trigger to fill. */
export function imageAt(value: Value, resource: Resource): ImageUse[] {
  const { document, namespace } = resource;
  const written = document.text.slice(value.span.start - document.start, value.span.end - document.start);
  const text = value.kind === 'unknown' && value.keySpan ? written.replace(/^(["'])(.*)\1$/s, '$2') : value.string;
  if (!text?.trim()) return [];
  const templated = value.kind === 'unknown' || VARIABLE.test(text);
  return [
    {
      value,
      text,
      templated,
      reference: templated ? undefined : parseImageReference(text),
      resource,
      namespace,
      definitions: [],
    },
  ];
}

export function userTest(pod: Pod, container: Container): ImageUse['userTested'] {
  if (pod.windows || !effective(pod, container, 'runAsUser').isUnset) return undefined;
  const nonRoot = effective(pod, container, 'runAsNonRoot');
  return nonRoot.boolean ? 'already' : nonRoot.isUnset ? 'once-hardened' : undefined;
}
