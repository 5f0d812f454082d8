// Reads the files of a commit, without touching the checkout.
import path from 'node:path';
import { askGit } from './git';
import { isInside } from './paths';

/** Files by their names from the top, with `/`. */
export interface TreeContents {
  readonly files: Map<string, Buffer>;
  /** Where each symbolic link leads. */
  readonly links: Map<string, string>;
}

export interface CommitEntry {
  readonly name: string;
  readonly kind: 'file' | 'link' | 'submodule';
  /** That of its content or, for a submodule, of its commit. */
  readonly id: string;
  readonly size: number;
}

const ENTRY = /^(\d+) \w+ (\w+) +(\d+|-)\t(.*)$/s;
const KINDS: Readonly<Record<string, CommitEntry['kind']>> = { 120000: 'link', 160000: 'submodule' };

/** Nothing if there is no such commit, or the clone lacks one of its files. */
export function listCommit(repository: string, revision: string): CommitEntry[] | undefined {
  const printed = askGit(repository, ['ls-tree', '-r', '-l', '-z', '--end-of-options', revision]);
  const matches = printed
    ?.toString()
    .split('\0')
    .slice(0, -1)
    .map((line) => ENTRY.exec(line));
  if (!matches?.every((match) => match !== null)) return undefined;
  return matches.map(([, mode = '', id = '', size, name = '']) => ({
    name,
    kind: KINDS[mode] ?? 'file',
    id,
    size: Number(size) || 0,
  }));
}

/** Without the submodules. Nothing if git fails. */
export function readCommit(repository: string, entries: readonly CommitEntry[]): TreeContents | undefined {
  const blobs = entries.filter(({ kind }) => kind !== 'submodule');
  const printed = askGit(repository, ['cat-file', '--batch='], blobs.map(({ id }) => `${id}\n`).join(''));
  if (!printed) return undefined;

  const contents: TreeContents = { files: new Map(), links: new Map() };
  let end = -1;
  for (const { name, kind, size } of blobs) {
    // A line break ends the blob before, and another the empty heading of this one.
    const start = end + 2;
    end = start + size;
    if (kind === 'link') contents.links.set(name, printed.toString('utf8', start, end));
    else contents.files.set(name, printed.subarray(start, end));
  }
  return contents;
}

/** The same by absolute path, without any name that would lead out of the folder. */
export function placedIn<T>(folder: string, byName: Iterable<readonly [string, T]>): Map<string, T> {
  const placed = Array.from(byName, ([name, item]): [string, T] => [path.join(folder, name), item]);
  return new Map(placed.filter(([file]) => isInside(folder, file)));
}
