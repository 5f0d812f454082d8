// A kustomization as a target, and which of a project's kustomizations are deployed as they stand.
import path from 'node:path';
import type { Location, Via } from '../../findings/finding';
import { objectKey } from '../../kubernetes/resource';
import { lazy } from '../../util/memo';
import { type FetchedFiles, renderWith } from '../derived';
import { inputErrorsOf } from '../join';
import { NotRendered, orReason, orThrow, ToolError, unless } from '../not-rendered';
import { originOfFile } from '../origin';
import { type PatchList, withPatching } from '../patching';
import { withSecrets } from '../secrets';
import { Mount, type Sources } from '../sources';
import { type StandIn, withStandIns } from '../stand-ins';
import type { Renderable, RenderContext, Rendering, Target, UnrenderedReading } from '../target';
import type { Job } from '../tools/job';
import { outputOf, releaseOf } from './charts';
import { copyOf } from './copy';
import { field, listed } from './fields';
import type { RemoteMention } from './model';
import { secretInputsOf } from './secrets';
import { OverlaySourceMap } from './source-map';
import { kustomizationAt, type OverlayTree, readTree, standInFor } from './tree';
import { readUnrendered } from './unrendered';

/** How Flux or Argo CD build a folder. */
export interface ControllerEdits {
  /** The derived file with their own fields for the kustomization. */
  readonly additions: string;
  /** Where the resource is that asks for the build. */
  readonly definedAt: Location;
}

export class Overlay implements Target {
  readonly noun = 'overlay';
  readonly id: string;
  readonly folder: string;
  readonly via: Via;
  readonly deployable: boolean;
  readonly namespace?: string;
  private readonly tree: OverlayTree;
  private readonly included: ReadonlySet<string>;
  private readonly releases: readonly Renderable[];

  constructor(
    readonly manifest: string,
    private readonly sources: Sources,
    private readonly controller?: ControllerEdits,
  ) {
    this.id = manifest;
    this.folder = path.dirname(manifest);
    this.via = { folder: this.folder, valuesFiles: [] };
    const { component, steps } = kustomizationAt(manifest, sources);
    this.deployable = !component;
    this.namespace = steps.findLast((step) => step.type === 'namespace')?.name;
    this.tree = readTree(manifest, sources, controller?.additions);
    const { kustomizations, members, patches } = this.tree;
    this.releases = kustomizations.flatMap((one) => one.charts.map((entry) => releaseOf(entry, one, sources)));
    const madeUp = new Set(
      kustomizations.flatMap(({ charts, remotes }) => [
        ...charts.map(({ output }) => output),
        ...remotes.map(({ local }) => local),
      ]),
    );
    const all = [
      ...kustomizations.flatMap(({ instructions }) => instructions),
      ...[...members, ...patches].map(({ file }) => file),
    ];
    this.included = new Set(all.filter((file) => !madeUp.has(file) && !sources.mountOf(file) && this.isOwn(file)));
  }

  includes(file: string): boolean {
    return this.included.has(file) || this.releases.some((release) => release.includes(file));
  }

  readonly files = lazy((): readonly string[] => [
    ...this.included,
    ...this.releases.flatMap((release) => release.files().filter((file) => this.isOwn(file))),
  ]);

  unrendered(file: string, sources: Sources): UnrenderedReading {
    const release = this.included.has(file) ? undefined : this.releases.find((one) => one.includes(file));
    return (
      release?.unrendered(file, sources) ?? readUnrendered(file, this.tree, sources.mounting(...this.sources.mounts))
    );
  }

  async render(context: RenderContext): Promise<Rendering> {
    const { sources } = context;
    const tree = readTree(this.manifest, sources, this.controller?.additions);
    const build = (inner: RenderContext): Promise<Rendering> =>
      withSecrets(secretInputsOf(tree, [...this.included], sources), () => this.renderTree(tree, inner));
    const standIn: StandIn = (file) => standInFor(file, tree, sources);
    const render = (inner: RenderContext): Promise<Rendering> =>
      tree.namedAt.size > 0 ? withStandIns(standIn, () => build(inner)) : build(inner);
    // A patch goes into the kustomization that names what is fetched, so that all its overlays have it.
    const isOwnKustomization = (file: string): boolean =>
      tree.kustomizations.some((one) => one.file === file) && !sources.mountOf(file) && !sources.isFetched(file);
    return withPatching(context, render, (_, file) => {
      const holder = [file, this.manifest].find(isOwnKustomization);
      return holder === undefined ? undefined : patchListOf(holder, sources);
    });
  }

