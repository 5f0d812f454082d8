// The admission requests that a resource causes: its own, and one for each thing that controllers make of it.
import { lazy, weakMemo } from '../util/memo';
import { matchesWildcard } from '../util/wildcard';
import { mapAt } from '../yaml/data';
import { isDataMap, type DataMap } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { claimsOf, jobOf, type Owner, podOf, replicaSetOf, type Submitted } from './controllers';
import { TAKE_TEMPLATE_LABELS, withDefaults } from './defaults';
import { pluralOf } from './kinds';
import type { Namespace } from './namespace';
import type { MadePod } from './operators/made-pod';
import { stringsOf, type Resource } from './resource';
import type { Labels } from './selector';
import { isUnknown, orUnknown, type Tristate, Unknown, withLazy } from './tristate';
import type { Workload } from './workload';

const NO_NAMESPACE = 'the resource names no namespace';
const INCOMPLETE = 'a patch, a template or a controller may add to the resource';
export const LEFT_TO_OPERATOR = 'an operator writes the pod';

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
  /** With the API server's defaults. Throws an `Unknown` if the object is not known in full. */
  readonly object: () => DataMap;
  /** What the object is made from: the resource, or a template in it. Absent if a controller writes the object. */
  readonly written?: Value;
  /** Where the object has the pod's `metadata` and `spec`. It is empty for a Pod. */
  readonly template?: Path;
  readonly applied: Applied;
  /** For a Pod that an operator writes: the object with its metadata. Reading its `spec` throws an `Unknown`. */
  readonly outline?: () => DataMap;
  /** The request for the object whose controller sends this one. */
  readonly owner?: AdmissionRequest;
  /** What that controller and the built-in plugins have put into the object, in order. */
  readonly additions?: readonly Addition[];
  readonly doubts?: readonly Doubt[];
}

export interface Addition {
  /** Starts a sentence: `LimitRange "sizes"`. */
  readonly by: string;
  readonly before: DataMap;
  readonly after: DataMap;
}

