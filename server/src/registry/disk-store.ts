// One file for each entry. Processes share the folder without locks: a file appears whole, by a rename, or not at all.
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, readSync, renameSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import envPaths from 'env-paths';
import { attempt } from '../util/attempt';
import { sha256 } from '../util/digest';
import { MEGABYTE } from './oci';

export interface Entry {
  /** Milliseconds since the epoch. */
  readonly at: number;
  readonly content: Uint8Array;
}

/** Raise this when the layout of a file, or the meaning of any key or content, changes. */
const FORMAT = 'v1';
/** A file is a SHA-256 checksum of the key and the rest, the time as a double, and the content. */
const CHECKSUM_BYTES = 32;
const HEADER_BYTES = CHECKSUM_BYTES + 8;
const OWN_FILE = /^[\da-f]{64}(?:\.[\da-f-]+\.tmp)?$/;
const BLOCK_BYTES = 4096;

/** `PODMIT_CACHE_DIR`, or else the user's cache folder. */
export function cacheFolder(env: NodeJS.ProcessEnv = process.env): string {
  return env['PODMIT_CACHE_DIR'] || envPaths('podmit', { suffix: '' }).cache;
}

export class DiskStore {
  private readonly folder: string;

  constructor(
    cacheDir: string,
    private readonly maxBytes = 256 * MEGABYTE,
    /** Each name is a store with a limit of its own. */
    name = 'registry',
  ) {
    this.folder = path.resolve(cacheDir, `${name}-${FORMAT}`);
  }

  /** Nothing for an entry that is missing or damaged. */
  async read(key: string): Promise<Entry | undefined> {
    const file = this.fileOf(key);
    return entryIn(key, existsSync(file) ? await fs.readFile(file).catch(() => undefined) : undefined);
  }

  readSync(key: string): Entry | undefined {
    return entryIn(key, attempt(() => readFileSync(this.fileOf(key)))?.value);
  }

  /** Of an entry that has been read whole, and so is known to be sound. Throws if it has gone since. */
  readPart(key: string, start: number, length: number): Buffer {
    const part = Buffer.alloc(length);
    const descriptor = openSync(this.fileOf(key), 'r');
    try {
      if (readSync(descriptor, part, 0, length, HEADER_BYTES + start) < length) throw new Error('it is cut short');
      return part;
    } finally {
      closeSync(descriptor);
    }
  }

  /** Returns whether it was stored. A full or read-only disk is no reason to fail a look-up. */
  async write(key: string, { at, content }: Entry): Promise<boolean> {
    const data = Buffer.concat([Buffer.alloc(HEADER_BYTES), content]);
    data.writeDoubleBE(at, CHECKSUM_BYTES);
    checksum(key, data.subarray(CHECKSUM_BYTES)).copy(data);

    const file = this.fileOf(key);
    const temporary = `${file}.${randomUUID()}.tmp`;
    try {
      // Most entries are a few hundred bytes, which take longer to hand to another thread than to write.
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(temporary, data, { mode: 0o600 });
      renameSync(temporary, file);
    } catch {
      await remove(temporary);
      return false;
    }
    // By chance, once for every sixteenth of the limit written, so that short-lived processes need no shared count.
    if (Math.random() < (16 * onDisk(data.length)) / this.maxBytes) await this.prune();
    return true;
  }

  delete(key: string): Promise<void> {
    return remove(this.fileOf(key));
  }

  /** Removes the oldest files until a quarter of the limit is free. */
  private async prune(): Promise<void> {
    const names = await fs.readdir(this.folder).catch(() => []);
    const files = names.filter((name) => OWN_FILE.test(name)).map((name) => path.join(this.folder, name));
    const found = await Promise.all(
      files.map((file) =>
        fs.stat(file).then(
          ({ size, mtimeMs }) => [{ file, size, mtimeMs }],
          () => [],
        ),
      ),
    );
    let total = 0;
    for (const { file, size } of found.flat().sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      total += onDisk(size);
      if (total > this.maxBytes * 0.75) await remove(file);
    }
  }

  fileOf(key: string): string {
    return path.join(this.folder, sha256(key));
  }
}

function entryIn(key: string, data: Buffer | undefined): Entry | undefined {
  if (!data || !checksum(key, data.subarray(CHECKSUM_BYTES)).equals(data.subarray(0, CHECKSUM_BYTES))) return undefined;
  return { at: data.readDoubleBE(CHECKSUM_BYTES), content: data.subarray(HEADER_BYTES) };
}

function checksum(key: string, data: Uint8Array): Buffer {
  return createHash('sha256').update(`${key}\0`).update(data).digest();
}

function onDisk(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}

/** Another process may have removed the file or, on Windows, hold it open. */
function remove(file: string): Promise<void> {
  return fs.unlink(file).catch(() => {});
}
