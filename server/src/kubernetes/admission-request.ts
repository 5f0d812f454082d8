// The admission requests that a resource causes: its own, and that of the Pod which a controller makes of it.
import { matchesWildcard } from '../util/wildcard';
import { isDataMap, type DataMap } from '../yaml/node';
import type { Value } from '../yaml/value';
import type { Namespace } from './namespace';
import { stringsOf, type Resource } from './resource';
import type { Labels } from './selector';
import { Unknown, withLazy, type Tristate } from './tristate';
import type { Workload } from './workload';

const NO_NAMESPACE = 'the resource names no namespace';
const INCOMPLETE = 'a patch, a template or a controller may add to the resource';

/** A request to create one object. */
export interface AdmissionRequest {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  /** One entry for each definition of the Namespace, and at least one. */
  readonly namespaceLabels: readonly Labels[];
  /** Throws an `Unknown` if the object is not known in full. */
  readonly object: () => DataMap;
}

/** A resource, and the namespace that it is applied to. */
export interface Applied {
  readonly resource: Resource;
  /** The pod template in question, if the resource has any. */
  readonly workload?: Workload;
  /** Absent when neither the resource nor the user names one. */
  readonly namespace?: string;
  /** The definitions of that Namespace. */
  readonly definitions: readonly Namespace[];
}

/** The request that creates the resource itself. */
export function requestFor(applied: Applied): AdmissionRequest {
  const { resource, workload } = applied;
  const { group = '', version = '', kind, name, value, document } = resource;
  const complete = workload ? workload.complete : !document.templated;
  return { ...describe(applied, name, value, complete), group, version, kind };
}

/** The request in which the resource's controller creates a Pod. */
export function podRequestFor(applied: Applied): AdmissionRequest {
  const { resource, workload } = applied;
  // No sensible pattern depends on the random part of a pod's name, so any suffix stands for all.
  const suffix = resource.kind === 'StatefulSet' ? '0' : 'xxxxx';
  const name = `${workload?.name ?? resource.name}-${suffix}`;
  const template = workload?.pod?.standard ? workload.pod.spec.parent : undefined;
  const pod = describe(applied, name, template, template !== undefined && workload?.complete === true);
  const object = (): DataMap => ({ ...pod.object(), apiVersion: 'v1', kind: 'Pod' });
  return { ...pod, group: '', version: 'v1', kind: 'Pod', object };
}

function describe(
  applied: Applied,
  name: string,
  holder: Value | undefined,
  complete: boolean,
): Omit<AdmissionRequest, 'group' | 'version' | 'kind'> {
  const { namespace } = applied;
  const strings = (key: string): Labels => ({
    known: holder ? stringsOf(holder.get('metadata', key)) : new Map(),
    open: complete ? undefined : INCOMPLETE,
  });
  const object = (): DataMap => {
    const data = complete ? holder?.toData() : undefined;
    if (!isDataMap(data)) throw new Unknown(INCOMPLETE);
    const metadata = { ...(isDataMap(data.metadata) && data.metadata), name };
    return {
      ...data,
      metadata: namespace ? { ...metadata, namespace } : withLazy(metadata, [['namespace', noNamespace]]),
    };
  };
  return {
    name,
    namespace,
    object,
    labels: strings('labels'),
    annotations: strings('annotations'),
    namespaceLabels: namespaceLabelsOf(applied),
  };
}

function namespaceLabelsOf({ namespace, definitions }: Applied): Labels[] {
  if (!namespace) return [{ known: new Map(), open: NO_NAMESPACE }];
  const automatic = ['kubernetes.io/metadata.name', namespace] as const;
  if (definitions.length === 0)
    return [{ known: new Map([automatic]), open: `the Namespace ${namespace} is not in the project` }];
  return definitions.map(({ labels }) => ({
    known: new Map([...[...labels].map(([key, { value }]) => [key, value] as const), automatic]),
  }));
}

export function inNamespace({ namespace }: AdmissionRequest, patterns: readonly string[], field: Value): Tristate {
  if (namespace) return patterns.some((pattern) => matchesWildcard(pattern, namespace));
  return patterns.includes('*') || new Unknown(NO_NAMESPACE, field);
}

/** The `request` variable of both languages, without its object. */
export function requestVariable({ group, version, kind, name, namespace }: AdmissionRequest): DataMap {
  const known = {
    operation: 'CREATE',
    name,
    kind: { group, version, kind },
    subResource: '',
    dryRun: false,
    oldObject: null,
  };
  const sender = ['userInfo', 'roles', 'clusterRoles'].map((key) => [key, unknownSender] as const);
  return withLazy(known, [...sender, ['namespace', () => namespace ?? noNamespace()]]);
}

export const SENDER = 'it depends on who sends the request';

export function unknownSender(): never {
  throw new Unknown(SENDER);
}

function noNamespace(): never {
  throw new Unknown(NO_NAMESPACE);
}
