// What a target may read: real files and folders of the project or of a fetched repository, and nothing else.
import path from 'node:path';
import { isInside, relativePath } from '../project/files/paths';
import { hasSameLetters } from '../project/files/spelling';
import type { TrackedReads } from '../project/files/tracked-reads';
import type { FileTree } from '../project/files/tree';
import { COPY_CURE } from './not-rendered';

export type PathLookup =
  | { readonly kind: 'file' | 'folder'; readonly path: string }
  /** `reason` follows the name: "names x, which does not exist". */
  | { readonly kind: 'refused'; readonly reason: string; readonly cure?: string; readonly isLeftOut?: true };

/** The reason for a path at which there is nothing. */
export const DOES_NOT_EXIST = 'does not exist';

/** A URL, or what Kustomize hands to git: `git@host:org/repo`, `github.com/org/repo`, `git::…`. */
const REMOTE = /^(?:[a-z][\w+.-]*:|[a-z][\w-]*@|github\.com\/)/i;

/** Why a source leaves a file out, as `reason` has it. `isLinked` says that there is a symbolic link on the way to it. */
export type Exclusion = (file: string, isLinked: boolean) => string | undefined;

export class PathGuard {
  private realRoot?: string;

  constructor(
    readonly root: string,
    private readonly reads: TrackedReads,
    private readonly exclusion?: Exclusion,
  ) {}

  /** Resolves a name that a file in `folder` gives. It must mean the same in a copy of the project. */
  resolve(folder: string, name: string): PathLookup {
    if (path.win32.isAbsolute(name)) return refused('is an absolute path');
    if (REMOTE.test(name))
      return { ...refused('is an address, and Podmit fetches none in this place'), cure: COPY_CURE };
    const top = this.topOf(folder);
    const fromTop = path.join(path.relative(top, folder), name);
    const file = path.resolve(top, fromTop);
    return climbs(fromTop) || this.topOf(file) !== top ? refused(`is outside ${this.nounOf(top)}`) : this.inspect(file);
  }

  inspect(file: string): PathLookup {
    if (!isInside(this.root, file)) return refused('is outside the project');
    const { found, linkedTo } = this.reads.observe('kind', file, () => this.look(file));
    // A change to the file behind a link is reported under that file's own name.
    if (linkedTo) this.reads.dependOn(linkedTo);
    const whyNot = found.kind === 'file' || linkedTo ? this.exclusion?.(file, linkedTo !== undefined) : undefined;
    return whyNot === undefined ? found : { ...refused(whyNot), isLeftOut: true };
  }

  /** Whether the source leaves it out, so that a listing does not have it. */
  leavesOut(file: string): boolean {
    return this.exclusion !== undefined && 'isLeftOut' in this.inspect(file);
  }

  /** The project's root, or the top folder of the other repository that the file is in. */
  topOf(file: string): string {
    return this.reads.files.mounts.rootOf(file) ?? this.root;
  }

  private nounOf(top: string): string {
    return top === this.root ? 'the project' : 'its repository';
  }

  private look(file: string): { readonly found: PathLookup; readonly linkedTo?: string } {
    const { files } = this.reads;
    try {
      const top = this.topOf(file);
      const realTop = top === this.root ? (this.realRoot ??= files.realPath(top)) : top;
      const realFile = files.realPath(file);
      if (!isInside(realTop, realFile)) return { found: refused(`links to outside ${this.nounOf(top)}`) };
      const { kind = 'other' } = files.info(file) ?? {};
      if (kind === 'other') return { found: refused('is not a regular file') };
      const inRoot = path.join(top, path.relative(realTop, realFile));
      // Windows and macOS would find it. A controller in the cluster, a commit and a CI job on Linux would not.
      if (inRoot !== file && hasSameLetters(inRoot, file) && !isListed(files, file, top))
        return { found: refused(`is spelled ${relativePath(top, inRoot)} on the disk`), linkedTo: inRoot };
      return {
        found: { kind, path: file },
        linkedTo: inRoot === file ? undefined : inRoot,
      };
    } catch {
      return { found: refused(DOES_NOT_EXIST) };
    }
  }

  /** As messages and the copy name it: from the root, with `/`. */
  name(file: string): string {
    return relativePath(this.root, file);
  }
}

/** Whether each folder on the way down from `top` has the next name, in just that letter case. */
function isListed(tree: FileTree, entry: string, top: string): boolean {
  const isInFolder = (): boolean => tree.list(path.dirname(entry)).some(({ name }) => name === path.basename(entry));
  return entry === top || (isInFolder() && isListed(tree, path.dirname(entry), top));
}

function climbs(relative: string): boolean {
  return relative.split(path.sep)[0] === '..' || path.isAbsolute(relative);
}

function refused(reason: string): PathLookup & { kind: 'refused' } {
  return { kind: 'refused', reason };
}
