// Fetches the charts, files and repositories that targets name.
import pLimit from 'p-limit';
import { describeRemote, NotFetched, type Remote, REMOTE_NOUNS, remoteKey } from '../deploy/remote/remote';
import type { Output } from '../deploy/target';
import { groupBy, uniqueBy } from '../util/collections';
import { untilAborted } from '../util/tasks';
import { counted, listOf } from '../util/words';
import type { Admissions } from './admissions';
import type { Workspace } from './workspace';

const DOWNLOADS_AT_ONCE = 6;
const MOST_NAMED = 3;

export interface FetchOutcome {
  readonly remote: Remote;
  /** One or two sentences. Absent if it is in the cache now. */
  readonly failure?: string;
}

export interface FetchOptions {
  /**
   * Only what keeps a target of these files from rendering, and has not been tried yet. Otherwise it is all that their
   * projects name, since any chart may hold policies, and ranges and tags are resolved again.
   */
  readonly onlyMissing?: boolean;
  readonly signal?: AbortSignal;
  readonly progress?: (done: number, total: number) => void;
}

/** A fetched chart may declare further releases, so this goes on until nothing new is asked for. */
export async function fetchRemotes(
  workspace: Workspace,
  files: readonly string[],
  options: FetchOptions = {},
): Promise<FetchOutcome[]> {
  const { onlyMissing = false, signal, progress } = options;
  const { Downloader } = await import('../deploy/remote/download');
  const inTurn = pLimit(DOWNLOADS_AT_ONCE);
  const outcomes: FetchOutcome[] = [];
  await untilAborted(workspace.index(files), signal);

  for (const [{ admissions }, own] of workspace.byProject(files)) {
    if (!admissions) continue;
    const { renderer } = admissions;
    const downloader = new Downloader(renderer.outputs.store, workspace.settings.registries, signal);
    const tried = new Set<string>();
    for (;;) {
      await untilAborted(renderer.settle(own), signal);
      const all = onlyMissing
        ? missingFor(admissions, own)
        : renderer.outputs.cache.values.flatMap(({ remotes }) => remotes);
      const wanted = uniqueBy(all, remoteKey).filter((remote) => !tried.has(remoteKey(remote)));
      if (wanted.length === 0) break;
      const total = outcomes.length + wanted.length;
      const fetchOne = async (remote: Remote): Promise<void> => {
        tried.add(remoteKey(remote));
        outcomes.push({ remote, failure: await downloader.fetch(remote) });
        progress?.(outcomes.length, total);
      };
      await inTurn.map(wanted, fetchOne).finally(() => workspace.files.changedOnDisk());
    }
  }
  return outcomes;
}

/** What keeps the targets of these files from rendering, without what an attempt to fetch has failed for. */
export function missingFor({ renderer: { graph, outputs } }: Admissions, files: readonly string[]): Remote[] {
  const isStopped = ({ error, rendering }: Output): boolean =>
    [error, ...(rendering?.unrenderedParts ?? [])].some((reason) => reason instanceof NotFetched);
  return files
    .flatMap((file) => graph.checking(file).flatMap(({ id }) => outputs.cache.latest(id) ?? []))
    .flatMap((output) => (isStopped(output) ? output.remotes : []))
    .filter((remote) => !outputs.store.failures.has(remoteKey(remote)));
}

/** Such as "Fetched 3 charts and 1 file.", and a sentence on each failure, the commonest first. */
export function describeFetch(outcomes: readonly FetchOutcome[]): string[] {
  if (outcomes.length === 0) return ['There is nothing to fetch.'];
  const fetched = groupBy(
    outcomes.filter(({ failure }) => failure === undefined),
    ({ remote }) => REMOTE_NOUNS[remote.type],
  );
  const counts = Array.from(fetched, ([noun, { length }]) => counted(length, noun)).sort();
  const failed = groupBy(
    outcomes.filter(({ failure }) => failure !== undefined),
    ({ failure }) => failure,
  );
  const failures = Array.from(failed, ([failure, alike]) => ({
    count: alike.length,
    sentence: `Could not fetch ${describeRemotes(alike.map(({ remote }) => remote))}. ${failure}`,
  }))
    .sort((a, b) => b.count - a.count || a.sentence.localeCompare(b.sentence))
    .map(({ sentence }) => sentence);
  return [...(counts.length > 0 ? [`Fetched ${counts.join(' and ')}.`] : []), ...failures];
}

/** Several charts share their noun, as in "the charts a 1.0, b 2.0 and 4 more". */
function describeRemotes(remotes: readonly Remote[]): string {
  const names = remotes.map(describeRemote).sort();
  if (remotes.length === 1 || remotes.some(({ type }) => type !== 'chart')) return listOf(names, MOST_NAMED);
  const bare = names.map((name) => name.replace(/^the chart /, ''));
  return `the charts ${listOf(bare, MOST_NAMED)}`;
}
