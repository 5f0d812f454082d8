// What a target may read: real files and folders of the project, and nothing else.
import path from 'node:path';
import { isInside, relativePath } from '../project/files/paths';
import type { TrackedReads } from '../project/files/tracked-reads';

export type PathLookup =
  | { readonly kind: 'file' | 'folder'; readonly path: string }
  /** `reason` follows the name: "names x, which does not exist". */
  | { readonly kind: 'refused'; readonly reason: string };

/** A URL, or what Kustomize hands to git: `git@host:org/repo`, `github.com/org/repo`, `git::…`. */
const REMOTE = /^(?:[a-z][\w+.-]*:|[a-z][\w-]*@|github\.com\/)/i;
const OUTSIDE = refused('is outside the project');

export class PathGuard {
  private realRoot?: string;

  constructor(
    readonly root: string,
    private readonly reads: TrackedReads,
  ) {}

  /** Resolves a name that a file in `folder` gives. It must mean the same in a copy of the project. */
  resolve(folder: string, name: string): PathLookup {
    if (path.win32.isAbsolute(name)) return refused('is an absolute path');
    if (REMOTE.test(name)) return refused('would have to be fetched');
    const fromRoot = path.join(path.relative(this.root, folder), name);
    return climbs(fromRoot) ? OUTSIDE : this.inspect(path.join(this.root, fromRoot));
  }

  inspect(file: string): PathLookup {
    if (!isInside(this.root, file)) return OUTSIDE;
    const { found, linkedTo } = this.reads.observe('kind', file, () => this.look(file));
    // A change to the file behind a link is reported under that file's own name.
    if (linkedTo) this.reads.dependOn(linkedTo);
    return found;
  }

  private look(file: string): { readonly found: PathLookup; readonly linkedTo?: string } {
    const { files } = this.reads;
    try {
      this.realRoot ??= files.realPath(this.root);
      const realFile = files.realPath(file);
      if (!isInside(this.realRoot, realFile)) return { found: refused('links to outside the project') };
      const { kind = 'other' } = files.info(file) ?? {};
      if (kind === 'other') return { found: refused('is not a regular file') };
      const inRoot = path.join(this.root, path.relative(this.realRoot, realFile));
      return {
        found: { kind, path: file },
        linkedTo: inRoot === file ? undefined : inRoot,
      };
    } catch {
      return { found: refused('does not exist') };
    }
  }

  /** As messages and the copy name it: from the root, with `/`. */
  name(file: string): string {
    return relativePath(this.root, file);
  }
}

function climbs(relative: string): boolean {
  return relative.split(path.sep)[0] === '..' || path.isAbsolute(relative);
}

function refused(reason: string): PathLookup {
  return { kind: 'refused', reason };
}
