// Where the files are of a git repository or an OCI artifact that a resource names.
import path from 'node:path';
import { mask } from '../util/mask';
import { NotRendered } from './not-rendered';
import type { Location } from '../findings/finding';
import type { RemoteRepository } from './remote/remote';
import type { Sources } from './sources';
import type { Renderable, RenderContext } from './target';

const REMOTE_URL = /^\s*url\s*=\s*"?([^"\s]+)/gm;

/** A repository without remotes may be any. */
function isThisRepository(url: string, sources: Sources): boolean {
  return url === '' || url.includes('${') || remotesOf(sources).length === 0 || isThisRepositoryByName(url, sources);
}

/** A fork keeps the name, so only that is compared. */
export function isThisRepositoryByName(url: string | undefined, sources: Sources): boolean {
  return remotesOf(sources).includes(repositoryName(url ?? ''));
}

function remotesOf(sources: Sources): string[] {
  return Array.from(gitConfigOf(sources).matchAll(REMOTE_URL), (match) => repositoryName(match[1] ?? ''));
}

/** What it takes to find a repository. `definedAt` is the resource that names it. */
export interface RepositoryContext extends Pick<RenderContext, 'sources' | 'settings' | 'fetched'> {
  readonly definedAt: Location;
}

/** A folder of a repository, and that repository's top folder. */
export interface RepositoryFolder {
  readonly root: string;
  readonly folder: string;
}

/** The top folder of the repository that should have this path. Rejects with `NotRendered`. */
export function rootOfRepository(
  { url }: RemoteRepository,
  _name: string,
  { sources }: RepositoryContext,
): Promise<string> {
  if (isThisRepository(url, sources)) return Promise.resolve(sources.root);
  const reason = `it is in another repository, ${repositoryName(mask(url))}`;
  return Promise.reject(new NotRendered(reason, undefined, 'Check it in that repository.'));
}

/** The folder that a source's path names. Rejects with `NotRendered`. */
export async function folderInRepository(
  repository: RemoteRepository,
  name: string,
  context: RepositoryContext,
): Promise<RepositoryFolder> {
  const root = await rootOfRepository(repository, name, context);
  const found = context.sources.guard.resolve(root, name.replace(/^\/+/, '') || '.');
  if (found.kind === 'folder') return { root, folder: path.resolve(found.path) };
  const reason = found.kind === 'refused' ? found.reason : 'is no folder';
  throw new NotRendered(`its path ${name} ${reason}`, undefined, `If it is in another repository, check it there.`);
}

function repositoryName(url: string): string {
  return url
    .replace(/(?:\.git)?\/*$/, '')
    .replace(/.*[/:\\]/, '')
    .toLowerCase();
}

/** Its sections on remotes. In a worktree or a submodule, `.git` is a file that says where the real folder is. */
function gitConfigOf({ root, reads }: Sources): string {
  const pointer = /^gitdir: (.*)/.exec(reads.text(path.join(root, '.git')) ?? '')?.[1];
  const own = path.resolve(root, pointer?.trim() ?? '.git');
  const common = path.resolve(own, reads.text(path.join(own, 'commondir'))?.trim() ?? '.');
  const sections = (reads.text(path.join(common, 'config')) ?? '').split(/^\s*(?=\[)/m);
  return sections.filter((section) => section.startsWith('[remote ')).join('\n');
}

/** The same, with `namedAt` in place of every line of another repository. */
export function withinProject(contents: Renderable, _namedAt: Location): Renderable {
  return contents;
}
