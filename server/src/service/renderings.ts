// Renders the charts and overlays of one project, and keeps the latest result of each.
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { FileView, isFailed, whyNotRendered, type RenderResult } from '../deploy/file-view';
import { locate, type Located } from '../deploy/locate';
import { NotRendered, Overrun } from '../deploy/not-rendered';
import { Sources, type ParsedFiles } from '../deploy/sources';
import type { Rendering, Target } from '../deploy/target';
import { TargetIndex } from '../deploy/target-index';
import { Runner, type Job, type RunJob } from '../deploy/tools/runner';
import type { Analysis } from '../engine/analyse';
import type { Environment } from '../engine/environment';
import type { ImageReport, Report, WorkloadReport } from '../engine/report';
import { Snapshot } from '../project/files/files';
import { isDefined } from '../util/collections';
import { Memo } from '../util/memo';
import type { ProjectHost } from './project';

/** Each rendering in progress holds a copy of its input in memory. */
const RENDERINGS_AT_ONCE = 4;
const SHARED_CHARACTERS = 32 * 2 ** 20;

interface RunningRender {
  readonly sources: Sources;
  readonly environment: Environment;
  readonly controller: AbortController;
  readonly done: Promise<void>;
}

export class Renderings {
  private readonly runner = new Runner();
  private readonly inTurn = pLimit(RENDERINGS_AT_ONCE);
  private readonly parsed: ParsedFiles = new LRUCache({
    maxSize: SHARED_CHARACTERS,
    sizeCalculation: ({ text }) => text.length + 1,
  });
  private readonly indexMemo = new Memo<TargetIndex>();
  private index?: TargetIndex;
  /** These two are by the target's ID. */
  private readonly results = new Map<string, RenderResult>();
  private readonly running = new Map<string, RunningRender>();
  private readonly environments = new WeakMap<RenderResult, Environment>();

  constructor(
    private readonly root: string,
    private readonly host: ProjectHost,
    private readonly environmentOf: (file: string) => Environment,
  ) {}

  reindex(targetFiles: readonly string[]): void {
    const { configs, settings } = this.host;
    this.index = this.indexMemo.get(
      [targetFiles, configs, settings.named],
      () => new TargetIndex(targetFiles, configs, this.sourcesAt(new Snapshot(this.host.files)), settings.named ?? []),
      ({ sources }) => sources.snapshot.isCurrent(),
    );
  }

  sourcesAt(snapshot: Snapshot): Sources {
    return new Sources(this.root, snapshot, this.parsed);
  }

  /** The targets that the file is checked through. */
  targetsOf(file: string): readonly Target[] {
    return this.index?.checking(file) ?? [];
  }

  targetsIncluding(file: string): readonly Target[] {
    return this.index?.including(file) ?? [];
  }

  /** The latest, which may be older than the files. */
  resultOf({ id }: Target): RenderResult | undefined {
    return this.results.get(id);
  }

  resultsOf(file: string): RenderResult[] {
    return this.targetsOf(file)
      .map((target) => this.resultOf(target))
      .filter(isDefined);
  }

  /** Where some of a file's targets have rendered, its own text stands in for the others only. */
  unrenderedTargetsOf(file: string): readonly Target[] {
    const targets = this.targetsOf(file);
    const failed = targets.filter((target) => {
      const result = this.resultOf(target);
      return result !== undefined && isFailed(result);
    });
    return failed.length > 0 ? failed : targets;
  }

  isCurrent(result: RenderResult): boolean {
    const environment = this.environmentOf(result.target.manifest);
    return this.environments.get(result)?.version === environment.version && result.sources.snapshot.isCurrent();
  }

  needsRendering(target: Target): boolean {
    const result = this.resultOf(target);
    return target.deployable && !(result && this.isCurrent(result));
  }

  /** All that a file's report takes from here, for use as a cache key. */
  stateOf(file: string): unknown[] {
    const targets = this.targetsOf(file);
    return targets.flatMap((target) => [target, this.resultOf(target), this.needsRendering(target)]);
  }

