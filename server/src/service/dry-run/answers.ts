// Lays what a cluster has answered over the report of a file.
import { PositionMap } from '../../deploy/position-map';
import { mergeFindings, type WorkloadReport } from '../../engine/report';
import { verdictOfWorkload } from '../../engine/verdict';
import { blocks, type Finding, findingAt, identify, inFileOrder, type Location } from '../../findings/finding';
import { describeWorkload } from '../../kubernetes/workload';
import { findRule, isMalformed } from '../../rules';
import { dryRun } from '../../rules/gates/dry-run';
import { getOrCompute, groupBy, isDefined } from '../../util/collections';
import { listOf } from '../../util/words';
import { shift, type Span } from '../../yaml/span';
import type { CheckedFile } from '../check-file';
import { candidatesOf, type DryRunCandidate, textOf } from './candidates';
import type { TrialOutcome } from './trial';
import { isAboutOwnPod, isSaidBy } from './words';

/** What a cluster has said of one workload. It holds no parsed file. */
export interface DryRunAnswer {
  readonly outcome: TrialOutcome;
  readonly context: string;
  readonly cluster: string | undefined;
  /** In milliseconds. */
  readonly askedAt: number;
  /** Where its words belong, with the text that the file had then, and the offset at which the workload began. */
  readonly place: Location & { readonly text: string; readonly workloadStart: number };
}

/** By the key of each candidate. One that has been edited since has another key, and so no answer. */
export type DryRunAnswers = ReadonlyMap<string, DryRunAnswer>;

interface Answered extends DryRunAnswer {
  readonly candidate: DryRunCandidate;
}

/** What these rules assume is about the cluster as it is, and not about what the project has yet to apply. */
const ABOUT_THE_CLUSTER = ['scc', 'missing-reference'];

/** The gravest first. */
export const DRY_RUN_RESULTS = ['refused', 'unknown', 'admitted'] as const;

/** The file as it is checked, with the cluster's answers among its findings and on its workloads. */
export function withAnswers(checked: CheckedFile, answers: DryRunAnswers): CheckedFile {
  if (answers.size === 0) return checked;
  const { file, text, report, analysis } = checked;
  const answered = candidatesOf(checked).flatMap((candidate): Answered[] => {
    const answer = answers.get(candidate.key);
    return answer && candidate.clusters.includes(answer.cluster) ? [{ ...answer, candidate }] : [];
  });
  const positions = new Map<string, PositionMap>();
  const follow = (before: string, span: Span): Span =>
    getOrCompute(positions, before, () => new PositionMap(before, text)).follow(span);
  // A workload that is taken as it is written has moved as a whole, or it would have another key.
  const spanOf = ({ place, candidate: { written, definedAt } }: Answered): Span =>
    written ? shift(place.span, definedAt.span.start - place.workloadStart) : follow(place.text, place.span);
  const keyOf = (finding: Finding, { start } = finding.span): string =>
    `${start} ${identify(finding)} ${finding.about}`;

  const behind = groupBy(
    answered.flatMap((one) =>
      one.candidate.findings
        .filter((own) => own.file === file)
        .map(({ item, span }) => ({ ...one, key: keyOf(item, follow(textOf(one.candidate, file), span)) })),
    ),
    ({ key }) => key,
  );
  const own = report.findings.map((finding) => withOutcome(finding, behind.get(keyOf(finding)) ?? []));
  const added = answered
    .filter(({ place }) => place.file === file)
    .flatMap((one) => findingOf(one, spanOf(one)) ?? [])
    .filter(({ rule, span }) => !analysis.silences(rule, span));

  const byId = groupBy(answered, ({ candidate }) => candidate.id);
  const byWorkload = groupBy(answered, ({ candidate }) => candidate.report.workload);
  const workloads = report.workloads.map((workload) => {
    const one = byWorkload.get(workload.workload)?.find(({ cluster }) => cluster === workload.cluster);
    return one ? withResult(workload, gravestOf(byId.get(one.candidate.id) ?? [one])) : workload;
  });
  return { ...checked, report: { ...report, workloads, findings: inFileOrder([...own, ...mergeFindings(added)]) } };
}

export function gravestOf<T extends Pick<DryRunAnswer, 'outcome'>>(answers: readonly [T, ...T[]]): T {
  const rank = ({ outcome }: T): number => DRY_RUN_RESULTS.indexOf(outcome.result);
  return answers.reduce((gravest, one) => (rank(one) < rank(gravest) ? one : gravest));
}

