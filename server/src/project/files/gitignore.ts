import path from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { isInside, relativePath } from './paths';
import { readText } from './text';
import { statOf } from './walk';

const NEVER_WALKED = ['.git', 'node_modules'];

/** The `.gitignore` files of one project, read as they are needed. */
export class Gitignore {
  private readonly rules = new Map<string, readonly { folder: string; patterns: Ignore }[]>();

  constructor(private readonly root: string) {}

  /** Whether an entry is ignored, given that the folder it is in is not. */
  ignoresEntry(file: string, isFolder: boolean): boolean {
    if (isFolder && NEVER_WALKED.includes(path.basename(file))) return true;
    for (const { folder, patterns } of this.rulesIn(path.dirname(file))) {
      const { ignored, unignored } = patterns.test(relativePath(folder, file) + (isFolder ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** Whether a walk from the root would pass it by. */
  ignores(file: string, isFolder: boolean): boolean {
    if (file === this.root || !isInside(this.root, file)) return false;
    return this.ignores(path.dirname(file), true) || this.ignoresEntry(file, isFolder);
  }

  /** The nearest first. */
  private rulesIn(folder: string): readonly { folder: string; patterns: Ignore }[] {
    let rules = this.rules.get(folder);
    if (!rules) {
      const isRoot = folder === this.root || !isInside(this.root, folder);
      const files = isRoot ? [path.join('.git', 'info', 'exclude'), '.gitignore'] : ['.gitignore'];
      const present = files.map((name) => path.join(folder, name)).filter(statOf);
      const text = present.map((file) => readText(file).text ?? '').join('\n');
      const own = text.trim()
        ? [{ folder, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }]
        : [];
      rules = isRoot ? own : [...own, ...this.rulesIn(path.dirname(folder))];
      this.rules.set(folder, rules);
    }
    return rules;
  }
}
