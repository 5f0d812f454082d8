// Whether a git repository that a resource names is this one.
import path from 'node:path';
import { mask } from '../util/mask';
import { NotRendered } from './not-rendered';
import type { Sources } from './sources';

const REMOTE_URL = /^\s*url\s*=\s*"?([^"\s]+)/gm;

/** A repository without remotes may be any. */
export function isThisRepository(url: string | undefined, sources: Sources): boolean {
  return (
    url === undefined || url.includes('${') || remotesOf(sources).length === 0 || isThisRepositoryByName(url, sources)
  );
}

/** A fork keeps the name, so only that is compared. */
export function isThisRepositoryByName(url: string | undefined, sources: Sources): boolean {
  return remotesOf(sources).includes(repositoryName(url ?? ''));
}

function remotesOf(sources: Sources): string[] {
  return Array.from(gitConfigOf(sources).matchAll(REMOTE_URL), (match) => repositoryName(match[1] ?? ''));
}

/** The folder that a git source's path names. Throws `NotRendered` unless that is in this working tree. */
export function folderInGit(url: string | undefined, name: string, sources: Sources): string {
  const cure = 'Check it in that repository.';
  if (!isThisRepository(url, sources))
    throw new NotRendered(`it is in another repository, ${repositoryName(mask(url ?? ''))}`, undefined, cure);
  const found = sources.guard.resolve(sources.root, name.replace(/^\/+/, '') || '.');
  if (found.kind === 'folder') return path.resolve(found.path);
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
