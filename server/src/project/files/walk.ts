import fs from 'node:fs';
import path from 'node:path';
import { isInside, isKustomization, isManifestName, isManifestOrKustomization, isSamePath, upwards } from './paths';
import { readText } from './text';

export interface WalkOptions {
  /** A symbolic link to a file counts only if that file is in here. Links to folders are never followed. */
  readonly root: string;
  readonly skip: (file: string, isFolder: boolean) => boolean;
  /** Which names of files are listed. By default those of manifests and kustomizations. */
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

/** One folder at a time and the nearest first, so that a caller can pause, or stop early with the best part done. */
export function* walk(
  start: string,
  { root, skip, isWanted = isManifestOrKustomization }: WalkOptions,
): Generator<FolderListing> {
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
      if (!isFolder && !isWanted(entry.name)) continue;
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

/**
 * The git repository around a folder; else the outermost of the working folders that holds it; else the folder. A
 * submodule is part of the repository around it, unless the user works only within the submodule.
 */
export function projectRoot(folder: string, workingFolders: readonly string[]): string {
  const [outermost] = workingFolders.filter((working) => isInside(working, folder)).sort((a, b) => a.length - b.length);
  const isTop = (candidate: string): boolean =>
    isRepository(candidate) && (!outermost || isInside(candidate, outermost) || !isSubmodule(candidate));
  return [...upwards(folder)].find(isTop) ?? outermost ?? folder;
}

export function isRepository(folder: string): boolean {
  return statOf(path.join(folder, '.git')) !== undefined;
}

/** Whether a folder below a project's root is a project of its own. */
export function isOtherProject(folder: string): boolean {
  return isRepository(folder) && !isSubmodule(folder);
}

function isSubmodule(repository: string): boolean {
  const parent = [...upwards(path.dirname(repository))].find(isRepository);
  if (!parent) return false;
  const listed = (readText(path.join(parent, '.gitmodules')).text ?? '').matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm);
  return [...listed].some(([, name = '']) => isSamePath(path.join(parent, name), repository));
}

/** Changes whenever the file is written or replaced. */
export function stampOf(file: string): string | undefined {
  const stats = statOf(file);
  return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}
