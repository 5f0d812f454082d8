// The objects that the API server's built-in plugins read, and which of them hold for one workload.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, uniqueBy } from '../util/collections';
import { lazy, weakMemo } from '../util/memo';
import type { Data, DataMap } from '../yaml/node';
import type { Span } from '../yaml/span';
import { isRecorded, type ObjectQuery } from './recorded';
import type { Resource } from './resource';

/** `bounds` marks the kinds that refuse a pod for its amounts. The others are named by a pod. */
const OBJECT_KINDS = {
  LimitRange: { group: '', fields: ['spec'], bounds: true },
  ResourceQuota: { group: '', fields: ['spec'], bounds: true },
  ServiceAccount: { group: '', fields: ['automountServiceAccountToken', 'imagePullSecrets'], bounds: false },
  PriorityClass: { group: 'scheduling.k8s.io', fields: ['value', 'globalDefault', 'preemptionPolicy'], bounds: false },
  RuntimeClass: { group: 'node.k8s.io', fields: ['overhead', 'scheduling'], bounds: false },
};

export type ObjectKind = keyof typeof OBJECT_KINDS;

/** Plain data. It has only what bears on a pod, so other edits to its resource change nothing. */
export interface ClusterObject {
  readonly kind: ObjectKind;
  readonly name: string;
  /** Absent for a kind that has none, and where nothing names one. */
  readonly namespace?: string;
  readonly data: DataMap;
  /** Where a LimitRange or a ResourceQuota is written. Without `file`, that is in the text being analysed. */
  readonly place?: { readonly file?: string; readonly span: Span };
}

export interface ObjectInForce extends ClusterObject {
  /** It may be in another namespace after all, or the project has other definitions of it that differ. */
  readonly isAssumed: boolean;
}

/** What a cluster has, as one workload meets it. */
export interface ObjectsInForce {
  /** Those of a kind that hold in the workload's namespace. */
  all(kind: ObjectKind): readonly ObjectInForce[];
  named(kind: ObjectKind, name: string): ObjectInForce | undefined;
  /** Whether one of that name is in the namespace, or may be for want of a namespace. */
  mayExist(kind: ObjectKind, name: string): boolean;
  /** Whether a snapshot has listed all of a kind. Otherwise the cluster may have more. */
  isListed(kind: ObjectKind): boolean;
  /** The LimitRanges and ResourceQuotas of the namespace. */
  readonly bounds: () => readonly ObjectInForce[];
}

export function isObjectKind(kind: string): kind is ObjectKind {
  return Object.hasOwn(OBJECT_KINDS, kind);
}

const OBJECT_KIND_WORD = new RegExp(Object.keys(OBJECT_KINDS).join('|'));

export function mentionsObjects(text: string): boolean {
  return OBJECT_KIND_WORD.test(text);
}

/** Nothing for a resource of another kind. `namespace` is the one that it is applied to. */
export function toClusterObject(resource: Resource, namespace?: string, file?: string): ClusterObject | undefined {
  const { kind, group, name, value } = resource;
  if (!isObjectKind(kind) || group !== OBJECT_KINDS[kind].group || !name) return undefined;
  const { fields, bounds } = OBJECT_KINDS[kind];
  const entries = fields.map((key): [string, Data] => [key, value.get(key).toData() ?? null]);
  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({
    kind,
    name,
    namespace: isNamespaced(kind) ? namespace : undefined,
    data: Object.fromEntries(entries.filter(([, data]) => data !== null)),
    place: bounds ? { file, span: value.get('metadata', 'name').focus } : undefined,
  });
}

/** The same in this namespace, unless it names one or has none. */
export function appliedTo(object: ClusterObject, namespace: string | undefined): ClusterObject {
  return namespace && !object.namespace && isNamespaced(object.kind) ? { ...object, namespace } : object;
}

/** Whether they say the same, wherever they are written. */
export function isSameObject(a: ClusterObject, b: ClusterObject | undefined): boolean {
  return a.name === b?.name && a.kind === b.kind && a.namespace === b.namespace && isDeepStrictEqual(a.data, b.data);
}

/** Such as `LimitRange "sizes"`. */
export function describeObject({ kind, name }: Pick<ClusterObject, 'kind' | 'name'>): string {
  return `${kind} "${name}"`;
}

/** The project's objects, and those of the snapshot that none of them will replace. */
export function overSnapshot(own: readonly ClusterObject[], ofSnapshot: readonly ClusterObject[]): ClusterObject[] {
  const isReplaced = ({ kind, name, namespace }: ClusterObject): boolean =>
    namedIn(own, kind, name).some((one) => one.namespace === namespace);
  return [...own, ...ofSnapshot.filter((object) => !isReplaced(object))];
}

const NONE: readonly ClusterObject[] = [];

/** `own` are those of the workload's own text, which win over the cluster's. */
export function objectsInForce(
  namespace: string | undefined,
  own: readonly ClusterObject[],
  ofCluster: readonly ClusterObject[] = NONE,
  recorded?: readonly ObjectQuery[],
): ObjectsInForce {
  const mayBeHere = (object: ClusterObject): boolean =>
    object.namespace === undefined || namespace === undefined || object.namespace === namespace;

  const inForce = (inText: readonly ClusterObject[], elsewhere: readonly ClusterObject[]): ObjectInForce[] => {
    // What is in one text is applied together. Of anything else with no namespace, `default` is only a guess.
    const near = inText.filter(mayBeHere).map((object) => ({
      ...object,
      isAssumed: isNamespaced(object.kind) && object.namespace !== namespace,
    }));
    const far = elsewhere
      .filter((object) => !isNamespaced(object.kind) || (object.namespace ?? 'default') === (namespace ?? 'default'))
      .filter(({ name }) => !near.some((object) => object.name === name))
      .map((object) => ({ ...object, isAssumed: isNamespaced(object.kind) && !(namespace && object.namespace) }));
    return [...groupBy([...near, ...far], ({ name }) => name).values()].flatMap((same) => {
      if (same.every(({ data }) => isDeepStrictEqual(data, same[0].data)))
        return same.find(({ isAssumed }) => !isAssumed) ?? same[0];
      return uniqueBy(same, ({ data }) => JSON.stringify(data)).map((object) => ({ ...object, isAssumed: true }));
    });
  };

  const all: ObjectsInForce['all'] = (kind) => inForce(byKind(own).get(kind) ?? [], byKind(ofCluster).get(kind) ?? []);
  return {
    all,
    named: (kind, name) => inForce(namedIn(own, kind, name), namedIn(ofCluster, kind, name))[0],
    mayExist: (kind, name) => [own, ofCluster].some((objects) => namedIn(objects, kind, name).some(mayBeHere)),
    isListed: (kind) => isRecorded(recorded, { kind, namespace }),
    bounds: lazy(() => (own.length + ofCluster.length > 0 ? [...all('LimitRange'), ...all('ResourceQuota')] : [])),
  };
}

/** Of these kinds, just those of the core group are. */
function isNamespaced(kind: ObjectKind): boolean {
  return OBJECT_KINDS[kind].group === '';
}

const byKind = weakMemo((objects: readonly ClusterObject[]) => groupBy(objects, ({ kind }) => kind));
const byName = weakMemo((objects: readonly ClusterObject[]) => groupBy(objects, ({ kind, name }) => `${kind} ${name}`));

function namedIn(objects: readonly ClusterObject[], kind: ObjectKind, name: string): readonly ClusterObject[] {
  return byName(objects).get(`${kind} ${name}`) ?? [];
}
