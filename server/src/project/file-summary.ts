// What one file contributes to its project.
import { mayDeclare } from '../kubernetes/declaration';
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { mayGrant, mentionsConstraints } from '../kubernetes/openshift/grants';
import { isPolicy, isPolicyKind, mayHoldPolicy, mentionsPolicies, POLICY_VERSION } from '../kubernetes/policy-kinds';
import { isWrapperKind, type Resource, resourcesOf } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { readDocuments, type Document } from '../yaml/document';
import { evidentKind, mayHold, mentionedKinds, split } from '../yaml/split';
import { isKustomization } from './files/paths';

/** Plain data, which keeps no part of the parsed file alive and can come from another thread. */
export interface FileSummary {
  readonly namespaces: readonly Namespace[];
  /** It has what looks like a policy, even if that does not parse. */
  readonly hasPolicies: boolean;
  /** It, or what is rendered from it, may need the policy code. */
  readonly mentionsPolicies: boolean;
  /** It has a policy, if only as a template or a patch, or declares a release that is named for policies. */
  readonly mayYieldPolicies: boolean;
  /** The kinds that it may hold. Its resources are parsed only when a policy asks for one of them. */
  readonly kinds: readonly string[];

  /** It may have a Namespace, if only as a template or a patch. */
  readonly mentionsNamespace: boolean;
  /** It may grant one of OpenShift's constraints. */
  readonly mayGrantConstraint: boolean;
  /** It may have a resource with which Flux or Argo CD deploy something. */
  readonly mayDeclare: boolean;
  /** What it declares may use other files of the project, and so decides how those are checked. */
  readonly mayPoint: boolean;
  /** Every name in it, if it may define or generate something that a declaration refers to by name. */
  readonly names: readonly string[];
  /** It has `{{`, so it defines nothing if it is among a chart's templates. */
  readonly hasActions: boolean;
}

/** What a fetched chart holds shows only once it is rendered. One with this in its name is rendered for its policies. */
export const POLICIES_BY_NAME = /polic(?:y|ies)/;

/** Nothing for a file that contributes nothing. */
export function summarizeFile(file: string, text: string): FileSummary | undefined {
  const kinds = new Set(mentionedKinds(text).map((kind) => kind.replace(/List$/, '')));
  const hasPolicyVersion = POLICY_VERSION.test(text) && mentionsPolicies(text);
  // Policies are parsed when they are loaded, so one that is evident is not parsed here too.
  const hasEvidentPolicy =
    hasPolicyVersion && split(text).some(({ start, end }) => isEvidentPolicy(text.slice(start, end)));
  const documents =
    kinds.has('Namespace') || (hasPolicyVersion && !hasEvidentPolicy)
      ? documentsWith(text, (kind) => kind === 'Namespace', mayHoldPolicy)
      : [];

  const resources = definedBy(documents);
  const declares = mayDeclare(text);
  const declaresPolicies = declares && POLICIES_BY_NAME.test(text.match(/\bname: .*/g)?.join() ?? '');
  const summary = {
    namespaces: resources.map((resource) => toNamespace(resource, file)).filter(isDefined),
    hasPolicies: hasEvidentPolicy || resources.some(isPolicy) || documents.some(isBrokenPolicy),
    mentionsPolicies: hasPolicyVersion || declaresPolicies,
    mayYieldPolicies:
      declaresPolicies || hasEvidentPolicy || documents.some((document) => mayHoldPolicy(document.text)),
    kinds: structuredClone([...kinds]),
    mentionsNamespace: kinds.has('Namespace') && text.includes('metadata'),
    mayGrantConstraint: [...kinds].some(mayGrant) && mentionsConstraints(text),
    mayDeclare: declares,
    mayPoint: (declares && POINTER.test(text)) || text.includes('repoURL'),
    names:
      REFERRED_KINDS.some((kind) => kinds.has(kind)) || (isKustomization(file) && text.includes('Generator'))
        ? namesIn(text)
        : [],
    hasActions: text.includes('{{'),
  };
  const { names, hasActions: _, ...traits } = summary;
  return kinds.size + names.length > 0 || Object.values(traits).includes(true) ? summary : undefined;
}

function isEvidentPolicy(document: string): boolean {
  return POLICY_VERSION.test(document) && isPolicyKind(evidentKind(document) ?? '');
}

const REFERRED_KINDS = [
  'ConfigMap',
  'Secret',
  'ExternalSecret',
  'SealedSecret',
  'GitRepository',
  'HelmRepository',
  'OCIRepository',
  'HelmChart',
  'ArtifactGenerator',
];
const POINTER = /kustomize\.toolkit\.fluxcd\.io\/v|GitRepository|ExternalArtifact|HelmChart|valuesFrom|ApplicationSet/;

/** Copies, because a slice would keep the whole text in memory. */
function namesIn(text: string): string[] {
  return structuredClone([...new Set(text.match(/(?<=\bname["']?: *["']?)[a-z\d][a-z\d.-]*/g))]);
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

/** The resources of a kind in a text, which is parsed only if it has the name in it. */
export function mentioning(text: string, kind: string, name: string): Resource[] {
  return text.includes(name) ? definedBy(documentsWith(text, (candidate) => candidate === kind)) : [];
}
