import { ClusterError, Kubectl } from '../../project/cluster/kubectl';
import { relativePath } from '../../project/files/paths';
import { candidatesOf } from '../../service/dry-run/candidates';
import { brokenInputOf } from '../../service/verdict';
import { whileRendering } from '../rendering-progress';
import { CommandError, fileOf, type Task } from './task';

/** For the workloads of a document or, for a file such as `values.yaml`, all those of its targets. */
export async function dryRunInCluster(task: Task): Promise<string | undefined> {
  const { server, signal, progress, begin } = task;
  const { editor, preferences, session } = server;
  if (preferences.fetchForbidden)
    throw new CommandError(`There was no dry run, because ${preferences.fetchForbidden}.`);
  const file = fileOf(task);
  const state = await whileRendering(
    editor,
    'Podmit is rendering, to find the workloads',
    session.workspace.projectOf(file),
    (cancelled) => session.settle(file, AbortSignal.any([signal, cancelled])),
  );
  if (!state) return undefined;
  const { project } = state;
  const brokenInput = brokenInputOf(state);
  if (brokenInput)
    throw new CommandError(`There was no dry run, because ${relativePath(project.root, brokenInput)} has errors.`);
  const all = candidatesOf(state);
  const own = all.filter(({ definedAt }) => definedAt.file === file);
  const unrendered = project.admissions?.whyNotRendered(file).slice(0, 1) ?? [];
  if (all.length === 0) throw new CommandError(['This file has no workload to try.', ...unrendered].join(' '));

  const { askCluster } = await import('../../service/dry-run');
  try {
    const report = await askCluster(own.length > 0 ? own : all, {
      signal,
      progress,
      kubectl: await Kubectl.open({ signal, allowedHosts: preferences.settings.images.allowedHosts }),
      chooseCluster: (context, names) => editor.askModally(`Which cluster is the context "${context}"?`, names),
      async confirm(what, where) {
        const agrees =
          (await editor.askModally(`Try ${what} in ${where}? Its webhooks are called, and nothing is stored.`, [
            'Dry Run',
          ])) !== undefined;
        if (agrees) begin();
        return agrees;
      },
    });
    if (!report) return undefined;
    session.showDryRun(report.answers);
    return [...report.sentences, ...unrendered].join(' ');
  } catch (error) {
    throw error instanceof ClusterError ? new CommandError(`There was no dry run. ${error.message}`) : error;
  }
}
