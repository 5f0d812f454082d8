// What Argo CD deploys for an Application.
import path from 'node:path';
import { LABEL_PREFIX } from '../../kubernetes/namespace';
import { isDefined } from '../../util/collections';
import { leavesOf } from '../../yaml/paths';
import type { Value } from '../../yaml/value';
import { renderingOfFile } from '../derived';
import type { DerivedFile } from '../derived-map';
import { joinRenderings } from '../join';
import { kustomizationIn } from '../kustomize/controller';
import { NotRendered, orReason, orThrow, PIPE_CURE } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import { folderInRepository, type RepositoryFolder } from '../repositories';
import { resourcesIn } from '../resources';
import type { Sources } from '../sources';
import { type Renderable, type Rendering, withRender } from '../target';
import { asApplied } from './applied';
import { planDirectory } from './directory';
import { type ApplicationInfo, planHelmSource } from './helm-source';
import { planKustomizeSource } from './kustomize-source';
import { overrideFilesIn, TOOLS, withOverrides } from './overrides';
import { requirePlainKustomize } from './plugins';
import { isChartArchive, remoteChartOf } from './remote-chart';
import { repositoryAt } from './repository';

export async function planApplication(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const spec = below(declaration, 'spec');
  const namespace = textAt(spec.value, 'destination', 'namespace');
  const all = sourcesOf(spec);
  // A source with only a `ref` just lends its files to the others.
  const deployed = all.filter(
    ({ value }) => value.get('ref').isUnset || value.get('path').isSet || value.get('chart').isSet,
  );
  if (deployed.length === 0) throw new NotRendered('it names no source', undefined, 'Give it spec.source.').about(spec);

  const application = { name: declaration.resource.name, namespace, sources: all };
  const plans = await Promise.all(deployed.map((source) => orReason(() => planSource(source, application, context))));
  const parts = plans.filter((plan): plan is Renderable => !(plan instanceof NotRendered));
  return {
    folder: parts.map((part) => part.folder).find(isDefined),
    includes: (file) => parts.some((part) => part.includes(file)),
    files: () => parts.flatMap((part) => part.files()),
    unrendered: (file, sources) => ({
      ...parts.find((part) => part.includes(file))?.unrendered(file, sources),
      defaultNamespace: namespace,
    }),
    async render(inner) {
      const results = await Promise.all(plans.map((plan) => orReason(() => orThrow(plan).render(inner))));
      const failures = results.filter((result) => result instanceof NotRendered);
      const renderings = results.filter((result): result is Rendering => !(result instanceof NotRendered));
      if (failures[0] && renderings.length === 0) throw failures[0];
      const created = managedNamespace(spec, renderings, inner.sources);
      const whole = joinRenderings(created ? [...renderings, await renderingOfFile(created, inner)] : renderings);
      const unrenderedParts = [...failures, ...(whole.unrenderedParts ?? [])];
      return asApplied({ ...whole, defaultNamespace: namespace, unrenderedParts });
    },
  };
}

/** The hydrator renders its dry source into a branch, and what is synced from there is just that. */
function sourcesOf(spec: Origin): Origin[] {
  const dry = below(spec, 'sourceHydrator', 'drySource');
  if (dry.value.isSet) return [dry];
  const listed = itemsBelow(spec, 'sources');
  return listed.length > 0 ? listed : [below(spec, 'source')].filter(({ value }) => value.isSet);
}

