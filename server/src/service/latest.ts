// The latest result of some slow work for each target, and the work that is under way.
import pLimit from 'p-limit';
import type { Sources } from '../deploy/sources';
import type { Target } from '../deploy/target';
import { sameItems } from '../util/memo';

/** Each piece of work in progress holds a copy of its input in memory. */
const AT_ONCE = 4;

interface Attempted {
  readonly sources: Sources;
  /** What the work depends on besides the files. */
  readonly inputs: readonly unknown[];
}

interface RunningWork extends Attempted {
  readonly controller: AbortController;
  readonly done: Promise<void>;
}

export class Latest<T> {
  private readonly inTurn = pLimit(AT_ONCE);
  /** These two are by the target's ID. */
  private readonly results = new Map<string, Attempted & { readonly value: T }>();
  private readonly running = new Map<string, RunningWork>();

  /** `onChange` hears of each result that is set or dropped, and of the one before it. */
  constructor(
    private readonly currentSources: () => Sources,
    private readonly onChange?: (before: T | undefined, after: T | undefined) => void,
  ) {}

  /** It may be older than the files. */
  get({ id }: Target): T | undefined {
    return this.results.get(id)?.value;
  }

  get all(): T[] {
    return Array.from(this.results.values(), ({ value }) => value);
  }

  isCurrent({ id }: Target, inputs: readonly unknown[]): boolean {
    return isFor(this.results.get(id), inputs);
  }

  /** Does the work, unless it is under way for the same files. Work on older files is stopped. `work` never rejects. */
  async update(
    target: Target,
    inputs: readonly unknown[],
    work: (sources: Sources, signal: AbortSignal) => Promise<T>,
  ): Promise<void> {
    const { id } = target;
    const earlier = this.running.get(id);
    if (!isFor(earlier, inputs) || earlier?.controller.signal.aborted) {
      earlier?.controller.abort();
      this.start(id, inputs, work);
    }
    // A later call may replace the work that this one waits for.
    for (let next = this.running.get(id); next; next = this.running.get(id)) await next.done;
  }

  /** Stops and forgets all but these. */
  retain(ids: ReadonlySet<string>): void {
    for (const [id, { controller }] of this.running) if (!ids.has(id)) controller.abort();
    for (const [id, { value }] of this.results) {
      if (ids.has(id)) continue;
      this.results.delete(id);
      this.onChange?.(value, undefined);
    }
  }

  private start(
    id: string,
    inputs: readonly unknown[],
    work: (sources: Sources, signal: AbortSignal) => Promise<T>,
  ): void {
    const sources = this.currentSources();
    const controller = new AbortController();
    const { signal } = controller;
    const done = this.inTurn(async () => {
      const value = signal.aborted ? undefined : await work(sources, signal);
      if (this.running.get(id)?.controller === controller) this.running.delete(id);
      if (value === undefined || signal.aborted) return;
      const before = this.results.get(id)?.value;
      this.results.set(id, { sources, inputs, value });
      this.onChange?.(before, value);
    });
    this.running.set(id, { sources, inputs, controller, done });
  }
}

function isFor(attempted: Attempted | undefined, inputs: readonly unknown[]): boolean {
  return attempted !== undefined && sameItems(attempted.inputs, inputs) && attempted.sources.reads.isCurrent();
}
