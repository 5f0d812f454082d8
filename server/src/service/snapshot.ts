// Takes a cluster snapshot, for the command and for the editor.
import path from 'node:path';
import { ClusterError, Kubectl, type KubectlOptions } from '../project/cluster/kubectl';
import { describeUnread, describeWebhooks, looksLikeSnapshot, printSnapshot } from '../project/cluster/snapshot';
import { CONFIG_NAME } from '../project/config/config';
import { isInside } from '../project/files/paths';
import { mayReplace, writeWhole } from '../project/files/replace';
import { describeError } from '../project/files/text';
import { DISK } from '../project/files/tree';
import { attempt } from '../util/attempt';
import { groupBy, isDefined } from '../util/collections';
import { counted } from '../util/words';
import { stringAt } from '../yaml/data';
import type { Workspace } from './workspace';

export interface SnapshotRequest extends KubectlOptions {
  /** A folder of the project. */
  readonly folder: string;
  /** The cluster of the project that it is for. */
  readonly cluster?: string;
  /** An absolute path. Without it, the snapshot goes where the project looks for one. */
  readonly output?: string;
  /** Is told which cluster is about to be read, before anything is contacted. With false, nothing is. */
  readonly confirm: (cluster: Pick<Kubectl, 'context' | 'host'>, file: string) => boolean | Promise<boolean>;
  /** Shortens a path. */
  readonly nameOf: (file: string) => string;
}

/** Resolves to sentences on what was written. Rejects with a `ClusterError`, and the old file is then as it was. */
export async function takeSnapshot(workspace: Workspace, request: SnapshotRequest): Promise<string[]> {
  const { folder, output, confirm, nameOf } = request;
  const project = workspace.projectIn(folder);
  await project.update();
  const { clusters } = project;
  const { snapshot } =
    (request.cluster === undefined ? workspace.configs.in(folder) : clusters.find(request.cluster)?.entry)?.cluster ??
    {};
  const usual = snapshot ?? clusters.usualSnapshotFile(request.cluster);
  const file = output ?? usual;
  const parent = attempt(() => DISK.realPath(path.dirname(file)))?.value;
  if (parent === undefined) throw new ClusterError(`The folder of ${nameOf(file)} does not exist.`);
  // A repository's config must not choose a place outside it to write to.
  if (output === undefined && !isInside(DISK.realPath(project.root), parent))
    throw new ClusterError(`The config names the snapshot ${nameOf(file)}, which is outside the project.`);
  if (!mayReplace(file, looksLikeSnapshot))
    throw new ClusterError(`${nameOf(file)} is no cluster snapshot, so it is not replaced.`);

  const kubectl = await Kubectl.open(request);
  if (!(await confirm(kubectl, file))) return [];
  // It needs the code for policies, which the server loads only on first use.
  const { readCluster } = await import('../project/cluster/read-cluster');
  const { facts, resources } = await readCluster(kubectl);
  try {
    writeWhole(file, printSnapshot(facts, resources));
  } catch (error) {
    throw new ClusterError(`${nameOf(file)} was not written: ${describeError(error)}.`);
  }

  const kinds = groupBy(resources, (resource) => stringAt(resource, 'kind'));
  const tally = Array.from(kinds, ([kind = '', { length }]) => counted(length, kind));
  const cluster = `${facts.platform === 'openshift' ? 'OpenShift with ' : ''}Kubernetes ${facts.serverVersion}`;
  return [
    `Wrote ${nameOf(file)}: ${[cluster, ...tally].join(', ')}.`,
    describeUnread(facts),
    describeWebhooks(facts, workspace.settings.isEditor),
    file === usual
      ? undefined
      : `To use it, name it as ${request.cluster ? `clusters.${request.cluster}` : 'cluster'}.snapshot in ${CONFIG_NAME}.`,
  ].filter(isDefined);
}
