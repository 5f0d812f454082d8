// Finds the commit that a revision stands for, and fetches its files.
import { type CommitEntry, listCommit, readCommit, type TreeContents } from '../../project/files/commit';
import { askGit } from '../../project/files/git';
import { getOrCompute } from '../../util/collections';
import { bestVersion } from '../helm/versions';
import { submoduleAddress } from './git-address';
import { type GitAccess, GitError, type GitSession, withGitSession } from './git-session';
import { FetchError, tooLarge } from './remote';
import { isCommit, type RemoteRepository, shownAddress } from './repository';
import { MAX_TREE_BYTES } from './tree-store';

/** What to fetch. A commit that is abbreviated has no `ref`, and is known in full only after the fetch. */
export interface GitRevision {
  readonly commit: string;
  readonly ref?: string;
}

const FETCH = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules'];
const MAX_SUBMODULES = 50;
const PLAIN_VERSION = /^v?\d+(?:\.\d+){0,2}(?:[-+].*)?$/;

/** One serves one round of fetching, in which no server is asked twice for its references. */
export class GitFetcher {
  private readonly listings = new Map<string, Promise<ReadonlyMap<string, string>>>();

  constructor(private readonly access: GitAccess) {}

  async resolve({ url, revision, range }: RemoteRepository): Promise<GitRevision> {
    if (revision !== undefined && isCommit(revision)) return { commit: revision.toLowerCase() };
    const refs = await this.refsOf(url, revision);
    const tags = [...refs.keys()].flatMap((ref) => /^refs\/tags\/(.*)/.exec(ref)?.[1] ?? []);
    const newest = range === undefined ? undefined : bestVersion(tags, range);
    const inRange = newest === undefined ? [] : [`refs/tags/${newest}`];
    const named = revision === undefined ? [] : [revision, `refs/tags/${revision}`, `refs/heads/${revision}`];
    const candidates = PLAIN_VERSION.test(revision ?? '') ? [...named, ...inRange] : [...inRange, ...named];
    const ref = candidates.find((candidate) => refs.has(candidate));
    if (ref !== undefined) return { commit: refs.get(ref) ?? '', ref };
    if (revision !== undefined && /^[\da-f]{7,}$/i.test(revision)) return { commit: revision };
    throw new FetchError(`${shownAddress(url)} has no ${describeWanted(revision, range)}. Correct the revision.`);
  }

  /** With the files of its submodules, each of which is one more fetch under the same rules. */
  async contentsOf({ url, withoutSubmodules }: RemoteRepository, revision: GitRevision): Promise<TreeContents> {
    const all: TreeContents = { files: new Map(), links: new Map() };
    const pending: PendingTree[] = [{ url, revision, prefix: '' }];
    let bytes = 0;
    for (const { url: address, revision: wanted, prefix, referrer } of pending) {
      await this.connect(address, referrer, async (session) => {
        const entries = listCommit(session.folder, await fetchCommit(session, wanted, address)) ?? [];
        bytes += entries.reduce((sum, { size }) => sum + size, 0);
        if (bytes > MAX_TREE_BYTES) throw tooLarge(MAX_TREE_BYTES);
        const contents = entries.length > 0 ? readCommit(session.folder, entries) : undefined;
        if (!contents)
          throw new FetchError(`${shownAddress(address)} has no files at ${wanted.commit}. Correct the revision.`);
        for (const [name, content] of contents.files) all.files.set(prefix + name, content);
        for (const [name, target] of contents.links) all.links.set(prefix + name, target);
        if (!withoutSubmodules) pending.push(...submodulesOf(session.folder, entries, address, prefix));
      });
      if (pending.length > MAX_SUBMODULES) throw new FetchError(`It has more than ${MAX_SUBMODULES} submodules.`);
    }
    return all;
  }

  /** The commit of each reference. A server is asked for more than its branches and tags only where that is needed. */
  private refsOf(url: string, revision = ''): Promise<ReadonlyMap<string, string>> {
    const isOther = /^(?:HEAD$|refs\/(?!heads\/|tags\/))/.test(revision);
    return getOrCompute(this.listings, `${url} ${isOther && revision}`, async () => {
      const printed = await this.connect(url, undefined, (session) =>
        isOther ? session.ask(['ls-remote'], [revision]) : session.ask(['ls-remote', '--heads', '--tags'], []),
      );
      // An annotated tag is followed by its commit, which takes its place.
      const lines = printed.matchAll(/^([\da-f]+)\t(\S+?)(?:\^\{\})?$/gm);
      return new Map(Array.from(lines, ([, commit = '', ref = '']) => [ref, commit]));
    });
  }

  /** Some servers redirect to the address with `.git`, which needs no redirect to be tried. */
  private async connect<T>(
    url: string,
    referrer: string | undefined,
    work: (session: GitSession) => Promise<T>,
  ): Promise<T> {
    try {
      return await withGitSession(url, referrer, this.access, work);
    } catch (error) {
      if (!(error instanceof GitError && /error: 30\d/.test(error.stderr)) || /\.git\/*$/.test(url)) throw error;
      return withGitSession(url.replace(/\/*$/, '.git'), referrer, this.access, work);
    }
  }
}

interface PendingTree {
  readonly url: string;
  readonly revision: GitRevision;
  /** The start of the names that its files get. */
  readonly prefix: string;
  readonly referrer?: string;
}

/** Resolves to the name that the commit has in the session's repository. */
async function fetchCommit(session: GitSession, { commit, ref }: GitRevision, url: string): Promise<string> {
  const fetchHistory = async (): Promise<string> => {
    await session.ask(FETCH, ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']);
    if (askGit(session.folder, ['cat-file', '-e', `${commit}^{commit}`])) return commit;
    throw new FetchError(`${shownAddress(url)} has no commit ${commit}. Correct the revision.`);
  };
  if (ref === undefined && !isCommit(commit)) return fetchHistory();
  try {
    await session.ask([...FETCH, '--depth=1'], [ref ?? commit]);
    return commit;
  } catch (error) {
    // An old server gives out only the commits at the tips of its references.
    if (error instanceof GitError && /unadvertised object|not our ref/.test(error.stderr)) return fetchHistory();
    throw error;
  }
}

function submodulesOf(
  repository: string,
  entries: readonly CommitEntry[],
  parent: string,
  prefix: string,
): PendingTree[] {
  const list = entries.find(({ name }) => name === '.gitmodules');
  const printed = list && askGit(repository, ['config', '--no-includes', '--list', '--blob', list.id]);
  const settings = Array.from(String(printed ?? '').matchAll(/^submodule\.(.+?)\.(path|url)=(.*)$/gm));
  return entries.flatMap(({ kind, name, id }) => {
    const module = kind === 'submodule' && settings.find(([, , key, value]) => key === 'path' && value === name)?.[1];
    const url = settings.find(([, one, key]) => one === module && key === 'url')?.[3];
    if (url === undefined) return [];
    return {
      url: submoduleAddress(url, parent),
      revision: { commit: id },
      prefix: `${prefix}${name}/`,
      referrer: parent,
    };
  });
}

function describeWanted(revision: string | undefined, range: string | undefined): string {
  if (revision === undefined) return `tag that matches ${range}`;
  const [, kind, name] = /^refs\/(heads|tags)\/(.*)/.exec(revision) ?? [];
  return name === undefined ? `branch or tag ${revision}` : `${kind === 'heads' ? 'branch' : 'tag'} ${name}`;
}
