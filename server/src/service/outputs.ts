// Renders one target at a time, and keeps the latest output of each.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { asNotRendered, NotRendered, Overrun } from '../deploy/not-rendered';
import { asWritten, plainFile } from '../deploy/plain';
import type { Remote } from '../deploy/remote/remote';
import { RemoteStore } from '../deploy/remote/store';
import { factsIn, render } from '../deploy/render';
import { type ParsedFiles, Sources } from '../deploy/sources';
import type { Rendering, RenderContext, Output, RenderSettings, Target } from '../deploy/target';
import { Runner, type RunOptions } from '../deploy/tools/runner';
import { Cache } from '../project/files/cache';
import { TrackedReads } from '../project/files/tracked-reads';
import { getOrCompute } from '../util/collections';
import { weakMemo } from '../util/memo';
import { CustomApis } from './custom-apis';
import { OtherRepositories } from './elsewhere';
import type { ProjectOutline } from './host';

/** Each rendering that is under way holds a copy of its input in memory. */
const AT_ONCE = 6;
const PARSED_CHARACTERS = 32 * 2 ** 20;

const asText = weakMemo((settings: RenderSettings) => JSON.stringify(settings));

/** A target, and what was read to find out what it deploys. A root needs nothing of that kind. */
export interface PlannedTarget {
  readonly target: Target;
  readonly reads?: TrackedReads;
}

export class Outputs {
  readonly store: RemoteStore;
  readonly cache: Cache<Output>;
  readonly customApis: CustomApis;
  private readonly writtenFiles: Cache<Output>;
  private readonly runner: Runner;
  private readonly inTurn = pLimit(AT_ONCE);
  private readonly parsed: ParsedFiles = new LRUCache({
    maxSize: PARSED_CHARACTERS,
    sizeCalculation: ({ text }) => text.length + 1,
  });
  private readonly ofDrafts = weakMemo<Sources, Map<Output, Promise<Rendering>>>(() => new Map());
  private readonly elsewhereFor = weakMemo(
    (reads: TrackedReads) => new OtherRepositories(this.project, this.store, reads),
  );
  /** It ends all programs, also those that only locate a finding. */
  private controller = new AbortController();

  constructor(private readonly project: ProjectOutline) {
    const { files, settings } = project.host;
    this.store = new RemoteStore(settings.registries?.cacheDir);
    this.runner = new Runner(settings.registries?.cacheDir);
    this.cache = new Cache(files);
    this.customApis = new CustomApis(files);
    this.writtenFiles = new Cache(files);
  }

  get stopped(): AbortSignal {
    return this.controller.signal;
  }

  sourcesAt(reads = new TrackedReads(this.project.host.files)): Sources {
    return new Sources(this.project.root, reads, { parsed: this.parsed, elsewhere: this.elsewhereFor(reads) });
  }

  settingsOf(target: Target): RenderSettings {
    return { ...this.settingsIn(target), customApis: this.customApis.for(target) };
  }

  /** The target's output, unless something that it was made from has changed since. */
  current(target: Target): Output | undefined {
    return this.cache.isCurrent(target.id, this.inputsOf(target)) ? this.cache.latest(target.id) : undefined;
  }

  update({ target, reads: planning }: PlannedTarget): Promise<void> {
    return this.cache.update(target.id, this.inputsOf(target), (reads, signal) => {
      if (planning) reads.include(planning);
      return this.inTurn(async () => {
        const output = await this.outputOf(target, this.sourcesAt(reads), AbortSignal.any([signal, this.stopped]));
        return this.withRepositories(output, planning ? [planning, reads] : [reads]);
      });
    });
  }

  /** A file as it is written, which needs no tool. */
  written(file: string): Output {
    return this.writtenFiles.get(file, [], (reads) => {
      const sources = this.sourcesAt(reads);
      return {
        target: plainFile(file),
        sources,
        rendering: asWritten(file, sources),
        remotes: [],
        namespaces: [],
        policies: [],
      };
    });
  }

  /** What the target would put out with the sources' edits. It is not kept. Rejects with `NotRendered`. */
  async afterEdits(output: Output, sources: Sources, options: RunOptions): Promise<Rendering> {
    const { target, rendering, error } = output;
    const again = (): Promise<Rendering> => this.render(target, this.contextFor(target, sources, options));
    if (options.afresh) return again();
    const isEdited = [...sources.edited.keys()].some((file) => output.sources.reads.hasRead(file));
    return isEdited ? getOrCompute(this.ofDrafts(sources), output, again) : (rendering ?? Promise.reject(error));
  }

  /** Forgets the other outputs, and ends the programs that run for them. */
  retain(ids: ReadonlySet<string>): void {
    this.cache.retain((id) => ids.has(id));
    if (ids.size > 0) return;
    this.writtenFiles.retain(() => false);
    this.controller.abort();
    this.controller = new AbortController();
  }

  private settingsIn({ site, manifest }: Target): RenderSettings {
    return this.project.clusters.settingsIn(site?.cluster ?? site?.like, manifest);
  }

  /** A root is made again whenever any kustomization changes, so it goes by its ID. */
  private inputsOf(target: Target): readonly unknown[] {
    return [target.declaration && target, asText(this.settingsIn(target)), this.project.host.settings.renderForbidden];
  }

  private async outputOf(target: Target, sources: Sources, signal: AbortSignal): Promise<Output> {
    const { root, host } = this.project;
    const remotes: Remote[] = [];
    let output: Output;
    try {
      signal.throwIfAborted();
      const rendering = await this.render(target, this.contextFor(target, sources, { signal }, remotes));
      const unrenderedParts = await Promise.all(rendering.unrenderedParts?.map((part) => part.located()) ?? []);
      const located = unrenderedParts.length > 0 ? { ...rendering, unrenderedParts } : rendering;
      output = { target, sources, rendering: located, remotes, ...(await factsIn(located)) };
    } catch (thrown) {
      signal.throwIfAborted();
      output = { target, sources, error: await asNotRendered(thrown).located(), remotes, namespaces: [], policies: [] };
    }
    // The cause may lie outside the files, as a missing program does, so any change on disk is worth another try.
    const reasons = output.error ? [output.error] : (output.rendering?.unrenderedParts ?? []);
    if (reasons.some((reason) => !(reason instanceof Overrun)))
      sources.reads.observe('revision', root, () => host.files.revision);
    return output;
  }

  /** With what was asked of other repositories while it was planned and rendered. */
  private withRepositories(output: Output, reads: readonly TrackedReads[]): Output {
    const all = reads.map(this.elsewhereFor);
    const secrets = (output.rendering ?? output.error)?.secrets;
    const repositories = all.flatMap(({ asked }) => Array.from(asked.values(), (one) => ({ ...one, secrets })));
    const assumptions = all.flatMap((one) => [...one.assumptions]);
    return { ...output, remotes: [...output.remotes, ...repositories], assumptions };
  }

  private render(target: Target, context: RenderContext): Promise<Rendering> {
    const { renderForbidden } = this.project.host.settings;
    if (!renderForbidden || !target.via) return render(target, context);
    // It is the user's own choice, and needs no cure.
    return Promise.reject(new NotRendered(renderForbidden, undefined, ''));
  }

  private contextFor(target: Target, sources: Sources, options: RunOptions, remotes?: Remote[]): RenderContext {
    return {
      sources,
      settings: this.settingsOf(target),
      run: (job) => this.runner.run(job, options),
      fetched: this.store.contentFor(sources.reads, (remote) => remotes?.push(remote)),
      afterEdits: (other) => this.afterEdits(other, sources, { signal: options.signal }),
    };
  }
}
