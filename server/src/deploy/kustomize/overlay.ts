// A kustomization as a target, and which of a project's kustomizations are deployed as they stand.
import path from 'node:path';
import { analyse } from '../../engine/analyse';
import type { Via } from '../../findings/finding';
import { ToolError, unless } from '../not-rendered';
import type { Sources } from '../sources';
import type { RenderContext, Rendering, Target, UnrenderedReading } from '../target';
import type { Job } from '../tools/runner';
import { copyOf } from './copy';
import type { Transform } from './kustomization';
import { OverlaySourceMap } from './source-map';
import { kustomizationAt, readTree, type OverlayTree } from './tree';
import { mattersToAdmission, readUnrendered } from './unrendered';

export class Overlay implements Target {
  readonly noun = 'overlay';
  readonly id: string;
  readonly via: Via;
  readonly deployable: boolean;
  private readonly tree: OverlayTree;
  private readonly included: ReadonlySet<string>;

  constructor(
    readonly manifest: string,
    private readonly sources: Sources,
  ) {
    this.id = manifest;
    this.via = { folder: path.dirname(manifest), valuesFiles: [] };
    this.deployable = !kustomizationAt(manifest, sources).component;
    this.tree = readTree(manifest, sources);
    const { kustomizations, members, patches } = this.tree;
    this.included = new Set([
      ...kustomizations.flatMap(({ instructions }) => instructions),
      ...[...members, ...patches].map(({ file }) => file),
    ]);
  }

  includes(file: string): boolean {
    return this.included.has(file);
  }

  files(): readonly string[] {
    return [...this.included];
  }

  /** Most overlays only set a namespace, a prefix or a number of replicas, and those treat every pod alike. */
  variant(): string {
    const steps = new Set(this.tree.members.flatMap(({ transforms }) => transforms));
    const mattering = [...steps].filter((step) => mattersToAdmission(step, this.sources));
    const nameOf = (step: Transform): string =>
      step.type === 'patch' ? `${step.file} ${step.inline?.value.span.start}` : this.id;
    return ['overlay', ...mattering.map(nameOf)].join('\n');
  }

  unrendered(file: string, sources: Sources): UnrenderedReading {
    return readUnrendered(file, this.tree, sources);
  }

  async render({ sources, environment, run }: RenderContext): Promise<Rendering> {
    const tree = readTree(this.manifest, sources);
    if (tree.refusal) throw tree.refusal;
    const folder = sources.guard.name(this.via.folder);
    const jobFor = (marked: boolean): Job => ({
      tool: 'kustomize',
      folder,
      args: ['.'],
      files: copyOf(tree, sources, marked),
    });
    // Marks are top-level keys, so they leave every pod as it is. An error, though, must be about the user's own text.
    const text = (await unless(ToolError, () => run(jobFor(true)))) ?? (await run(jobFor(false)));
    const fallback = { file: this.manifest, span: sources.document(this.manifest).root.focus };
    return {
      target: this,
      sources,
      analysis: analyse(text, environment),
      resourceId: ({ group, kind, namespace, name }) => [group, kind, namespace, name].join('/'),
      trace: () => Promise.resolve(new OverlaySourceMap(tree, sources, fallback)),
    };
  }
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
