// Which of the resources that an Application's sources put out Argo CD really creates.
import { objectKey, type Resource, resourcesOf } from '../../kubernetes/resource';
import { groupBy } from '../../util/collections';
import { readDocuments } from '../../yaml/document';
import { blankedOut } from '../../yaml/span';
import { evidentKind, normalizeBreaks, split } from '../../yaml/split';
import { textAt } from '../references';
import type { Rendering } from '../target';

const OWN_HOOK = 'argocd.argoproj.io/hook';
const HELM_HOOK = 'helm.sh/hook';
const OWN_PHASES = new Set(['PreSync', 'Sync', 'PostSync', 'SyncFail', 'PreDelete', 'PostDelete']);
const HELM_PHASE = /^(?:pre|post)-(?:install|upgrade|delete)$/;
const EVIDENT_NAME = /^metadata:\r?\n(?: .*\r?\n)*? {2}name: *["']?([\w.:-]+)/m;

/** The same without the documents that never reach the cluster. They become blank, so no offset moves. */
export function asApplied(rendering: Rendering): Rendering {
  const { text, defaultNamespace } = rendering;
  const repeated = mayBeRepeated(text);
  const select = (source: string, start: number): boolean =>
    repeated.has(start) || source.includes(OWN_HOOK) || source.includes(HELM_HOOK);
  const documents = readDocuments(text, { select }).filter(({ problem }) => !problem);
  const resources = documents.flatMap(resourcesOf);
  // One with only a `generateName` is like no other.
  const identityOf = (resource: Resource): unknown => {
    const name = textAt(resource.value, 'metadata', 'name');
    return name ? objectKey({ ...resource, name, namespace: resource.namespace ?? defaultNamespace }) : resource;
  };
  const last = new Map(resources.map((resource) => [identityOf(resource), resource]));
  const isLeftOut = (resource: Resource): boolean => last.get(identityOf(resource)) !== resource || isIgnored(resource);
  const leftOut = [...groupBy(resources, ({ document }) => document)]
    .filter(([, own]) => own.every(isLeftOut))
    .map(([document]) => document);
  return leftOut.length > 0 ? { ...rendering, text: blankedOut(text, leftOut) } : rendering;
}

/** A hook that belongs to no phase of Argo CD's, such as a test of Helm's. Its own annotation goes before Helm's. */
function isIgnored({ value }: Resource): boolean {
  const [own, ofHelm] = [OWN_HOOK, HELM_HOOK].map((key) => value.get('metadata', 'annotations', key).string);
  if (own === undefined && (ofHelm === undefined || ofHelm === 'crd-install')) return false;
  // A variable may stand for any phase.
  if (`${own}${ofHelm}`.includes('${')) return false;
  const listed = (text = ''): string[] => text.split(',').map((item) => item.trim());
  if (listed(own).some((phase) => OWN_PHASES.has(phase))) return false;
  return listed(own).includes('Skip') || !listed(ofHelm).some((phase) => HELM_PHASE.test(phase));
}

/** Where the documents start that may have the kind and name of another. Parsing them all would take long. */
function mayBeRepeated(text: string): Set<number> {
  const sections = split(normalizeBreaks(text))
    .map(({ start, end }) => ({ start, source: text.slice(start, end) }))
    .filter(({ source }) => source.includes('kind'))
    .map(({ start, source }) => ({ start, name: evidentKind(source) && EVIDENT_NAME.exec(source)?.[1], source }));
  const alike = groupBy(sections, ({ name, source }) => name && `${evidentKind(source)} ${name}`);
  const unclear = alike.get(undefined) ?? [];
  const isSuspect = ({ name }: (typeof sections)[number]): boolean =>
    name === undefined || unclear.some(({ source }) => source.includes(name));
  return new Set(
    [...alike.values()].flatMap((same) => (same.length > 1 ? same : same.filter(isSuspect))).map(({ start }) => start),
  );
}
