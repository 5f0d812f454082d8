import path from 'node:path';
import { ClusterError } from '../project/cluster/kubectl';
import { takeSnapshot } from '../service/snapshot';
import { EXIT, UsageError, type Options } from './options';
import { Run } from './run';
import { printLines } from './terminal';

export async function snapshot(options: Options): Promise<number> {
  // Some clusters show only once the project is rendered. A snapshot under a misspelt name would never be used.
  const run = await Run.gather([], { ...options, render: true });
  const nameOf = (file: string): string => run.display(file);
  const { file = '', problems } = run.workspace.configs.in(run.cwd);
  run.refuse(new Map([[file, problems]]));
  if (options.cluster !== undefined) {
    await run.workspace.renderProjectIn(run.cwd);
    run.requireKnownCluster();
  }
  try {
    const sentences = await takeSnapshot(run.workspace, {
      folder: run.cwd,
      output: options.output === undefined ? undefined : path.resolve(options.output),
      cluster: options.cluster,
      context: options.context,
      interactive: process.stdin.isTTY && process.stderr.isTTY,
      nameOf,
      confirm({ context, host }) {
        printLines([`Reading the cluster of the context "${context}", at ${host}.`], process.stderr);
        return true;
      },
    });
    printLines(sentences, process.stdout);
    return EXIT.clean;
  } catch (error) {
    throw error instanceof ClusterError ? new UsageError(`No snapshot was taken. ${error.message}`) : error;
  }
}