async function planSource(written: Origin, application: ApplicationInfo, context: PlanContext): Promise<Renderable> {
  const { value } = written;
  const repository = repositoryAt(textAt(value, 'repoURL'), textAt(value, 'targetRevision'));
  const name = textAt(value, 'path') ?? '.';
  // The top of an OCI artifact may be a chart or any other files. If the source does not tell, its content does.
  const mayBeChart = repository.type === 'artifact' && /^\.?\/?$/.test(name);
  const namesChart = textAt(value, 'chart') !== undefined;
  if (mayBeChart ? namesChart || hasSettings(value, 'helm') : namesChart && repository.type === 'git')
    return planRemoteChart(written, application, context);

  const place = await orReason(() => folderInRepository(repository, name, context));
  if (place instanceof NotRendered) throw place.about(below(written, place.needsFetch ? 'repoURL' : 'path'));
  if (mayBeChart && isChartArchive(place.root, context.sources)) return planRemoteChart(written, application, context);
  const overrides = overrideFilesIn(place.folder, application.name, context.sources);
  const plan = await planFolder(place, await withOverrides(written, overrides, context), application, context);
  if (overrides.length === 0) return plan;
  return {
    ...withRender(plan, (inner) => plan.render(inner)),
    includes: (file) => overrides.includes(file) || plan.includes(file),
    files: () => [...plan.files(), ...overrides],
    unrendered: (file, sources) => (overrides.includes(file) ? {} : plan.unrendered(file, sources)),
  };
}

async function planRemoteChart(
  source: Origin,
  application: ApplicationInfo,
  context: PlanContext,
): Promise<Renderable> {
  const plugin = below(source, 'plugin');
  if (plugin.value.isSet) throw new NotRendered('it needs a plugin', undefined, PIPE_CURE).about(plugin);
  const chart = { remote: remoteChartOf(source.value), namedAt: context.definedAt };
  return planHelmSource(chart, source, application, context);
}

/** Argo CD uses the tool that the source has settings for, and otherwise tells by the files. */
async function planFolder(
  { root, folder }: RepositoryFolder,
  source: Origin,
  application: ApplicationInfo,
  context: PlanContext,
): Promise<Renderable> {
  const { sources } = context;
  const [named, another] = TOOLS.filter((tool) => hasSettings(source.value, tool));
  if (another) {
    const reason = `its source has settings for both ${named} and ${another}, which Argo CD refuses`;
    throw new NotRendered(reason, undefined, 'Remove one of them.').about(below(source, another));
  }
  if (named === 'plugin') requirePlainKustomize(below(source, 'plugin'), sources);
  if (named === 'plugin' || named === 'kustomize' || (!named && kustomizationIn(folder, sources)))
    return planKustomizeSource(folder, source, application, context);
  if (named === 'helm' || (!named && sources.isFile(path.join(folder, 'Chart.yaml'))))
    return planHelmSource(folder, source, application, context, root);
  return planDirectory(folder, source.value.get('directory'), sources);
}

/** Settings that are all empty count as none. A plugin needs none, since Argo CD can look for one that fits. */
function hasSettings(source: Value, tool: string): boolean {
  const settings = source.get(tool);
  if (tool === 'plugin' || settings.get('valuesObject').keys.length > 0) return settings.isSet;
  return leavesOf(settings).some(({ scalar }) => Boolean(scalar));
}

/** The name of the Namespace that Argo CD creates for an application with this `spec`, if it gives it a level. */
function namespaceCreatedFor(spec: Value): string | undefined {
  const policy = spec.get('syncPolicy');
  const hasLevel = policy.get('managedNamespaceMetadata', 'labels').keys.some((key) => key.startsWith(LABEL_PREFIX));
  const creates = textsAt(policy, 'syncOptions').includes('CreateNamespace=true');
  return hasLevel && creates ? textAt(spec, 'destination', 'namespace') : undefined;
}

/** That Namespace as a manifest. One that the application has among its own resources takes its place. */
function managedNamespace(spec: Origin, renderings: readonly Rendering[], sources: Sources): DerivedFile | undefined {
  const name = namespaceCreatedFor(spec.value);
  if (name === undefined || renderings.some((rendering) => resourcesIn(rendering, 'Namespace').has(name)))
    return undefined;
  const managed = below(spec, 'syncPolicy', 'managedNamespaceMetadata');
  const metadata = { name, labels: managed.value.get('labels').toData() };
  return {
    file: path.join(sources.root, 'podmit-namespace.yaml'),
    text: JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata }),
    rendering: spec.rendering,
    form: 'data',
    fieldOf: (at) => (at[1] === 'labels' ? below(managed, ...at.slice(1)) : managed),
  };
}