  /** False for a file of a remote base. */
  private isOwn(file: string): boolean {
    return standInFor(file, this.tree, this.sources) === undefined;
  }

  private async renderTree({ kustomizations, refusal }: OverlayTree, context: RenderContext): Promise<Rendering> {
    if (refusal) throw refusal;
    // All is asked for before any failure is thrown, so that one round of fetching can get it all.
    const charts = kustomizations.flatMap((one) =>
      one.charts.map((entry) => orReason(() => outputOf(entry, one, context))),
    );
    const remotes = kustomizations.flatMap((one) =>
      one.remotes.map((remote) => orReason(() => contentOf(remote, context))),
    );
    const [outputs, contents] = await Promise.all([Promise.all(charts), Promise.all(remotes)]);
    const derived = outputs.map(orThrow);
    const rendering = await renderWith(context, { derived, fetched: contents.map(orThrow) }, (inner) =>
      this.runKustomize(inner),
    );
    const inner = derived.map((one) => one.rendering);
    return {
      ...rendering,
      unrenderedParts: inner.flatMap(({ unrenderedParts = [] }) => unrenderedParts),
      inputErrors: inputErrorsOf(inner),
    };
  }

  private async runKustomize({ sources, run }: RenderContext): Promise<Rendering> {
    const { manifest, controller } = this;
    const tree = readTree(manifest, sources, controller?.additions);
    const jobFor = (marked: boolean): Job => ({
      tool: 'kustomize',
      folder: sources.guard.name(this.via.folder),
      // Flux lets a kustomization name a file above its folder. Every name has been vetted, and the copy has no others.
      args: controller ? ['.', '--load-restrictor=LoadRestrictionsNone'] : ['.'],
      files: copyOf(tree, sources, marked),
    });
    // Marks are top-level keys, so they leave every pod as it is. An error, though, must be about the user's own text.
    const text = (await unless(ToolError, () => run(jobFor(true)))) ?? (await run(jobFor(false)));
    const fallback = controller?.definedAt ?? { file: manifest, span: sources.document(manifest).root.focus };
    const map = lazy(() => new OverlaySourceMap(tree, sources, fallback));
    return {
      text,
      resourceId: objectKey,
      originalOf: (resource) => map().originalOf(resource),
      trace: () => Promise.resolve(map()),
    };
  }
}

function patchListOf(file: string, sources: Sources): PatchList {
  const { root } = sources.document(file);
  return {
    ...originOfFile(file, sources),
    value: field(root, 'patches'),
    entries: [...listed(root, 'patchesStrategicMerge'), ...listed(root, 'patches')],
    folder: path.dirname(file),
  };
}

async function contentOf(
  { url, local, file, value }: RemoteMention,
  { fetched }: RenderContext,
): Promise<FetchedFiles> {
  const namedAt = { file, span: value.focus };
  const content = await orReason(() => fetched.file({ type: 'file', url }));
  if (content instanceof NotRendered) throw content.at(namedAt);
  return { mount: new Mount(new Map([[local, content]]), true), namedAt };
}

/** The kustomizations that no other includes, even unused components. From a cycle of them, the first is taken. */
export function topOverlays(files: readonly string[], sources: Sources): Overlay[] {
  const all = files.filter((file) => !isFluxObject(file, sources)).map((file) => kustomizationAt(file, sources));
  const included = new Set(
    all.flatMap(({ file, steps, instructions }) => [
      ...steps.flatMap((step) => (step.type === 'base' || step.type === 'component' ? step.file : [])),
      ...instructions.filter((other) => other !== file),
    ]),
  );
  const overlays = all.filter(({ file }) => !included.has(file)).map(({ file }) => new Overlay(file, sources));
  const covered = new Set(overlays.flatMap((overlay) => overlay.files()));
  for (const { file } of all) {
    if (covered.has(file)) continue;
    const overlay = new Overlay(file, sources);
    overlays.push(overlay);
    for (const part of overlay.files()) covered.add(part);
  }
  return overlays;
}

/** Flux has a resource of the same kind, which people give the same file name. */
function isFluxObject(file: string, sources: Sources): boolean {
  return sources.document(file).root.get('apiVersion').string?.startsWith('kustomize.toolkit.fluxcd.io/') ?? false;
}