/** Says that a part of the object is a guess. A result holds only if it is the same for the other guess. */
export interface Doubt {
  /** A clause. */
  readonly why: string;
  readonly otherwise: (object: DataMap) => DataMap;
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

/** What says which object a request is for, and where that object is written. */
type RequestHead = Omit<AdmissionRequest, 'namespace' | 'labels' | 'annotations' | 'namespaceLabels' | 'object'>;

/** Gives the request as one plugin of the API server leaves it. */
export type Plugin = (request: AdmissionRequest) => AdmissionRequest;

/** Takes each request of a workload through the plugins, and makes the next request from what they leave. Gives each as they leave it. */
export function sendThrough(plugins: readonly Plugin[], workload: Workload, applied: Applied): AdmissionRequest[] {
  // What a patch spells out is judged too. What is only missing from it is dropped afterwards.
  const { templated, problem } = workload.resource.document;
  const whole = { ...workload, complete: !templated && !problem };
  let request: AdmissionRequest | undefined = requestFor(assumingDefault({ ...applied, workload: whole }));
  const send = (one: AdmissionRequest): AdmissionRequest => plugins.reduce((current, plugin) => plugin(current), one);
  const sent: AdmissionRequest[] = [];
  while (request) {
    const admitted = send(request);
    sent.push(admitted, ...claimRequestsAfter(admitted).map(send));
    request = requestAfter(admitted);
  }
  return sent;
}

export function isForPod({ group, kind }: AdmissionRequest): boolean {
  return kind === 'Pod' && group === '';
}

export function isForClaim({ group, kind }: AdmissionRequest): boolean {
  return kind === 'PersistentVolumeClaim' && group === '';
}

/** Nothing if the object is not known in full. */
export function knownObjectIn({ object }: AdmissionRequest): DataMap | undefined {
  const known = orUnknown(object);
  return isUnknown(known) ? undefined : known;
}

export function knownPodIn(request: AdmissionRequest): DataMap | undefined {
  return isForPod(request) ? knownObjectIn(request) : undefined;
}

/** The request as a built-in plugin leaves it. `after` has the API server's defaults already. */
export function withAddition(request: AdmissionRequest, after: DataMap, by: string): AdmissionRequest {
  const before = request.object();
  if (after === before) return request;
  const additions = [...(request.additions ?? []), { by, before, after }];
  const strings = after.metadata !== before.metadata && {
    labels: stringsIn(after, 'labels'),
    annotations: stringsIn(after, 'annotations'),
  };
  return { ...request, ...strings, object: () => after, additions };
}

/** The request that creates the resource itself. */
export function requestFor(applied: Applied): AdmissionRequest {
  const { resource, workload } = applied;
  const { group = '', version = '', kind, name, value, document } = resource;
  const complete = workload ? workload.complete : !document.templated;
  const holder = workload?.pod?.standard ? workload.pod.spec.parent : undefined;
  const template = holder?.path.slice(value.path.length);
  const data = complete ? value.toData() : undefined;
  const head = { group, version, kind, name, written: value, template, applied };
  return requestWith(head, isDataMap(data) ? data : undefined);
}

/** A resource that names no namespace is taken to go to `default`, as kubectl would apply it. */
export function assumingDefault<T extends Applied>(applied: T): T {
  return { ...applied, namespace: applied.namespace ?? 'default' };
}

/** The request that a controller sends once the object of this one exists, apart from claims. Nothing after a Pod. */
export function requestAfter(request: AdmissionRequest): AdmissionRequest | undefined {
  // Settings that other pods of the resource inherit make no pod of their own.
  if (isForPod(request) || request.applied.workload?.made?.parts.length === 0) return undefined;
  return controllerRequestAfter(request) ?? podRequestAfter(request);
}

/** The controllers that make another controller, with the path of what that is made from. */
const MAKE_CONTROLLERS: Readonly<Record<string, { kind: string; path: Path; make: (owner: Owner) => Submitted }>> = {
  'apps Deployment': { kind: 'ReplicaSet', path: [], make: replicaSetOf },
  'batch CronJob': { kind: 'Job', path: ['spec', 'jobTemplate'], make: jobOf },
};

function controllerRequestAfter(request: AdmissionRequest): AdmissionRequest | undefined {
  const { group } = request;
  const row = MAKE_CONTROLLERS[`${group} ${request.kind}`];
  if (!row) return undefined;
  const { kind, path, make } = row;
  return madeRequest(request, { group, kind, template: ['spec', 'template'] }, path, make(ownerOf(request)));
}

function claimRequestsAfter(request: AdmissionRequest): AdmissionRequest[] {
  if (request.kind !== 'StatefulSet' || request.group !== 'apps') return [];
  return claimsOf(ownerOf(request)).map((claim, index) =>
    madeRequest(request, { group: '', kind: 'PersistentVolumeClaim' }, ['spec', 'volumeClaimTemplates', index], claim),
  );
}

/** The request in which a controller creates the Pod. Every rule's copy for controllers asks for the same one. */
export const podRequestAfter = weakMemo(makePodRequest);

function makePodRequest(first: AdmissionRequest): AdmissionRequest {
  const request = controllerRequestAfter(first) ?? first;
  const { template, applied, owner } = request;
  // A resource with several templates names its pods after each.
  const name = owner ? request.name : (applied.workload?.name ?? request.name);
  const controller = { ...ownerOf(request), name };
  const pod = podOf(controller, template ? mapAt(controller.object, ...template) : {});
  const head = { group: '', version: 'v1', kind: 'Pod', name: pod.name, applied };
  const made = applied.workload?.made;
  if (made) return outlinedRequest(head, made);
  return template ? madeRequest(request, { ...head, template: [] }, template, pod) : requestWith(head, undefined);
}

function ownerOf(request: AdmissionRequest): Owner {
  const { group, version, kind, name } = request;
  return { group, version, kind, name, object: knownObjectIn(request) ?? {} };
}

/** The request for what the owner's controller makes from the part of the owner at `path`. */
function madeRequest(
  owner: AdmissionRequest,
  head: Pick<AdmissionRequest, 'group' | 'kind' | 'template'>,
  path: Path,
  { name, object }: Submitted,
): AdmissionRequest {
  const { written, applied } = owner;
  const source = knownObjectIn(owner);
  const by = `The ${applied.resource.kind}'s controller`;
  // Whatever metadata is not written comes from a controller, be it this one or the one before.
  const additions = [{ by, before: { spec: mapAt(source, ...path, 'spec') }, after: object }];
  const made = { ...head, version: 'v1', name, written: written?.get(...path), applied, owner, additions };
  return requestWith(made, source && object);
}

/** The request for an operator's Pod, of which only the labels and annotations that the resource hands on are known. */
function outlinedRequest(head: RequestHead, { metadata }: MadePod): AdmissionRequest {
  const merged = (key: string): Map<string, string> =>
    new Map(metadata.toReversed().flatMap((source) => [...stringsOf(source.get(key))]));
  const [labels, annotations] = [merged('labels'), merged('annotations')];
  const unknown = (): never => {
    throw new Unknown(LEFT_TO_OPERATOR);
  };
  const known = { labels: Object.fromEntries(labels), annotations: Object.fromEntries(annotations) };
  const request = requestWith(head, { apiVersion: 'v1', kind: 'Pod', metadata: known });
  const outline = (): DataMap => {
    // The operator adds some of its own, so neither map is ever left out.
    const object = { ...request.object(), metadata: { ...mapAt(request.object().metadata), ...known } };
    // It is enumerable, so that a rule which goes through the whole object has no result either.
    return Object.defineProperty(object, 'spec', { enumerable: true, get: unknown });
  };
  return {
    ...request,
    object: unknown,
    outline: lazy(outline),
    labels: { known: labels, open: LEFT_TO_OPERATOR },
    annotations: { known: annotations, open: LEFT_TO_OPERATOR },
  };
}

/** The same request for other data. Without any, the object is not known in full. */
export function requestWith(head: RequestHead, data: DataMap | undefined): AdmissionRequest {
  const { group, version, kind, name, written, template, applied, owner, additions, doubts } = head;
  const { namespace } = applied;
  const object = lazy((): DataMap => {
    if (!data) throw new Unknown(INCOMPLETE);
    const stored = withDefaults(data, group, kind);
    const metadata = { ...mapAt(stored.metadata), name };
    return {
      ...stored,
      metadata: namespace ? { ...metadata, namespace } : withLazy(metadata, [['namespace', noNamespace]]),
    };
  });
  const strings = (key: string): Labels =>
    data
      ? stringsIn(TAKE_TEMPLATE_LABELS.includes(kind) ? object() : data, key)
      : { known: written ? stringsOf(written.get('metadata', key)) : new Map(), open: INCOMPLETE };
  return {
    group,
    version,
    kind,
    name,
    written,
    template,
    applied,
    owner,
    additions,
    doubts,
    namespace,
    object,
    labels: strings('labels'),
    annotations: strings('annotations'),
    namespaceLabels: namespaceLabelsOf(applied),
  };
}

function stringsIn(object: DataMap, key: string): Labels {
  const entries = Object.entries(mapAt(object, 'metadata', key));
  return { known: new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string')) };
}

/** The same object, in a request that may be for any namespace. */
export const withoutNamespace = weakMemo((request: AdmissionRequest): AdmissionRequest => {
  const applied = { ...request.applied, namespace: undefined };
  const object = lazy(() => {
    const { namespace: _, ...metadata } = mapAt(request.object().metadata);
    return { ...request.object(), metadata: withLazy(metadata, [['namespace', noNamespace]]) };
  });
  return { ...request, applied, object, namespace: undefined, namespaceLabels: namespaceLabelsOf(applied) };
});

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

/** The fields of the `request` variable that are always known. It is the same in both languages. */
export function plainRequestFields({ group, version, kind, name }: AdmissionRequest): DataMap {
  const resource = { group, version, resource: pluralOf(kind) };
  return {
    operation: 'CREATE',
    name,
    kind: { group, version, kind },
    requestKind: { group, version, kind },
    resource,
    requestResource: resource,
    dryRun: false,
    oldObject: null,
  };
}

/** Its other fields, without the object. Reading one may throw an `Unknown`. */
export function lazyRequestFields({ namespace }: AdmissionRequest): [name: string, read: () => string][] {
  return [
    ['userInfo', unknownSender],
    ['roles', unknownSender],
    ['clusterRoles', unknownSender],
    ['namespace', () => namespace ?? noNamespace()],
  ];
}

export const SENDER = 'it depends on who sends the request';

export function unknownSender(): never {
  throw new Unknown(SENDER);
}

function noNamespace(): never {
  throw new Unknown(NO_NAMESPACE);
}