  /** Every file that the target reports on. A finding may be in one that is no YAML by its name, such as `_helpers.tpl`. */
  filesOf(target: Target): string[] {
    const result = this.resultOf(target);
    const located = result && !isFailed(result) ? [...result.findings, ...result.images, ...result.workloads] : [];
    return [...target.files(), ...located.map(({ file }) => file)];
  }

  /** Renders the target unless its result is current. A rendering of older files that is still under way is stopped. */
  async update(target: Target): Promise<void> {
    if (!this.needsRendering(target)) return;
    const environment = this.environmentOf(target.manifest);
    const earlier = this.running.get(target.id);
    if (earlier?.environment !== environment || !earlier.sources.snapshot.isCurrent()) {
      earlier?.controller.abort();
      this.start(target, environment);
    }
    // A later call may replace the rendering that this one waits for.
    for (let next = this.running.get(target.id); next; next = this.running.get(target.id)) await next.done;
  }

  /** A rendering that is not kept. Rejects with `NotRendered`. */
  async render(
    target: Target,
    sources: Sources,
    options: { signal?: AbortSignal; afresh?: boolean },
  ): Promise<Rendering> {
    const { renderForbidden } = this.host.settings;
    if (renderForbidden !== undefined) throw new NotRendered(renderForbidden);
    // A file that the tool never reads makes the job a new one.
    const salted = (job: Job): Job => ({ ...job, files: new Map([...job.files, ['.podmit-salt', randomUUID()]]) });
    const run: RunJob = (job) => this.runner.run(options.afresh ? salted(job) : job, options.signal);
    return target.render({ sources, environment: this.environmentOf(target.manifest), run });
  }

  /** Stops and forgets the renderings that none of these files needs. */
  retain(files: readonly string[]): void {
    const needed = new Set(files.flatMap((file) => this.targetsIncluding(file)).map(({ id }) => id));
    for (const id of this.results.keys()) if (!needed.has(id)) this.results.delete(id);
    for (const [id, { controller }] of this.running) if (!needed.has(id)) controller.abort();
  }

  private start(target: Target, environment: Environment): void {
    const sources = this.sourcesAt(new Snapshot(this.host.files));
    const controller = new AbortController();
    const { signal } = controller;
    const done = this.inTurn(async () => {
      const result = signal.aborted ? undefined : await this.renderAndLocate(target, sources, signal);
      if (this.running.get(target.id)?.controller === controller) this.running.delete(target.id);
      if (!result || signal.aborted) return;
      this.results.set(target.id, result);
      this.environments.set(result, environment);
    });
    this.running.set(target.id, { sources, environment, controller, done });
  }

  private async renderAndLocate(target: Target, sources: Sources, signal: AbortSignal): Promise<RenderResult> {
    try {
      return await locate(await this.render(target, sources, { signal }));
    } catch (thrown) {
      const error =
        thrown instanceof NotRendered ? thrown : new NotRendered(`of an unexpected error: ${String(thrown)}`);
      // The cause may lie outside the files, as a missing program does, so any change on disk is worth another try.
      if (!(error instanceof Overrun)) sources.snapshot.observe('revision', this.root, () => this.host.files.revision);
      return { target, sources, error };
    }
  }

  /** The file's report, from what its own text shows and from the latest renderings. */
  report(file: string, text: string, own: Analysis): Report {
    return new FileView(file, text, this.resultsOf(file)).report(own, (result) => this.isCurrent(result));
  }

  whyNotRendered(file: string): string | undefined {
    return this.resultsOf(file).filter(isFailed).map(whyNotRendered)[0];
  }

  /** The workloads that the file has a say in: its own or, for a file such as `values.yaml`, all those of its targets. */
  workloadsAround(file: string): WorkloadReport[] {
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.workloads));
    const own = all.filter((located) => located.file === file);
    return (own.length > 0 ? own : all).map(({ item }) => item);
  }

  /** The images of those workloads, and any others of the file's targets that are in no workload. */
  imagesAround(file: string): Located<ImageReport>[] {
    const workloads = new Set(this.workloadsAround(file).map(({ workload }) => workload));
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.images));
    return all.filter(({ item: { use } }) => !use.workload || workloads.has(use.workload));
  }
}
