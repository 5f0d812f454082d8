// How each namespace stands: the level in force, the strictest that its workloads pass, and what is in the way.
import type { ClusterNames, WorkloadReport } from '../engine/report';
import type { AppliedStandard } from '../engine/standards';
import { joinVerdicts, type Unchecked, type Verdict, verdictOfWorkload } from '../engine/verdict';
import { type Finding, hasSafeProposal } from '../findings/finding';
import type { WorkloadName } from '../findings/fix';
import { userTest } from '../kubernetes/image-use';
import type { Container } from '../kubernetes/pod';
import { type Level, LEVELS } from '../kubernetes/standard';
import { runAsNonRoot } from '../rules/pod-security/run-as-non-root';
import { unreadable } from '../rules/unreadable';
import { groupBy, isDefined, uniqueBy } from '../util/collections';
import type { CheckedFile } from './check-file';
import { verdictOfInputs } from './verdict';

/** The name of the row for all that names no namespace. */
export const NO_NAMESPACE = '(no namespace)';
/** Beside named clusters, the one that Argo CD runs in. */
export const NO_CLUSTER = '(in-cluster)';

/** Sorts after any name. */
const LAST = '\uFFFF';

/** Plain data, which keeps no parsed file alive. */
export interface WorkloadStanding extends WorkloadName {
  /** Counted from 1. */
  readonly line: number;
  readonly standard: Pick<AppliedStandard, 'level' | 'mode'>;
  readonly cluster?: string;
  readonly verdict: Verdict;
  /** As far as it was checked. */
  readonly passes: Level;
  /** The IDs of the rules that would keep it out of a restricted namespace. */
  readonly obstacles: readonly string[];
  /** One of those is something that the author asked for, so the bulk fix leaves the workload alone. */
  readonly needsDecision: boolean;
  readonly images: readonly string[];
  /** Those of them whose own user decides whether it starts once it has `runAsNonRoot`. */
  readonly imagesAtRisk: readonly string[];
}

/** Something that may make pods, and was not rendered or not read. */
export interface UncheckedPart {
  readonly file: string;
  readonly line: number;
  readonly cluster?: string;
  readonly namespace?: string;
  /** Such as `HelmRelease web`, if a resource declares it. */
  readonly name?: string;
  readonly message: string;
  readonly needsFetch?: boolean;
  /** A comment ignores it. */
  readonly ignored: boolean;
}

export interface FileStanding {
  readonly workloads: readonly WorkloadStanding[];
  readonly parts: readonly UncheckedPart[];
  /** What was missed that may bear on any workload. */
  readonly unchecked: readonly Unchecked[];
}

export interface NamespaceStanding {
  /** Absent for what names no namespace. */
  readonly name?: string;
  readonly cluster?: string;
  /** The strictest that any of its workloads is held to. Like `passes`, it is absent if none was checked. */
  readonly standard?: WorkloadStanding['standard'];
  readonly passes?: Level;
  readonly workloads: readonly WorkloadStanding[];
  readonly parts: readonly UncheckedPart[];
  /** How many parts and workloads were not checked, or only in part. */
  readonly unchecked: number;
  /** It can enforce restricted, and nothing that could change that went unchecked. */
  readonly ready: boolean;
}

export interface ProjectStanding {
  /** Sentences on what went unchecked and belongs to no one namespace. */
  readonly warnings: readonly string[];
  /** By cluster, and then by name. */
  readonly namespaces: readonly NamespaceStanding[];
}

/** `lineOf` gives the line of an offset in the file. */
export function standingOf(checked: CheckedFile, lineOf: (offset: number) => number): FileStanding {
  const { file, report } = checked;
  const clustersOf = ({ clusters }: Finding): ClusterNames => (clusters?.length ? clusters : checked.clusters);
  const unread = report.findings.filter(({ rule }) => rule === unreadable.id);
  const parts = [...(report.notRendered ?? []), ...unread].flatMap((finding) =>
    clustersOf(finding).map((cluster) => ({
      file,
      cluster,
      line: lineOf(finding.span.start),
      namespace: finding.namespace,
      name: finding.about,
      message: finding.message,
      needsFetch: finding.needsFetch,
      ignored: !report.findings.includes(finding),
    })),
  );
  const workloads = report.workloads.map((one) => ({
    ...workloadStanding(one, checked),
    line: lineOf(one.span.start),
  }));

  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({ workloads, parts, unchecked: verdictOfInputs(checked).unchecked });
}