/** Whether Podmit's own check says the opposite of the cluster. */
export function disagrees({ report }: DryRunCandidate, { result }: TrialOutcome): boolean {
  return result === (verdictOfWorkload(report).refusedBy.length > 0 ? 'admitted' : 'refused');
}

function withResult(workload: WorkloadReport, { outcome, context, askedAt }: DryRunAnswer): WorkloadReport {
  const refusals = outcome.result === 'refused' ? [findingAt(dryRun.id, 'enforce', workload.span, outcome.words)] : [];
  return {
    ...workload,
    dryRun: { result: outcome.result, context, askedAt },
    otherRefusals: [...workload.otherRefusals, ...refusals],
  };
}

/** A finding that the cluster bears out is certain, and an assumption that it refutes no longer blocks. */
function withOutcome(finding: Finding, answers: readonly Answered[]): Finding {
  const { explanation, mode, via, clusters = [] } = finding;
  for (const { outcome, context, askedAt } of answers) {
    if (outcome.result !== 'refused' || !isSaidBy(outcome.words, finding)) continue;
    const words = explanation?.phrases?.length ? '' : ` It says: ${outcome.words}`;
    const said = `${nameOf(context)} refuses this pod.${words}`;
    const hasProposal = finding.proposals.length > 0;
    return {
      ...finding,
      mode: 'enforce',
      severity: 'error',
      explanation: { hasProposal, ...explanation, outcome: said, dryRun: { context, askedAt } },
    };
  }
  const [first] = answers;
  const isOfLevel =
    findRule(finding.rule)?.checks !== undefined &&
    !finding.fromPolicy &&
    first?.candidate.report.standard.mode === 'assumed';
  const isAssumption = mode === 'assumed' && (isOfLevel || ABOUT_THE_CLUSTER.includes(finding.rule));
  // The same finding may hold for another rendering or cluster, of which this answer says nothing.
  const isRefuted =
    answers.length >= via.length &&
    answers.every(
      ({ outcome, cluster }) => outcome.result === 'admitted' && clusters.every((name) => name === cluster),
    );
  if (!first || !isAssumption || !isRefuted) return finding;
  const outcome = `${nameOf(first.context)} admits this pod. Podmit had only assumed that it would not.`;
  return {
    ...finding,
    mode: 'audit',
    explanation: { ...explanation, outcome, dryRun: { context: first.context, askedAt: first.askedAt } },
  };
}

/** Nothing where Podmit's own findings, or their absence, say it all. */
function findingOf({ candidate, outcome, context, cluster, askedAt }: Answered, span: Span): Finding | undefined {
  const { report, rendering } = candidate;
  const about = describeWorkload(report.workload);
  const own = candidate.findings.map(({ item }) => item);
  const finding = (mode: 'enforce' | 'note', message: string, said: string): Finding => ({
    ...findingAt(dryRun.id, mode, span, message),
    about,
    cause: message,
    via: [rendering?.target.via].filter(isDefined),
    clusters: [cluster].filter(isDefined),
    explanation: { outcome: `${nameOf(context)} ${said}`, dryRun: { context, askedAt } },
  });

  if (outcome.result === 'unknown') {
    const message = `The dry run of ${about} has no result, because ${outcome.why}.`;
    const words = outcome.words ? ` It says: ${outcome.words}` : '';
    return { ...finding('note', message, `may refuse this pod.${words}`), mode: 'enforce' };
  }
  if (outcome.result === 'admitted') {
    const blocking = own.filter((one) => blocks(one, false));
    if (blocking.length === 0 || !disagrees(candidate, outcome)) return undefined;
    const rules = listOf([...new Set(blocking.map(({ rule }) => rule))]);
    const stands = blocking.some(({ mode }) => mode === 'enforce')
      ? ' The errors stand, because a dry run tries only one pod, and without what the project has yet to apply.'
      : '';
    return finding(
      'note',
      `The cluster admits ${about}, and so disagrees with Podmit's own check (${rules}).`,
      `admits this pod.${stands}`,
    );
  }

  const { words, isAboutPod } = outcome;
  const matching = own.filter((one) => isSaidBy(words, one));
  if (matching.length > 0 && (matching.some(isMalformed) || isAboutOwnPod(words, report.workload, matching)))
    return undefined;
  const differs = disagrees(candidate, outcome)
    ? " That disagrees with Podmit's own check, which finds nothing that would keep it out."
    : '';
  return finding(
    'enforce',
    `${about}: ${words}`,
    `refuses ${isAboutPod ? 'the pod' : `this ${report.workload.resource.kind}`}.${differs}`,
  );
}

function nameOf(context: string): string {
  return `The cluster of the context "${context}"`;
}
