// What an edit did to each workload of a rendering.
import type { Finding, WorkloadReport } from '../../../engine/report';
import { isStructural } from '../../../engine/try-changes';
import { scopesOf } from '../../../kubernetes/pod';
import { findingId, workloadId, type Judged } from '../judge';
import { addressOf, leavesOf } from '../paths';
import type { Comparison } from './draft';

interface State {
  readonly report: WorkloadReport;
  /** By their ID, without notes. */
  readonly findings: ReadonlyMap<string, Finding>;
  /** Every scalar of its security contexts, with its address. */
  readonly settings: ReadonlySet<string>;
}

export interface Effect {
  readonly before: State;
  readonly after: State;
}

export function statesOf(judged: Judged): Map<string, State> {
  const { workloads, findings } = judged.analysis;
  return new Map(
    workloads.map((report) => {
      const { workload } = report;
      const own = findings.filter((finding) => finding.workload === workload && finding.severity !== 'info');
      const leaves = workload.pod
        ? scopesOf(workload.pod).flatMap(({ securityContext }) => leavesOf(securityContext))
        : [];
      const state = {
        report,
        findings: new Map(own.map((finding) => [findingId(judged, finding), finding])),
        settings: new Set(leaves.map((leaf) => `${addressOf(leaf, workload.value)}=${String(leaf.scalar)}`)),
      };
      return [workloadId(judged, workload), state];
    }),
  );
}

/** Nothing if the edit did harm: a workload or a container came or went, or the API server has more to refuse. */
export function effectsOf(comparisons: readonly Comparison[] | undefined): Effect[] | undefined {
  if (!comparisons) return undefined;
  const effects: Effect[] = [];
  for (const comparison of comparisons) {
    const [earlier, later] = [statesOf(comparison.before), statesOf(comparison.after)];
    if (earlier.size !== later.size) return undefined;
    for (const [id, before] of earlier) {
      const after = later.get(id);
      if (!after || containersOf(before) !== containersOf(after) || faultsOf(after) > faultsOf(before))
        return undefined;
      effects.push({ before, after });
    }
  }
  return effects;
}

/**
 * Whether supplying a missing setting cost another one. It does when a template falls back on defaults of its own
 * for as long as the values are empty. Moving or respelling a setting is bound to take it from where it was.
 */
export function losesSettings({ before, after }: Effect): boolean {
  const onlyLacks = [...before.findings].every(([id, { missing }]) => missing === true || after.findings.has(id));
  return onlyLacks && [...before.settings].some((setting) => !after.settings.has(setting));
}

export function isTouched({ before, after }: Effect): boolean {
  return [...before.settings].join() !== [...after.settings].join() || before.findings.size !== after.findings.size;
}

function containersOf({ report }: State): number {
  return report.workload.pod?.containers.length ?? 0;
}

function faultsOf({ findings }: State): number {
  return [...findings.values()].filter(isStructural).length;
}
