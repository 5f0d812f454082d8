import path from 'node:path';
import { isCheckedName, isInside, isKustomization, isManifestName } from './paths';
import type { FileTree, ListedEntry } from './tree';

export interface WalkOptions {
  /** A symbolic link to a file counts only if that file is in here. Links to folders are never followed. */
  readonly root: string;
  readonly skip: (file: string, isFolder: boolean) => boolean;
  /** Which names of files are listed. By default those that Podmit checks. */
  readonly isWanted?: (name: string) => boolean;
}

export interface FolderListing {
  readonly folder: string;
  /** Its files that are wanted. */
  readonly files: readonly string[];
  /** How many entries of any kind it has: the cost of listing it. */
  readonly size: number;
  readonly error?: unknown;
}

/** One folder at a time and the nearest first, so that a caller can stop early with the best part done. */
export function* walk(
  tree: FileTree,
  start: string,
  { root, skip, isWanted = isCheckedName }: WalkOptions,
): Generator<FolderListing> {
  const folders = [start];
  for (const folder of folders) {
    let entries: readonly ListedEntry[];
    try {
      entries = tree.list(folder);
    } catch (error) {
      yield { folder, files: [], size: 0, error };
      continue;
    }
    const files: string[] = [];
    for (const entry of entries) {
      const isFolder = entry.kind === 'folder';
      if (!isFolder && !isWanted(entry.name)) continue;
      const file = path.join(folder, entry.name);
      if (skip(file, isFolder)) continue;
      if (isFolder) folders.push(file);
      else if (entry.kind === 'file' || (entry.kind === 'link' && addsFile(tree, file, start, root))) files.push(file);
    }
    yield { folder, files, size: entries.length };
  }
}

/** A link to a file that the walk meets anyway would only repeat it. */
function addsFile(tree: FileTree, link: string, start: string, root: string): boolean {
  try {
    const target = tree.realPath(link);
    const repeats = isManifestName(target) && isInside(tree.realPath(start), target) && !isKustomization(link);
    return !repeats && isInside(tree.realPath(root), target) && tree.info(target)?.kind === 'file';
  } catch {
    return false;
  }
}
