// What Flux's helm-controller deploys for a HelmRelease.
import { createHash } from 'node:crypto';
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { isDefined } from '../../util/collections';
import { below, fileOfOutput, itemsBelow, type Origin } from '../derived';
import { releaseWith } from '../helm/settings';
import { withUpgrade } from '../helm/upgrade';
import { overlayWith } from '../kustomize/controller';
import { type PlanContext, textAt } from '../references';
import { withRender, type Rendering, type RenderContext, type Renderable } from '../target';
import { chartOfRelease } from './chart-source';
import { valuesOfRelease } from './release-values';

const MAX_RELEASE_NAME = 53;

export async function planHelmRelease(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const spec = below(declaration, 'spec');
  const targetNamespace = textAt(spec.value, 'targetNamespace');
  const name =
    textAt(spec.value, 'releaseName') ?? [targetNamespace, declaration.resource.name].filter(isDefined).join('-');
  const plan = {
    ...(await chartOfRelease(spec.value, context)),
    name: shortened(name),
    namespace: targetNamespace ?? context.namespace,
    skipTests: spec.value.get('test', 'enable').boolean !== true,
  };
  const release = releaseWith(plan, await valuesOfRelease(spec, context), context.sources);
  const postRenderers = itemsBelow(spec, 'postRenderers').map((item) => below(item, 'kustomize'));
  const render = async (inner: RenderContext): Promise<Rendering> => {
    let rendering = await release.render(inner);
    for (const kustomize of postRenderers) rendering = await postRender(rendering, kustomize, context.definedAt, inner);
    return rendering;
  };
  return withRender(release, (inner) => withUpgrade(inner, render));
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
  };
  const overlay = overlayWith(folder, fields, context.sources, { resources: [output.file], outputs: [output] });
  const { text, trace, resourceId } = await overlay.render(context);
  return { ...rendering, text, trace, resourceId };
}

/** As Flux makes a long name fit Helm's limit. */
function shortened(name: string): string {
  if (name.length <= MAX_RELEASE_NAME) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, 12);
  return `${name.slice(0, MAX_RELEASE_NAME - hash.length - 1)}-${hash}`;
}
