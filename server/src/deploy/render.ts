// Judges what a target has put out.
import { analyse, type Analysis } from '../engine/analyse';
import { type Label, LABEL_PREFIX, type Namespace, toNamespace } from '../kubernetes/namespace';
import { isPolicy } from '../kubernetes/policy-kinds';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import type { ProjectResource } from '../policy/source';
import { policyDocumentsIn } from '../project/file-summary';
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
  { sources, environment }: Pick<BuildContext, 'sources' | 'environment'>,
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

/** The policies of a build, each with a way back to the lines that a finding links to. */
export async function policiesIn(build: Build): Promise<ProjectResource[]> {
  const resources = policyDocumentsIn(build.text)
    .filter(({ problem }) => !problem)
    .flatMap(resourcesOf)
    .filter(isPolicy);
  const linked = (resource: Resource): Field[] => {
    const spec = resource.value.get('spec');
    const values = [
      ...spec.get('rules').items.map((rule) => rule.get('name')),
      spec.get('validations', 0, 'expression'),
    ];
    return values.filter(({ isSet }) => isSet).map((value) => ({ resource, value }));
  };
  const map = await build.trace(resources.flatMap(linked));
  return resources.map((resource) => {
    const { file, span } = map.home({ resource, value: resource.value });
    const places = new Map(linked(resource).map((field) => [field.value.path.join(), map.locate(field)]));
    return { file, resource, locate: ({ path }) => places.get(path.join()) ?? { file, span } };
  });
}
