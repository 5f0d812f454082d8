import * as v from 'valibot';
import { isDigest } from '../kubernetes/image-reference';
import { jsonCodec, type Answer, type AnswerCache, type Question } from './cache';
import type { RepositoryClient } from './client';
import { LookupError, NotCached } from './errors';
import { MINUTE_MS } from './lookup';
import { hasDigest, Manifest, ManifestFacts, type Descriptor } from './oci';

/** How long to cache what a push can change: the digest of a tag, and the absence of signatures. */
export const BRIEFLY_MS = 5 * MINUTE_MS;

const DIGEST = jsonCodec(v.nullable(v.pipe(v.string(), v.check(isDigest))));
const MANIFEST = jsonCodec(v.nullable(Manifest));
const FACTS = jsonCodec(ManifestFacts);

/** A repository as seen through the cache. What is known by its digest never goes stale. */
export class CachedRepository {
  constructor(
    readonly client: RepositoryClient,
    private readonly cache: AnswerCache,
  ) {}

  async resolve(reference: string): Promise<Answer<string>> {
    const { value, at } = await this.find(reference);
    if (value !== null) return { value, at };
    // The image may have been pushed since, so its absence is no answer to keep showing.
    throw this.client.lookup.terms.network === 'never' ? new NotCached() : this.client.notFound(reference);
  }

  /** The digest of a tag, or null if the registry says that there is no such tag. */
  find(reference: string): Promise<Answer<string | null>> {
    return this.answer({
      key: `digest ${reference}`,
      codec: DIGEST,
      maxAgeMs: (digest) => (digest ? BRIEFLY_MS : 0),
      ask: () =>
        this.client.resolve(reference).catch((error: unknown) => {
          if (error instanceof LookupError && error.reason === 'not-found') return null;
          throw error;
        }),
    });
  }

  async manifest(digest: string): Promise<Manifest | undefined> {
    const { value } = await this.answer({
      key: `manifest ${digest}`,
      codec: MANIFEST,
      maxAgeMs: (manifest) => (manifest ? Infinity : 0),
      ask: async () => (await this.client.manifest(digest)) ?? null,
    });
    return value ?? undefined;
  }

  async describe(digest: string): Promise<ManifestFacts> {
    const ask = (): Promise<ManifestFacts> => this.client.describe(digest);
    return (await this.answer({ key: `facts ${digest}`, codec: FACTS, maxAgeMs: () => Infinity, ask })).value;
  }

  async blob(descriptor: Descriptor, maxBytes: number): Promise<Uint8Array> {
    const { value } = await this.answer<Uint8Array>({
      key: `blob ${descriptor.digest}`,
      codec: { encode: (blob) => blob, decode: (blob) => (hasDigest(blob, descriptor.digest) ? blob : undefined) },
      maxAgeMs: () => Infinity,
      ask: () => this.client.blob(descriptor, maxBytes),
    });
    return value;
  }

  /** The key need only be unique within this repository. */
  answer<T>(question: Question<T>): Promise<Answer<T>> {
    return this.cache.answer({ ...question, key: `${this.client.name} ${question.key}` }, this.client.lookup);
  }
}
