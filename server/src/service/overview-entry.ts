// What one file adds to the overview: how its workloads and images fare, by which policies, and where that shows.
import type { ClusterFacts } from '../cluster/facts';
import type { Located } from '../deploy/locate';
import { isFailed } from '../deploy/notes';
import type { ImageReport, WorkloadReport } from '../engine/report';
import type { Verdict } from '../engine/verdict';
import { blocks, type Finding, isNote, type Location, type Mode } from '../findings/finding';
import type { ImageVerdict } from '../images/result';
import { getOrCompute, groupBy } from '../util/collections';
import type { CheckInputs } from './check-file';
import { isEnforced } from './images';
import type { FileState } from './file-state';
import { type FileStanding, standingOf, type WorkloadStanding } from './standing';
import { verdictOfImage } from './verdict';

/** Both count from 0. */
interface Position {
  readonly line: number;
  readonly character: number;
}

export interface SourcePlace extends Position {
  readonly file: string;
}

export type LinesOf = (file: string, text: string) => { positionAt(offset: number): Position };

/** A rule of a policy has failed in this mode, or has no result. */
export interface PolicyOutcome {
  /** From `labelOfPolicy`. */
  readonly policy: string;
  readonly result: Mode | 'unknown';
  readonly place: SourcePlace;
}

interface PlacedVerdict {
  readonly verdict: Verdict;
  /** It is refused, and not only on an assumption. */
  readonly isCertain: boolean;
  /** That of its first finding, or else where it begins. */
  readonly place: SourcePlace;
  readonly policies: readonly PolicyOutcome[];
}

export interface WorkloadOutcome extends PlacedVerdict {
  /** Those of the cluster that it was judged in. */
  readonly facts?: ClusterFacts;
  /** The `User` of each of its images that has been looked up. */
  readonly users?: ReadonlyMap<string, string | undefined>;
}

export interface OverviewEntry {
  readonly inputs: CheckInputs;
  readonly standing: FileStanding;
  readonly workloads: ReadonlyMap<WorkloadStanding, WorkloadOutcome>;
  /** They may be those of another file's workloads. */
  readonly images: readonly (PlacedVerdict & { readonly key: string; readonly user?: string })[];
}

interface Judged {
  readonly facts?: ClusterFacts;
  readonly findings: readonly Located<Finding>[];
}

export async function entryOf(state: FileState, linesOf: LinesOf): Promise<OverviewEntry> {
  const { file, report, project, inputs } = state;
  const lines = new Map([[file, linesOf(file, state.text)]]);
  const placeOf = (at: Location): SourcePlace => {
    const own = getOrCompute(lines, at.file, () => linesOf(at.file, project.host.files.read(at.file).text ?? ''));
    return { file: at.file, ...own.positionAt(at.span.start) };
  };
  const standing = standingOf(state, (start) => placeOf({ file, span: { start, end: start } }).line + 1);

  const judgedOf = findingsByWorkload(state);
  const workloads = new Map<WorkloadStanding, WorkloadOutcome>();
  for (const [index, workload] of standing.workloads.entries()) {
    const own = report.workloads[index];
    if (!own) continue;
    const { facts, findings } = judgedOf(own);
    const firstPlace = (isWanted: (finding: Finding) => boolean): SourcePlace => {
      const wanted = findings.filter(({ item }) => isWanted(item));
      const first = wanted.find(({ item }) => blocks(item, false)) ?? wanted[0];
      return placeOf(first ?? { file, span: own.span });
    };
    const policies = own.policies.map((one): PolicyOutcome => {
      const policy = labelOfPolicy(one);
      const place = firstPlace(({ related }) => related?.message.startsWith(policy) === true);
      return { policy, result: one.result === 'fail' ? one.mode : 'unknown', place };
    });
    const place = firstPlace((finding) => !isNote(finding));
    workloads.set(workload, { verdict: workload.verdict, isCertain: isCertainlyRefused(own), place, policies, facts });
  }

  const images = [];
  for (const [image, { verdict }] of state.images) {
    const { use, span, clusters = [] } = image;
    const place = placeOf({ file, span });
    const outcome = {
      verdict: verdictOfImage(use.text, verdict, await isEnforced({ checked: state, image })),
      isCertain: verdict?.findings.some((finding) => !isNote(finding) && finding.mode === 'enforce') === true,
      place,
      policies: policiesOfImage(image, verdict).map((one) => ({ ...one, place })),
    };
    for (const cluster of [undefined, ...clusters])
      images.push({ ...outcome, user: verdict?.user, key: imageKey({ ...use, cluster }, use.text) });
  }
  return { inputs, standing, workloads, images };
}

