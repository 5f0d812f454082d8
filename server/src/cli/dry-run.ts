import { ClusterError, Kubectl } from '../project/cluster/kubectl';
import { askCluster } from '../service/dry-run';
import { withAnswers } from '../service/dry-run/answers';
import { candidatesOf } from '../service/dry-run/candidates';
import { listOf } from '../util/words';
import { type Options, UsageError } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';
import { printLines, showProgress } from './terminal';

export async function dryRun(paths: readonly string[], options: Options): Promise<number> {
  // kubectl reads the kubeconfig while the project is checked. Wrong usage is told before any failure of that.
  const opening = Kubectl.open({ context: options.context, interactive: process.stdin.isTTY && process.stderr.isTTY });
  opening.catch(() => {});
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  run.requireListedPolicies();
  let files = await run.checkAll();
  const candidates = files.flatMap((checked) =>
    candidatesOf(checked).filter(({ definedAt }) => definedAt.file === checked.file),
  );
  const refuse = (error: unknown): never => {
    throw error instanceof ClusterError ? new UsageError(run.mask(`There was no dry run. ${error.message}`)) : error;
  };
  const report = await askCluster(candidates, {
    kubectl: await opening.catch(refuse),
    cluster: options.cluster,
    chooseCluster(context, names) {
      throw new ClusterError(
        `The project has the clusters ${listOf(names)}. Say with --cluster which of them the context "${context}" is.`,
      );
    },
    confirm(what, where) {
      printLines([`Trying ${what} in ${where}. Nothing is stored.`], process.stderr);
      return true;
    },
    progress: (done, total) => showProgress(`Dry run: ${done} of ${total}`),
  })
    .catch(refuse)
    .finally(() => showProgress(''));
  const { answers = new Map(), cluster, sentences = [] } = report ?? {};
  if (cluster !== undefined && cluster !== options.cluster) {
    await run.narrowTo(cluster);
    files = await run.checkAll();
  }

  const results = new Results(run);
  results.hasAskedCluster = true;
  for (const checked of files) results.add(withAnswers(checked, answers));
  for (const sentence of sentences) run.warnings.add(sentence);
  await print(results);
  return results.exitCode;
}
