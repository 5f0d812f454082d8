// A release or a folder of manifests, as Helmfile and Skaffold describe one.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { isManifestName } from '../../project/files/paths';
import { listOf } from '../../util/words';
import type { Data } from '../../yaml/node';
import { leavesOf } from '../../yaml/paths';
import type { Path } from '../../yaml/value';
import { fileOfData, fileOfOutput, mountOf, renderWith } from '../derived';
import type { DerivedFile } from '../derived-map';
import type { NamedChart } from '../helm/dependencies';
import { withoutSecrets } from '../helm/encrypted-values';
import type { ReleaseOptions } from '../helm/job';
import { type HelmSetting, ReleaseValues, releaseWith } from '../helm/settings';
import { withUpgrade } from '../helm/upgrade';
import { joinRenderings } from '../join';
import { kustomizationIn } from '../kustomize/controller';
import { Overlay } from '../kustomize/overlay';
import { entriesBelow } from '../listing';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import { asWritten } from '../plain';
import { baseInRepository, type RepositoryContext } from '../repositories';
import type { Sources } from '../sources';
import { type Renderable, type RenderContext, type Rendering, withRender } from '../target';
import type { ChartInGit } from './address';
import type { Contents } from './listing';
import { type Unknowns, withPlaceholders, withUnknownsNamed } from './unknowns';
import { placeOf, type Written } from './written';

/** A map of values or a patch. `data` differs from what is written where the tool fills something in. */
export interface ListedData {
  readonly written: Written;
  readonly data: Data;
  /** For data that is put together from several places of one file: where each value of it is written. */
  readonly writtenAt?: (path: Path) => Written;
  readonly respell?: DerivedFile['respell'];
}

export interface ListedSetting extends HelmSetting {
  readonly origin: Written;
  /** The text is the path of a file, as with `--set-file`. */
  readonly isFile?: boolean;
}

export interface ListedPatch extends ListedData {
  /** Set for a JSON patch. */
  readonly target?: Data;
  /** It is the configuration of one of Kustomize's transformers. */
  readonly isTransformer?: boolean;
}

export interface ListedRelease extends ReleaseOptions {
  /** A folder may also be a kustomization, or hold plain manifests. */
  readonly chart: string | NamedChart | ChartInGit;
  /** Files and maps, the strongest last. */
  readonly values: readonly (string | ListedData)[];
  readonly settings: readonly ListedSetting[];
  readonly secrets?: readonly string[];
  readonly patches?: readonly ListedPatch[];
  /** Why the tool may deploy something else than this. */
  readonly doubts: readonly NotRendered[];
}

export function contentsOfRelease(given: ListedRelease, unknowns: Unknowns): Contents {
  // Any name will do. Without its namespace, the release is judged by the project's defaults.
  const ofNamespace = unknowns.in(given.namespace ?? '');
  const release = {
    ...given,
    name: given.name && withUnknownsNamed(given.name),
    namespace: ofNamespace.length > 0 ? undefined : given.namespace,
    doubts: [...given.doubts, ...ofNamespace],
  };
  const { values, settings, patches = [], secrets = [], doubts, ...plan } = release;
  const inputs = [
    ...[...values, ...patches].map((one) => (typeof one === 'string' ? one : [placesOf(one), one.data])),
    ...settings.map(({ origin, ...setting }) => [placeOf(origin), setting]),
  ];
  const withNotes = (rendering: Rendering, sources: Sources): Rendering => {
    const notes = [...doubts, ...unknowns.thatMatter(JSON.stringify(inputs), rendering)];
    const unseen = notes.flatMap(({ place }) => (place ? sources.guard.name(place.file) : []));
    const unreadValues = [...new Set([...(rendering.unreadValues ?? []), ...unseen])];
    // The first cause is enough, and the others may follow from it.
    const unrenderedParts = [...(rendering.unrenderedParts ?? []), ...notes.slice(0, 1)];
    return withoutSecrets({ ...rendering, unreadValues, unrenderedParts }, secrets, sources);
  };
  /** A chart that fails on values that are not the real ones is not at fault. */
  const firstCause = (error: NotRendered, sources: Sources): NotRendered => {
    if (!(error instanceof ToolError)) return error;
    const names = listOf(secrets.map((file) => sources.guard.name(file)));
    const cure = `It may need its secrets from ${names}. Give each a stand-in among its values, which the secrets override.`;
    const ofChart = secrets.length > 0 ? new NotRendered(error.message, error.place, cure) : error;
    return doubts[0] ?? unknowns.in(JSON.stringify(inputs))[0] ?? ofChart;
  };
  return {
    namespace: plan.namespace,
    isCertain: doubts.length === 0 && unknowns.in(JSON.stringify(inputs)).length === 0,
    signature: [plan, inputs, patches.map(({ target }) => target), secrets, doubts.map(({ message }) => message)],
    plan(planning) {
      const inner = unpatched(release, planning);
      const render = async (context: RenderContext): Promise<Rendering> =>
        patched(await inner.render(context), patches, context);
      return withRender(inner, async (context) => {
        const rendering = await orReason(() => withUpgrade(context, render));
        if (rendering instanceof NotRendered) throw firstCause(rendering, context.sources);
        return withNotes(rendering, context.sources);
      });
    },
  };
}

