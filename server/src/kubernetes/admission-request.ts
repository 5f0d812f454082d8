// The admission requests that a resource causes: its own, a CronJob's Job, and the Pod that a controller makes.
import { lazy, weakMemo } from '../util/memo';
import { matchesWildcard } from '../util/wildcard';
import { dataAt, listAt, mapAt } from '../yaml/data';
import { isDataMap, type DataMap } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { withDefaults } from './defaults';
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
type RequestHead = Pick<AdmissionRequest, 'group' | 'version' | 'kind' | 'name' | 'written' | 'template' | 'applied'>;

/** Gives the request as one plugin of the API server leaves it. */
export type Plugin = (request: AdmissionRequest) => AdmissionRequest;

/** Takes each request of a workload through the plugins, and makes the next request from what they leave. */
export function sendThrough(plugins: readonly Plugin[], workload: Workload, applied: Applied): void {
  if (plugins.length === 0) return;
  // What a patch spells out is judged too. What is only missing from it is dropped afterwards.
  const { templated, problem } = workload.resource.document;
  const whole = { ...workload, complete: !templated && !problem };
  let request: AdmissionRequest | undefined = requestFor(assumingDefault({ ...applied, workload: whole }));
  while (request) request = requestAfter(plugins.reduce((current, plugin) => plugin(current), request));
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

/** The request that a controller sends once the object of this one exists. Nothing after a Pod. */
export function requestAfter(request: AdmissionRequest): AdmissionRequest | undefined {
  const { kind, group, name, written, applied } = request;
  if (kind === 'Pod' && group === '') return undefined;
  // Settings that other pods of the resource inherit make no pod of their own.
  if (applied.workload?.made?.parts.length === 0) return undefined;
  if (kind !== 'CronJob' || group !== 'batch') return podRequestAfter(request);
  const path = ['spec', 'jobTemplate'];
  const head = { group, version: 'v1', kind: 'Job', name: `${name}-1`, template: ['spec', 'template'], applied };
  const object = orUnknown(request.object);
  const job = isUnknown(object) ? undefined : ownedBy(request, mapAt(object, ...path), 'batch/v1', 'Job');
  return requestWith({ ...head, written: written?.get(...path) }, job);
}

/** The request in which a controller creates the Pod. Every rule's copy for controllers asks for the same one. */
export const podRequestAfter = weakMemo(makePodRequest);

function makePodRequest(request: AdmissionRequest): AdmissionRequest {
  const { kind, template, written, applied } = request;
  // No sensible pattern depends on the random part of a pod's name, so any suffix stands for all.
  const name = `${applied.workload?.name ?? request.name}-${kind === 'StatefulSet' ? '0' : 'xxxxx'}`;
  const head = { group: '', version: 'v1', kind: 'Pod', name, applied };
  const made = applied.workload?.made;
  if (made) return outlinedRequest(head, made);
  if (!template) return requestWith(head, undefined);
  const object = orUnknown(request.object);
  const pod = isUnknown(object) ? undefined : withClaims(mapAt(object, ...template), object, name);
  const owned = pod && ownedBy(request, pod, 'v1', 'Pod');
  return requestWith({ template: [], written: written?.get(...template), ...head }, owned);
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
  const { group, version, kind, name, written, template, applied } = head;
  const { namespace } = applied;
  const strings = (key: string): Labels => {
    if (!data) return { known: written ? stringsOf(written.get('metadata', key)) : new Map(), open: INCOMPLETE };
    const entries = Object.entries(mapAt(data, 'metadata', key));
    return { known: new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string')) };
  };
  const create = (): DataMap => {
    if (!data) throw new Unknown(INCOMPLETE);
    const stored = withDefaults(data, group, kind);
    const metadata = { ...mapAt(stored.metadata), name };
    return {
      ...stored,
      metadata: namespace ? { ...metadata, namespace } : withLazy(metadata, [['namespace', noNamespace]]),
    };
  };
  return {
    group,
    version,
    kind,
    name,
    written,
    template,
    applied,
    namespace,
    object: lazy(create),
    labels: strings('labels'),
    annotations: strings('annotations'),
    namespaceLabels: namespaceLabelsOf(applied),
  };
}

/** The owner of a Pod, where that is not the resource itself. */
const POD_OWNERS: Readonly<Record<string, string>> = {
  Deployment: 'ReplicaSet',
  Rollout: 'ReplicaSet',
  CronJob: 'Job',
};

/** The object that a controller makes from a template. Of the template's metadata it takes only these two maps. */
function ownedBy(owner: AdmissionRequest, template: DataMap, apiVersion: string, kind: string): DataMap {
  const ownerKind = (kind === 'Pod' && POD_OWNERS[owner.kind]) || owner.kind;
  const ownerVersion = [owner.group, owner.version].filter(Boolean).join('/');
  const metadata = {
    generateName: `${owner.name}-`,
    labels: mapAt(template, 'metadata', 'labels'),
    annotations: mapAt(template, 'metadata', 'annotations'),
    ownerReferences: [{ apiVersion: ownerVersion, kind: ownerKind, name: owner.name, controller: true }],
  };
  return { apiVersion, kind, metadata, spec: mapAt(template.spec) };
}

/** A StatefulSet puts a volume for each of its claims first, in place of any with the same name. */
function withClaims(template: DataMap, controller: DataMap, podName: string): DataMap {
  const names = listAt(controller, 'spec', 'volumeClaimTemplates')
    .map((claim) => dataAt(claim, ['metadata', 'name']))
    .filter((name) => typeof name === 'string');
  if (names.length === 0) return template;
  const claims = names.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${podName}` } }));
  const others = listAt(template, 'spec', 'volumes').filter(
    (volume) => !names.some((name) => name === mapAt(volume).name),
  );
  return { ...template, spec: { ...mapAt(template.spec), volumes: [...claims, ...others] } };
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
  return {
    operation: 'CREATE',
    name,
    kind: { group, version, kind },
    requestKind: { group, version, kind },
    resource: { group, version, resource: pluralOf(kind) },
    subResource: '',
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
