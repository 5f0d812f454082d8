import path from 'node:path';
import { isInside, upwards } from './files/paths';
import { statOf } from './files/walk';

/** The git repository around a folder; else the outermost of the working folders that holds it; else the folder. */
export function projectRoot(folder: string, workingFolders: readonly string[]): string {
  const repository = [...upwards(folder)].find((candidate) => statOf(path.join(candidate, '.git')));
  const [outermost] = workingFolders.filter((working) => isInside(working, folder)).sort((a, b) => a.length - b.length);
  return repository ?? outermost ?? folder;
}
