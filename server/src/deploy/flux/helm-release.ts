// What Flux's helm-controller deploys for a HelmRelease.
import { createHash } from 'node:crypto';
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { isDefined } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { below, fileOfOutput, itemsBelow, type Origin } from '../derived';
import { type HelmSetting, ReleaseValues, releaseWith } from '../helm/settings';
import { withUpgrade } from '../helm/upgrade';
import { overlayWith } from '../kustomize/controller';
import { NotRendered } from '../not-rendered';
import { type DataItem, dataReferredTo, type PlanContext, textAt } from '../references';
import { withRender, type Rendering, type RenderContext, type Renderable } from '../target';
import { chartOfRelease } from './chart-source';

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
  const release = releaseWith(plan, await valuesOf(spec, context), context.sources);
  const postRenderers = itemsBelow(spec, 'postRenderers').map((item) => below(item, 'kustomize'));
  const render = async (inner: RenderContext): Promise<Rendering> => {
    let rendering = await release.render(inner);
    for (const kustomize of postRenderers) rendering = await postRender(rendering, kustomize, context.definedAt, inner);
    return rendering;
  };
  return withRender(release, (inner) => withUpgrade(inner, render));
}

/** `valuesFrom` in order, then `values`, then the entries of `valuesFrom` that have a `targetPath`. */
async function valuesOf(spec: Origin, context: PlanContext): Promise<ReleaseValues> {
  const values = new ReleaseValues(context.sources);
  const settings: HelmSetting[] = [];
  for (const reference of itemsBelow(spec, 'valuesFrom')) {
    const { value } = reference;
    const key = textAt(value, 'valuesKey') ?? 'values.yaml';
    const targetPath = textAt(value, 'targetPath');
    const holder = `${textAt(value, 'kind')} ${textAt(value, 'name')}`;
    const data = await dataReferredTo(value, context);
    const item = data?.get(key);
    if (data?.size === 0 && value.get('optional').boolean) continue;
    if (data && !item) throw new NotRendered(`${holder} has no key ${key}`, undefined, 'Correct its valuesKey.');

    if (targetPath !== undefined) settings.push(settingOf(targetPath, item ?? { origin: reference }, value));
    else if (item?.text === undefined) values.unreadValues.push(holder);
    else values.addText(item.origin, item.text);
  }
  values.addData(below(spec, 'values'), context.keepsNulls);
  for (const setting of settings) values.addSetting(setting);
  return values;
}

/** One that cannot be read gets a placeholder, so that only what reads that path is unknown. */
function settingOf(key: string, { origin, text = '${UNSEEN}' }: DataItem, reference: Value): HelmSetting {
  const quoted = /^(["'])(.*)\1$/s.exec(text)?.[2];
  if (reference.get('literal').boolean) return { key, text, origin, isString: true };
  return { key, text: quoted ?? text, origin, isString: quoted !== undefined };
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
