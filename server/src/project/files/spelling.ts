// On Windows and macOS a file answers to its name in any letter case. Podmit compares paths as text, so it uses only one.
import path from 'node:path';
import { attempt } from '../../util/attempt';
import { DISK } from './tree';

const CASE_COUNTS = process.platform === 'linux';

/** For an absolute path from the user or an editor. It follows no link, and what does not exist stays as it is. */
export function asOnDisk(entry: string): string {
  if (CASE_COUNTS) return entry;
  const real = attempt(() => DISK.realPath(entry))?.value;
  if (real !== undefined && hasSameLetters(real, entry)) return real;
  const parent = path.dirname(entry);
  if (parent === entry) return entry.replace(/^[a-z]:/, (drive) => drive.toUpperCase());

  // There is a link on the way, or a drive that stands for a folder. Only a listing then has the name.
  const given = path.basename(entry);
  const names = (real === undefined ? [] : (attempt(() => DISK.list(parent))?.value ?? [])).map(({ name }) => name);
  const name = names.includes(given) ? given : names.find((one) => hasSameLetters(one, given));
  return path.join(asOnDisk(parent), name ?? given);
}

/** The same for all spellings that may name one file. It does not ask the disk. */
export function spellingKey(entry: string): string {
  return CASE_COUNTS ? entry : entry.toLowerCase();
}

export function hasSameLetters(a: string, b: string): boolean {
  return spellingKey(a) === spellingKey(b);
}
