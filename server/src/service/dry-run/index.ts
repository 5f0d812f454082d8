// Asks a cluster what it would do with some workloads, for the command and for the editor.
import pLimit from 'p-limit';
import { describeWorkload } from '../../kubernetes/workload';
import { ClusterError, type Kubectl } from '../../project/cluster/kubectl';
import { groupBy, isDefined, uniqueBy } from '../../util/collections';
import { mask } from '../../util/mask';
import { counted, listOf } from '../../util/words';
import { disagrees, DRY_RUN_RESULTS, type DryRunAnswer, type DryRunAnswers, gravestOf } from './answers';
import { type DryRunCandidate, locateField, textOf } from './candidates';
import { evidentCluster } from './choose-cluster';
import { withConnection } from './connection';
import { type TrialOutcome, Trials } from './trial';
import { fieldNamedIn, withoutDumps } from './words';

/** Enough to hide the latency of a far cluster and its webhooks, and little for an API server. */
const AT_ONCE = 12;
const MAX_WORDS = 2000;

export interface DryRunRequest {
  readonly kubectl: Kubectl;
  readonly signal?: AbortSignal;
  /** The user has said which of the project's clusters the context is. */
  readonly cluster?: string;
  /** Is asked which of these clusters the context is, where that is not evident. With nothing, nothing is sent. */
  readonly chooseCluster: (context: string, names: readonly string[]) => Promise<string | undefined>;
  /** Is told what is about to be sent where, before anything is contacted. With false, nothing is. */
  readonly confirm: (what: string, where: string) => boolean | Promise<boolean>;
  readonly progress: (done: number, total: number) => void;
}

export interface DryRunReport {
  readonly answers: DryRunAnswers;
  readonly cluster: string | undefined;
  readonly sentences: readonly string[];
}

/** Resolves to nothing if the user declines. Rejects with a `ClusterError`. */
export async function askCluster(
  all: readonly DryRunCandidate[],
  request: DryRunRequest,
): Promise<DryRunReport | undefined> {
  const { kubectl } = request;
  const { context, host } = kubectl;
  const meant = await clusterMeant(kubectl, all, request);
  if (!meant) return undefined;
  const { cluster } = meant;
  const candidates = uniqueBy(
    all.filter(({ clusters }) => clusters.includes(cluster)),
    ({ key }) => key,
  );
  if (candidates.length === 0)
    return {
      answers: new Map(),
      cluster,
      sentences: [`There is no workload to try${cluster ? ` in the cluster ${cluster}` : ''}.`],
    };
  const count = counted(new Set(candidates.map(({ id }) => id)).size, 'workload');
  if (
    !(await request.confirm(
      cluster ? `${count} of ${cluster}` : count,
      `the cluster of the context "${context}", at ${host}`,
    ))
  )
    return undefined;

  return withConnection(kubectl, request.signal, async (send) => {
    const trials = new Trials(send, cluster, kubectl.namespace);
    let done = 0;
    const answered = await pLimit(AT_ONCE).map(candidates, async (candidate) => {
      const outcome = await trials.run(candidate);
      const place = await placeOf(candidate, outcome);
      request.progress(++done, candidates.length);
      return { candidate, outcome: presentable(outcome, candidate), place };
    });
    request.signal?.throwIfAborted();
    const askedAt = Date.now();
    const answers = new Map(
      answered.map(({ candidate, ...answer }) => [candidate.key, { ...answer, context, cluster, askedAt }]),
    );
    const asUser = trials.askedAsUser
      ? [
          "You may not impersonate OpenShift's controllers, so the pods were sent as you. Your own constraints may admit more than theirs.",
        ]
      : [];
    return { answers, cluster, sentences: [...summarize(answered, context), ...asUser] };
  });
}

async function clusterMeant(
  kubectl: Kubectl,
  candidates: readonly DryRunCandidate[],
  request: DryRunRequest,
): Promise<{ cluster: string | undefined } | undefined> {
  if (request.cluster !== undefined) return { cluster: request.cluster };
  const projects = [...new Set(candidates.map(({ project }) => project))];
  const names = [...new Set(projects.flatMap(({ deployment }) => deployment.names))];
  if (names.length <= 1) return { cluster: names[0] };

  const selected = [...new Set(projects.flatMap((project) => project.selected(project.deployment.names)))];
  const evident = evidentCluster(kubectl, names, projects);
  if (evident !== undefined) {
    if (candidates.some(({ clusters }) => clusters.includes(evident))) return { cluster: evident };
    throw new ClusterError(
      `The context "${kubectl.context}" is the cluster ${evident}, which gets none of these workloads.`,
    );
  }
  if (selected.length === 1) return { cluster: selected[0] };
  // The cluster with no name cannot be asked for.
  if (candidates.every(({ clusters }) => !clusters.some(isDefined))) return { cluster: undefined };
  const cluster = await request.chooseCluster(kubectl.context, selected.filter(isDefined));
  return cluster === undefined ? undefined : { cluster };
}

async function placeOf(candidate: DryRunCandidate, outcome: TrialOutcome): Promise<DryRunAnswer['place']> {
  const { report, rendering, definedAt } = candidate;
  const field =
    outcome.result === 'refused' ? fieldNamedIn(outcome.words, report.workload, outcome.isAboutPod) : undefined;
  const found = field && (await locateField(candidate, field));
  // Only the files that a target reports on are shown, so the words must not end up in another.
  const isShown = (file: string): boolean =>
    file === definedAt.file || rendering?.target.files().includes(file) === true || rendering?.target.manifest === file;
  const { file, span } = found && isShown(found.file) ? found : definedAt;
  return { file, span, text: textOf(candidate, file), workloadStart: definedAt.span.start };
}

/** The server may quote a value that came from a Secret. That is masked before its shape is changed. */
function presentable(outcome: TrialOutcome, { secrets }: DryRunCandidate): TrialOutcome {
  if (outcome.result === 'admitted' || outcome.words === undefined) return outcome;
  const words = withoutDumps(mask(outcome.words, secrets)).replace(/\s+/g, ' ').trim();
  return { ...outcome, words: words.length > MAX_WORDS ? `${words.slice(0, MAX_WORDS)}…` : words };
}

function summarize(
  answered: readonly { candidate: DryRunCandidate; outcome: TrialOutcome }[],
  context: string,
): string[] {
  const workloads = Array.from(groupBy(answered, ({ candidate }) => candidate.id).values(), gravestOf);
  const byResult = groupBy(workloads, ({ outcome }) => outcome.result);
  const tally = DRY_RUN_RESULTS.toReversed().flatMap((result) =>
    byResult.has(result) ? `${byResult.get(result)?.length} ${result}` : [],
  );
  const against = (result: TrialOutcome['result'], verb: string): string[] => {
    const differing = (byResult.get(result) ?? []).filter(({ candidate, outcome }) => disagrees(candidate, outcome));
    const names = [...new Set(differing.map(({ candidate }) => describeWorkload(candidate.report.workload)))];
    return names.length > 0 ? [`The cluster disagrees with Podmit's own check: it ${verb} ${listOf(names, 3)}.`] : [];
  };
  return [
    `Dry run in the context "${context}": ${tally.join(', ')}.`,
    ...against('refused', 'refuses'),
    ...against('admitted', 'admits'),
  ];
}
