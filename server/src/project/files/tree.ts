// The one way to a project's files, wherever they are: on the disk, in an editor, in a commit or in an archive.
import fs from 'node:fs';
import { attempt } from '../../util/attempt';

export interface EntryInfo {
  readonly kind: 'file' | 'folder' | 'other';
  readonly size: number;
  /** Changes whenever the file is written or replaced. */
  readonly stamp: string;
}

export interface ListedEntry {
  readonly name: string;
  readonly kind: EntryInfo['kind'] | 'link';
}

/** Paths are absolute. All but `info` throw for one that cannot be read. */
export interface FileTree {
  /** It follows links. Nothing if there is no such entry. */
  info(entry: string): EntryInfo | undefined;
  list(folder: string): readonly ListedEntry[];
  bytes(file: string): Buffer;
  /** With every link on the way followed. */
  realPath(entry: string): string;
  /** Git tracks every file of it, so none is ignored. */
  readonly isCommitted?: boolean;
}

export const DISK: FileTree = {
  info(entry) {
    const stats = attempt(() => fs.statSync(entry, { throwIfNoEntry: false }))?.value;
    return stats && { kind: kindOf(stats), size: stats.size, stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}` };
  },
  list: (folder) =>
    fs
      .readdirSync(folder, { withFileTypes: true })
      .map((entry) => ({ name: entry.name, kind: entry.isSymbolicLink() ? 'link' : kindOf(entry) })),
  bytes: (file) => fs.readFileSync(file),
  realPath: (entry) => fs.realpathSync.native(entry),
};

function kindOf(entry: fs.Stats | fs.Dirent): EntryInfo['kind'] {
  return entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : 'other';
}

export function isFolder(tree: FileTree, entry: string): boolean {
  return tree.info(entry)?.kind === 'folder';
}
