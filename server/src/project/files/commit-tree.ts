// A repository as it was at a commit, without touching the checkout.
import path from 'node:path';
import { askGit } from './git';
import { MemoryTree } from './memory-tree';
import { isInside } from './paths';
import { DISK, type FileTree } from './tree';

const BLOB = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s;
const LINK_MODE = '120000';

/** Git's own folder, and all that is outside the repository, are those of the disk. Nothing if there is no such commit. */
export function commitTree(root: string, revision: string): FileTree | undefined {
  const listing = askGit(root, ['ls-tree', '-r', '-l', '-z', '--end-of-options', revision])?.toString();
  const blobs = (listing?.split('\0') ?? []).map((line) => BLOB.exec(line)).filter((match) => match !== null);
  const contents = askGit(root, ['cat-file', '--batch='], blobs.map(([, , id]) => `${id}\n`).join(''));
  if (listing === undefined || !contents) return undefined;

  const files = new Map<string, Buffer>();
  const links = new Map<string, string>();
  let end = -1;
  for (const [, mode, , size, name = ''] of blobs) {
    // A line break ends the blob before, and another the empty heading of this one.
    const start = end + 2;
    end = start + Number(size);
    if (mode === LINK_MODE) links.set(path.join(root, name), contents.toString('utf8', start, end));
    else files.set(path.join(root, name), contents.subarray(start, end));
  }
  const committed = new MemoryTree(files, links);
  const treeOf = (entry: string): FileTree =>
    isInside(root, entry) && !isInside(path.join(root, '.git'), entry) ? committed : DISK;
  return {
    isCommitted: true,
    info: (entry) => treeOf(entry).info(entry),
    list: (folder) => treeOf(folder).list(folder),
    bytes: (file) => treeOf(file).bytes(file),
    realPath: (entry) => treeOf(entry).realPath(entry),
  };
}