export function imageKey(
  { cluster, namespace }: Pick<WorkloadStanding, 'cluster' | 'namespace'>,
  image: string,
): string {
  return JSON.stringify([cluster, namespace, image]);
}

/** What the label of each of its rules begins with. */
export function labelOfPolicy({ kind, name }: { readonly kind: string; readonly name: string }): string {
  return `${kind} "${name}"`;
}

/** Those of a rendered workload may be in other files, such as a chart's values. */
function findingsByWorkload(state: FileState): (workload: WorkloadReport) => Judged {
  const { file, report, project, own } = state;
  const rendered = new Map<WorkloadReport['workload'], Judged>();
  const results = report.workloads.length > 0 ? project.admissions?.resultsOf(file) : undefined;
  for (const result of results ?? []) {
    if (isFailed(result)) continue;
    const facts = state.facts.find(({ environment }) => environment.id === result.environment.id);
    const byWorkload = groupBy(result.findings, ({ item }) => item.workload);
    for (const { item } of result.workloads)
      rendered.set(item.workload, { facts, findings: byWorkload.get(item.workload) ?? [] });
  }
  return ({ workload, cluster }) => {
    const { start, end } = workload.value.span;
    const isItsOwn = ({ span, clusters = [] }: Finding): boolean =>
      start <= span.start && span.start < end && (cluster === undefined || clusters.includes(cluster));
    return (
      rendered.get(workload) ?? {
        facts: own.analyses.find(({ clusters }) => clusters.includes(cluster))?.facts,
        findings: own.report.findings.filter(isItsOwn).map((item) => ({ item, file, span: item.span })),
      }
    );
  };
}

/** And not only on an assumption. */
export function isCertainlyRefused({ standard, checks, policies, otherRefusals, findingsAt }: WorkloadReport): boolean {
  const ofLevel = checks.length > 0 && standard.mode === 'enforce' ? findingsAt(standard.level) : [];
  const failed = policies.filter(({ result }) => result === 'fail');
  return [...ofLevel, ...otherRefusals, ...failed].some(({ mode }) => mode === 'enforce');
}

/** Each policy that covers the image, unless the image is known to satisfy it. This contacts no registry. */
function policiesOfImage(
  { use, environment: { policies } }: ImageReport,
  verdict: ImageVerdict | undefined,
): Omit<PolicyOutcome, 'place'>[] {
  if (!policies) return [];
  const image = use.reference;
  const all = policies.inForce.map(labelOfPolicy);
  const rules = image && policies.matchers.flatMap((match) => match({ ...use, image }));
  const covering = all.filter((policy) => !rules || rules.some(({ label }) => label.startsWith(policy)));
  const isOpen = !verdict || verdict.status === 'unknown' || verdict.status === 'skipped';
  return covering.flatMap((policy): Omit<PolicyOutcome, 'place'>[] => {
    const own = verdict?.findings.filter(({ cause }) => cause?.startsWith(policy)) ?? [];
    const failures = own.filter((finding) => !isNote(finding)).map(({ mode }) => ({ policy, result: mode }));
    return failures.length === 0 && isOpen ? [{ policy, result: 'unknown' }] : failures;
  });
}
