// Reads a packed chart into memory.
import { unpack } from '../remote/archive';
import { MAX_UNPACKED_BYTES } from './chart';

/** A chart's files by their name within its folder. Throws if the archive is no chart, too large, or leads outside. */
export function unpackChart(archive: Uint8Array): Map<string, Buffer> {
  const inFolder = [...unpack(archive, MAX_UNPACKED_BYTES)].filter(([name]) => name.includes('/'));
  const files = new Map(inFolder.map(([name, content]) => [name.slice(name.indexOf('/') + 1), content]));
  if (!files.has('Chart.yaml')) throw new Error('it has no Chart.yaml');
  return files;
}
