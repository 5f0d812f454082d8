import { BoundedMap } from './bounded-map';
import { InFlight } from './in-flight';
import type { Lookup } from './lookup';

const CAPACITY = 256;

/** Remembers answers for a short time, in memory only. Rejections are not remembered. */
export class Memo<T> {
  private readonly known = new BoundedMap<string, { readonly at: number; readonly value: T }>(CAPACITY);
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
