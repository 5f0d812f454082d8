// What one file contributes to its project.
import { type ClusterObject, isObjectKind, toClusterObject } from '../kubernetes/cluster-objects';
import { instanceIn, mayDeclare, mentionsFlux } from '../kubernetes/declaration';
import { type Namespace, toNamespace } from '../kubernetes/namespace';
import { mayGrant, mentionsConstraints } from '../kubernetes/openshift/grants';
import {
  type EngineName,
  enginesNamedIn,
  isPolicy,
  isPolicyKind,
  mayHoldPolicy,
  mentionsPolicies,
  POLICY_VERSION,
} from '../kubernetes/policy-kinds';
import { isWrapperKind, type Resource, resourcesOf } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { type Document, readDocuments } from '../yaml/document';
import { evidentKind, mayHold, mentionedKinds, split } from '../yaml/split';

/** Plain data, which keeps no part of the parsed file alive. */
export interface FileSummary {
  readonly namespaces: readonly Namespace[];
  readonly objects: readonly ClusterObject[];
  /** It has what looks like a policy, even if that does not parse. */
  readonly hasPolicies: boolean;
  /** It has a policy, if only as a template or a patch. */
  readonly mayYieldPolicies: boolean;
  /** Those that such a policy needs. */
  readonly engines: readonly EngineName[];
  /** The kinds that it may hold. Its resources are parsed only when something asks for one of them. */
  readonly kinds: readonly string[];
  /** It may grant one of OpenShift's constraints. */
  readonly mayGrantConstraint: boolean;
  /** It may have a resource with which Flux or Argo CD deploy something. */
  readonly mayDeclare: boolean;
  readonly mentionsFlux: boolean;
  /** The paths that a Flux bootstrap or a FluxInstance in it syncs a cluster with. */
  readonly syncedPaths: readonly string[];
  /** It has `{{`, so it defines nothing if it is among a chart's templates. */
  readonly hasActions: boolean;
}

/** The kinds that may sync a cluster, each with what its text then has. */
const SYNC_SIGNS = { Kustomization: /\bname\W+flux-system\b/, FluxInstance: /\bsync\b/, HelmRelease: /\bsync["']?:/ };

/** Nothing for a file that contributes nothing. */
export function summarizeFile(file: string, text: string): FileSummary | undefined {
  const kinds = new Set(mentionedKinds(text).map((kind) => kind.replace(/List$/, '')));
  const hasPolicyVersion = POLICY_VERSION.test(text) && mentionsPolicies(text);
  // Policies are parsed when they are loaded, so one that is evident is not parsed here too.
  const hasEvidentPolicy =
    hasPolicyVersion && split(text).some(({ start, end }) => isEvidentPolicy(text.slice(start, end)));
  const isDefining = (kind: string): boolean => kind === 'Namespace' || isObjectKind(kind);
  const documents =
    [...kinds].some(isDefining) || (hasPolicyVersion && !hasEvidentPolicy)
      ? documentsWith(text, isDefining, mayHoldPolicy)
      : [];

  const resources = definedBy(documents);
  const hasFlux = mentionsFlux(text);
  if (kinds.size === 0 && !hasPolicyVersion) return undefined;
  return structuredClone({
    namespaces: resources.map((resource) => toNamespace(resource, file)).filter(isDefined),
    objects: resources.map((resource) => toClusterObject(resource, resource.namespace, file)).filter(isDefined),
    hasPolicies: hasEvidentPolicy || resources.some(isPolicy) || documents.some(isBrokenPolicy),
    mayYieldPolicies: hasEvidentPolicy || documents.some((document) => mayHoldPolicy(document.text)),
    engines: hasPolicyVersion ? enginesNamedIn(text) : [],
    kinds: [...kinds],
    mayGrantConstraint: [...kinds].some(mayGrant) && mentionsConstraints(text),
    mayDeclare: mayDeclare(text),
    mentionsFlux: hasFlux,
    syncedPaths: hasFlux ? syncedPathsIn(text) : [],
    hasActions: text.includes('{{'),
  });
}

function syncedPathsIn(text: string): string[] {
  const select = (source: string): boolean =>
    Object.entries(SYNC_SIGNS).some(
      ([wanted, sign]) => sign.test(source) && mayHold(source, (kind) => kind === wanted),
    );
  return definedBy(readDocuments(text, { select })).flatMap((resource) => {
    const isBootstrap = resource.kind === 'Kustomization' && resource.name === 'flux-system';
    const sync = isBootstrap ? resource.value.get('spec') : instanceIn(resource)?.get('sync');
    return sync?.get('path').string ?? [];
  });
}

function isEvidentPolicy(document: string): boolean {
  return POLICY_VERSION.test(document) && isPolicyKind(evidentKind(document) ?? '');
}

export function isBrokenPolicy({ problem, templated, text }: Document): boolean {
  return problem !== undefined && !templated && mayHoldPolicy(text);
}

/** The documents that may hold a wanted kind, or whose text passes the further test. */
export function documentsWith(
  text: string,
  wanted: (kind: string) => boolean,
  orWith?: (text: string) => boolean,
  known?: readonly Document[],
): Document[] {
  const select = (source: string): boolean =>
    mayHold(source, (kind) => wanted(kind) || isWrapperKind(kind)) || orWith?.(source) === true;
  return readDocuments(text, { select, known });
}

/** `known` are those of an earlier version of the text. */
export function policyDocumentsIn(text: string, known?: readonly Document[]): Document[] {
  return documentsWith(text, isPolicyKind, mayHoldPolicy, known);
}

/** A broken or templated document defines nothing. */
export function definedBy(documents: readonly Document[]): Resource[] {
  return documents.filter(({ problem, templated }) => !problem && !templated).flatMap(resourcesOf);
}
