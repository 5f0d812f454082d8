// The one way in which a result is kept in memory: with its inputs, and for as long as those stay the same.
import { sameItems } from '../../util/memo';
import type { Count } from '../../util/tasks';
import type { Files } from './files';
import { TrackedReads } from './tracked-reads';

interface Dependencies {
  /** Compared by identity. */
  readonly inputs: readonly unknown[];
  readonly reads: TrackedReads;
}

interface RunningWork extends Dependencies {
  readonly controller: AbortController;
  readonly done: Promise<void>;
}

/** The latest result for each key. Each depends on its `inputs`, and on the files that it has read. */
export class Cache<T> {
  /** Grows whenever a result is set or dropped. */
  revision = 0;
  private readonly results = new Map<string, Dependencies & { readonly value: T }>();
  private readonly running = new Map<string, RunningWork>();

  constructor(private readonly files: Files) {}

  get values(): T[] {
    return Array.from(this.results.values(), ({ value }) => value);
  }

  /** How many results there are, and how many there will be when the work that is under way has ended. */
  get progress(): Count {
    const total = new Set([...this.results.keys(), ...this.running.keys()]).size;
    return { done: total - this.running.size, total };
  }

  /** It may be out of date. */
  latest(key: string): T | undefined {
    return this.results.get(key)?.value;
  }

  isCurrent(key: string, inputs: readonly unknown[]): boolean {
    return isFor(this.results.get(key), inputs);
  }

  get(key: string, inputs: readonly unknown[], compute: (reads: TrackedReads) => T): T {
    const known = this.results.get(key);
    if (known && isFor(known, inputs)) return known.value;
    const reads = new TrackedReads(this.files);
    return this.set(key, { inputs, reads }, compute(reads));
  }

  /** The same for slow work, whose result is then the `latest`. Work on older inputs that is still under way is stopped. */
  async update(
    key: string,
    inputs: readonly unknown[],
    work: (reads: TrackedReads, signal: AbortSignal) => Promise<T>,
  ): Promise<void> {
    if (!isFor(this.running.get(key), inputs)) {
      this.running.get(key)?.controller.abort();
      if (!this.isCurrent(key, inputs)) this.start(key, inputs, work);
    }
    // A later call may replace the work that this one waits for.
    for (let next = this.running.get(key); next; next = this.running.get(key)) await next.done;
  }

  /** Stops and forgets the others. */
  retain(keep: (key: string) => boolean): void {
    for (const [key, { controller }] of this.running) if (!keep(key)) controller.abort();
    for (const key of this.results.keys()) if (!keep(key) && this.results.delete(key)) this.revision++;
  }

  private start(key: string, inputs: readonly unknown[], work: Parameters<Cache<T>['update']>[2]): void {
    const controller = new AbortController();
    const { signal } = controller;
    const reads = new TrackedReads(this.files);
    const finish = async (): Promise<void> => {
      try {
        const value = await work(reads, signal);
        if (!signal.aborted) this.set(key, { inputs, reads }, value);
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    };
    const done = finish().finally(() => this.running.get(key)?.controller === controller && this.running.delete(key));
    this.running.set(key, { inputs, reads, controller, done });
  }

  private set(key: string, dependencies: Dependencies, value: T): T {
    this.results.set(key, { ...dependencies, value });
    this.revision++;
    return value;
  }
}

function isFor(known: (Dependencies & Partial<RunningWork>) | undefined, inputs: readonly unknown[]): boolean {
  return (
    known !== undefined &&
    !known.controller?.signal.aborted &&
    sameItems(known.inputs, inputs) &&
    known.reads.isCurrent()
  );
}
