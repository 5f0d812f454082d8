// The overlays and charts of a project: renders them, and reports on each of their files.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Analysis } from '../../engine/analyse';
import { hardenAll, pinImages } from '../../engine/fix';
import type { Action, FileEdit, Finding, ImageReport, Report } from '../../engine/report';
import { IGNORE } from '../../engine/suppress';
import { describeWorkload, type Workload } from '../../kubernetes/workload';
import type { ParseCache } from '../../yaml/document';
import type { Build } from './build';
import { Catalog } from './catalog';
import type { BuildHardening, Builds, RenderHost, RenderOptions } from './contract';
import { actionsFor, pinImage } from './fix/actions';
import { Draft } from './fix/draft';
import { hardenBuild } from './fix/harden';
import { actionsInSketch } from './fix/unrendered';
import { isFailure, Renderer, type Outcome } from './renderer';
import { FileView, whyNotRendered } from './report';
import { sketch } from './sketch';
import { Sources, type Parsed } from './sources';
import { Runner } from './tools/runner';

/** Each build in progress holds a copy of its input in memory. */
const BUILDS_AT_ONCE = 4;
/** Editors ask for fixes after every keystroke and cancel the request before. Only one that outlives this renders. */
const SETTLE_MS = 300;
const NOTHING_NAMED: readonly string[] = [];

export function createBuilds(host: RenderHost): Builds {
  return new ProjectBuilds(host);
}

class ProjectBuilds implements Builds {
  private readonly renderer: Renderer;
  private readonly parsed: Parsed = new Map();
  private currentCatalog?: Catalog;
  /** As in the latest call that took options. */
  private named = NOTHING_NAMED;

  constructor(private readonly host: RenderHost) {
    this.renderer = new Renderer(host, new Runner());
  }

  involves(file: string): boolean {
    return this.catalog.including(file).length > 0;
  }

  async render(files: readonly string[], { named = NOTHING_NAMED, signal }: RenderOptions = {}): Promise<string[]> {
    this.named = named;
    const builds = this.buildsOf(files);
    const earlier = builds.flatMap((build) => this.placesOf(build));
    await this.update(builds, this.read(), signal);
    return [...new Set([...builds.flatMap((build) => [...build.files(), ...this.placesOf(build)]), ...earlier])];
  }

  report(file: string, text: string, cache?: ParseCache): Report {
    return this.view(file, text).report(this.sketch(file, this.read(file, text), cache));
  }

  whyNotRendered(file: string): string | undefined {
    return this.outcomesOf(file).filter(isFailure).map(whyNotRendered)[0];
  }

  async actions(file: string, text: string, finding: Finding, signal?: AbortSignal): Promise<Action[]> {
    if (finding.fixes.length === 0) return [];
    if (finding.via.length === 0) return actionsInSketch(file, this.sketch(file, this.read(file, text)), finding);
    const found = await unlessAborted(signal, async () => {
      if (this.outcomesOf(file).some(({ sources }) => sources.text(file) !== text))
        await delay(SETTLE_MS, undefined, { signal });
      const draft = await this.upToDate(file, text, signal);
      const sightings = this.view(file, text)
        .findings()
        .find(([{ item, span }]) => span.start === finding.span.start && item.message === finding.message);
      return sightings && actionsFor(draft, file, sightings);
    });
    return found ?? [];
  }

  async harden(
    files: readonly string[],
    { named = NOTHING_NAMED, signal }: RenderOptions = {},
  ): Promise<BuildHardening> {
    this.named = named;
    const [builds, start] = [this.buildsOf(files), this.draft(this.read(), signal)];
    const hardening = await unlessAborted(signal, async () => {
      await this.update(builds, start.sources, signal);
      const fixed: Workload[] = [];
      let draft = start;
      for (const build of builds) {
        const { draft: next, effects } = await hardenBuild(draft, build);
        fixed.push(
          ...effects.filter(({ before }) => before.findings.size > 0).map(({ after }) => after.report.workload),
        );
        draft = next;
      }
      for (const file of new Set(builds.flatMap((build) => build.files()))) {
        const analysis = this.outcomesOf(file).every(isFailure) ? this.sketch(file, draft.sources) : undefined;
        const plain = analysis && hardenAll(analysis);
        if (!analysis || !plain?.splices.length || this.isPatchedElsewhere(file, draft.sources)) continue;
        fixed.push(...plain.fixed);
        draft = draft.edited([{ file, text: analysis.text, splices: plain.splices }]);
      }
      const names = fixed.map(describeWorkload);
      return { edits: draft.editsSince(start), fixed: [...new Set(names)] };
    });
    return hardening ?? { edits: [], fixed: [] };
  }

