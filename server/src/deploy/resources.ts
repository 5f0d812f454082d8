// Finds resources in what a target has put out, and parses only those of the kind in question.
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { documentsWith } from '../project/file-summary';
import { getOrCompute, groupBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import type { Build, Output } from './target';

export interface ResourceReference {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** For a resource that has the name inside it, and is itself called something else. */
  readonly test?: (resource: Resource) => boolean;
}

const wordsOf = weakMemo<Build, Map<string, boolean>>(() => new Map());
const kindsOf = weakMemo<Build, Map<string, ReadonlyMap<string, readonly Resource[]>>>(() => new Map());

/** Whether its text has the word, such as a kind or a name. */
export function hasWord(build: Build, word: string): boolean {
  return getOrCompute(wordsOf(build), word, () => build.text.includes(word));
}

/** The resources of one kind in a build, by name. */
export function resourcesIn(build: Build, kind: string): ReadonlyMap<string, readonly Resource[]> {
  return getOrCompute(kindsOf(build), kind, () => {
    const documents = hasWord(build, kind) ? documentsWith(build.text, (other) => other === kind) : [];
    const resources = documents.filter(({ problem }) => !problem).flatMap(resourcesOf);
    return groupBy(
      resources.filter((resource) => resource.kind === kind),
      ({ name }) => name,
    );
  });
}

export function matchesIn(build: Build, { kind, name, namespace, test }: ResourceReference): Resource[] {
  if (!hasWord(build, kind) || !hasWord(build, name)) return [];
  const byName = resourcesIn(build, kind);
  const named = test ? [...byName.values()].flat().filter(test) : (byName.get(name) ?? []);
  return named.filter(
    (resource) => !namespace || (resource.namespace ?? build.defaultNamespace ?? namespace) === namespace,
  );
}

/** What a reference leads to: a resource in the output of a target, nothing, or several that differ. */
export type Referent = { readonly holder: Output; readonly resource: Resource } | undefined | 'ambiguous';
