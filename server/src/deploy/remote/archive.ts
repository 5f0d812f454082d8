// Reads a gzipped tar archive into memory. Nothing of it is written anywhere by its own name.
import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';

/**
 * Its regular files by name. Throws if it is no such archive, is too large, or leads outside its folder. In one that is
 * `rooted`, each name starts with a slash.
 */
export function unpack(archive: Uint8Array, maxBytes: number, { rooted = false } = {}): Map<string, Buffer> {
  const chunksByName = new Map<string, Buffer[]>();
  const onReadEntry = (entry: ReadEntry): void => {
    const chunks: Buffer[] = [];
    if (entry.type === 'File' || entry.type === 'OldFile') chunksByName.set(entry.path, chunks);
    entry.on('data', (chunk: Buffer) => chunks.push(chunk));
  };
  const unzipped = gunzipSync(archive, { maxOutputLength: maxBytes });
  // The parser would unpack a second layer of compression, without any limit.
  if (unzipped.toString('latin1', 257, 262) !== 'ustar') throw new Error('it is no tar archive');
  new Parser({ onReadEntry, strict: true }).end(unzipped);

  const files = new Map<string, Buffer>();
  for (const [name, chunks] of chunksByName) {
    const steps = name
      .split(/[/\\]/)
      .slice(rooted ? 1 : 0)
      .filter((step) => step !== '.');
    if (steps.some((step) => step === '' || step === '..' || /^[a-z]:/i.test(step))) {
      throw new Error(`it has the file ${name}, which is outside its folder`);
    }
    files.set(steps.join('/'), Buffer.concat(chunks));
  }
  return files;
}
