// A checkout as it was at a commit. Only the files that have changed since are taken from git, and the rest from the disk.
import path from 'node:path';
import { attempt } from '../../util/attempt';
import { listCommit, placedIn, readCommit } from './commit';
import { askGit } from './git';
import { type LazyContent, MemoryTree } from './memory-tree';
import { isInside } from './paths';
import { isRepository } from './roots';
import { DISK, type FileTree } from './tree';

export class EarlierCheckout {
  /** The files and folders that git tracks neither at the commit nor now, be they ignored or not. */
  readonly untracked: string[] = [];
  private readonly edited = new Set<string>();
  private readonly files = new Map<string, Buffer | LazyContent>();
  private readonly links = new Map<string, string>();

  private constructor(private readonly root: string) {}

  /** Nothing if the clone lacks the commit, or a file of it. */
  static at(root: string, commit: string): EarlierCheckout | undefined {
    const checkout = new EarlierCheckout(root);
    return checkout.addRepository(root, commit) ? checkout : undefined;
  }

  /** The files and folders that differ now, and the links that lead to any of those. */
  get changed(): string[] {
    const changed = new Set([...this.edited, ...this.untracked]);
    for (const one of changed) {
      for (const [link, target] of this.links) {
        const leadsTo = path.resolve(path.dirname(link), target);
        if (isInside(leadsTo, one) || isInside(one, leadsTo)) changed.add(link);
      }
    }
    return [...changed];
  }

  hasEdited(file: string): boolean {
    return this.edited.has(file);
  }

  /** Takes a file that the commit lacks as if it had been there. */
  keep(file: string): void {
    if (!this.files.has(file) && !this.edited.has(file)) this.files.set(file, onDisk(file));
  }

  /** Git's own folders, and all that is outside the repository, are those of the disk. */
  get tree(): FileTree {
    const { root, files } = this;
    const earlier = new MemoryTree(files, this.links);
    const realRoot = DISK.realPath(root);
    const ask = <T>(entry: string, question: (tree: FileTree, entry: string) => T): T => {
      // The way to the root may lead through a link, and then each file has two paths.
      const own = isInside(realRoot, entry) ? root + entry.slice(realRoot.length) : entry;
      const isEarlier = isInside(root, own) && !own.slice(root.length).split(path.sep).includes('.git');
      return isEarlier ? question(earlier, own) : question(DISK, entry);
    };
    const isOnDisk = (tree: FileTree, file: string): boolean => !Buffer.isBuffer(files.get(tree.realPath(file)));
    return {
      isCommitted: true,
      info: (entry) =>
        ask(entry, (tree, own) => {
          const info = tree.info(own);
          return info?.kind === 'file' && isOnDisk(tree, own) ? DISK.info(tree.realPath(own)) : info;
        }),
      list: (folder) => ask(folder, (tree, own) => tree.list(own)),
      bytes: (file) => ask(file, (tree, own) => tree.bytes(own)),
      realPath: (entry) =>
        ask(entry, (tree, own) =>
          tree === DISK ? DISK.realPath(own) : realRoot + tree.realPath(own).slice(root.length),
        ),
    };
  }

  private addRepository(repository: string, commit: string): boolean {
    const entries = listCommit(repository, commit);
    const status = entries && statusOf(repository, commit);
    if (!status) return false;
    const present = entries.filter(({ name }) => !status.leftOut.has(name));
    const contents = readCommit(
      repository,
      present.filter(({ name, kind }) => kind === 'link' || status.touched.has(name)),
    );
    if (!contents) return false;

    const pathOf = (name: string): string => path.resolve(repository, name);
    this.untracked.push(...status.untracked.map(pathOf));
    for (const name of status.touched) this.edited.add(pathOf(name));
    for (const [link, target] of placedIn(repository, contents.links)) this.links.set(link, target);
    for (const [file, { name, kind, id }] of placedIn(
      repository,
      present.map((entry) => [entry.name, entry]),
    )) {
      if (kind === 'file') this.addFile(file, contents.files.get(name));
      if (kind !== 'submodule' || !isRepository(DISK, file)) continue;
      // Where its commit is missing, all that it holds now is new.
      if (this.addRepository(file, id)) this.edited.delete(file);
      else this.edited.add(file);
    }
    return true;
  }

  /** Git also names a file that was only touched, or was checked out with other line endings. */
  private addFile(file: string, committed: Buffer | undefined): void {
    const linesOf = (bytes: Buffer): string => bytes.toString('latin1').replaceAll('\r\n', '\n');
    const isSame = !committed || attempt(() => linesOf(committed) === linesOf(DISK.bytes(file)))?.value;
    this.files.set(file, isSame ? onDisk(file) : committed);
    if (isSame) this.edited.delete(file);
  }
}

/** Its length is not asked for, since `info` goes to the disk. */
function onDisk(file: string): LazyContent {
  return { length: 0, read: () => DISK.bytes(file) };
}

interface Status {
  /** Those that may differ from the commit. */
  readonly touched: ReadonlySet<string>;
  readonly untracked: readonly string[];
  /** Those that a sparse checkout lacks. */
  readonly leftOut: ReadonlySet<string>;
}

/** By names from the repository's top. It writes nothing, and runs none of the filters that the repository's settings name. */
function statusOf(repository: string, commit: string): Status | undefined {
  const list = (...args: string[]): string[] | undefined =>
    askGit(repository, args)?.toString().split('\0').slice(0, -1);
  const filters = list('config', '-z', '--name-only', '--get-regexp', String.raw`^filter\.`) ?? [];
  const withoutFilters = filters.flatMap((name) => ['-c', `${name}=`]);
  const differing = list(
    ...withoutFilters,
    'diff-index',
    '-z',
    '--name-only',
    '--ignore-submodules=dirty',
    commit,
    '--',
  );
  const tagged = list('ls-files', '-z', '-v', '--cached', '--others', '--directory');
  if (!differing || !tagged) return undefined;
  const withTag = (tag: RegExp): string[] => tagged.filter((line) => tag.test(line)).map((line) => line.slice(2));
  // Git has been told not to look at these, so they may differ unseen.
  const unwatched = withTag(/^[a-zS]/);
  const leftOut = new Set(unwatched.filter((name) => !DISK.info(path.join(repository, name))));
  return {
    touched: new Set([...differing, ...unwatched].filter((name) => !leftOut.has(name))),
    untracked: withTag(/^\?/),
    leftOut,
  };
}