function unpatched({ values, settings, ...plan }: ListedRelease, context: RepositoryContext): Renderable {
  const { sources } = context;
  const { chart: named, namespace } = plan;
  const chart =
    typeof named === 'object' && 'repository' in named
      ? baseInRepository(named.repository, named.path, context)
      : named;
  if (typeof chart === 'string' && !sources.isFile(path.join(chart, 'Chart.yaml')))
    return manifestsAt(chart, namespace, sources);

  const gathered = new ReleaseValues(sources);
  for (const one of values) {
    if (typeof one === 'string') gathered.addFile(one);
    else {
      gathered.addData(one.written);
      const { file = '' } = gathered.derived.pop() ?? {};
      gathered.derived.push(fileOfPart(file, one));
    }
  }
  for (const { isFile, ...setting } of settings) {
    if (isFile) gathered.addFileSetting(setting.key, setting.text, setting.origin);
    else gathered.addSetting({ ...setting, text: withPlaceholders(setting.text) });
  }
  return releaseWith({ ...plan, chart }, gathered, sources);
}

/** Two environments may give the same data from different lines, and each line then gets its finding. */
function placesOf({ written }: ListedData): Location[] {
  return [written.value, ...leavesOf(written.value)].map((value) => placeOf({ ...written, value }));
}

function fileOfPart(file: string, { written, data, writtenAt, respell }: ListedData): DerivedFile {
  const derived = fileOfData(file, written, data);
  return { ...derived, text: withPlaceholders(derived.text), fieldOf: writtenAt ?? derived.fieldOf, respell };
}

/** A kustomization, a folder of plain manifests, or one such file. `namespace` is for the resources that name none. */
export function manifestsAt(entry: string, namespace: string | undefined, sources: Sources): Renderable {
  const manifest = kustomizationIn(entry, sources);
  const inner = manifest ? new Overlay(manifest, sources) : plainManifests(entry, sources);
  const render = async (context: RenderContext): Promise<Rendering> => {
    const rendering = await inner.render(context);
    return { ...rendering, defaultNamespace: namespace ?? rendering.defaultNamespace };
  };
  return {
    ...withRender(inner, render),
    unrendered: (file, now) => ({ defaultNamespace: namespace, ...inner.unrendered(file, now) }),
  };
}

function plainManifests(entry: string, sources: Sources): Renderable {
  const isFile = sources.isFile(entry);
  const below = isFile ? [{ path: entry, isFolder: false }] : entriesBelow(entry, sources, () => true);
  const files = below.filter((one) => !one.isFolder && isManifestName(one.path)).map((one) => one.path);
  return {
    folder: isFile ? undefined : entry,
    includes: (file) => files.includes(file),
    files: () => files,
    unrendered: () => ({}),
    render(context) {
      const reason = `${sources.guard.name(entry)} has no chart, kustomization or manifest`;
      if (files.length === 0) return Promise.reject(new NotRendered(reason, undefined, 'Correct its path.'));
      return Promise.resolve(joinRenderings(files.map((file) => asWritten(file, context.sources))));
    },
  };
}

async function patched(
  rendering: Rendering,
  patches: readonly ListedPatch[],
  context: RenderContext,
): Promise<Rendering> {
  const [first] = patches;
  if (!first) return rendering;
  const folder = path.join(context.sources.root, 'podmit-patched');
  const output = fileOfOutput(path.join(folder, 'podmit-chart.yaml'), rendering);
  const nameOf = (index: number): string => `podmit-patch-${index}.yaml`;
  const kustomization = {
    file: path.join(folder, 'kustomization.yaml'),
    text: JSON.stringify({
      resources: [path.basename(output.file)],
      patches: patches.flatMap(({ target, isTransformer }, index) =>
        isTransformer ? [] : { path: nameOf(index), target },
      ),
      transformers: patches.flatMap(({ isTransformer }, index) => (isTransformer ? nameOf(index) : [])),
    }),
    rendering: first.written.rendering,
    form: 'data' as const,
    fieldOf: () => first.written,
    respell: () => undefined,
  };
  const derived = [
    kustomization,
    output,
    ...patches.map((one, index) => fileOfPart(path.join(folder, nameOf(index)), one)),
  ];
  const overlay = new Overlay(kustomization.file, context.sources.mounting(mountOf(derived)));
  const { text, trace, resourceId } = await renderWith(context, { derived }, (inner) => overlay.render(inner));
  return { ...rendering, text, trace, resourceId };
}
