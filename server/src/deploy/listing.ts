// Lists folders of the project, so that whatever is made from a listing depends on it.
import path from 'node:path';
import picomatch from 'picomatch';
import { relativePath } from '../project/files/paths';
import { attempt } from '../util/attempt';
import { NotRendered } from './not-rendered';
import type { Sources } from './sources';

const MAX_ENTRIES = 50_000;
const NEVER_DEPLOYED = new Set(['.git', 'node_modules']);

export interface FolderEntry {
  readonly path: string;
  readonly isFolder: boolean;
}

/** Sorted. Throws `NotRendered` if the folder cannot be read. */
export function namesIn(folder: string, { guard, reads }: Sources): string[] {
  const list = (): string[] =>
    reads.files
      .list(folder)
      .map(({ name }) => name)
      .sort();
  const names = reads.observe('names', folder, () => attempt(list)?.value);
  if (!names) throw new NotRendered(`${guard.name(folder)} cannot be read`);
  return names.filter((name) => !guard.leavesOut(path.join(folder, name)));
}

/**
 * The files and folders below a folder, each folder's own before those deeper down. It goes into the folders for which
 * `enters` holds. What links to outside the project is left out.
 */
export function entriesBelow(top: string, sources: Sources, enters: (folder: string) => boolean): FolderEntry[] {
  const entries: FolderEntry[] = [];
  const visit = (folder: string): void => {
    const names = namesIn(folder, sources).filter((name) => !NEVER_DEPLOYED.has(name));
    const found = names.map((name) => sources.guard.inspect(path.join(folder, name)));
    const own = found.filter((one) => one.kind !== 'refused');
    for (const one of own) entries.push({ path: one.path, isFolder: one.kind === 'folder' });
    if (entries.length > MAX_ENTRIES) {
      throw new NotRendered(`${sources.guard.name(top)} has more than ${MAX_ENTRIES} entries`);
    }
    for (const one of own) if (one.kind === 'folder' && enters(one.path)) visit(one.path);
  };
  visit(top);
  return entries;
}

/** What a pattern matches. The pattern is relative to `root`, and only `**` in it crosses a `/`. */
export function entriesMatching(pattern: string, sources: Sources, root = sources.root): FolderEntry[] {
  const { guard } = sources;
  const { base, glob } = picomatch.scan(pattern);
  const top = guard.resolve(root, base || '.');
  if (top.kind === 'refused') return [];
  if (!glob) return [{ path: top.path, isFolder: top.kind === 'folder' }];
  if (top.kind === 'file') return [];
  const depth = glob.includes('**') ? Infinity : glob.split('/').length;
  const matches = picomatch(glob, { dot: true });
  const enters = (folder: string): boolean => relativePath(top.path, folder).split('/').length < depth;
  return entriesBelow(top.path, sources, enters).filter((entry) => matches(relativePath(top.path, entry.path)));
}
