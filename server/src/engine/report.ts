// What Podmit has to say about one text. Every span is in that text.
import { compareModes, type Finding, identify, inFileOrder, type Mode, type Via } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Namespace } from '../kubernetes/namespace';
import type { Constraints } from '../kubernetes/openshift/constraint';
import type { Level } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { PolicyResult } from '../policy/report';
import { groupBy, isDefined, uniqueBy } from '../util/collections';
import type { Span } from '../yaml/span';
import type { Environment } from './environment';
import type { AppliedStandard } from './standards';

export interface WorkloadReport {
  readonly workload: Workload;
  readonly namespace?: string;
  /** The definitions of that namespace. */
  readonly definitions: readonly Namespace[];
  readonly constraints: Constraints;
  readonly span: Span;
  /** The standard that decides whether it is admitted. */
  readonly standard: AppliedStandard;
  /** Upstream's IDs of the failed checks, sorted. Ignore comments do not change them. */
  readonly checks: readonly string[];
  /** The rules of the cluster's policies that it fails, or that could not be decided. */
  readonly policies: readonly PolicyResult[];
  /** Names the exceptions that spare it a rule. */
  readonly exceptions?: readonly string[];
  /** What keeps it out besides those: a malformed field, OpenShift, or an image's name. Ignore comments do not change them either. */
  readonly otherRefusals: readonly Finding[];
  /** What Pod Security would find if its namespace enforced this level. */
  readonly findingsAt: (level: Level) => readonly Finding[];
  readonly complete: boolean;
  readonly via?: Via;
  /** Absent for the cluster with no name. */
  readonly cluster?: string;
  /** What the cluster itself has said of it, through which context of the kubeconfig, and when. */
  readonly dryRun?: {
    readonly result: 'admitted' | 'refused' | 'unknown';
    readonly context: string;
    readonly askedAt: number;
  };
}

export interface ImageReport {
  readonly use: ImageUse;
  readonly span: Span;
  readonly via: readonly Via[];
  /** That of the clusters which it is to be verified for. */
  readonly environment: Environment;
  readonly clusters?: readonly string[];
  /** It comes from a rendering that is older than the files, so what is deployed now may be another image. */
  readonly outdated?: boolean;
  /** If it was merged from several: the image in each of its targets. */
  readonly parts?: readonly ImageReport[];
}

/** Puts a finding of an image's verdict on one place that names the image. */
export function onImage(finding: Finding, { use, span, via, clusters }: ImageReport): Finding {
  return {
    ...finding,
    message: use.addedBy ? `${use.addedBy} adds the image ${use.text}. ${finding.message}` : finding.message,
    span,
    via,
    clusters,
    image: use,
    cause: `${use.text} ${finding.cause ?? ''}`,
  };
}

/** A release, an application or a kustomization that a resource of the text declares. */
export interface DeclaredReport {
  readonly kind: string;
  readonly name: string;
  /** All of it was. */
  readonly rendered: boolean;
}

export interface Report {
  readonly workloads: readonly WorkloadReport[];
  readonly images: readonly ImageReport[];
  readonly findings: readonly Finding[];
  readonly declared?: readonly DeclaredReport[];
  /** Its `not-rendered` notes, with those that a comment ignores. */
  readonly notRendered?: readonly Finding[];
}

export function joinReports(reports: readonly Report[]): Report {
  const workloads: WorkloadReport[] = [];
  const images: ImageReport[] = [];
  const findings: Finding[] = [];
  // This runs on every keystroke, and `flatMap` takes several times as long.
  for (const report of reports) {
    for (const workload of report.workloads) workloads.push(workload);
    for (const image of report.images) images.push(image);
    for (const finding of report.findings) findings.push(finding);
  }
  return { workloads, images, findings };
}

/** The names of some clusters. `undefined` is the one with no name. */
export type ClusterNames = readonly (string | undefined)[];

/** The same report as it holds for these clusters: with each workload once for each of them. */
export function inClusters(report: Report, names: ClusterNames): Report {
  const clusters = names.filter(isDefined);
  if (clusters.length === 0) return report;
  return {
    workloads: report.workloads.flatMap((workload) => names.map((cluster) => ({ ...workload, cluster }))),
    images: report.images.map((image) => ({ ...image, clusters })),
    findings: report.findings.map((finding) => ({ ...finding, clusters })),
  };
}

/** Of one text, from its reports for several targets or clusters. */
export function mergeReports(reports: readonly Report[]): Report {
  const { workloads, images, findings } = joinReports(reports);
  // Policies tell namespaces apart, so an image is listed for each.
  const alike = groupBy(images, ({ use, span, environment }) =>
    [span.start, use.text, use.namespace, use.userTested, environment.id].join(),
  );
  const merged = Array.from(alike.values(), (same) => ({
    ...together(same),
    outdated: same.some((one) => one.outdated),
  }));
  return { workloads: inFileOrder(workloads), images: inFileOrder(merged), findings: mergeFindings(findings) };
}

/** Each finding once, in its strictest mode. It is given again in a milder one for the clusters where it is only that. */
export function mergeFindings(findings: readonly Finding[]): Finding[] {
  const strictestFirst = findings.toSorted((a, b) => compareModes(a.mode, b.mode));
  const alike = groupBy(strictestFirst, (finding) => `${finding.span.start} ${identify(finding)} ${finding.about}`);
  const byMode = (same: readonly Finding[]): Finding[] => {
    const modeIn = (cluster: string | undefined): Mode | undefined =>
      same.find(({ clusters }) => (cluster === undefined ? !clusters?.length : clusters?.includes(cluster)))?.mode;
    const each = same.flatMap(perCluster);
    return Array.from(groupBy(each, ({ clusters }) => modeIn(clusters?.[0])).values(), together);
  };
  return inFileOrder([...alike.values()].flatMap(byMode));
}

/** The finding once for each of its clusters. */
export function perCluster(finding: Finding): Finding[] {
  return finding.clusters?.length ? finding.clusters.map((name) => ({ ...finding, clusters: [name] })) : [finding];
}

/** The first, as it holds for the targets and clusters of all. */
export function together<T extends Pick<Finding, 'via' | 'clusters'> & { readonly parts?: readonly T[] }>(
  same: readonly [T, ...T[]],
): T {
  const via = uniqueBy(
    same.flatMap((one) => one.via),
    (one) => JSON.stringify(one),
  );
  const clusters = [...new Set(same.flatMap((one) => one.clusters ?? []))].sort();
  return {
    ...same[0],
    via,
    clusters,
    parts: same.length > 1 ? same.flatMap((one) => one.parts ?? one) : same[0].parts,
  };
}
