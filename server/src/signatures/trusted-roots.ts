import fs from 'node:fs/promises';
import { TrustedRoot } from '@sigstore/protobuf-specs';
import { toTrustMaterial, type TrustMaterial } from '@sigstore/verify';
import { LRUCache } from 'lru-cache';
import { LookupError } from '../registry/errors';
import { RecentAnswers } from '../registry/in-flight';
import { Lookup, MINUTE_MS } from '../registry/lookup';
import type { Registries } from '../registry/registries';
import { getOrCompute } from '../util/collections';
import { PUBLIC_SIGSTORE, type SigstoreInstance } from './public-sigstore';
import { VerificationError } from './signature';

const MAX_ROOTS = 8;
const MAX_UPDATE_MS = 5000;
const NOT_UPDATED = 'The public root could not be updated. For a private Sigstore, set images.trustedRoot.';

/** Supplies the authorities and logs to trust: from a project's file, or else the public Sigstore's. */
export class TrustedRoots {
  private readonly parsed = new LRUCache<string, TrustMaterial>({ max: MAX_ROOTS });
  private readonly updates = new RecentAnswers<TrustMaterial | undefined>(5 * MINUTE_MS);

  constructor(
    private readonly registries: Registries,
    private readonly instance: SigstoreInstance = PUBLIC_SIGSTORE,
  ) {}

  async withFile<T>(file: string, check: (trust: TrustMaterial) => T): Promise<T> {
    const roots = await fs
      .readFile(file, 'utf8')
      .then((text) => rootsIn(text).map((root) => this.parse(root)))
      .catch(() => undefined);
    if (!roots)
      throw new LookupError('unsupported', `${file} is not a readable trusted root. Correct images.trustedRoot.`);

    // Each is a Sigstore of its own, so one root's log cannot vouch for another's certificate.
    const failures: VerificationError[] = [];
    for (const trust of roots) {
      try {
        return check(trust);
      } catch (error) {
        if (!(error instanceof VerificationError)) throw error;
        failures.push(error);
      }
    }
    throw failures.reduce((best, next) => (best.reason === 'other-signer' ? next : best));
  }

  /** Uses the shipped root, and looks for a newer one only when the check fails for want of one. */
  async withPublic<T>(lookup: Lookup, check: (trust: TrustMaterial) => T): Promise<T> {
    try {
      return check(this.parse(this.instance.trustedRoot));
    } catch (error) {
      if (!(error instanceof VerificationError && error.blamesRoot)) throw error;
      const updated = await this.update(lookup);
      if (!updated) throw new VerificationError(error.reason, `${error.message} ${NOT_UPDATED}`);
      return check(updated);
    }
  }

  private update({ terms, now }: Lookup): Promise<TrustMaterial | undefined> {
    // With its own clock, so that an unreachable mirror does not use up the time for the image's registry.
    const lookup = new Lookup({ ...terms, timeoutMs: Math.min(terms.timeoutMs, MAX_UPDATE_MS) }, now);
    const fetch = async (): Promise<TrustMaterial | undefined> => {
      try {
        const { fetchTrustedRoot } = await import('./tuf');
        return this.parse(await fetchTrustedRoot(this.instance, this.registries, lookup));
      } catch {
        terms.signal?.throwIfAborted();
        return undefined;
      }
    };
    // That the cache alone has no update must not keep a later look-up from asking the mirror.
    return terms.network === 'never' ? fetch() : this.updates.get(this.instance.mirror, lookup, fetch);
  }

  private parse(text: string): TrustMaterial {
    return getOrCompute(this.parsed, text, () => {
      const root = TrustedRoot.fromJSON(JSON.parse(text));
      if (!root.mediaType.includes('trustedroot')) throw new Error('Not a trusted root.');
      return toTrustMaterial(root);
    });
  }
}

/** A file is one root, or one on each line, as `gh attestation trusted-root` prints them. */
function rootsIn(text: string): string[] {
  const lines = text.trim().split(/\r?\n/).filter(Boolean);
  return lines.length > 1 && lines.every((line) => /^\{.*\}\s*$/.test(line)) ? lines : [text];
}
