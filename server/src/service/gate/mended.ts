// What a change has mended.
import { verdictOfWorkload } from '../../engine/verdict';
import { IGNORE } from '../../findings/ignore-comments';
import { describeWorkload } from '../../kubernetes/workload';
import { groupBy, isDefined } from '../../util/collections';
import type { CheckedFile } from '../check-file';
import { type Found, keyOfFault } from './compare';
import type { FindingEntry } from './entry';

export interface EarlierEntry extends FindingEntry {
  readonly isOfWorkload: boolean;
}

/** Of one workload, resource or file. */
export interface Mended {
  /** From the repository's root, as it was before the change. */
  readonly path: string;
  readonly resource?: string;
  readonly rules: readonly string[];
  readonly clusters: readonly string[];
}

/**
 * `gone` are the earlier entries that no finding matches, and `files` go by their paths from the repository's root. A
 * finding is not mended if it only has another mode or value, if it went with its workload, or if a comment now hides it.
 */
export function mendedAmong(
  gone: readonly EarlierEntry[],
  found: readonly Found[],
  files: ReadonlyMap<string, CheckedFile>,
): Mended[] {
  const faults = new Set(found.flatMap(({ parts }) => parts.map(({ entry }) => keyOfFault(entry))));
  const workloads = groupBy(
    [...files.values()].flatMap(({ report }) => report.workloads),
    ({ cluster, namespace, workload }) => [cluster, namespace, describeWorkload(workload)].join(),
  );
  const isMended = (entry: EarlierEntry): boolean => {
    const { path, cluster, namespace, resource, isOfWorkload } = entry;
    const reports = workloads.get([cluster, namespace, resource].join()) ?? [];
    const isThere = isOfWorkload ? reports.length > 0 && reports.every(({ complete }) => complete) : files.has(path);
    const isAdmitted =
      reports.length > 0 && reports.every((report) => verdictOfWorkload(report).refusedBy.length === 0);
    return isThere && !faults.has(keyOfFault(entry)) && (isAdmitted || !files.get(path)?.text.includes(IGNORE));
  };
  const byResource = groupBy(gone.filter(isMended), ({ path, resource }) => `${path} ${resource}`);
  return Array.from(byResource.values(), (same) => ({
    path: same[0].path,
    resource: same[0].resource,
    rules: [...new Set(same.map(({ rule }) => rule))].sort(),
    clusters: [...new Set(same.map(({ cluster }) => cluster).filter(isDefined))].sort(),
  }));
}
