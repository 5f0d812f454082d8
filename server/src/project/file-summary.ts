// What one file contributes to its project.
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { isPolicy, isPolicyKind, isWrapperKind, resourcesOf, type Resource } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { readDocuments, type Document } from '../yaml/document';
import { mayHold, mentionedKinds } from '../yaml/split';

/** Plain data, which keeps no part of the parsed file alive and can come from another thread. */
export interface FileSummary {
  readonly namespaces: readonly Namespace[];
  /** It has a policy, or what may be one but does not parse. */
  readonly hasPolicies: boolean;
  /** It, or what is rendered from it, may need the policy code. */
  readonly mentionsKyverno: boolean;
  /** It may hold a Secret or a ConfigMap. Those are parsed only when a policy asks for one. */
  readonly mayHoldData: boolean;
  /** It has `{{`, so it defines nothing if it is among a chart's templates. */
  readonly hasActions: boolean;
}

/** Nothing for a file that contributes nothing, as most do not. */
export function summarizeFile(file: string, text: string): FileSummary | undefined {
  const kinds = new Set(mentionedKinds(text).map((kind) => kind.replace(/List$/, '')));
  const wanted = (kind: string): boolean => kind === 'Namespace' || isPolicyKind(kind);
  const documents = [...kinds].some(wanted) ? documentsWith(text, wanted) : [];
  const resources = definedBy(documents);
  const summary = {
    namespaces: resources.map((resource) => toNamespace(resource, file)).filter(isDefined),
    hasPolicies: resources.some(isPolicy) || documents.some(isBrokenImagePolicy),
    mentionsKyverno: mentionsKyverno(text),
    mayHoldData: kinds.has('Secret') || kinds.has('ConfigMap'),
    hasActions: text.includes('{{'),
  };
  const contributes =
    summary.namespaces.length > 0 || summary.hasPolicies || summary.mentionsKyverno || summary.mayHoldData;
  return contributes ? summary : undefined;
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
