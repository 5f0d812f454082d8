// What a certificate points to: revocation lists and OCSP responses. They are signed, so they travel over plain HTTP.
import { attempt } from '../util/attempt';
import type { Codec } from './cache';
import { BRIEFLY_MS } from './cached-repository';
import { LookupError, NotCached } from './errors';
import { badResponse } from './faults';
import { Lookup } from './lookup';
import { parseUrl } from './network';
import type { Registries } from './registries';

/** A file is well formed, but proves nothing. The message completes "The server sent a list". */
export class UntrustedAnswer extends Error {}

export interface FileTerms {
  /** Such as `a revocation list`. */
  readonly kind: string;
  readonly maxBytes: number;
  /** How much of the image's time one request may take, up to 1. */
  readonly shareOfTime: number;
}

const BYTES: Codec<Buffer> = {
  encode: (bytes) => bytes,
  decode: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
};

export class SignedFiles {
  constructor(
    private readonly registries: Pick<Registries, 'cache' | 'network'>,
    private readonly lookup: Lookup,
    /** The registry that gave the certificate. A remote one may not lead to this machine. */
    private readonly referrer: URL,
  ) {}

  /** `check` throws for a file that is not to be believed. It runs on each use, so that the cache is not trusted. */
  async read<T>(address: string, terms: FileTerms, check: (bytes: Buffer) => T): Promise<T> {
    if (!/^http:\/\//i.test(address) || !URL.canParse(address)) {
      const what = `It names ${terms.kind} at an address that does not start with http://`;
      throw new LookupError('unsupported', `${what}. Kyverno refuses that.`);
    }
    const url = parseUrl(address, this.referrer);
    const question = {
      // With the referrer, so that no answer reaches a look-up whose own request the guard would refuse.
      key: `signed file ${this.referrer.host} ${url.href}`,
      codec: BYTES,
      maxAgeMs: (bytes: Buffer) => (attempt(() => check(bytes)) ? BRIEFLY_MS : 0),
      ask: () => this.download(url, terms),
    };
    const { value } = await this.registries.cache.answer(question, this.lookup);
    try {
      return check(value);
    } catch (error) {
      if (this.lookup.terms.network === 'never') throw new NotCached();
      if (!(error instanceof UntrustedAnswer)) throw badResponse(url.host, `sent something that is not ${terms.kind}`);
      throw new LookupError('bad-response', `${url.host} sent ${terms.kind} ${error.message}. Tell its owner.`);
    }
  }

  private async download(url: URL, { kind, maxBytes, shareOfTime }: FileTerms): Promise<Buffer> {
    const { lookup, referrer } = this;
    const { network } = this.registries;
    const timeoutMs = lookup.terms.timeoutMs * shareOfTime;
    const share = new Lookup({ ...lookup.terms, timeoutMs, signal: lookup.signal }, lookup.now);
    const request = { url, maxBytes, referrer, isSigned: true };
    const response = await lookup.waitFor(url.host, () => network.send(request, share));
    if (response.status !== 200) throw network.giveUp(response, share);
    if (response.truncated)
      throw new LookupError('bad-response', `${url.host} sent ${kind} that is over the limit. Tell its owner.`);
    return Buffer.from(response.body);
  }
}
