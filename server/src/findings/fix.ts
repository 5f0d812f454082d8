// A fix starts as a rule's proposal, and becomes edits to files once it has been tried.
import { groupBy } from '../util/collections';
import { listOf } from '../util/words';
import type { Splice } from '../yaml/span';
import type { Via } from './finding';

/** Splices for one file, and the text that they were made for. */
export interface FileEdit {
  /** An absolute path. */
  readonly file: string;
  readonly text: string;
  readonly splices: readonly Splice[];
}

/** Edits that have been tried. They are applied together or not at all. */
export interface Fix {
  readonly title: string;
  /** At most one for each file. */
  readonly edits: readonly FileEdit[];
  /** It is the one that an editor's "auto fix" key applies. */
  readonly preferred?: boolean;
}

/** An image that may not start once it is fixed. */
export interface ImageRisk {
  readonly image: string;
  /** What a policy's setting may stop, as a clause. Without it, the image needs a numeric non-root user of its own. */
  readonly caveat?: string;
}

/** A sentence for each thing that may stop some of the images. */
export function describeRisks(risks: readonly ImageRisk[]): string[] {
  return Array.from(
    groupBy(risks, ({ caveat }) => caveat),
    ([caveat, same]) => {
      const images = listOf(imagesAtRisk(same));
      if (caveat === undefined) return `These images now need a numeric non-root user to start: ${images}.`;
      return `A policy's setting may stop these images, as ${caveat}: ${images}.`;
    },
  );
}

export function imagesAtRisk(risks: readonly ImageRisk[]): string[] {
  return [...new Set(risks.map(({ image }) => image))].sort();
}

/** One workload of one rendering. */
export interface WorkloadName {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** Where it begins. */
  readonly file: string;
  readonly via?: Via;
}

export interface FixedWorkload extends WorkloadName {
  /** It starts only if these have a numeric non-root user, which is not known. */
  readonly imagesAtRisk: readonly string[];
  /** The policies that want more of it than a bulk fix adds, such as `ClusterPolicy limits`. */
  readonly refusedBy: readonly string[];
}

/** A sentence for each set of policies that still refuses some of the workloads. */
export function describeRefused(fixed: readonly FixedWorkload[], nameOf: (workload: WorkloadName) => string): string[] {
  const refused = fixed.filter(({ refusedBy }) => refusedBy.length > 0);
  return Array.from(
    groupBy(refused, ({ refusedBy }) => listOf(refusedBy)),
    ([policies, same]) =>
      `Hardened, but still refused by ${policies}, which takes a decision: ${listOf(same.map(nameOf))}.`,
  );
}

/** Such as `Deployment web`. */
export function describeWorkloadName({ kind, name }: Pick<WorkloadName, 'kind' | 'name'>): string {
  return `${kind} ${name}`.trim();
}
