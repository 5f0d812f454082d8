// What Argo CD deploys for an Application.
import path from 'node:path';
import { LABEL_PREFIX } from '../../kubernetes/namespace';
import { isDefined } from '../../util/collections';
import { leavesOf } from '../../yaml/paths';
import type { Value } from '../../yaml/value';
import { below, renderingOfFile, type DerivedFile, itemsBelow, type Origin } from '../derived';
import { joinRenderings } from '../join';
import { componentsOf, kustomizationIn, overlayWith } from '../kustomize/controller';
import { NotRendered, orReason, orThrow, PIPE_CURE } from '../not-rendered';
import { type PlanContext, textAt, textsAt } from '../references';
import { folderInRepository } from '../repositories';
import { resourcesIn } from '../resources';
import type { Sources } from '../sources';
import { withRender, type Rendering, type Renderable } from '../target';
import { planDirectory } from './directory';
import { type ApplicationInfo, planHelmSource } from './helm-source';
import { repositoryAt } from './repository';

const OVERRIDES = '.argocd-source.yaml';

export async function planApplication(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const spec = below(declaration, 'spec');
  const namespace = textAt(spec.value, 'destination', 'namespace');
  const listed = itemsBelow(spec, 'sources');
  const all = listed.length > 0 ? listed : [below(spec, 'source')].filter(({ value }) => value.isSet);
  // A source with only a `ref` just lends its files to the others.
  const deployed = all.filter(
    ({ value }) => value.get('ref').isUnset || value.get('path').isSet || value.get('chart').isSet,
  );
  if (deployed.length === 0) throw new NotRendered('it names no source', undefined, 'Give it spec.source.');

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
      return {
        ...whole,
        defaultNamespace: namespace,
        unrenderedParts: [...failures, ...(whole.unrenderedParts ?? [])],
      };
    },
  };
}

/** Argo CD uses the tool that the source has settings for, and otherwise tells by the files. */
async function planSource(source: Origin, application: ApplicationInfo, context: PlanContext): Promise<Renderable> {
  const { sources, definedAt } = context;
  const { value } = source;
  const url = textAt(value, 'repoURL') ?? '';
  if (value.get('plugin').isSet) throw new NotRendered('it needs a plugin', undefined, PIPE_CURE);

  const chartName = textAt(value, 'chart');
  if (chartName !== undefined || url.startsWith('oci://')) {
    const address = [url.includes('://') ? url : `oci://${url}`, chartName].filter(isDefined).join('/');
    const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(address) ?? [];
    const version = textAt(value, 'targetRevision')?.replace(/^HEAD$/, '') ?? '';
    const remote = { type: 'chart', repository, name, version } as const;
    return planHelmSource({ remote, namedAt: definedAt }, source, application, context);
  }

  const repository = repositoryAt(url, textAt(value, 'targetRevision'));
  const { root, folder } = await folderInRepository(repository, textAt(value, 'path') ?? '.', context);
  const hasSettings = (tool: string): boolean => leavesOf(value.get(tool)).some(({ scalar }) => Boolean(scalar));
  const isChart = hasSettings('helm') || (!hasSettings('kustomize') && sources.isFile(path.join(folder, 'Chart.yaml')));
  let plan: Renderable;
  if (hasSettings('directory')) plan = planDirectory(folder, value.get('directory'), sources);
  else if (isChart) plan = await planHelmSource(folder, source, application, context, root);
  else if (kustomizationIn(folder, sources)) plan = planKustomizeSource(folder, below(source, 'kustomize'), context);
  else plan = planDirectory(folder, value.get('directory'), sources);

  const overrides = [OVERRIDES, `.argocd-source-${application.name}.yaml`].find((name) =>
    sources.isFile(path.join(folder, name)),
  );
  if (overrides === undefined) return plan;
  return withRender(plan, async (inner) => {
    const rendering = await plan.render(inner);
    const unrenderedPart = new NotRendered(
      `the overrides in ${overrides} were not applied`,
      undefined,
      'Move them into the Application.',
    );
    return { ...rendering, unrenderedParts: [...(rendering.unrenderedParts ?? []), unrenderedPart] };
  });
}

function planKustomizeSource(folder: string, kustomize: Origin, { sources, definedAt }: PlanContext): Renderable {
  const { value } = kustomize;
  const fields = {
    origin: kustomize,
    definedAt,
    settings: {
      namespace: textAt(value, 'namespace'),
      namePrefix: textAt(value, 'namePrefix'),
      nameSuffix: textAt(value, 'nameSuffix'),
      labels: [{ pairs: value.get('commonLabels').toData() ?? {} }],
      components: componentsOf(value, folder, value.get('ignoreMissingComponents').boolean === true, sources),
    },
    patches: itemsBelow(kustomize, 'patches'),
    images: itemsBelow(kustomize, 'images'),
  };
  return overlayWith(folder, fields, sources);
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
