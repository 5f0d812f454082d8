// Builds targets. A target's output is needed for its own findings and by each target that it declares, and is made once.
import { LRUCache } from 'lru-cache';
import { NotRendered, orReason, orThrow, Overrun } from '../deploy/not-rendered';
import { NotFetched, type Remote, remoteKey } from '../deploy/remote/remote';
import { RemoteStore } from '../deploy/remote/store';
import { type ParsedFiles, Sources } from '../deploy/sources';
import type { Build, BuildContext, Target } from '../deploy/target';
import { Runner } from '../deploy/tools/runner';
import type { Environment } from '../engine/environment';
import { TrackedReads } from '../project/files/tracked-reads';
import { getOrCompute } from '../util/collections';
import { sameItems } from '../util/memo';
import { untilAborted } from '../util/tasks';
import type { ProjectHost } from './project';

const SHARED_CHARACTERS = 32 * 2 ** 20;

export interface BuildHost {
  readonly root: string;
  readonly project: ProjectHost;
  environmentOf(file: string): Environment;
  holdersOf(name: string): readonly Target[];
  /** What a target's build depends on besides the files that it reads. */
  inputsOf(target: Target): readonly unknown[];
}

/** One build from the files as they are, or were. */
interface SharedBuild {
  readonly sources: Sources;
  readonly inputs: readonly unknown[];
  readonly result: Promise<Build>;
  readonly remotes: readonly Remote[];
  /** Why it failed, in whole or in part. */
  readonly reasons: readonly unknown[];
  /** It is stopped when the last one who waits for it gives up. */
  readonly controller: AbortController;
  waiting: number;
}

export class Builds {
  readonly store: RemoteStore;
  private readonly runner: Runner;
  private readonly parsed: ParsedFiles = new LRUCache({
    maxSize: SHARED_CHARACTERS,
    sizeCalculation: ({ text }) => text.length + 1,
  });
  private readonly shared = new Map<string, SharedBuild>();
  private readonly ofDrafts = new WeakMap<Sources, Map<string, Promise<Build>>>();

  constructor(private readonly host: BuildHost) {
    const cacheDir = host.project.settings.registries?.cacheDir;
    this.store = new RemoteStore(cacheDir);
    this.runner = new Runner(cacheDir);
  }

  sourcesAt(reads = new TrackedReads(this.host.project.files)): Sources {
    return new Sources(this.host.root, reads, this.parsed);
  }

  /** What its latest build asked the cache for, be it there or not. */
  remotesOf({ id }: Target): readonly Remote[] {
    return this.shared.get(id)?.remotes ?? [];
  }

  /** The same if one of those stopped the build, without those that an attempt to fetch has failed for. */
  missingFor(target: Target): readonly Remote[] {
    const isStopped = this.shared.get(target.id)?.reasons.some((reason) => reason instanceof NotFetched);
    return isStopped ? this.remotesOf(target).filter((remote) => !this.store.failures.has(remoteKey(remote))) : [];
  }

  /** With `afresh`, the tools run for this target even if their output is known. */
  contextFor(
    target: Target,
    sources: Sources,
    options: { signal?: AbortSignal; afresh?: boolean; remotes?: Remote[] },
  ): BuildContext {
    const { signal, afresh, remotes } = options;
    return {
      sources,
      environment: this.host.environmentOf(target.manifest),
      run: (job) => this.runner.run(job, { signal, afresh }),
      fetched: this.store.contentFor(sources.reads, (remote) => remotes?.push(remote)),
      build: (other) => this.of(other, sources, signal),
      holdersOf: (name) => this.host.holdersOf(name),
    };
  }

  /** Rejects with `NotRendered`. The sources come to depend on all that the build has read. */
  async of(target: Target, sources: Sources, signal?: AbortSignal): Promise<Build> {
    const shared = this.sharedBuild(target);
    sources.reads.include(shared.sources.reads);
    shared.waiting++;
    const result = await orReason(() => untilAborted(shared.result, signal)).finally(async () => {
      shared.waiting--;
      if (signal?.aborted && shared.waiting === 0) await this.abandon(target, shared);
    });
    if (![...sources.edited.keys()].some((file) => shared.sources.reads.hasRead(file))) return orThrow(result);
    const ofDraft = getOrCompute(this.ofDrafts, sources, () => new Map<string, Promise<Build>>());
    return getOrCompute(ofDraft, target.id, () => this.build(target, this.contextFor(target, sources, { signal })));
  }

  /** A build that is not shared. */
  async build(target: Target, context: BuildContext): Promise<Build> {
    const { renderForbidden } = this.host.project.settings;
    if (renderForbidden === undefined || !target.via) return target.build(context);
    // The note is placed on the declaration, and so depends on it.
    if (target.declaration) await context.build(target.declaration.parent);
    throw new NotRendered(renderForbidden);
  }

  retain(ids: ReadonlySet<string>): void {
    for (const [id, { waiting }] of this.shared) if (!ids.has(id) && waiting === 0) this.shared.delete(id);
  }

  /** Resolves once its programs have ended. */
  private async abandon({ id }: Target, shared: SharedBuild): Promise<void> {
    if (this.shared.get(id) === shared) this.shared.delete(id);
    shared.controller.abort();
    await Promise.allSettled([shared.result]);
  }

  private sharedBuild(target: Target): SharedBuild {
    const inputs = this.host.inputsOf(target);
    const known = this.shared.get(target.id);
    if (known && sameItems(known.inputs, inputs) && known.sources.reads.isCurrent()) return known;

    const { root, project } = this.host;
    const sources = this.sourcesAt();
    const controller = new AbortController();
    const remotes: Remote[] = [];
    const reasons: unknown[] = [];
    const noteFailures = (failures: readonly unknown[] = []): void => {
      reasons.push(...failures);
      // The cause may lie outside the files, as a missing program does, so any change on disk is worth another try.
      if (failures.some((failure) => !(failure instanceof Overrun)))
        sources.reads.observe('revision', root, () => project.files.revision);
    };
    const result = this.build(target, this.contextFor(target, sources, { signal: controller.signal, remotes }));
    result.then(
      ({ gaps }) => noteFailures(gaps),
      (error: unknown) => noteFailures([error]),
    );
    const shared = { sources, inputs, result, remotes, reasons, controller, waiting: 0 };

    this.shared.set(target.id, shared);
    return shared;
  }
}
