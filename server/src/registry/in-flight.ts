import { LRUCache } from 'lru-cache';
import { untilAborted } from '../util/tasks';
import type { Lookup } from './lookup';

interface Flight<T> {
  readonly owner: Lookup;
  /** The time that the owner had left when it began. */
  readonly allowedMs: number;
  readonly result: Promise<T>;
}

/** Lets look-ups that need the same thing at the same time do the work once. */
export class InFlight<T> {
  private readonly running = new Map<string, Flight<T>>();

  /** `work` runs on the terms of the look-up that came first. If that one is cut short, the next takes over. */
  async share(key: string, lookup: Lookup, work: () => Promise<T>): Promise<T> {
    for (let other = this.running.get(key); other; other = this.running.get(key)) {
      try {
        return await untilAborted(other.result, lookup.signal);
      } catch (error) {
        if (lookup.signal.aborted || !wasCutShort(other, lookup)) throw error;
      }
    }
    const allowedMs = lookup.remainingMs;
    const result = work().finally(() => this.running.delete(key));
    this.running.set(key, { owner: lookup, allowedMs, result });
    return result;
  }
}

/**
 * A timeout after a full wait is shared with all who were waiting. Otherwise a silent name server would cost one
 * timeout for each image.
 */
function wasCutShort({ owner, allowedMs }: Flight<unknown>, next: Lookup): boolean {
  if (owner.terms.signal?.aborted) return true;
  return owner.signal.aborted && allowedMs < next.remainingMs / 2;
}

const CAPACITY = 256;

/** Remembers answers for a short time, in memory only. Rejections are not remembered. */
export class RecentAnswers<T> {
  private readonly known = new LRUCache<string, { readonly at: number; readonly value: T }>({ max: CAPACITY });
  private readonly inFlight = new InFlight<T>();

  constructor(private readonly maxAgeMs: number) {}

  async get(key: string, lookup: Lookup, work: () => Promise<T>): Promise<T> {
    const known = this.known.get(key);
    if (known && lookup.accepts(known.at, this.maxAgeMs)) return known.value;
    return this.inFlight.share(key, lookup, async () => {
      const value = await work();
      this.known.set(key, { at: lookup.now(), value });
      return value;
    });
  }
}
