import type { Value } from '../yaml/value';
import type { KindRow } from './kind-row';
import { select } from './kinds';
import type { MadePod } from './operators/made-pod';
import { type Pod, toPod } from './pod';
import { isAssertion, type Resource } from './resource';

/** One pod template of a resource. */
export interface Workload {
  readonly resource: Resource;
  /** The resource's name, or the name of the list item that holds the template. */
  readonly name: string;
  /** The resource, that item, or the place that stands for the pod. */
  readonly value: Value;
  /** Absent for a CatalogSource, whose pod OLM writes. */
  readonly pod?: Pod;
  /** False where a patch, a template or a controller may add more. */
  readonly complete: boolean;
  /** Podmit does not know the kind, and took this for a pod only because it looks like one. */
  readonly guessed?: boolean;
  /** What an operator makes of it. Absent for a patch or a template, which says too little. */
  readonly made?: MadePod;
}

export function workloadsOf(resource: Resource, row: KindRow): Workload[] {
  const { value, document } = resource;
  const whole = !document.templated && !document.problem;
  if (row.kind === 'CatalogSource') {
    return catalogHasPod(value.get('spec')) ? [{ resource, name: resource.name, value, complete: whole }] : [];
  }
  const claims = row.kind === 'StatefulSet' ? value.get('spec', 'volumeClaimTemplates').items : [];
  const replacedVolumes = new Set(claims.map((claim) => claim.get('metadata', 'name').string));
  const podsAt = (patterns: readonly string[] = []): Pod[] =>
    patterns
      .flatMap((pattern) => select(value, pattern))
      .filter((spec) => spec.kind === 'map' || row.isPodSpecOptional)
      .map((spec) => toPod(spec, row, replacedVolumes));
  const toWorkload = (pod: Pod): Workload => {
    const item = enclosingItem(pod.spec, value);
    const complete = whole && !row.partial && !isFragment(resource, pod, row);
    return { resource, name: item?.get('name').string ?? resource.name, value: item ?? value, pod, complete };
  };
  const written = podsAt(row.podSpecs).filter((pod) => row.podSpecs.length === 1 || saysAnything(pod));
  // One resource or item may have several of these, and each workload needs a value of its own.
  const further = podsAt(row.alwaysPods).map((pod) => ({ ...toWorkload(pod), value: pod.spec }));
  return [...written.map(toWorkload), ...further];
}

/** Such as `Deployment web`. */
export function describeWorkload({ resource, name }: Workload): string {
  return `${resource.kind} ${name}`.trim();
}

/** With only an address there is no pod. A patch has no source type, and may still set how the pod runs. */
function catalogHasPod(spec: Value): boolean {
  const type = spec.get('sourceType');
  if (type.string === 'configmap' || type.string === 'internal') return true;
  return !spec.get('image').isUnset || (type.isUnset && spec.get('grpcPodConfig').isSet);
}

/** Kinds with several places for pod settings leave most of them unused. */
function saysAnything({ spec, containers }: Pod): boolean {
  return containers.length > 0 || ['securityContext', 'volumes', 'hostNetwork'].some((key) => spec.get(key).isSet);
}

export function enclosingItem(spec: Value, resource: Value): Value | undefined {
  for (let value: Value | undefined = spec; value && value !== resource; value = value.parent) {
    if (typeof value.step === 'number') return value;
  }
  return undefined;
}

/** The API server would refuse it for what it lacks, so it can only be meant as a patch or an assertion, or is still being written. */
function isFragment({ value }: Resource, pod: Pod, row: KindRow): boolean {
  const parts = [value, pod.spec, ...pod.containers.map((container) => container.value)];
  return (
    pod.spec.get('containers').items.length === 0 ||
    (!row.triggered && pod.containers.some((container) => container.value.get('image').isUnset)) ||
    (row.selects === true && value.get('spec', 'selector').isUnset && pod.metadata.get('labels').isUnset) ||
    parts.some((part) => isAssertion(part) || part.keys.some((key) => key.startsWith('$')))
  );
}
