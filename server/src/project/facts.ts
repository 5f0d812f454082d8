// What one file contributes to its project.
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { isCore, isPolicy, isPolicyKind, isWrapperKind, resourcesOf, type Resource } from '../kubernetes/resource';
import { readDocuments, type ParseCache } from '../yaml/document';
import { mayHold } from '../yaml/split';

export interface Facts {
  readonly namespaces: readonly Namespace[];
  readonly policies: readonly Resource[];
  /** It may hold a Secret or a ConfigMap. Those are parsed only when a policy asks for one. */
  readonly mayHoldKeys: boolean;
  /** Equal for two versions of a file that contribute the same. */
  readonly signature: string;
}

const NAMESPACE_OR_POLICY = /kind["']?\s*:\s*["']?(?:Namespace|\w*Policy)/;
const KEY_HOLDER = /kind["']?\s*:\s*["']?(?:Secret|ConfigMap)/;
/** `-----BEGIN` as it is, and in base64. */
const PEM_START = /-----BEGIN|LS0tLS1CRUdJT/;

export function factsOf(file: string, text: string, cache?: ParseCache): Facts | undefined {
  const wanted = (kind: string): boolean => kind === 'Namespace' || isPolicyKind(kind);
  const resources = NAMESPACE_OR_POLICY.test(text) ? readResources(text, wanted, cache) : [];
  const namespaces = resources.flatMap((resource) => toNamespace(resource, file) ?? []);
  const policies = resources.filter(isPolicy);
  const mayHoldKeys = PEM_START.test(text) && KEY_HOLDER.test(text);
  if (namespaces.length + policies.length === 0 && !mayHoldKeys) return undefined;

  const described = namespaces.map(({ name, labels, annotations }) => [name, [...labels], [...annotations]]);
  const signature = JSON.stringify(described) + (policies.length > 0 || mayHoldKeys ? text : '');
  return { namespaces, policies, mayHoldKeys, signature };
}

export function keyHoldersIn(text: string, kind: string, name: string): Resource[] {
  const resources = text.includes(name) ? readResources(text, (candidate) => candidate === kind) : [];
  return resources.filter((resource) => isCore(resource, kind) && resource.name === name);
}

/** A broken or templated document defines nothing. */
function readResources(text: string, wanted: (kind: string) => boolean, cache?: ParseCache): Resource[] {
  const select = (source: string): boolean => mayHold(source, (kind) => wanted(kind) || isWrapperKind(kind));
  return readDocuments(text, { select, cache })
    .filter(({ problem, templated }) => !problem && !templated)
    .flatMap(resourcesOf);
}
