// Finds the commit that `--since` compares with, and the files as they were then.
import path from 'node:path';
import { EarlierCheckout } from '../../project/files/earlier-checkout';
import { askGit, tryGit } from '../../project/files/git';
import { isInside, SNAPSHOT_NAME } from '../../project/files/paths';
import { isRepository } from '../../project/files/roots';
import { readText } from '../../project/files/text';
import { DISK, isFolder } from '../../project/files/tree';
import { walk } from '../../project/files/walk';
import { isDefined } from '../../util/collections';
import { UsageError } from '../options';
import type { Run } from '../run';

const DEEPEN =
  'Run "git fetch --unshallow", or check out the whole history: fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab.';

export interface Base {
  /** The merge base of the revision and HEAD. */
  readonly commit: string;
  readonly checkout: EarlierCheckout;
  /** The untracked files that are taken to have been there. */
  readonly kept: readonly string[];
}

/** Throws a `UsageError` that says how to get what is missing. */
export function findBase(run: Run, revision: string): Base {
  const root = repositoryOf(run);
  const commit = mergeBase(root, revision);
  const checkout = EarlierCheckout.at(root, commit);
  if (!checkout) {
    const cure = 'Clone it without a filter, or run "git fetch --refetch --no-filter".';
    throw new UsageError(`--since needs the files of the commit ${commit}, and this clone lacks some. ${cure}`);
  }
  const kept = [...givenToJudgeBy(run, root), ...vendoredCharts(checkout)];
  for (const file of kept) checkout.keep(file);
  return { commit, checkout, kept };
}

function repositoryOf({ named, files, piped, workspace }: Run): string {
  if (piped || [...files].some((file) => workspace.files.hasBuffer(file)))
    throw new UsageError('--since needs files, as what is piped in has no earlier version. Use --baseline for that.');
  const projects = named.map((one) => (isFolder(DISK, one) ? workspace.projectIn(one) : workspace.projectOf(one)));
  const [root = '', other] = new Set(projects.map((project) => project.root));
  if (other !== undefined) throw new UsageError(`--since takes paths in one repository, not in ${root} and ${other}.`);
  if (!isRepository(DISK, root)) throw new UsageError(`--since needs a git repository, and ${root} is in none.`);
  return root;
}

function mergeBase(root: string, revision: string): string {
  const ask = (...args: string[]): string | undefined => askGit(root, args)?.toString().trim();
  const resolve = (name: string): string | undefined =>
    ask('rev-parse', '--verify', '--end-of-options', `${name}^{commit}`);
  const { printed, why } = tryGit(root, ['rev-parse', '--is-shallow-repository']);
  if (!printed) throw new UsageError(`--since cannot read the repository: ${why}`);
  const isShallow = printed.includes('true');

  const named = resolve(revision);
  if (named === undefined) {
    const branch = revision.replace(/^origin\//, '');
    const fetch = `If it is a branch, get it with "git fetch origin ${branch}:refs/remotes/origin/${branch}", and name it origin/${branch}.`;
    const cure = resolve(`origin/${revision}`) ? `Did you mean origin/${revision}?` : fetch;
    throw new UsageError(
      `Git knows no revision "${revision}". ${cure}${isShallow ? ` This clone is shallow. ${DEEPEN}` : ''}`,
    );
  }
  const commit = ask('merge-base', named, 'HEAD');
  if (commit !== undefined) return commit;
  throw new UsageError(
    isShallow
      ? `This clone is shallow, and lacks the commit at which HEAD left ${revision}. ${DEEPEN}`
      : `HEAD and ${revision} have no commit in common.`,
  );
}

/**
 * What the run is given to judge by, as far as git ignores it or it is in another repository: that is no part of the
 * change. Any other ignored file is, since it may have been made from the change.
 */
function givenToJudgeBy({ workspace }: Run, root: string): string[] {
  const { configFile, policyPaths = [], sources } = workspace.settings;
  const config = workspace.configs.in(root);
  const given = [
    ...[configFile].filter(isDefined),
    ...policyPaths,
    ...[config, ...config.clusters].flatMap(({ policies }) => policies),
    // Keys, and the snapshots that the config names or that are found by their name.
    ...config.inputs.filter((input) => !isFolder(DISK, input)),
    ...DISK.list(root).flatMap(({ name }) => (name.endsWith(SNAPSHOT_NAME) ? path.join(root, name) : [])),
  ];
  const filesIn = (entries: readonly string[]): string[] =>
    entries.filter((one) => isInside(root, one)).flatMap(filesAt);
  const isCloned = (file: string): boolean => workspace.projectOf(file).root !== root;
  const { gitignore } = workspace.projectIn(root).index;
  return [
    ...filesIn(given).filter((file) => isCloned(file) || gitignore.ignores(file, false)),
    ...filesIn([...config.sources.values(), ...(sources?.values() ?? [])]).filter(isCloned),
  ];
}

/** The archives that `helm dependency build` has downloaded, for a chart that still asks for the same. */
function vendoredCharts(checkout: EarlierCheckout): string[] {
  const isVendored = (archive: string): boolean => {
    const chart = path.resolve(archive, '..', '..');
    const lists = ['Chart.yaml', 'Chart.lock', 'requirements.yaml'].map((name) => path.join(chart, name));
    const text = lists.map((file) => readText(DISK, file).text ?? '').join('');
    return text !== '' && !text.includes('file://') && !lists.some((file) => checkout.hasEdited(file));
  };
  return checkout.untracked
    .filter((one) => [one, path.dirname(one)].some((folder) => path.basename(folder) === 'charts'))
    .flatMap(filesAt)
    .filter((file) => file.endsWith('.tgz') && isVendored(file));
}

function filesAt(entry: string): string[] {
  if (!isFolder(DISK, entry)) return DISK.info(entry) ? [entry] : [];
  const options = { root: entry, skip: (one: string) => path.basename(one) === '.git', isWanted: () => true };
  return [...walk(DISK, entry, options)].flatMap(({ files }) => files);
}
