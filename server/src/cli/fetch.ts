import { describeFetch, type FetchOutcome, fetchRemotes } from '../service/fetch';
import { EXIT, type Options } from './options';
import { Run } from './run';
import { printLines, showProgress } from './terminal';

export async function fetch(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.gather(paths.length > 0 ? paths : ['.'], { ...options, render: true });
  const outcomes = await fetchFor(run);
  printLines(describeFetch(outcomes), process.stdout);
  return outcomes.some(({ failure }) => failure !== undefined) ? EXIT.unchecked : EXIT.clean;
}

/** For `--fetch`. A failure shows as a note, unless an older copy is in the cache, so the summary names it as well. */
export async function fetchFirst(run: Run): Promise<void> {
  const failed = (await fetchFor(run)).filter(({ failure }) => failure !== undefined);
  if (failed.length > 0) for (const sentence of describeFetch(failed)) run.warnings.add(sentence);
  run.fetchFailed = failed.length > 0;
}

async function fetchFor({ workspace, files }: Run): Promise<FetchOutcome[]> {
  const progress = (done: number, total: number): void => showProgress(`Fetching: ${done} of ${total}`);
  try {
    return await fetchRemotes(workspace, [...files], { progress });
  } finally {
    showProgress('');
  }
}
