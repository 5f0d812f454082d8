import { setImmediate as pause } from 'node:timers/promises';
import { COMMANDS } from '../../../../shared/messages';
import { notRendered } from '../../rules/not-rendered';
import { counted } from '../../util/words';
import { Refusal, type Task } from './task';

/** Lists the findings of closed files too. They are kept current until the next run. */
export async function checkWorkspace(task: Task): Promise<string> {
  const { session, signal, progress } = task;
  const files = await workspaceFiles(task);
  const listed: string[] = [];
  let [workloads, problems, faulty, unrendered] = [0, 0, 0, 0];
  for (const [done, file] of files.entries()) {
    await pause(undefined, { signal });
    const { report, findings, config } = await session.reviews.of(file);
    const count =
      findings.filter(({ severity }) => severity !== 'info').length +
      (config.file === file ? config.problems.length : 0);
    workloads += report.workloads.length;
    problems += count;
    faulty += Math.sign(count);
    unrendered += findings.filter(({ rule }) => rule === notRendered.id).length;
    if (count + findings.length > 0) listed.push(file);
    progress(done + 1, files.length);
  }
  session.list(COMMANDS.checkWorkspace, listed);
  const found = problems > 0 ? `${counted(problems, 'problem')} in ${counted(faulty, 'file')}` : 'no problems';
  return `Checked ${counted(workloads, 'workload')}: ${found}.${gapsOf(task, unrendered)}`;
}

/** Every file of the workspace that Podmit may have something to say about, with its charts and overlays rendered. */
export async function workspaceFiles({ session, signal }: Task): Promise<string[]> {
  const { workspace, documents, reviews, publisher } = session;
  if (documents.folders.length === 0) throw new Refusal('Open a folder first.');
  const manifests = await workspace.manifests();
  const built = await workspace.render(manifests, { signal });
  reviews.outdate(built);
  publisher.update(built);
  signal.throwIfAborted();
  return [...new Set([...manifests, ...built])];
}

/** Sentences on what a look at the whole workspace has missed, each after a space. */
export function gapsOf({ session: { workspace, documents } }: Task, unrendered: number): string {
  const truncated = documents.folders.some((folder) => workspace.projectIn(folder).index.truncated);
  return [
    unrendered > 0 ? ` Charts or overlays that were not rendered: ${unrendered}.` : '',
    truncated ? ' The workspace is too large to search whole.' : '',
  ].join('');
}
