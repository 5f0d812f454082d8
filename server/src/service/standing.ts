// How each namespace stands: the level in force, the strictest that its workloads pass, and what is in the way.
import type { WorkloadReport } from '../engine/report';
import type { AppliedStandard } from '../engine/standards';
import { hasSafeProposal, type Finding } from '../findings/finding';
import type { WorkloadName } from '../findings/fix';
import { LEVELS, type Level } from '../kubernetes/standard';
import { describeWebhooks } from '../project/cluster/snapshot';
import { relativePath } from '../project/files/paths';
import { injectorOf } from '../rules/injected-sidecar';
import { invalidValue } from '../rules/invalid-value';
import { unreadable } from '../rules/unreadable';
import { groupBy, isDefined } from '../util/collections';
import { brokenInputOf, brokenPoliciesOf, describeBroken, describeUnevaluated } from './images';
import { gapsIn } from './project';
import type { CheckedFile } from './workspace';

/** The name of the row for all that names no namespace. */
export const NO_NAMESPACE = '(no namespace)';

/** Plain data, which keeps no parsed file alive. */
export interface WorkloadStanding extends WorkloadName {
  /** Counted from 1. */
  readonly line: number;
  readonly standard: Pick<AppliedStandard, 'level' | 'mode'>;
  /** What keeps its pods out today: the IDs of rules, and the names of policies. */
  readonly refusedBy: readonly string[];
  /** As far as it was checked. */
  readonly passes: Level;
  /** The IDs of the rules that would keep it out of a restricted namespace. */
  readonly obstacles: readonly string[];
  /** One of those is something that the author asked for, so the bulk fix leaves the workload alone. */
  readonly needsDecision: boolean;
  /** A clause. */
  readonly whyUnchecked?: string;
  readonly images: readonly string[];
}

/** Something that may make pods, and was not rendered or not read. */
export interface UncheckedPart {
  readonly file: string;
  readonly line: number;
  readonly namespace?: string;
  /** Such as `HelmRelease web`, if a resource declares it. */
  readonly name?: string;
  readonly message: string;
  /** A comment ignores it. */
  readonly ignored: boolean;
}

export interface FileStanding {
  readonly workloads: readonly WorkloadStanding[];
  readonly parts: readonly UncheckedPart[];
  /** Sentences on what was missed that may bear on any workload. */
  readonly doubts: readonly string[];
  /** A sentence on the cluster's webhooks. */
  readonly webhooks?: string;
}

export interface NamespaceStanding {
  /** Absent for what names no namespace. */
  readonly name?: string;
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
  /** By name. */
  readonly namespaces: readonly NamespaceStanding[];
}

/** `lineOf` gives the line of an offset in the file. */
export function standingOf(checked: CheckedFile, lineOf: (offset: number) => number): FileStanding {
  const { file, report, project, config } = checked;
  const unread = report.findings.filter(({ rule }) => rule === unreadable.id);
  const parts = [...(report.notRendered ?? []), ...unread].map((finding) => ({
    file,
    line: lineOf(finding.span.start),
    namespace: finding.namespace,
    name: finding.about,
    message: finding.message,
    ignored: !report.findings.includes(finding),
  }));
  const workloads = report.workloads.map((one) => ({
    ...workloadStanding(one, checked),
    line: lineOf(one.span.start),
  }));

  const nameOf = (other: string): string => relativePath(project.root, other);
  const brokenInput = brokenInputOf(checked);
  const doubts = [
    ...gapsIn(project, config),
    ...brokenPoliciesOf(checked).map((policy) => describeBroken(policy, nameOf)),
    brokenInput && `${nameOf(brokenInput)} has errors, so it does not apply.`,
    describeUnevaluated(checked),
  ];
  const webhooks = describeWebhooks(project.clusterFor(config) ?? {});
  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({ workloads, parts, doubts: doubts.filter(isDefined), webhooks });
}

function workloadStanding(report: WorkloadReport, { file, provisional }: CheckedFile): Omit<WorkloadStanding, 'line'> {
  const { workload, namespace, via, standard, policies, otherRefusals, constraints, findingsAt } = report;
  const idsOf = (findings: readonly Finding[]): string[] => [...new Set(findings.map(({ rule }) => rule))].sort();
  const ofRestricted = findingsAt('restricted');
  const obstacles = [...otherRefusals, ...ofRestricted];
  const failedPolicies = policies.filter(({ result, mode }) => result === 'fail' && mode !== 'audit');
  const today = [...otherRefusals, ...(standard.mode === 'audit' ? [] : findingsAt(standard.level))];
  return {
    kind: workload.resource.kind,
    name: workload.name,
    namespace,
    file,
    via,
    standard: { level: standard.level, mode: standard.mode },
    refusedBy: [...idsOf(today), ...new Set(failedPolicies.map(({ kind, name }) => `${kind} ${name}`))],
    passes: ofRestricted.length === 0 ? 'restricted' : findingsAt('baseline').length === 0 ? 'baseline' : 'privileged',
    obstacles: idsOf(obstacles),
    // Moving a misplaced field may mend the other findings.
    needsDecision:
      constraints.granted.length > 0 || !(obstacles.every(hasSafeProposal) || otherRefusals.some(hasSafeProposal)),
    whyUnchecked: provisional ? 'it is still being checked' : whyUnchecked(report),
    images: workload.pod?.containers.map(({ value }) => value.get('image').string).filter(isDefined) ?? [],
  };
}

function whyUnchecked({
  workload,
  definitions,
  complete,
  policies,
  otherRefusals,
}: WorkloadReport): string | undefined {
  if (!workload.complete) return 'a patch, a template or a controller may add to it';
  if (!complete) return 'it depends on a variable, or on something that only the cluster knows';
  const undecided = policies.find(({ result, mode }) => result === 'unknown' && mode !== 'audit');
  if (undecided) return `${undecided.kind} ${undecided.name} has no result for it`;
  // A value of the wrong type has no verdict.
  if (otherRefusals.some(({ rule }) => rule === invalidValue.id)) return 'it has an invalid value';
  const injector = workload.pod && injectorOf(workload.pod, definitions);
  return injector && `${injector} adds containers to it`;
}

export function joinStandings(files: readonly FileStanding[]): ProjectStanding {
  const workloads = groupBy(
    files.flatMap((file) => file.workloads),
    ({ namespace }) => namespace,
  );
  const parts = groupBy(
    files.flatMap((file) => file.parts),
    ({ namespace }) => namespace,
  );
  const strays = parts.get(undefined)?.filter(({ ignored }) => !ignored).length ?? 0;
  const doubts = [
    ...new Set(files.flatMap((file) => file.doubts)),
    ...(strays > 0
      ? [
          `${strays} of the files and targets under ${NO_NAMESPACE} went unchecked, and may have pods for any namespace.`,
        ]
      : []),
  ];
  const all = new Set([...workloads.keys(), ...parts.keys()]);
  const names = [...[...all].filter(isDefined).sort(), ...(all.has(undefined) ? [undefined] : [])];
  return {
    namespaces: names.map((name) => {
      const standing = namespaceStanding(workloads.get(name) ?? [], parts.get(name) ?? []);
      return { ...standing, name, ready: standing.ready && doubts.length === 0 };
    }),
    warnings: [...doubts, ...new Set(files.map(({ webhooks }) => webhooks).filter(isDefined))],
  };
}

function namespaceStanding(workloads: readonly WorkloadStanding[], parts: readonly UncheckedPart[]): NamespaceStanding {
  const unchecked = parts.length + workloads.filter((workload) => workload.whyUnchecked !== undefined).length;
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
