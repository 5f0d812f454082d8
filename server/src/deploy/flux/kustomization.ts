// What Flux's kustomize-controller deploys for a Kustomization.
import { listOf } from '../../util/words';
import type { Value } from '../../yaml/value';
import { componentsOf, type ControllerFields, kustomizationIn, overlayWith } from '../kustomize/controller';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import type { Sources } from '../sources';
import { type Renderable, withRender } from '../target';
import { ownerLabels, withCommonMetadata } from './common-metadata';
import { variablesIn } from './envsubst';
import { scan } from './scan';
import { builtFrom, folderOfSource } from './sources';
import { substituted, substitutionFaults, variablesOf } from './substitution';

/** An absolute path, or what Kustomize would hand to git. */
const NOT_LOCAL = /^(?:\/|git::|gh:|git@|github\.com[:/]|(?:ssh|https?|file):\/\/)/i;

export async function planKustomization(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const { definedAt, namespace } = context;
  const spec = below(declaration, 'spec');
  const source = await folderOfSource(below(spec, 'sourceRef'), pathOf(spec), below(spec, 'path'), context);
  const { folder, sources } = source;
  const postBuild = below(spec, 'postBuild');
  const variables = await variablesOf(postBuild, context);
  const fields = {
    origin: spec,
    definedAt,
    settings: {
      ...settingsOf(spec, folder, sources),
      labels: [{ pairs: ownerLabels(declaration.resource, namespace) }],
    },
    patches: itemsBelow(spec, 'patches'),
    images: itemsBelow(spec, 'images'),
  };
  const scanned = kustomizationIn(folder, sources) ? undefined : scan(folder, sources);
  const overlay = withMisplaced(
    builtFrom(source, overlayWith(folder, fields, sources, scanned)),
    scanned?.misplacedFiles ?? [],
  );
  const strays = strayFaults(scanned?.strays ?? [], below(spec, 'path'), sources);

  // What makes Flux fail is said, and the rest is still judged.
  return withRender(overlay, async (inner) => {
    const built = await overlay.render(inner);
    const faults = variables ? await substitutionFaults(built, postBuild, variables) : [];
    const filled = variables ? await substituted(built, variables, inner) : built;
    const rendering = await withCommonMetadata(filled, declaration, inner);
    return { ...rendering, unrenderedParts: [...strays, ...faults, ...(rendering.unrenderedParts ?? [])] };
  });
}

function pathOf(spec: Origin): string {
  const name = textAt(spec.value, 'path') ?? '.';
  const unset = variablesIn(name).map((variable) => variable.name);
  if (unset.length === 0) return name;
  throw new NotRendered(
    `nothing in the project is seen to set ${listOf(unset)} in its path`,
    undefined,
    'Give a value under variables, for each cluster under clusters in .podmit.yaml.',
  ).about(below(spec, 'path'));
}

/** The fields that go into the kustomization as they are. */
function settingsOf(spec: Origin, folder: string, sources: Sources): ControllerFields['settings'] {
  const { value, resource } = spec;
  const remote = itemsBelow(spec, 'components').find((one) => NOT_LOCAL.test(one.value.string ?? ''));
  if (remote) {
    throw new NotRendered('Flux takes only a relative path for a component', undefined, 'Correct it.').about(remote);
  }
  // Only the beta versions of the API have these two kinds of patch.
  const older = (key: string): readonly Value[] => (resource.version?.startsWith('v1beta') ? value.get(key).items : []);
  const asText = (patch: Value): string => `${JSON.stringify(patch.toData())}\n`;
  const lists = {
    components: componentsOf(value, folder, value.get('ignoreMissingComponents').boolean === true, sources),
    buildMetadata: textsAt(value, 'buildMetadata'),
    patchesStrategicMerge: older('patchesStrategicMerge').map(asText),
    patchesJson6902: older('patchesJson6902').map((one) => ({
      target: one.get('target').toData() ?? {},
      patch: asText(one.get('patch')),
    })),
  };
  return {
    namespace: textAt(value, 'targetNamespace'),
    namePrefix: textAt(value, 'namePrefix'),
    nameSuffix: textAt(value, 'nameSuffix'),
    ...Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0)),
  };
}

function strayFaults([first, ...others]: readonly string[], named: Origin, { guard }: Sources): NotRendered[] {
  if (first === undefined) return [];
  const more = others.length > 0 ? ` (and on ${others.length} more)` : '';
  const reason = `Flux fails on ${guard.name(first)}${more}, which is no resource, and then deploys nothing`;
  const cure = 'Move it out of the folder, or list the resources in a kustomization.yaml.';
  return [new NotRendered(reason, undefined, cure).about(named)];
}

/** Flux fails on those files. Podmit says so on each, and goes on without them. */
function withMisplaced(overlay: Renderable, misplacedFiles: readonly string[]): Renderable {
  return {
    ...overlay,
    misplacedFiles,
    includes: (file) => overlay.includes(file) || misplacedFiles.includes(file),
    files: () => [...overlay.files(), ...misplacedFiles],
  };
}
