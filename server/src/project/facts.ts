// What one file contributes to its project.
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { isCore, isPolicy, isPolicyKind, isWrapperKind, resourcesOf, type Resource } from '../kubernetes/resource';
import { readDocuments, type Document } from '../yaml/document';
import { mayHold, mentionedKinds } from '../yaml/split';

export interface Facts {
  readonly namespaces: readonly Namespace[];
  readonly policies: readonly Resource[];
  /** What may be an image policy has a syntax error, and so is not among the policies. */
  readonly hasBrokenPolicy: boolean;
  /** It may hold a Secret or a ConfigMap. Those are parsed only when a policy asks for one. */
  readonly mayHoldData: boolean;
  /** Equal for two versions of a file that have the same Namespaces and policies. */
  readonly signature: string;
}

const IMAGE_POLICY = /verifyImages|ImageValidatingPolicy/;

export function factsOf(file: string, text: string): Facts | undefined {
  const wanted = (kind: string): boolean => kind === 'Namespace' || isPolicyKind(kind);
  const kinds = mentionedKinds(text).map((kind) => kind.replace(/List$/, ''));
  const documents = kinds.some(wanted) ? documentsWith(text, wanted) : [];
  const resources = definedBy(documents);
  const hasBrokenPolicy = documents.some((document) => document.problem && IMAGE_POLICY.test(document.text));
  const namespaces = resources.flatMap((resource) => toNamespace(resource, file) ?? []);
  const policies = resources.filter(isPolicy);
  const mayHoldData = kinds.includes('Secret') || kinds.includes('ConfigMap');
  if (namespaces.length + policies.length === 0 && !hasBrokenPolicy && !mayHoldData) return undefined;

  const described = namespaces.map(({ name, labels, annotations }) => [name, [...labels], [...annotations]]);
  const signature = described.map((one) => JSON.stringify(one)).join() + (policies.length > 0 ? text : '');
  return { namespaces, policies, hasBrokenPolicy, mayHoldData, signature };
}

export function dataHoldersIn(text: string, kind: string, name: string): Resource[] {
  const resources = text.includes(name) ? definedBy(documentsWith(text, (candidate) => candidate === kind)) : [];
  return resources.filter((resource) => isCore(resource, kind) && resource.name === name);
}

function documentsWith(text: string, wanted: (kind: string) => boolean): Document[] {
  const select = (source: string): boolean => mayHold(source, (kind) => wanted(kind) || isWrapperKind(kind));
  return readDocuments(text, { select });
}

/** A broken or templated document defines nothing. */
function definedBy(documents: readonly Document[]): Resource[] {
  return documents.filter(({ problem, templated }) => !problem && !templated).flatMap(resourcesOf);
}
