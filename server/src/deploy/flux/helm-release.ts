// What Flux's helm-controller deploys for a HelmRelease.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import type { Resource } from '../../kubernetes/resource';
import { isDefined } from '../../util/collections';
import { sha256 } from '../../util/digest';
import type { Value } from '../../yaml/value';
import { fileOfOutput } from '../derived';
import { type Hook, isHook, keeping, mayHaveHooks } from '../helm/hooks';
import { releaseWith } from '../helm/settings';
import { withUpgrade } from '../helm/upgrade';
import { joinRenderings } from '../join';
import { overlayWith } from '../kustomize/controller';
import { below, itemsBelow, type Origin } from '../origin';
import { type PatchList, withPatching } from '../patching';
import { type PlanContext, textAt } from '../references';
import { resourcesIn } from '../resources';
import { type Renderable, type RenderContext, type Rendering, withRender } from '../target';
import { chartOfRelease } from './chart-source';
import { withCommonMetadata } from './common-metadata';
import { valuesOfRelease } from './release-values';
import { builtFrom } from './sources';

const MAX_RELEASE_NAME = 53;

export async function planHelmRelease(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const spec = below(declaration, 'spec');
  const targetNamespace = textAt(spec.value, 'targetNamespace');
  const name =
    textAt(spec.value, 'releaseName') ?? [targetNamespace, declaration.resource.name].filter(isDefined).join('-');
  const { source, ...chart } = await chartOfRelease(spec, context);
  const plan = {
    ...chart,
    name: shortened(name),
    namespace: targetNamespace ?? context.namespace,
  };
  const values = await valuesOfRelease(spec, context);
  const release = source
    ? builtFrom(source, releaseWith(plan, values, source.sources))
    : releaseWith(plan, values, context.sources);
  const postRenderers = itemsBelow(spec, 'postRenderers').map((item) => below(item, 'kustomize'));
  const strategy = textAt(spec.value, 'postRenderStrategy');
  const postRendered = async (first: Rendering, inner: RenderContext): Promise<Rendering> => {
    let rendering = first;
    for (const kustomize of postRenderers) rendering = await postRender(rendering, kustomize, context.definedAt, inner);
    return withCommonMetadata(rendering, declaration, inner);
  };
  const render = async (inner: RenderContext): Promise<Rendering> => {
    const whole = await release.render(inner);
    const parts = await Promise.all(
      partsOf(whole, strategy).map(async ({ part, isPostRendered }) =>
        isPostRendered ? postRendered(part, inner) : part,
      ),
    );
    const { text, trace, resourceId } = joinRenderings(parts);
    const rendering = { ...whole, text, trace, resourceId };
    return mayHaveHooks(rendering) ? keeping(rendering, (hook) => !hook || runs(hook, spec.value)) : rendering;
  };
  const patchList = patchListOf(spec);
  const listFor = (resource: Resource): PatchList | undefined =>
    strategy === 'nohooks' && isHook(resource) ? undefined : patchList;
  return withRender(release, (outer) => withUpgrade(outer, (inner) => withPatching(inner, render, listFor)));
}

/** A new patch goes into the last post-renderer. */
function patchListOf(spec: Origin): PatchList {
  const postRenderers = spec.value.get('postRenderers');
  const lists = postRenderers.items.map((item) => item.get('kustomize', 'patches'));
  return { ...spec, value: lists.at(-1) ?? postRenderers, postRenderers, entries: lists.flatMap(({ items }) => items) };
}

/** Post-renderers get hooks together with the other objects, unless the release has another strategy. */
function partsOf(whole: Rendering, strategy: string | undefined): { part: Rendering; isPostRendered: boolean }[] {
  if (!mayHaveHooks(whole) || (strategy !== 'nohooks' && strategy !== 'separate'))
    return [{ part: whole, isPostRendered: true }];
  return [
    { part: keeping(whole, (hook) => !hook), isPostRendered: true },
    { part: keeping(whole, isDefined), isPostRendered: strategy === 'separate' },
  ];
}

/** Whether the release has any of the hook's events, with hooks turned on. */
function runs({ name, events }: Hook, spec: Value): boolean {
  return events.some((event) => {
    if (event.startsWith('test')) return isTested(name, spec.get('test'));
    const action = event.replace(/^(?:pre|post)-/, '').replace('delete', 'uninstall');
    return spec.get(action, 'disableHooks').boolean !== true;
  });
}

function isTested(name: string | undefined, test: Value): boolean {
  const filters = test.get('filters').items;
  const namesOf = (isExcluded: boolean): (string | undefined)[] =>
    filters.filter((one) => (one.get('exclude').boolean ?? false) === isExcluded).map((one) => textAt(one, 'name'));
  const isChosen = namesOf(false).length === 0 || namesOf(false).includes(name);
  return test.get('enable').boolean === true && isChosen && !namesOf(true).includes(name);
}

async function postRender(
  rendering: Rendering,
  kustomize: Origin,
  definedAt: Location,
  context: RenderContext,
): Promise<Rendering> {
  const folder = path.join(context.sources.root, 'podmit-post-renderer');
  const output = fileOfOutput(path.join(folder, 'podmit-chart.yaml'), rendering);
  const fields = {
    origin: kustomize,
    definedAt,
    patches: itemsBelow(kustomize, 'patches'),
    images: itemsBelow(kustomize, 'images'),
    isPatchedLater: true,
  };
  const overlay = overlayWith(folder, fields, context.sources, { resources: [output.file], outputs: [output] });
  const built = await overlay.render(context);
  // A resource keeps its ID, so that a fix can compare the release with and without a post-renderer.
  const resourceId = (resource: Resource): string => {
    const namesakes = resourcesIn(rendering, resource.kind).get(resource.name);
    const earlier = namesakes?.find((one) => one.namespace === resource.namespace && one.group === resource.group);
    return earlier ? rendering.resourceId(earlier) : built.resourceId(resource);
  };
  return { ...rendering, text: built.text, trace: built.trace, resourceId };
}

/** As Flux makes a long name fit Helm's limit. */
function shortened(name: string): string {
  if (name.length <= MAX_RELEASE_NAME) return name;
  const hash = sha256(name).slice(0, 12);
  return `${name.slice(0, MAX_RELEASE_NAME - hash.length - 1)}-${hash}`;
}
