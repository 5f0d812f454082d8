// Which files of a project git ignores.
import path from 'node:path';
import { getOrCompute } from '../../util/collections';
import { askGit } from './git';
import { isInside, relativePath, upwards } from './paths';
import { spellingKey } from './spelling';
import { readText } from './text';
import type { FileTree } from './tree';
import ignore, { type Ignore } from 'ignore';

const NEVER_WALKED = ['.git', 'node_modules'];
const MANIFEST_PATHSPECS = [':(icase)*.yaml', ':(icase)*.yml', ':(icase)*.json', '*Kustomization'];

interface FolderRules {
  /** The patterns of the folder's own `.gitignore` and of those above it, the nearest first. */
  readonly lists: readonly { readonly folder: string; readonly patterns: Ignore }[];
  /** A pattern matches the folder itself or one above it, and so all that is in it. */
  readonly matched: boolean;
}

/** It reads the `.gitignore` files as they are needed, and asks git only once one of their patterns has matched. */
export class Gitignore {
  private readonly rules = new Map<string, FolderRules>();
  private tracked?: ReadonlySet<string> | 'unknown';

  constructor(
    private readonly tree: FileTree,
    private readonly root: string,
    private readonly mayRunGit: boolean,
  ) {}

  /** Something was left out although git could not say whether it is tracked. */
  get isUnsure(): boolean {
    return this.tracked === 'unknown';
  }

  /** Git ignores no tracked file, whatever the patterns say. */
  ignores(file: string, isFolder: boolean): boolean {
    if (file === this.root || !isInside(this.root, file)) return false;
    const folder = isFolder ? file : path.dirname(file);
    const names = folder.slice(this.root.length).split(path.sep);
    if (names.some((name) => NEVER_WALKED.includes(name))) return true;
    if (this.tree.isCommitted || !this.matches(file, isFolder)) return false;
    this.tracked ??= this.listTracked();
    return this.tracked === 'unknown' || !this.tracked.has(spellingKey(file));
  }

  /** Whether a pattern matches the entry or a folder above it. */
  private matches(file: string, isFolder: boolean): boolean {
    if (file === this.root || !isInside(this.root, file)) return false;
    const { lists, matched } = this.rulesIn(path.dirname(file));
    if (matched) return true;
    for (const { folder, patterns } of lists) {
      const { ignored, unignored } = patterns.test(relativePath(folder, file) + (isFolder ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  private rulesIn(folder: string): FolderRules {
    return getOrCompute(this.rules, folder, () => {
      const isRoot = folder === this.root;
      const names = isRoot ? [path.join('.git', 'info', 'exclude'), '.gitignore'] : ['.gitignore'];
      const present = names.map((name) => path.join(folder, name)).filter((file) => this.tree.info(file));
      const text = present.map((file) => readText(this.tree, file).text ?? '').join('\n');
      const above = isRoot ? [] : this.rulesIn(path.dirname(folder)).lists;
      const matched = this.matches(folder, true);
      if (!text.trim()) return { lists: above, matched };
      const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
      return { lists: [{ folder, patterns }, ...above], matched };
    });
  }

  /** The tracked manifests, and the folders that hold them. Git keeps the letter case that each had when it was added. */
  private listTracked(): ReadonlySet<string> | 'unknown' {
    const tracked = new Set<string>();
    // In a worktree or a submodule, `.git` is a file that says where the index is.
    const gitPath = path.join(this.root, '.git');
    const hasIndex =
      this.tree.info(gitPath)?.kind === 'file' || this.tree.info(path.join(gitPath, 'index')) !== undefined;
    if (!hasIndex) return tracked;
    const args = ['ls-files', '-z', '--recurse-submodules', '--', ...MANIFEST_PATHSPECS];
    const listing = this.mayRunGit ? askGit(this.root, args) : undefined;
    if (!listing) return 'unknown';
    for (const name of listing.toString().split('\0')) {
      for (const entry of upwards(spellingKey(path.join(this.root, name)))) {
        if (tracked.has(entry)) break;
        tracked.add(entry);
      }
    }
    return tracked;
  }
}
