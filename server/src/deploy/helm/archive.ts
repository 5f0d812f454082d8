// Reads a packed chart into memory. Nothing of it is written anywhere by its own name.
import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { MAX_UNPACKED_BYTES } from './chart';

/** A chart's files by their name within its folder. Throws if the archive is no chart, too large, or leads outside. */
export function unpackChart(archive: Uint8Array): Map<string, Buffer> {
  const chunksByName = new Map<string, Buffer[]>();
  const onReadEntry = (entry: ReadEntry): void => {
    const chunks: Buffer[] = [];
    if (entry.type === 'File' || entry.type === 'OldFile') chunksByName.set(entry.path, chunks);
    entry.on('data', (chunk: Buffer) => chunks.push(chunk));
  };
  const unzipped = gunzipSync(archive, { maxOutputLength: MAX_UNPACKED_BYTES });
  // The parser would unpack a second layer of compression, without any limit.
  if (unzipped.toString('latin1', 257, 262) !== 'ustar') throw new Error('it is no tar archive');
  new Parser({ onReadEntry, strict: true }).end(unzipped);

  const files = new Map<string, Buffer>();
  for (const [name, chunks] of chunksByName) {
    const [, ...steps] = name.split(/[/\\]/).filter((step) => step !== '.');
    if (steps.some((step) => step === '' || step === '..' || step.includes(':'))) {
      throw new Error(`it has the file ${name}, which is outside its folder`);
    }
    if (steps.length > 0) files.set(steps.join('/'), Buffer.concat(chunks));
  }
  if (!files.has('Chart.yaml')) throw new Error('it has no Chart.yaml');
  return files;
}
