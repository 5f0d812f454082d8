// Finds resources in what a target has put out, and parses only those of the kind in question.
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { documentsWith } from '../project/file-summary';
import { getOrCompute, groupBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import type { Rendering, Output } from './target';

export interface ResourceReference {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** For a resource that has the name inside it, and is itself called something else. */
  readonly test?: (resource: Resource) => boolean;
}

const wordsOf = weakMemo<Rendering, Map<string, boolean>>(() => new Map());
const kindsOf = weakMemo<Rendering, Map<string, ReadonlyMap<string, readonly Resource[]>>>(() => new Map());

/** Whether its text has the word, such as a kind or a name. */
export function hasWord(rendering: Rendering, word: string): boolean {
  return getOrCompute(wordsOf(rendering), word, () => rendering.text.includes(word));
}

/** The resources of one kind in a rendering, by name. */
export function resourcesIn(rendering: Rendering, kind: string): ReadonlyMap<string, readonly Resource[]> {
  return getOrCompute(kindsOf(rendering), kind, () => {
    const documents = hasWord(rendering, kind) ? documentsWith(rendering.text, (other) => other === kind) : [];
    const resources = documents.filter(({ problem }) => !problem).flatMap(resourcesOf);
    return groupBy(
      resources.filter((resource) => resource.kind === kind),
      ({ name }) => name,
    );
  });
}

export function matchesIn(rendering: Rendering, { kind, name, namespace, test }: ResourceReference): Resource[] {
  if (!hasWord(rendering, kind) || !hasWord(rendering, name)) return [];
  const byName = resourcesIn(rendering, kind);
  const named = test ? [...byName.values()].flat().filter(test) : (byName.get(name) ?? []);
  return named.filter(
    (resource) => !namespace || (resource.namespace ?? rendering.defaultNamespace ?? namespace) === namespace,
  );
}

/** What a reference leads to: a resource in the output of a target, nothing, or several that differ. */
export type Referent = { readonly holder: Output; readonly resource: Resource } | undefined | 'ambiguous';