function workloadStanding(report: WorkloadReport, { file, provisional }: CheckedFile): Omit<WorkloadStanding, 'line'> {
  const { workload, namespace, via, cluster, standard, otherRefusals, constraints, findingsAt } = report;
  const idsOf = (findings: readonly Finding[]): string[] => [...new Set(findings.map(({ rule }) => rule))].sort();
  const ofRestricted = findingsAt('restricted');
  const obstacles = [...otherRefusals, ...ofRestricted];
  const { pod } = workload;
  const { containers = [] } = pod ?? {};
  const imagesOf = (some: readonly Container[]): string[] =>
    some.map(({ value }) => value.get('image').string).filter(isDefined);
  const getsNonRoot = ofRestricted.some(({ rule }) => rule === runAsNonRoot.id);
  const pending = provisional ? [{ about: 'pod', reason: 'it is still being checked' } as const] : [];
  return {
    kind: workload.resource.kind,
    name: workload.name,
    namespace,
    file,
    via,
    cluster,
    standard: { level: standard.level, mode: standard.mode },
    verdict: joinVerdicts([{ refusedBy: [], unchecked: pending }, verdictOfWorkload(report)]),
    passes: ofRestricted.length === 0 ? 'restricted' : findingsAt('baseline').length === 0 ? 'baseline' : 'privileged',
    obstacles: idsOf(obstacles),
    // Moving a misplaced field may mend the other findings.
    needsDecision:
      constraints.granted.length > 0 || !(obstacles.every(hasSafeProposal) || otherRefusals.some(hasSafeProposal)),
    images: imagesOf(containers),
    imagesAtRisk: imagesOf(containers.filter((container) => pod && getsNonRoot && userTest(pod, container))),
  };
}

export function joinStandings(files: readonly FileStanding[]): ProjectStanding {
  const keyOf = ({ cluster, namespace }: Pick<UncheckedPart, 'cluster' | 'namespace'>): string =>
    `${cluster ?? LAST}\0${namespace ?? LAST}`;
  const allWorkloads = files.flatMap((file) => file.workloads);
  const allParts = files.flatMap((file) => file.parts);
  const [workloads, parts] = [groupBy(allWorkloads, keyOf), groupBy(allParts, keyOf)];
  const strays = allParts.filter(({ namespace, ignored }) => namespace === undefined && !ignored).length;
  const { unchecked } = joinVerdicts(files.map((file) => ({ refusedBy: [], unchecked: file.unchecked })));
  const ofStrays = `What was not checked under ${NO_NAMESPACE} may have pods for any namespace.`;
  // Nearly every cluster has webhooks, and no file can show what they do.
  const isSure = strays === 0 && unchecked.every(({ about }) => about === 'webhooks');
  const places = uniqueBy([...allWorkloads, ...allParts], keyOf).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  return {
    namespaces: places.map((place) => {
      const standing = namespaceStanding(workloads.get(keyOf(place)) ?? [], parts.get(keyOf(place)) ?? []);
      return { ...standing, name: place.namespace, cluster: place.cluster, ready: standing.ready && isSure };
    }),
    warnings: [...unchecked.map(({ reason }) => reason), ...(strays > 0 ? [ofStrays] : [])],
  };
}

function namespaceStanding(workloads: readonly WorkloadStanding[], parts: readonly UncheckedPart[]): NamespaceStanding {
  const unchecked = parts.length + workloads.filter(({ verdict }) => verdict.unchecked.length > 0).length;
  const strictest = LEVELS.findLast((level) => workloads.some(({ standard }) => standard.level === level));
  return {
    standard: workloads.find(({ standard }) => standard.level === strictest)?.standard,
    passes: LEVELS.find((level) => workloads.some(({ passes }) => passes === level)),
    workloads,
    parts,
    unchecked,
    ready: unchecked === 0 && workloads.every(({ obstacles }) => obstacles.length === 0),
  };
}

/** Such as "baseline" or "restricted (assumed)". */
export function describeInForce({ standard }: Pick<NamespaceStanding, 'standard'>): string | undefined {
  return standard && (standard.mode === 'enforce' ? standard.level : `${standard.level} (${standard.mode})`);
}

/** The workloads that keep a namespace from enforcing restricted. */
export function blockersOf({ workloads }: NamespaceStanding): WorkloadStanding[] {
  return workloads.filter(({ obstacles }) => obstacles.length > 0);
}
