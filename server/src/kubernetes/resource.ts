import { stringAt } from '../yaml/data';
import type { Document } from '../yaml/document';
import type { DataMap } from '../yaml/node';
import type { Value } from '../yaml/value';

/** One Kubernetes object: a document, an item of a List, or an object of an OpenShift Template. */
export interface Resource {
  readonly value: Value;
  readonly document: Document;
  /** Empty for the core group. Absent when a template action writes it. */
  readonly group?: string;
  readonly version?: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** Whether objects of this kind hold other objects. */
export function isWrapperKind(kind: string): boolean {
  return kind.endsWith('List') || kind === 'Template';
}

export function isCore({ group, kind }: Resource, coreKind: string): boolean {
  return kind === coreKind && !group;
}

/** Equal for two versions of the same object. */
export function objectKey({ group, kind, namespace, name }: Resource): string {
  return [group, kind, namespace, name].join('/');
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return [group, version].filter(Boolean).join('/');
}

/** The API group of an object, or of a reference to one, that is plain data. */
export function groupOf(object: DataMap): string {
  return stringAt(object, 'apiVersion')?.split('/').at(-2) ?? '';
}

export function resourcesOf(document: Document): Resource[] {
  const unpacked = new Set<number>();
  const unpack = (value: Value, wrapper?: Resource): Resource[] => {
    const resource = toResource(value, document, wrapper);
    if (!resource) return [];
    const isTemplate = resource.kind === 'Template' && ['template.openshift.io', ''].includes(resource.group ?? '');
    // kubectl unpacks `items` whatever the kind.
    const members = value.get(isTemplate ? 'objects' : 'items');
    if (members.kind !== 'list') return [resource];
    if (unpacked.has(members.span.start)) return []; // Lists of aliases to lists could multiply without end.
    unpacked.add(members.span.start);
    return members.items.flatMap((item) => unpack(item, resource));
  };
  return unpack(document.root);
}

function toResource(value: Value, document: Document, wrapper: Resource | undefined): Resource | undefined {
  // The items of a typed list, such as a PodList, may leave out their kind and version.
  const inherits = wrapper && value.get('kind').isUnset && value.get('apiVersion').isUnset;
  const kind = inherits ? wrapper.kind.replace(/List$/, '') : value.get('kind').string;
  const apiVersion = (inherits ? wrapper.value : value).get('apiVersion');
  if (!kind || value.kind !== 'map' || apiVersion.isUnset) return undefined;
  const [version, group] = apiVersion.string?.split('/').reverse() ?? [];
  const metadata = value.get('metadata');
  return {
    value,
    document,
    group: version === undefined ? undefined : (group ?? ''),
    version,
    kind,
    name: metadata.get('name').string ?? metadata.get('generateName').string ?? '',
    namespace: metadata.get('namespace').string || undefined,
  };
}

/** The entries of a map of strings, such as labels. Entries of other types are left out. */
export function stringsOf(map: Value): ReadonlyMap<string, string> {
  return new Map(map.entries.flatMap(([key, { string }]) => (string === undefined ? [] : [[key, string] as const])));
}

/** A variable of Flux, envsubst or an OpenShift Template, or an expression of a Chainsaw test. */
const PLACEHOLDER_TEXT = /\$\{|^\(.+\)$/s;

/** Whether something fills the value in before it is applied, so that its type and content are not known yet. */
export function isPlaceholder({ string }: Value): boolean {
  return string !== undefined && PLACEHOLDER_TEXT.test(string);
}

/** Whether a map has a key that Chainsaw evaluates, such as `(length(containers))` or `~.containers`. */
export function isAssertion({ keys }: Value): boolean {
  return keys.some((key) => /^[(~]/.test(key));
}
