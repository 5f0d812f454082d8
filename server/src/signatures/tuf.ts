import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { BaseFetcher, Updater } from 'tuf-js';
import { DownloadHTTPError } from 'tuf-js/dist/error.js';
import * as v from 'valibot';
import { jsonCodec } from '../registry/cache';
import { MINUTE_MS, type Lookup } from '../registry/lookup';
import { MEGABYTE } from '../registry/oci';
import type { Registries } from '../registry/registries';
import type { SigstoreInstance } from './public-sigstore';

const MAX_AGE_MS = 24 * 60 * MINUTE_MS;
const MAX_FILE_BYTES = 5 * MEGABYTE;
/** Object stores answer 403 for a file that does not exist, such as the next version of the root. */
const ABSENT = [403, 404];
const FILE = jsonCodec(v.nullable(v.string()));

/**
 * The current `trusted_root.json`. The cache holds only the repository's signed files, and they are verified from the
 * shipped root each time, so that writing to the cache is not a way to be trusted.
 */
export async function fetchTrustedRoot(
  instance: SigstoreInstance,
  registries: Registries,
  lookup: Lookup,
): Promise<string> {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), 'podmit-tuf-'));
  try {
    await fs.writeFile(path.join(folder, 'root.json'), instance.tufRoot);
    const updater = new Updater({
      metadataDir: folder,
      targetDir: folder,
      metadataBaseUrl: instance.mirror,
      targetBaseUrl: `${instance.mirror}/targets`,
      fetcher: new GuardedFetcher(registries, lookup),
    });
    const target = await updater.getTargetInfo('trusted_root.json');
    if (!target) throw new Error('The TUF repository has no trusted root.');
    return await fs.readFile(await updater.downloadTarget(target), 'utf8');
  } finally {
    await fs.rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

class GuardedFetcher extends BaseFetcher {
  constructor(
    private readonly registries: Registries,
    private readonly lookup: Lookup,
  ) {
    super();
  }

  override async fetch(url: string): Promise<ReadableStream<Uint8Array<ArrayBuffer>>> {
    const question = { key: `tuf ${url}`, codec: FILE, maxAgeMs: () => MAX_AGE_MS, ask: () => this.download(url) };
    const { value } = await this.registries.cache.answer(question, this.lookup);
    if (value === null) throw new DownloadHTTPError('Not found', 404);
    return new Blob([value]).stream();
  }

  private async download(url: string): Promise<string | null> {
    const { network } = this.registries;
    const response = await network.send({ url: new URL(url), maxBytes: MAX_FILE_BYTES }, this.lookup);
    if (ABSENT.includes(response.status)) return null;
    if (response.status !== 200) throw network.giveUp(response, this.lookup);
    return Buffer.from(response.body).toString();
  }
}
