import { describeFetch } from '../../service/fetch';
import { untilAborted } from '../../util/tasks';
import { CommandError, fileOf, type Task } from './task';

/** From the palette it fetches for the whole workspace, and from a note's lightbulb for that file's project. */
export async function fetchCharts(task: Task): Promise<string> {
  const { server, args, signal, progress } = task;
  const { session, preferences, documents } = server;
  if (preferences.fetchForbidden) throw new CommandError(`Nothing was fetched, because ${preferences.fetchForbidden}.`);
  session.changedOnDisk();
  const files =
    args[1] === 'file'
      ? [fileOf(task)]
      : [...documents.files, ...(await untilAborted(session.workspace.manifests(), signal))];
  const outcomes = await session.fetch(files, { signal, progress });
  const sentences = describeFetch(outcomes);
  if (outcomes.every(({ failure }) => failure === undefined)) return sentences.join(' ');
  // The first sentence may say what was fetched. Each failure is on its own note as well.
  const shown = outcomes.some(({ failure }) => failure === undefined) ? 2 : 1;
  const others = sentences.length > shown ? ['The other failures are on the notes of their files.'] : [];
  throw new CommandError([...sentences.slice(0, shown), ...others].join(' '));
}
