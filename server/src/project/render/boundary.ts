// What a build may read: real files and folders of the project, and nothing else.
import fs from 'node:fs';
import path from 'node:path';
import { isInside, relativePath } from '../files/paths';

export type Lookup =
  | { readonly kind: 'file' | 'folder'; readonly path: string; readonly size: number }
  /** `reason` follows the name: "names x, which does not exist". */
  | { readonly kind: 'refused'; readonly reason: string };

/** A URL, or what Kustomize hands to git: `git@host:org/repo`, `github.com/org/repo`, `git::…`. */
const REMOTE = /^(?:[a-z][\w+.-]*:|[a-z][\w-]*@|github\.com\/)/i;
const OUTSIDE = refused('is outside the project');

export class Boundary {
  private realRoot?: string;

  constructor(readonly root: string) {}

  /** Resolves a name that a file in `folder` gives. It must mean the same in a copy of the project. */
  resolve(folder: string, name: string): Lookup {
    if (path.win32.isAbsolute(name)) return refused('is an absolute path');
    if (REMOTE.test(name)) return refused('would have to be fetched');
    const fromRoot = path.join(path.relative(this.root, folder), name);
    return climbs(fromRoot) ? OUTSIDE : this.inspect(path.join(this.root, fromRoot));
  }

  inspect(file: string): Lookup {
    if (!isInside(this.root, file)) return OUTSIDE;
    try {
      this.realRoot ??= fs.realpathSync.native(this.root);
      if (!isInside(this.realRoot, fs.realpathSync.native(file))) return refused('links to outside the project');
      const stats = fs.statSync(file);
      if (!stats.isFile() && !stats.isDirectory()) return refused('is not a regular file');
      return { kind: stats.isFile() ? 'file' : 'folder', path: file, size: stats.size };
    } catch {
      return refused('does not exist');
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

function refused(reason: string): Lookup {
  return { kind: 'refused', reason };
}
