// Renders one target, and picks out of the result what bears on other workloads of its cluster.
import type { Location } from '../findings/finding';
import { type ClusterObject, isObjectKind, mentionsObjects, toClusterObject } from '../kubernetes/cluster-objects';
import { mentionsFlux } from '../kubernetes/declaration';
import { type Label, LABEL_PREFIX, type Namespace, toNamespace } from '../kubernetes/namespace';
import { isPolicy, mentionsPolicies } from '../kubernetes/policy-kinds';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { definedBy, documentsWith, policyDocumentsIn } from '../project/file-summary';
import { isDefined } from '../util/collections';
import { lazy } from '../util/memo';
import { configuredVariables, substituted } from './flux/substitution';
import { resourcesIn } from './resources';
import type { Field } from './source-map';
import type { LocatedPolicy, Output, RenderContext, Rendering, Target } from './target';
import type { RunJob } from './tools/job';

/** Rejects with `NotRendered`. */
export async function render(target: Target, context: RenderContext): Promise<Rendering> {
  const isForFlux =
    target.noun === 'overlay' && target.files().some((file) => mentionsFlux(context.sources.text(file) ?? ''));
  const rendering = await target.render(isForFlux ? { ...context, run: unrestricted(context.run) } : context);
  // What applies a root is outside the repository, and substitutes the variables that the config gives.
  const variables = configuredVariables(context.settings);
  const isSubstituted = !target.declaration && target.noun !== 'chart' && variables.items.size > 0;
  return isSubstituted ? substituted(rendering, variables, context) : rendering;
}

/**
 * Flux lets a kustomization name a file above its folder, and so may an overlay with resources of Flux, even before any
 * Kustomization is seen to deploy it. Every name has been vetted, and the copy has no other files.
 */
function unrestricted(run: RunJob): RunJob {
  return (job) =>
    run(job.tool === 'kustomize' ? { ...job, args: [...job.args, '--load-restrictor=LoadRestrictionsNone'] } : job);
}

export async function factsIn(rendering: Rendering): Promise<Pick<Output, 'namespaces' | 'policies' | 'objects'>> {
  const [namespaces, policies, objects] = await Promise.all([
    namespacesIn(rendering),
    policiesIn(rendering),
    objectsIn(rendering),
  ]);
  return { namespaces, policies, objects };
}

/** What the built-in plugins read. Those that a finding links to are placed where they are defined. */
async function objectsIn(rendering: Rendering): Promise<ClusterObject[]> {
  const { text, defaultNamespace } = rendering;
  const resources = mentionsObjects(text) ? definedBy(documentsWith(text, isObjectKind)) : [];
  const sourceMap = lazy(() => rendering.trace([]));
  const located = resources.map(async (resource) => {
    const object = toClusterObject(resource, resource.namespace ?? defaultNamespace);
    if (!object?.place) return object;
    const { file, span } = (await sourceMap()).definedAt({ resource, value: resource.value });
    return { ...object, place: { file, span } };
  });
  return (await Promise.all(located)).filter(isDefined);
}

/** The Namespaces of a rendering, with each label at its place in the sources. */
async function namespacesIn(rendering: Rendering): Promise<Namespace[]> {
  const resources = [...resourcesIn(rendering, 'Namespace').values()].flat();
  if (resources.length === 0) return [];
  const labelsOf = (resource: Resource): Field[] =>
    resource.value.get('metadata', 'labels').entries.map(([, value]) => ({ resource, value }));
  const map = await rendering.trace(
    resources.flatMap(labelsOf).filter(({ value }) => String(value.step).startsWith(LABEL_PREFIX)),
  );
  return resources.flatMap((resource) => {
    const namespace = toNamespace(resource, map.definedAt({ resource, value: resource.value }).file);
    const located = labelsOf(resource).map((field): [string, Label] => [
      String(field.value.step),
      { value: String(field.value.scalar), ...map.locate(field) },
    ]);
    return namespace ? { ...namespace, labels: new Map(located) } : [];
  });
}

/** The policies of a rendering, each with a way back to the lines that a finding links to. */
async function policiesIn(rendering: Rendering): Promise<LocatedPolicy[]> {
  const resources = (mentionsPolicies(rendering.text) ? policyDocumentsIn(rendering.text) : [])
    .filter(({ problem }) => !problem)
    .flatMap(resourcesOf)
    .filter(isPolicy);
  if (resources.length === 0) return [];
  const linked = (resource: Resource): Field[] => {
    const spec = resource.value.get('spec');
    const values = [
      ...spec.get('rules').items.map((rule) => rule.get('name')),
      spec.get('validations', 0, 'expression'),
    ];
    return values.filter(({ isSet }) => isSet).map((value) => ({ resource, value }));
  };
  const map = await rendering.trace(resources.flatMap(linked));
  return resources.map((resource) => {
    const definedAt = map.definedAt({ resource, value: resource.value });
    const places = linked(resource).map((field): [string, Location] => [field.value.path.join(), map.locate(field)]);
    return { file: definedAt.file, resource, places: new Map([['', definedAt], ...places]) };
  });
}
