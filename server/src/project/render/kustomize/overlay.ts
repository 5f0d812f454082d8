// A kustomization as a build, and which of a project's kustomizations are deployed as they stand.
import path from 'node:path';
import type { Build, Reading, Recipe, Rendering } from '../build';
import { ToolError, unless } from '../not-rendered';
import type { Sources } from '../sources';
import type { Job } from '../tools/runner';
import { copyOf } from './copy';
import { OverlayTracer } from './tracer';
import { kustomizationAt, readTree, type Tree } from './tree';
import { readUnrendered } from './unrendered';

export class Overlay implements Build {
  readonly noun = 'overlay';
  readonly id: string;
  readonly folder: string;
  readonly deployable: boolean;
  private readonly tree: Tree;
  private readonly judged: ReadonlySet<string>;

  constructor(
    readonly manifest: string,
    sources: Sources,
  ) {
    this.id = manifest;
    this.folder = path.dirname(manifest);
    this.deployable = !kustomizationAt(manifest, sources).component;
    this.tree = readTree(manifest, sources);
    const { kustomizations, members, patches } = this.tree;
    this.judged = new Set([
      ...kustomizations.flatMap(({ instructions }) => instructions),
      ...[...members, ...patches].map(({ file }) => file),
    ]);
  }

  judges(file: string): boolean {
    return this.judged.has(file);
  }

  files(): readonly string[] {
    return [...this.judged];
  }

  unrendered(file: string, sources: Sources): Reading {
    return readUnrendered(file, this.tree, sources);
  }

  prepare(sources: Sources): Recipe {
    const tree = readTree(this.manifest, sources);
    if (tree.refusal) throw tree.refusal;
    const folder = sources.boundary.name(this.folder);
    const jobFor = (marked: boolean): Job => ({
      tool: 'kustomize',
      folder,
      args: ['.'],
      files: copyOf(tree, sources, marked),
    });
    const job = jobFor(true);
    const fallback = { file: this.manifest, span: sources.document(this.manifest).root.focus };
    return {
      job,
      // Marks are top-level keys, so they leave every pod as it is. An error, though, must be about the user's own text.
      render: async (run): Promise<Rendering> => ({
        text: (await unless(ToolError, () => run(job))) ?? (await run(jobFor(false))),
        identify: ({ group, kind, namespace, name }) => [group, kind, namespace, name].join('/'),
        trace: () => Promise.resolve(new OverlayTracer(tree, sources, fallback)),
      }),
    };
  }
}

/** Those that nothing else includes, unused components among them. Of kustomizations that include each other, one. */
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
