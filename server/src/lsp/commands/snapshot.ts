import path from 'node:path';
import { ClusterError } from '../../project/cluster/kubectl';
import { isInside, relativePath } from '../../project/files/paths';
import { takeSnapshot } from '../../service/snapshot';
import { pathOf } from '../documents';
import { whileRendering } from '../rendering-progress';
import { CommandError, type Task } from './task';

/** For the project of the document that the first argument names, or else of the first folder. */
export async function takeClusterSnapshot({ server, args: [uri], signal, begin }: Task): Promise<string | undefined> {
  const { editor, documents, preferences, session } = server;
  if (preferences.fetchForbidden)
    throw new CommandError(`No snapshot was taken, because ${preferences.fetchForbidden}.`);
  const active = typeof uri === 'string' ? pathOf(uri) : undefined;
  const isInWorkspace = active !== undefined && documents.folders.some((one) => isInside(one, active));
  const folder = isInWorkspace ? path.dirname(active) : documents.folders[0];
  if (folder === undefined) throw new CommandError('Open a folder first.');

  const { workspace } = session;
  const nameOf = (file: string): string => relativePath(workspace.projectIn(folder).root, file);
  const config = workspace.configs.in(folder);
  if (config.file && config.problems.length > 0)
    throw new CommandError(`No snapshot was taken, because ${nameOf(config.file)} has errors.`);
  const names = await whileRendering(
    editor,
    'Podmit is rendering, to find the clusters',
    workspace.projectIn(folder),
    (cancelled) => workspace.renderProjectIn(folder, AbortSignal.any([signal, cancelled])),
  );
  if (!names) return undefined;
  const cluster =
    names.length > 1 ? await editor.askModally("Which cluster is kubectl's current context?", names) : undefined;
  if (names.length > 1 && cluster === undefined) return undefined;
  try {
    const sentences = await takeSnapshot(workspace, {
      folder,
      cluster,
      signal,
      nameOf,
      allowedHosts: preferences.settings.images.allowedHosts,
      async confirm({ context, host }, file) {
        const question = `Read the version, Namespaces and policies of the cluster "${context}", at ${host}, into ${nameOf(file)}? Nothing in the cluster is changed.`;
        const agrees = (await editor.askModally(question, ['Take Snapshot'])) !== undefined;
        if (agrees) begin();
        return agrees;
      },
    });
    session.changedOnDisk();
    return sentences.join(' ') || undefined;
  } catch (error) {
    throw error instanceof ClusterError ? new CommandError(`No snapshot was taken. ${error.message}`) : error;
  }
}
