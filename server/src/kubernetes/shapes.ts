// Finds pod settings in a custom resource of an unknown kind, by their shape.
import { getOrCompute } from '../util/collections';
import type { Value } from '../yaml/value';
import { type Container, type Pod, toContainer } from './pod';
import type { Resource } from './resource';
import { CONTAINER_SECURITY, HOST_FIELDS, POD_SECURITY } from './schema';
import { enclosingItem, type Workload } from './workload';

/** A text without any of these words has nothing to find, and need not be parsed. */
const TELLING_WORDS = /[sS]ecurityContext|[cC]ontainers|host(?:Network|PID|IPC|Path)/;

/** Policies, schemas, test suites and reports describe pods, and make none. Some operators have a group under k8s.io too. */
const DESCRIBING_GROUPS =
  /(?:^|\.)(?:(?:admissionregistration|apiextensions|config)\.k8s\.io|kyverno\.io|gatekeeper\.sh|kuttl\.dev|kubewarden\.io|sigstore\.dev|wgpolicyk8s\.io|openreports\.io|aquasecurity\.github\.io|security\.openshift\.io|apiextensions\.crossplane\.io|fluxcd(?:\.controlplane)?\.io)$/;
const DESCRIBING_KINDS = /^(?:CustomResourceDefinition|Application(?:Set)?|HelmChart(?:Config)?|ConfigurationPolicy)$/;

const CONTAINER_LIST = /^(?:containers|\w+Containers|sidecars)$/;
const ONLY_OF_CONTAINERS = [...CONTAINER_SECURITY.fields.keys()].filter((key) => !POD_SECURITY.fields.has(key));

/** Whether a document of this kind, with this text, may have anything for `workloadsByShape`. */
export function mayHaveShape(kind: string, text: string): boolean {
  return !DESCRIBING_KINDS.test(kind) && TELLING_WORDS.test(text);
}

/** One workload for each map in the resource that has containers, a security context or a host setting. */
export function workloadsByShape(resource: Resource): Workload[] {
  const { group, kind, value } = resource;
  // The group of a custom resource has a dot.
  if (!group?.includes('.') || DESCRIBING_GROUPS.test(group) || DESCRIBING_KINDS.test(kind)) return [];
  return podsBelow(value.get('spec')).map((pod) => {
    const item = enclosingItem(pod.spec, value);
    const name = item?.get('name').string ?? resource.name;
    return { resource, name, value: item ?? value, pod, complete: false, guessed: true };
  });
}

function podsBelow(top: Value): Pod[] {
  const pods: Pod[] = [];
  // By where they start, so that what aliases repeat is searched once.
  const found = new Map([[`${top.kind} ${top.span.start}`, top]]);
  for (const value of found.values()) {
    const pod = value.kind === 'map' ? podAt(value) : undefined;
    if (pod) pods.push(pod);
    const entries = value.entries.filter(([key]) => !pod || !isPartOfPod(key));
    const children = [...value.items, ...entries.map(([, child]) => child)];
    for (const child of children.filter(({ kind }) => kind === 'map' || kind === 'list')) {
      getOrCompute(found, `${child.kind} ${child.span.start}`, () => child);
    }
  }
  return pods;
}

function isPartOfPod(key: string): boolean {
  return CONTAINER_LIST.test(key) || key === 'volumes' || /securityContext$/i.test(key);
}

/** Many kinds have the settings of their main container beside those of the pod, so the map may be both. */
function podAt(spec: Value): Pod | undefined {
  const { ofPod, ofContainer } = securityContextsIn(spec);
  const listed = spec.entries.filter(([key]) => CONTAINER_LIST.test(key)).flatMap(([, list]) => list.items);
  const containers = listed.filter(({ kind }) => kind === 'map').map((item) => toContainer(item, 'Container'));
  const volumes = spec.get('volumes').items;
  const hasSettings =
    ofPod.kind === 'map' ||
    ofContainer.kind === 'map' ||
    HOST_FIELDS.some((key) => spec.get(key).boolean !== undefined) ||
    volumes.some((volume) => volume.get('hostPath').isSet);
  const looksLikeContainer = ({ value, securityContext }: Container): boolean =>
    securityContext.isSet || value.get('image').isSet || value.get('ports').isSet;
  if (!hasSettings && !containers.some(looksLikeContainer)) return undefined;

  const isContainerToo = ofContainer.isSet || spec.get('image').string !== undefined;
  const main = isContainerToo ? [{ ...toContainer(spec, 'Container'), securityContext: ofContainer }] : [];
  return {
    spec,
    metadata: spec.get('metadata'),
    securityContext: ofPod,
    containers: [...main, ...containers],
    volumes,
    windows: spec.get('os', 'name').string === 'windows',
    standard: false,
  };
}

/** A plain `securityContext` is the pod's, unless the pod has another or it has a setting that only containers have. */
function securityContextsIn(spec: Value): { readonly ofPod: Value; readonly ofContainer: Value } {
  const plain = spec.get('securityContext');
  const ofPod = spec.get('podSecurityContext');
  const isOfContainer = ofPod.isSet || ONLY_OF_CONTAINERS.some((key) => plain.get(key).isSet);
  const ofContainer = spec.get('containerSecurityContext');
  if (isOfContainer) return { ofPod, ofContainer: plain.isSet ? plain : ofContainer };
  return { ofPod: plain, ofContainer };
}
