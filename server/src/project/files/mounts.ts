// Other repositories, which appear as folders of a project that are on no disk.
import path from 'node:path';
import type { EntryInfo, FileTree, ListedEntry } from './tree';

export interface MountedTree {
  readonly tree: FileTree;
  /** For a tree that is put together from others: the file that each of its own is a copy of. */
  readonly origins?: ReadonlyMap<string, string>;
}

const ID_LENGTH = 12;
const MOUNT_POINT = new RegExp(String.raw`^.*~[\da-f]{${ID_LENGTH}}(?=[\\/]|$)`);

/** A tree with others mounted in it. None of those ever changes, since each is named for its content. */
export class Mounts implements FileTree {
  private readonly mounted = new Map<string, MountedTree>();

  constructor(public base: FileTree) {}

  get isCommitted(): boolean | undefined {
    return this.base.isCommitted;
  }

  /** Gives a folder such as `shop~3f2a9c0d1e4b`. `hash` is in hexadecimal, and `make` is called only for a new one. */
  mount(parent: string, name: string, hash: string, make: (root: string) => MountedTree): string {
    const root = path.join(parent, `${name.replace(/[^\w.-]/g, '-')}~${hash.slice(-ID_LENGTH)}`);
    if (!this.mounted.has(root)) this.mounted.set(root, make(root));
    return root;
  }

  /** The top folder of the mounted tree that the entry is in, if it is in one. */
  rootOf(entry: string): string | undefined {
    const root = this.mounted.size > 0 ? MOUNT_POINT.exec(entry)?.[0] : undefined;
    return root !== undefined && this.mounted.has(root) ? root : undefined;
  }

  originsAt(entry: string): MountedTree['origins'] {
    return this.mounted.get(this.rootOf(entry) ?? '')?.origins;
  }

  /** The file itself, unless it is a copy. */
  originOf(file: string): string {
    return this.originsAt(file)?.get(file) ?? file;
  }

  info(entry: string): EntryInfo | undefined {
    return this.treeOf(entry).info(entry);
  }

  list(folder: string): readonly ListedEntry[] {
    return this.treeOf(folder).list(folder);
  }

  bytes(file: string): Buffer {
    return this.treeOf(file).bytes(file);
  }

  realPath(entry: string): string {
    return this.treeOf(entry).realPath(entry);
  }

  private treeOf(entry: string): FileTree {
    return this.mounted.get(this.rootOf(entry) ?? '')?.tree ?? this.base;
  }
}

/** A folder of a tree, under another name. */
export function movedTree(tree: FileTree, folder: string, root: string): FileTree {
  const real = tree.realPath(folder);
  const source = (entry: string): string => path.join(real, path.relative(root, entry));
  return {
    info: (entry) => tree.info(source(entry)),
    list: (entry) => tree.list(source(entry)),
    bytes: (entry) => tree.bytes(source(entry)),
    realPath: (entry) => path.resolve(root, path.relative(real, tree.realPath(source(entry)))),
  };
}
