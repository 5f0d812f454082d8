// Judges what a target has put out.
import { analyse, type Analysis } from '../engine/analyse';
import { type Label, LABEL_PREFIX, type Namespace, toNamespace } from '../kubernetes/namespace';
import type { Resource } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { listOf } from '../util/words';
import { NotRendered } from './not-rendered';
import { resourcesIn } from './references';
import type { Build, BuildContext, Field, Rendering, Target } from './target';

/** The Namespaces of these names as other targets render them. Those that none does are left out. */
export type NamespaceLookup = (names: readonly string[]) => Promise<ReadonlyMap<string, readonly Namespace[]>>;

export async function judge(
  target: Target,
  build: Build,
  { sources, environment }: BuildContext,
  lookUp: NamespaceLookup,
): Promise<Rendering> {
  const { text, defaultNamespace, unseen = [], gaps = [] } = build;
  const alone = analyse(text, environment, { defaultNamespace });
  const foreignNamespaces = foreignNamespacesOf(alone);
  const namespaces = await lookUp(foreignNamespaces);
  const analysis = namespaces.size > 0 ? analyse(text, environment, { defaultNamespace, namespaces }, alone) : alone;
  const rendering = { ...build, target, sources, analysis, foreignNamespaces };
  if (unseen.length === 0) return rendering;

  // What cannot be seen may supply any setting that is missing, so that is no finding, and no pass either.
  const lacking = analysis.findings.filter(({ missing, mode }) => missing && mode !== 'audit');
  const rules = listOf([...new Set(lacking.map(({ rule }) => rule))]);
  const reason = `its values from ${listOf(unseen)} cannot be read, and nothing else satisfies ${rules}`;
  const gap = new NotRendered(reason, undefined, 'Set the security context among the values that can be read.');
  const partial = analyse(text, environment, { defaultNamespace, namespaces, partial: true }, analysis);
  return { ...rendering, analysis: partial, gaps: lacking.length > 0 ? [...gaps, gap] : gaps };
}

/** The namespaces that a text puts pods or images in, and does not define itself. */
function foreignNamespacesOf({ workloads, images, inputs }: Analysis): string[] {
  const names = [...workloads, ...images.map(({ use }) => use)].map(({ namespace }) => namespace).filter(isDefined);
  return [...new Set(names)].filter((name) => !inputs.ownNamespaces.has(name));
}

/** The Namespaces of a build, with each label at its place in the sources. */
export async function namespacesIn(build: Build): Promise<Namespace[]> {
  const resources = [...resourcesIn(build, 'Namespace').values()].flat();
  const labelsOf = (resource: Resource): Field[] =>
    resource.value.get('metadata', 'labels').entries.map(([, value]) => ({ resource, value }));
  const map = await build.trace(
    resources.flatMap(labelsOf).filter(({ value }) => String(value.step).startsWith(LABEL_PREFIX)),
  );
  return resources.flatMap((resource) => {
    const namespace = toNamespace(resource, map.home({ resource, value: resource.value }).file);
    const located = labelsOf(resource).map((field): [string, Label] => [
      String(field.value.step),
      { value: String(field.value.scalar), ...map.locate(field) },
    ]);
    return namespace ? { ...namespace, labels: new Map(located) } : [];
  });
}
