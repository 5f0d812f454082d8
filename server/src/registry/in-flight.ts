import type { Lookup } from './lookup';

/** Lets look-ups that need the same thing at the same time do the work once. */
export class InFlight<T> {
  private readonly running = new Map<string, { readonly owner: Lookup; readonly result: Promise<T> }>();

  /** `work` runs on the terms of the look-up that came first. If that one is cut short, the next takes over. */
  async share(key: string, lookup: Lookup, work: () => Promise<T>): Promise<T> {
    for (let other = this.running.get(key); other; other = this.running.get(key)) {
      try {
        return await lookup.unlessAborted(other.result);
      } catch (error) {
        if (lookup.signal.aborted || !other.owner.signal.aborted) throw error;
      }
    }
    const result = work().finally(() => this.running.delete(key));
    this.running.set(key, { owner: lookup, result });
    return result;
  }
}
