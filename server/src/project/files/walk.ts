import fs from 'node:fs';
import path from 'node:path';
import { isInside, isKustomization, isManifestName } from './paths';

export interface WalkOptions {
  /** A symbolic link to a file counts only if that file is in here. Links to folders are never followed. */
  readonly root: string;
  readonly skip: (file: string, isFolder: boolean) => boolean;
}

export interface Listing {
  readonly folder: string;
  /** Its YAML and JSON files. */
  readonly files: readonly string[];
  /** How many entries of any kind it has: the cost of listing it. */
  readonly size: number;
  readonly error?: unknown;
}

/** One folder at a time and the nearest first, so that a caller can pause, or stop early with the best part done. */
export function* walk(start: string, { root, skip }: WalkOptions): Generator<Listing> {
  const folders = [start];
  for (const folder of folders) {
    let entries: fs.Dirent[];
    try {
      entries = fs.readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      yield { folder, files: [], size: 0, error };
      continue;
    }
    const files: string[] = [];
    for (const entry of entries) {
      const isFolder = entry.isDirectory();
      if (!isFolder && !isManifestName(entry.name) && !isKustomization(entry.name)) continue;
      const file = path.join(folder, entry.name);
      if (skip(file, isFolder)) continue;
      if (isFolder) folders.push(file);
      else if (entry.isFile() || (entry.isSymbolicLink() && addsFile(file, start, root))) files.push(file);
    }
    yield { folder, files, size: entries.length };
  }
}

/** A link to a file that the walk meets anyway would only repeat it. */
function addsFile(link: string, start: string, root: string): boolean {
  try {
    const target = fs.realpathSync(link);
    const repeats = isManifestName(target) && isInside(fs.realpathSync(start), target) && !isKustomization(link);
    return !repeats && isInside(fs.realpathSync(root), target) && fs.statSync(target).isFile();
  } catch {
    return false;
  }
}

export function isFolder(file: string): boolean {
  return statOf(file)?.isDirectory() ?? false;
}

export function statOf(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
