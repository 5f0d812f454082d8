// The admission requests that carry an image: its own resource, and the Pod that a controller makes of that.
import type { ImageReference } from '../../kubernetes/image-reference';
import { KINDS, rowOf } from '../../kubernetes/kinds';
import { stringsOf } from '../../kubernetes/resource';
import { isDataMap, type DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { withLazy } from '../expressions/lazy';
import type { Subject } from '../model';
import { Doubt, type Truth } from '../truth';
import { matchesWildcard } from '../wildcard';
import type { Labels } from './labels';

export const CONTAINER_LISTS = ['containers', 'initContainers', 'ephemeralContainers'];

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

const NO_NAMESPACE = 'the resource names no namespace (give one with --namespace)';
const INCOMPLETE = 'a patch, a template or a controller may add to the resource';

/** A request to create one object. */
export interface Request {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  /** One entry for each definition of the Namespace, and at least one. */
  readonly namespaceLabels: readonly Labels[];
  /** The list of containers that the image is in, if Kyverno looks there unaided. */
  readonly list?: string;
  /** Throws a doubt if the object is not known in full. */
  readonly object: () => DataMap;
}

export interface Requests {
  readonly own: Request;
  /** Absent for a Pod itself, and for an image that only a policy's extractor finds. */
  readonly pod?: Request;
}

export function requestsOf(subject: Subject): Requests {
  const { resource, workload, container } = subject.use;
  const { group = '', version = '', kind, name, value, document } = resource;
  const listed = container?.value.parent?.step;
  const list = CONTAINER_LISTS.find((candidate) => candidate === listed) ?? 'containers';
  const complete = workload ? workload.complete : !document.templated;
  const builtIn = container && (kind === 'Pod' || CONTROLLERS.includes(kind));
  const own = { ...describe(subject, name, value, complete), group, version, kind, list: builtIn ? list : undefined };
  if (kind === 'Pod' || !(container ?? rowOf(resource, KINDS))) return { own };

  // No sensible pattern depends on the random part of a pod's name, so any suffix stands for all.
  const podName = `${workload?.name ?? name}-${kind === 'StatefulSet' ? '0' : 'xxxxx'}`;
  const template = workload?.pod?.standard ? workload.pod.spec.parent : undefined;
  const pod = describe(subject, podName, template, complete && template !== undefined);
  const object = (): DataMap => ({ ...pod.object(), apiVersion: 'v1', kind: 'Pod' });
  return { own, pod: { ...pod, group: '', version: 'v1', kind: 'Pod', list, object } };
}

function describe(
  subject: Subject,
  name: string,
  holder: Value | undefined,
  complete: boolean,
): Omit<Request, 'group' | 'version' | 'kind'> {
  const { namespace } = subject;
  const strings = (key: string): Labels => ({
    known: holder ? stringsOf(holder.get('metadata', key)) : new Map(),
    open: complete ? undefined : INCOMPLETE,
  });
  const object = (): DataMap => {
    const data = complete ? holder?.toData() : undefined;
    if (!isDataMap(data)) throw new Doubt(INCOMPLETE);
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
    namespaceLabels: namespaceLabelsOf(subject),
  };
}

function namespaceLabelsOf({ namespace, namespaces }: Subject): Labels[] {
  if (!namespace) return [{ known: new Map(), open: NO_NAMESPACE }];
  const automatic = ['kubernetes.io/metadata.name', namespace] as const;
  if (namespaces.length === 0)
    return [{ known: new Map([automatic]), open: `the Namespace ${namespace} is not in the project` }];
  return namespaces.map(({ labels }) => ({
    known: new Map([...[...labels].map(([key, { value }]) => [key, value] as const), automatic]),
  }));
}

export function inNamespace({ namespace }: Request, patterns: readonly string[], field: Value): Truth {
  if (namespace) return patterns.some((pattern) => matchesWildcard(pattern, namespace));
  return patterns.includes('*') || new Doubt(NO_NAMESPACE, field);
}

/** The `request` variable of both languages, without its object. */
export function requestVariable({ group, version, kind, name, namespace }: Request): DataMap {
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
  throw new Doubt(SENDER);
}

function noNamespace(): never {
  throw new Doubt(NO_NAMESPACE);
}

/** As Kyverno matches an image: with no `library/`, and with no tag once there is a digest. */
export function spell({ registry, path, tag = 'latest', digest }: ImageReference): string {
  return `${registry}/${path}${digest ? `@${digest}` : `:${tag}`}`;
}
