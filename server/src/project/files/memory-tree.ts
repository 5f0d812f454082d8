// Files that are on no disk, such as those of an archive.
import path from 'node:path';
import { getOrCompute } from '../../util/collections';
import { lazy } from '../../util/memo';
import { upwards } from './paths';
import type { EntryInfo, FileTree, ListedEntry } from './tree';

/** As on Linux. */
const MAX_LINKS = 40;

/** Content that is read only when it is asked for. */
export interface LazyContent {
  readonly length: number;
  read(): Buffer;
}

export class MemoryTree<Content extends string | Buffer | LazyContent = string | Buffer> implements FileTree {
  private readonly folders = lazy(() => this.listFolders());

  constructor(
    readonly files: ReadonlyMap<string, Content>,
    /** Where each symbolic link leads, from its own folder. */
    private readonly links: ReadonlyMap<string, string> = new Map(),
  ) {}

  info(entry: string): EntryInfo | undefined {
    const real = this.follow(entry) ?? '';
    const content = this.files.get(real);
    if (content !== undefined) return { kind: 'file', size: content.length, stamp: '' };
    return this.folders().has(real) ? { kind: 'folder', size: 0, stamp: '' } : undefined;
  }

  list(folder: string): ListedEntry[] {
    const entries = this.folders().get(this.realPath(folder));
    if (!entries) throw new Error('it is no folder');
    return Array.from(entries, ([name, kind]) => ({ name, kind }));
  }

  bytes(file: string): Buffer {
    const content: string | Buffer | LazyContent | undefined = this.files.get(this.realPath(file));
    if (content === undefined) throw new Error('it is a folder');
    return typeof content === 'string' || Buffer.isBuffer(content) ? Buffer.from(content) : content.read();
  }

  realPath(entry: string): string {
    const real = this.follow(entry) ?? '';
    if (!this.files.has(real) && !this.folders().has(real)) throw new Error('no such file or directory');
    return real;
  }

  private follow(entry: string, linksLeft = MAX_LINKS): string | undefined {
    const link = [...upwards(entry)].findLast((above) => this.links.has(above));
    if (link === undefined) return entry;
    const target = path.resolve(path.dirname(link), this.links.get(link) ?? '', path.relative(link, entry));
    return linksLeft > 0 ? this.follow(target, linksLeft - 1) : undefined;
  }

  private listFolders(): Map<string, Map<string, ListedEntry['kind']>> {
    const folders = new Map<string, Map<string, ListedEntry['kind']>>();
    for (const file of [...this.files.keys(), ...this.links.keys()]) {
      for (const entry of [...upwards(file)].slice(0, -1)) {
        const kind = entry !== file ? 'folder' : this.links.has(file) ? 'link' : 'file';
        getOrCompute(folders, path.dirname(entry), () => new Map()).set(path.basename(entry), kind);
      }
    }
    return folders;
  }
}