  async pin(file: string, text: string, image: ImageReport, digest: string): Promise<FileEdit | undefined> {
    if (image.via.length === 0) {
      const splices = pinImages(new Map([[image.use, digest]]));
      return splices.length > 0 ? { file, text, splices } : undefined;
    }
    const draft = await this.upToDate(file, text);
    const sightings = this.view(file, text)
      .images()
      .find(([{ item, span }]) => span.start === image.span.start && item.use.text === image.use.text);
    return sightings && pinImage(draft, sightings[0], digest);
  }

  invalidate(file?: string): void {
    this.currentCatalog = undefined;
    this.renderer.expire();
    if (file !== undefined) this.parsed.delete(file);
  }

  private get catalog(): Catalog {
    if (!this.currentCatalog) {
      const catalog = new Catalog(this.host, this.read());
      this.renderer.retain(({ id, manifest }) =>
        catalog.judging(manifest, this.named).some((build) => build.id === id),
      );
      this.currentCatalog = catalog;
    }
    return this.currentCatalog;
  }

  /** The project as it is now, or with the given text for one file. */
  private read(file?: string, text?: string): Sources {
    const read = (other: string): string | undefined => (other === file ? text : this.host.read(other));
    return new Sources({ root: this.host.root, read }, this.parsed);
  }

  private buildsOf(files: readonly string[]): Build[] {
    const builds = files.flatMap((file) => this.catalog.judging(file, this.named));
    return [...new Map(builds.map((build) => [build.id, build])).values()];
  }

  private outcomesOf(file: string): Outcome[] {
    return this.buildsOf([file]).flatMap((build) => this.renderer.outcome(build) ?? []);
  }

  /** A finding may be in a file that is no YAML by its name, such as `_helpers.tpl`. */
  private placesOf(build: Build): string[] {
    const outcome = this.renderer.outcome(build);
    return !outcome || isFailure(outcome)
      ? []
      : [...outcome.findings, ...outcome.images, ...outcome.workloads].map(({ file }) => file);
  }

  private async update(builds: readonly Build[], sources: Sources, signal?: AbortSignal): Promise<void> {
    await pLimit(BUILDS_AT_ONCE).map(builds, (build) => this.renderer.update(build, sources, signal));
  }

  private view(file: string, text: string): FileView {
    return new FileView(file, text, this.outcomesOf(file));
  }

  /** Where some builds of the file rendered, it stands in for the others only. */
  private sketch(file: string, sources: Sources, cache?: ParseCache): Analysis {
    const failed = this.outcomesOf(file)
      .filter(isFailure)
      .map(({ build }) => build);
    return sketch(file, failed.length > 0 ? failed : this.buildsOf([file]), sources, this.host.contextOf(file), cache);
  }

  /** Whether an overlay that the user did not name does something to the file that matters. */
  private isPatchedElsewhere(file: string, sources: Sources): boolean {
    const asked = new Set(this.buildsOf([file]).map(({ id }) => id));
    return this.catalog
      .including(file)
      .some((build) => !asked.has(build.id) && build.unrendered(file, sources).partial);
  }

  private async upToDate(file: string, text: string, signal?: AbortSignal): Promise<Draft> {
    const draft = this.draft(this.read(file, text), signal);
    await this.update(
      this.outcomesOf(file).map(({ build }) => build),
      draft.sources,
      signal,
    );
    signal?.throwIfAborted();
    return draft;
  }

  private draft(start: Sources, signal?: AbortSignal): Draft {
    return new Draft(
      {
        renderer: this.renderer,
        signal,
        buildsOf: (file) => [...this.catalog.including(file), ...this.buildsOf([file])],
        isSilenced: (file, sources, rule, span) =>
          Boolean(sources.text(file)?.includes(IGNORE)) && this.sketch(file, sources).silences(rule, span),
      },
      start,
    );
  }
}

async function unlessAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (signal?.aborted) return undefined;
    throw error;
  }
}
