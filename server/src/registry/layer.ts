// Reads one layer as a stream, and notes what it does to a few paths. Nothing of it is written to the disk.
import { posix } from 'node:path';
import { PassThrough, Readable, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import * as v from 'valibot';
import { MEGABYTE } from './oci';

/** The image's layers cannot tell. The message is a clause that follows "the image". */
export class Unreadable extends Error {}

/** A line of `/etc/passwd` or `/etc/group`, without its password field. Only a user's `gid` means anything. */
const AccountLine = v.object({ name: v.string(), id: v.number(), gid: v.number() });
export type AccountLine = v.InferOutput<typeof AccountLine>;

const Entry = v.variant('kind', [
  v.object({ kind: v.literal('file'), accounts: v.array(AccountLine) }),
  v.object({ kind: v.picklist(['symlink', 'hardlink']), target: v.string() }),
  v.object({ kind: v.picklist(['folder', 'other']) }),
]);

/** All paths are absolute. */
export const LayerNotes = v.object({
  entries: v.record(v.string(), Entry),
  /** The paths at or below which nothing of a lower layer shows: whiteouts and opaque folders. */
  hidden: v.array(v.string()),
});
export type LayerNotes = v.InferOutput<typeof LayerNotes>;

const MAX_FILE_BYTES = MEGABYTE;
const MAX_UNPACKED_BYTES = 4096 * MEGABYTE;
const CHUNK = { chunkSize: MEGABYTE / 4 };
const GZIP_MAGIC = '1f8b08';
const ZSTD_MAGIC = '28b52ffd';
const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';
const BROKEN = 'has a layer that cannot be unpacked';

/** `/`, `/etc` and `/etc/passwd` for the last of them. */
export function stepsTo(path: string): string[] {
  return path === '/' ? [path] : [...stepsTo(posix.dirname(path)), path];
}

/** Reads to the end: a later entry replaces an earlier one, and only then do the pieces prove their digest. */
export async function readLayer(
  pieces: AsyncGenerator<Uint8Array>,
  paths: readonly string[],
  signal: AbortSignal,
): Promise<LayerNotes> {
  const notes: LayerNotes = { entries: {}, hidden: [] };
  const watched = new Set(paths.flatMap(stepsTo));
  const tar = { hasEnded: false, isBroken: false };
  const parser = new Parser({
    // The parser would otherwise undo a second compression, which no runtime does.
    zstd: false,
    maxDecompressionRatio: 0,
    filter: (name) => watched.has(subjectOf(posix.resolve('/', name))),
    onReadEntry: (entry) => note(entry, notes),
    onwarn: () => (tar.isBroken = true),
  });
  parser.on('eof', () => (tar.hasEnded = true));
  parser.on('error', () => (tar.isBroken = true));

  let size = 0;
  for await (const chunk of unpacked(pieces)) {
    signal.throwIfAborted();
    size += chunk.length;
    if (size > MAX_UNPACKED_BYTES) throw new Unreadable('has a layer that unpacks to more than 4 GB');
    if (!tar.hasEnded) parser.write(chunk);
    if (tar.isBroken) throw new Unreadable(BROKEN);
  }
  return notes;
}

/** Goes by the first bytes, as runtimes do, since media types are often wrong. */
async function* unpacked(pieces: AsyncGenerator<Uint8Array>): AsyncGenerator<Buffer> {
  const first = await pieces.next();
  if (first.done) return;
  const unpacker = unpackerFor(Buffer.from(first.value.subarray(0, 4)).toString('hex'));
  const source = Readable.from(pieces, { highWaterMark: 1 });
  let given = first.value.length;
  source.on('error', (error) => unpacker.destroy(error));
  unpacker.write(first.value);
  try {
    source.pipe(unpacker);
    source.on('data', (piece: Uint8Array) => (given += piece.length));
    yield* unpacker as AsyncIterable<Buffer>;
    // An unpacker that stops early has left files unseen, and the digest unchecked.
    const taken = 'bytesWritten' in unpacker ? unpacker.bytesWritten : given;
    if (!source.readableEnded || taken !== given) throw new Unreadable(BROKEN);
  } catch (error) {
    throw source.errored ?? (error instanceof Unreadable ? error : new Unreadable(BROKEN));
  } finally {
    source.destroy();
  }
}

function unpackerFor(magic: string): Transform {
  if (magic.startsWith(GZIP_MAGIC)) return zlib.createGunzip(CHUNK);
  if (magic !== ZSTD_MAGIC) return new PassThrough();
  const { createZstdDecompress } = zlib as { createZstdDecompress?: (options: typeof CHUNK) => Transform };
  if (!createZstdDecompress) throw new Unreadable('has a zstd layer, which takes Node 22.15 or later to read');
  return createZstdDecompress(CHUNK);
}

/** The path that an entry is about. For a whiteout, that is not its own. */
function subjectOf(path: string): string {
  const { dir, base } = posix.parse(path);
  if (base === OPAQUE) return dir;
  return base.startsWith(WHITEOUT) ? posix.join(dir, base.slice(WHITEOUT.length)) : path;
}

function note(entry: ReadEntry, { entries, hidden }: LayerNotes): void {
  const path = posix.resolve('/', entry.path);
  const subject = subjectOf(path);
  const { type, linkpath = '' } = entry;
  if (subject !== path) {
    if (!hidden.includes(subject)) hidden.push(subject);
  } else if (type === 'SymbolicLink' || type === 'Link') {
    entries[path] = { kind: type === 'Link' ? 'hardlink' : 'symlink', target: linkpath };
  } else {
    entries[path] = { kind: type === 'Directory' ? 'folder' : 'other' };
    if ((type === 'File' || type === 'OldFile') && entry.size <= MAX_FILE_BYTES) {
      const chunks: Buffer[] = [];
      entry.on('end', () => (entries[path] = { kind: 'file', accounts: accountsIn(Buffer.concat(chunks).toString()) }));
      entry.on('data', (chunk: Buffer) => chunks.push(chunk));
    }
  }
  entry.resume();
}

/** Runtimes read a number that they cannot parse as 0. */
function accountsIn(text: string): AccountLine[] {
  const numberIn = (field: string): number => (/^[-+]?\d{1,18}$/.test(field) ? Number(field) : 0);
  return text.split('\n').flatMap((line) => {
    const [name = '', , id, gid] = line.trim().split(':');
    if (id === undefined || name.startsWith('#')) return [];
    return { name, id: numberIn(id), gid: numberIn(gid ?? '') };
  });
}
