import { LRUCache } from 'lru-cache';
import type * as v from 'valibot';
import type { DiskStore, Entry } from './disk-store';
import { LookupError, NotCached } from './errors';
import { InFlight } from './in-flight';
import { parseJson } from './json';
import type { Lookup } from './lookup';

/** Something that a server can be asked, and how its answer is kept. */
export interface Question<T> {
  readonly key: string;
  readonly codec: Codec<T>;
  /** How long this answer holds. */
  maxAgeMs(answer: T): number;
  ask(): Promise<T>;
}

export interface Codec<T> {
  encode(value: T): Uint8Array;
  /** Nothing for content that cannot be what `encode` wrote. */
  decode(content: Uint8Array): T | undefined;
}

export interface Answer<T> {
  readonly value: T;
  /** When the server gave it. */
  readonly at: number;
}

const MAX_UNSAVED_ENTRIES = 1024;
const MAX_UNSAVED_BYTES = 32_768;

/** Keeps what servers answered. Failures are never kept. */
export class AnswerCache {
  private readonly inFlight = new InFlight<Entry>();
  /** What the disk would not take, so that an editor without a writable cache still does not ask on every save. */
  private readonly unsaved = new LRUCache<string, Entry>({ max: MAX_UNSAVED_ENTRIES });

  constructor(private readonly disk: DiskStore) {}

  async answer<T>(question: Question<T>, lookup: Lookup): Promise<Answer<T>> {
    const { key, codec } = question;
    const stored = this.unsaved.get(key) ?? (await this.disk.read(key));
    const known = stored && codec.decode(stored.content);
    if (stored && known !== undefined && lookup.accepts(stored.at, question.maxAgeMs(known))) {
      return { value: known, at: stored.at };
    }
    if (lookup.terms.network === 'never') throw new NotCached();

    const { content, at } = await this.inFlight.share(key, lookup, () => this.refresh(question, lookup));
    const value = codec.decode(content);
    if (value === undefined) throw new Error(`The answer to "${key}" does not fit its own codec.`);
    return { value, at };
  }

  private async refresh<T>(question: Question<T>, lookup: Lookup): Promise<Entry> {
    const answer = await question.ask().catch(async (error: unknown) => {
      // Unlike any other failure, this one says that the earlier answer no longer holds.
      if (error instanceof LookupError && error.reason === 'not-found') await this.forget(question.key);
      throw error;
    });
    const entry = { content: question.codec.encode(answer), at: lookup.now() };
    const saved = await this.disk.write(question.key, entry);
    if (saved || entry.content.length > MAX_UNSAVED_BYTES) this.unsaved.delete(question.key);
    else this.unsaved.set(question.key, entry);
    return entry;
  }

  private forget(key: string): Promise<void> {
    this.unsaved.delete(key);
    return this.disk.delete(key);
  }
}

export function jsonCodec<T>(schema: v.GenericSchema<unknown, T>): Codec<T> {
  return { encode: (value) => Buffer.from(JSON.stringify(value)), decode: (content) => parseJson(schema, content) };
}
