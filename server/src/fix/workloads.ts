// The workloads of a rendering, as the fix engine follows them from one draft to the next.
import { type LocatedRendering, workloadId } from '../deploy/locate';
import type { JudgedRendering } from '../deploy/target';
import type { Analysis } from '../engine/analyse';
import type { WorkloadReport } from '../engine/report';
import { type Finding, isNote } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import { findRule } from '../rules';
import { getOrCompute, groupBy } from '../util/collections';

export interface WorkloadState {
  /** The same in every rendering of its target. */
  readonly id: string;
  /** Among the workloads of the rendering. */
  readonly index: number;
  readonly report: WorkloadReport;
  /** Without notes, and without what a policy only audits, which gets no more than its own fix. */
  readonly findings: readonly Finding[];
  readonly images: readonly ImageUse[];
}

interface States {
  readonly all: readonly WorkloadState[];
  readonly byId: ReadonlyMap<string, WorkloadState>;
}

const statesByAnalysis = new WeakMap<Analysis, States>();

export function statesOf(rendering: JudgedRendering): States {
  const { analysis } = rendering;
  return getOrCompute(statesByAnalysis, analysis, () => {
    const findings = groupBy(
      analysis.findings.filter((finding) => !isNote(finding) && !(finding.fromPolicy && finding.mode === 'audit')),
      ({ workload }) => workload,
    );
    const images = groupBy(
      analysis.images.map(({ use }) => use),
      ({ workload }) => workload,
    );
    const all = analysis.workloads.map((report, index) => ({
      id: workloadId(rendering, report.workload),
      index,
      report,
      findings: findings.get(report.workload) ?? [],
      images: images.get(report.workload) ?? [],
    }));
    return { all, byId: new Map(all.map((state) => [state.id, state])) };
  });
}

/** Where a workload is written. It is the same for the overlays on one base. */
export function definitionOf(rendering: LocatedRendering, { index }: Pick<WorkloadState, 'index'>): string {
  const definedAt = rendering.workloads[index];
  // The workloads of a fetched chart all have the line of its release.
  const which = definedAt?.isStandIn ? workloadId(rendering, definedAt.item.workload) : '';
  return `${definedAt?.file} ${definedAt?.span.start} ${which}`;
}

/** The rules of policies that refuse it. */
export function failedPolicies({ policies }: WorkloadReport): WorkloadReport['policies'] {
  return policies.filter(({ result, mode }) => result === 'fail' && mode !== 'audit');
}

/** Whether the workload fails a check or a policy that none of its open findings tells of. */
export function failsInSilence({ report }: WorkloadState, open: readonly Finding[]): boolean {
  const failed = [...report.otherRefusals, ...report.findingsAt(report.standard.level)];
  // A policy that holds pods to a level has the findings of Pod Security.
  const isToldOf = (name: string): boolean =>
    open.some(({ rule, explanation }) => explanation?.policy === name || findRule(rule)?.checks !== undefined);
  return (
    failed.some((finding) => !isNote(finding) && !open.some(({ rule }) => rule === finding.rule)) ||
    failedPolicies(report).some(({ name }) => !isToldOf(name))
  );
}
