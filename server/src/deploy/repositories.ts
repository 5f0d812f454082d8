// Where the files are of a git repository, an OCI artifact or a bucket that a resource names.
import path from 'node:path';
import picomatch from 'picomatch';
import type { Location } from '../findings/finding';
import { isInside, upwards } from '../project/files/paths';
import { NotRendered } from './not-rendered';
import { DOES_NOT_EXIST } from './path-guard';
import { serverOf } from './remote/git-address';
import { describeRemote, REMOTE_NOUNS } from './remote/remote';
import { plainAddress, type RemoteRepository, repositoryName, shownAddress } from './remote/repository';
import type { Sources } from './sources';

/** What it takes to find a repository. */
export interface RepositoryContext {
  readonly sources: Sources;
  /** The resource that names it. */
  readonly definedAt: Location;
}

/** A folder of a repository, and that repository's top folder. */
export interface RepositoryFolder {
  readonly root: string;
  readonly folder: string;
}

const REMOTE_URL = /^\s*url\s*=\s*"?([^"\s]+)/gm;
const VARIABLE = /\$\{[^}]*\}|\{\{.*?\}\}/;
const SOURCES_CURE = 'Name its folder under sources in .podmit.yaml.';

/** The top folder of the repository that should have this file, or files of this pattern. Throws `NotRendered`. */
export function rootOfRepository(repository: RemoteRepository, name: string, context: RepositoryContext): string {
  // The file itself may be optional, so only its folder tells.
  const { base, isGlob } = picomatch.scan(fromTop(name));
  return rootWith(repository, (isGlob ? base : path.posix.dirname(base)) || '.', context);
}

/** The folder that a source's path names. Throws `NotRendered`. */
export function folderInRepository(
  repository: RemoteRepository,
  name: string,
  context: RepositoryContext,
): RepositoryFolder {
  const root = rootWith(repository, name, context);
  return { root, folder: folderIn(root, name, context.sources, repository) };
}

/**
 * The same for a base that a kustomization names by its address. Few name their own repository in that way, so one
 * without remotes is not taken for it. Nor is a base at an earlier commit of the kustomization's own folder.
 */
export function baseInRepository(repository: RemoteRepository, name: string, context: RepositoryContext): string {
  const { sources, definedAt } = context;
  const mayBeHere =
    isThisRepositoryByName(repository.url, sources) && !isInside(path.resolve(sources.root, name), definedAt.file);
  const root = mayBeHere
    ? rootWith(repository, name, context)
    : (sources.elsewhere?.named(repository.url, definedAt.file) ?? fetched(repository, name, sources));
  return folderIn(root, name, sources, repository);
}

/** Throws `NotRendered` if there is no such folder. */
export function folderIn(root: string, name: string, sources: Sources, repository?: RemoteRepository): string {
  const found = sources.guard.resolve(root, fromTop(name));
  if (found.kind === 'folder') return found.path;
  const reason = found.kind === 'refused' ? found.reason : 'is no folder';
  const where = repository && sources.isFetched(root) ? ` in ${describeRemote(repository)}` : '';
  throw new NotRendered(`its path ${name} ${reason}${where}`, undefined, 'Correct the path.');
}

/** The top folder of the first of these that has the path: a folder that the user names, this project, and the cache. */
export function rootWith(repository: RemoteRepository, given: string, context: RepositoryContext): string {
  const { sources, definedAt } = context;
  const name = fromTop(given);
  return (
    sources.elsewhere?.named(repository.url, definedAt.file) ??
    (repository.type === 'git'
      ? thisRepository(repository, name, sources)
      : publishedFolder(repository, name, context)) ??
    fetched(repository, name, sources)
  );
}

/** A fork keeps the name, so only that is compared. */
export function isThisRepositoryByName(url: string | undefined, sources: Sources): boolean {
  return remotesOf(sources).some((remote) => repositoryName(remote) === repositoryName(url ?? ''));
}

/** Whatever revision the source names, it is judged as the working tree has it. A repository without remotes may be any. */
function thisRepository({ url }: RemoteRepository, name: string, sources: Sources): string | undefined {
  const remotes = remotesOf(sources);
  if (remotes.some((remote) => plainAddress(remote) === plainAddress(url))) return sources.root;
  const mayBe = url === '' || VARIABLE.test(url) || remotes.length === 0 || isThisRepositoryByName(url, sources);
  const found = sources.guard.resolve(sources.root, name);
  const exists = found.kind !== 'refused' || found.reason !== DOES_NOT_EXIST;
  return mayBe && exists ? sources.root : undefined;
}

/** The nearest folder above the resource that has the path. Every folder has the path `.`, and a chart is packed first. */
function publishedFolder(
  repository: RemoteRepository,
  name: string,
  { sources, definedAt }: RepositoryContext,
): string | undefined {
  if (path.posix.resolve('/', name) === '/') return undefined;
  const isFolder = (root: string): boolean => sources.guard.resolve(root, name).kind === 'folder';
  const root = [...upwards(path.dirname(definedAt.file))].find((one) => isInside(sources.root, one) && isFolder(one));
  if (root === undefined || sources.isFile(path.join(root, name, 'Chart.yaml'))) return undefined;
  const what = `${REMOTE_NOUNS[repository.type]} ${shownAddress(repository.url)}`.trim();
  const where = root === sources.root ? "the project's root" : `the folder ${sources.guard.name(root)}`;
  sources.elsewhere?.assume(
    `The ${what} was taken to be published from ${where}. If it is not, name its folder under sources in .podmit.yaml.`,
  );
  return root;
}

/** Throws `NotRendered`, which says to fetch only what a fetch can get. */
function fetched(repository: RemoteRepository, name: string, { elsewhere }: Sources): string {
  const { type, url, revision, range } = repository;
  const variable = VARIABLE.exec([url, revision, range, name].join(' '))?.[0];
  if (variable !== undefined) {
    const cure = "Give it a value under its cluster's variables in .podmit.yaml.";
    throw new NotRendered(
      `its source has the variable ${variable}, which nothing in the project sets`,
      undefined,
      cure,
    );
  }
  if (url === '') {
    const reason = `its path ${name} is not in the project, and nothing gives the address of its ${REMOTE_NOUNS[type]}`;
    throw new NotRendered(reason, undefined, 'Correct the path, or add its source to the project.');
  }
  if (!elsewhere || type === 'bucket' || (type === 'git' && !serverOf(url))) {
    throw new NotRendered(`Podmit cannot fetch the ${REMOTE_NOUNS[type]} ${url}`, undefined, SOURCES_CURE);
  }
  return elsewhere.fetched(repository);
}

function fromTop(name: string): string {
  return name.replace(/^\/+/, '') || '.';
}

function remotesOf(sources: Sources): string[] {
  return Array.from(gitConfigOf(sources).matchAll(REMOTE_URL), (match) => match[1] ?? '');
}

/** Its sections on remotes. In a worktree or a submodule, `.git` is a file that says where the real folder is. */
function gitConfigOf({ root, reads }: Sources): string {
  const pointer = /^gitdir: (.*)/.exec(reads.text(path.join(root, '.git')) ?? '')?.[1];
  const own = path.resolve(root, pointer?.trim() ?? '.git');
  const common = path.resolve(own, reads.text(path.join(own, 'commondir'))?.trim() ?? '.');
  const sections = (reads.text(path.join(common, 'config')) ?? '').split(/^\s*(?=\[)/m);
  return sections.filter((section) => section.startsWith('[remote ')).join('\n');
}
