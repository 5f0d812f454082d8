import { asValue, mapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import type { KindRow } from './kind-row';
import { select } from './kinds';

export interface Container {
  readonly value: Value;
  readonly name: string;
  /** As messages name it: `Init container "migrate"`. */
  readonly label: string;
  readonly securityContext: Value;
}

/** A pod spec, seen as the Pod that it becomes. */
export interface Pod {
  readonly spec: Value;
  readonly metadata: Value;
  readonly securityContext: Value;
  /** Init, regular and ephemeral, in that order. */
  readonly containers: readonly Container[];
  readonly volumes: readonly Value[];
  readonly windows: boolean;
  /** The spec is Kubernetes' own PodSpec and not a custom resource's variation on it. */
  readonly standard: boolean;
}

/** The pod or one of its containers: whatever has a `securityContext`. */
export type Scope = Pick<Container, 'label' | 'securityContext' | 'value'>;

export const CONTAINER_LISTS = ['initContainers', 'containers', 'ephemeralContainers'];
/** Those that a pod may have when it is created. */
export const APPLIED_LISTS = ['initContainers', 'containers'];
const CONTAINER_PATTERNS = CONTAINER_LISTS.map((list) => `${list}[]`);
const NOUNS: Readonly<Record<string, string>> = {
  'initContainers[]': 'Init container',
  'ephemeralContainers[]': 'Ephemeral container',
  'steps[]': 'Step',
  'sidecars[]': 'Sidecar',
};

/** `replacedVolumes` names those that the controller swaps for claims of its own. */
export function toPod(spec: Value, row: KindRow, replacedVolumes: ReadonlySet<string | undefined>): Pod {
  const holder = row.partial && spec.step !== 'spec' ? spec : (spec.parent ?? spec);
  const volumes = row.hasOtherVolumes ? [] : spec.get('volumes').items;
  return {
    spec,
    metadata: row.metadata ? spec.get(...row.metadata.split('.')) : holder.get('metadata'),
    securityContext: spec.get(...(row.securityContext?.split('.') ?? ['securityContext'])),
    containers: (row.containers ?? CONTAINER_PATTERNS).flatMap((pattern) =>
      select(spec, pattern)
        .filter((value) => value.kind === 'map' || row.hasFixedContainers)
        .map((value) => toContainer(value, NOUNS[pattern] ?? 'Container')),
    ),
    volumes: volumes.filter((volume) => !replacedVolumes.has(volume.get('name').string)),
    windows: spec.get('os', 'name').string === 'windows',
    standard: !row.partial,
  };
}

export function toContainer(value: Value, noun: string): Container {
  const name = value.get('name').string ?? '';
  const label = name ? `${noun} "${name}"` : `The ${noun.toLowerCase()}`;
  return { value, name, label, securityContext: value.get('securityContext') };
}

export function podScope({ spec, securityContext }: Pod): Scope {
  return { label: 'The pod', value: spec, securityContext };
}

export function scopesOf(pod: Pod): Scope[] {
  return [podScope(pod), ...pod.containers];
}

/** A container's own setting, or else the pod's. */
export function effective(pod: Pod, container: Container, field: string): Value {
  const own = container.securityContext.get(field);
  return own.isUnset ? pod.securityContext.get(field) : own;
}

/** The path of the container that a path leads into, if it does. */
export function containerOf(path: Path): Path | undefined {
  const at = path.findIndex(
    (step, index) => typeof step === 'number' && CONTAINER_LISTS.includes(String(path[index - 1])),
  );
  return at < 0 ? undefined : path.slice(0, at + 1);
}

/** The container of an object that a path leads into, if it does. */
export function containerAt(object: DataMap, path: Path): Container | undefined {
  const at = containerOf(path);
  return at && toContainer(asValue(mapAt(object, ...at)), NOUNS[`${at.at(-2)}[]`] ?? 'Container');
}
