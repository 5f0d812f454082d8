// What one file contributes to its project.
import { mayDeclare } from '../kubernetes/declaration';
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { isPolicy, isPolicyKind, isWrapperKind, resourcesOf, type Resource } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { readDocuments, type Document } from '../yaml/document';
import { mayHold, mentionedKinds } from '../yaml/split';
import { isKustomization } from './files/paths';

/** Plain data, which keeps no part of the parsed file alive and can come from another thread. */
export interface FileSummary {
  readonly namespaces: readonly Namespace[];
  /** It has a policy, or what may be one but does not parse. */
  readonly hasPolicies: boolean;
  /** It, or what is rendered from it, may need the policy code. */
  readonly mentionsKyverno: boolean;
  /** It may hold a Secret or a ConfigMap. Those are parsed only when a policy asks for one. */
  readonly mayHoldData: boolean;
  /** It may have a Namespace, if only as a template or a patch. */
  readonly mentionsNamespace: boolean;
  /** It may have a resource with which Flux or Argo CD deploy something. */
  readonly mayDeclare: boolean;
  /** What it declares may use other files of the project, and so decides how those are checked. */
  readonly mayPoint: boolean;
  /** Every name in it, if it may define or generate something that a declaration refers to by name. */
  readonly names: readonly string[];
  /** It has `{{`, so it defines nothing if it is among a chart's templates. */
  readonly hasActions: boolean;
}

/** Nothing for a file that contributes nothing, as most do not. */
export function summarizeFile(file: string, text: string): FileSummary | undefined {
  const kinds = new Set(mentionedKinds(text).map((kind) => kind.replace(/List$/, '')));
  const wanted = (kind: string): boolean => kind === 'Namespace' || isPolicyKind(kind);
  const documents = [...kinds].some(wanted) ? documentsWith(text, wanted) : [];
  const resources = definedBy(documents);
  const declares = mayDeclare(text);
  const summary = {
    namespaces: resources.map((resource) => toNamespace(resource, file)).filter(isDefined),
    hasPolicies: resources.some(isPolicy) || documents.some(isBrokenImagePolicy),
    mentionsKyverno: mentionsKyverno(text),
    mayHoldData: kinds.has('Secret') || kinds.has('ConfigMap'),
    mentionsNamespace: kinds.has('Namespace') && text.includes('metadata'),
    mayDeclare: declares,
    mayPoint: (declares && POINTER.test(text)) || text.includes('repoURL'),
    names:
      REFERRED_KINDS.some((kind) => kinds.has(kind)) || (isKustomization(file) && text.includes('Generator'))
        ? namesIn(text)
        : [],
    hasActions: text.includes('{{'),
  };
  const { namespaces, names, hasActions: _, ...traits } = summary;
  return namespaces.length + names.length > 0 || Object.values(traits).includes(true) ? summary : undefined;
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

export function mentionsKyverno(text: string): boolean {
  return text.includes('kyverno.io');
}

export function isBrokenImagePolicy({ problem, templated, text }: Document): boolean {
  return problem !== undefined && !templated && /verifyImages|ImageValidatingPolicy/.test(text);
}

export function documentsWith(text: string, wanted: (kind: string) => boolean): Document[] {
  const select = (source: string): boolean => mayHold(source, (kind) => wanted(kind) || isWrapperKind(kind));
  return readDocuments(text, { select });
}

/** A broken or templated document defines nothing. */
export function definedBy(documents: readonly Document[]): Resource[] {
  return documents.filter(({ problem, templated }) => !problem && !templated).flatMap(resourcesOf);
}
