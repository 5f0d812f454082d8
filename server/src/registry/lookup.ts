import { setMaxListeners } from 'node:events';
import { untilAborted } from '../util/tasks';
import { LookupError } from './errors';

export interface LookupTerms {
  readonly network: 'never' | 'when-stale' | 'always';
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export const MINUTE_MS = 60_000;

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * The terms that all requests about one image share: whether earlier answers count, and how much time is left.
 * The clock runs only while one of them is being served, so an image far back in a queue does not time out in it.
 */
export class Lookup {
  /** Aborts with a `LookupError` at the deadline, and with the caller's reason when cancelled. */
  readonly signal: AbortSignal;
  private readonly startedAt: number;
  private readonly deadline = new AbortController();
  private readonly awaited: string[] = [];
  private leftMs: number;
  private running?: { readonly since: number; readonly timer: NodeJS.Timeout };

  constructor(
    readonly terms: LookupTerms,
    readonly now: () => number,
  ) {
    this.startedAt = now();
    this.leftMs = Math.min(terms.timeoutMs, LONGEST_TIMER_MS);
    this.signal = terms.signal ? AbortSignal.any([terms.signal, this.deadline.signal]) : this.deadline.signal;
    setMaxListeners(0, this.signal);
  }

  get remainingMs(): number {
    return this.leftMs - (this.running ? performance.now() - this.running.since : 0);
  }

  /** Whether something learnt at that time may stand in for asking again. */
  accepts(learntAt: number, maxAgeMs: number): boolean {
    if (this.terms.network === 'never') return true;
    const age = this.now() - learntAt;
    // A negative age means that the clock was set back since.
    return age >= 0 && age < maxAgeMs && (this.terms.network !== 'always' || learntAt > this.startedAt);
  }

  /** Runs the clock while waiting for `party`, which the message names if time runs out. */
  async waitFor<T>(party: string, work: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    this.awaited.push(party);
    this.running ??= { since: performance.now(), timer: setTimeout(() => this.expire(), Math.max(this.leftMs, 0)) };
    try {
      return await untilAborted(work(), this.signal);
    } finally {
      this.awaited.splice(this.awaited.indexOf(party), 1);
      if (this.awaited.length === 0) this.pause();
    }
  }

  private pause(): void {
    this.leftMs = this.remainingMs;
    clearTimeout(this.running?.timer);
    this.running = undefined;
  }

  private expire(): void {
    const what = `${this.awaited[0]} did not answer within ${this.terms.timeoutMs / 1000} s`;
    this.deadline.abort(new LookupError('timeout', `${what}. Check the network or proxy.`));
  }
}
