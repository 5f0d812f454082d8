import path from 'node:path';
import which from 'which';
import { isSamePath } from './files/paths';

/** The path of a program on PATH. One in the working folder does not count, since that is the untrusted project. */
export function findOnPath(name: string): string | undefined {
  // Windows looks in the working folder first, as does a relative entry of PATH.
  const folders = (process.env.PATH ?? '').split(path.delimiter).map((entry) => entry.replaceAll('"', ''));
  const isOnPath = (file: string): boolean =>
    folders.some((folder) => path.isAbsolute(folder) && isSamePath(folder, path.dirname(file)));
  const file = which.sync(name, { all: true, nothrow: true })?.find(isOnPath);
  return file && path.resolve(file);
}
