// What Podmit has to say about one text. Every span is in that text.
import type { Finding, Via } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Workload } from '../kubernetes/workload';
import type { PolicyResult } from '../policy/judgement';
import type { Span } from '../yaml/span';
import type { AppliedStandard } from './standards';

export interface WorkloadReport {
  readonly workload: Workload;
  readonly namespace?: string;
  readonly span: Span;
  /** The standard that decides whether it is admitted. */
  readonly standard: AppliedStandard;
  /** Upstream's IDs of the failed checks, sorted. Ignore comments do not change them. */
  readonly checks: readonly string[];
  /** The rules of the cluster's policies that it fails, or that could not be decided. */
  readonly policies: readonly PolicyResult[];
  readonly complete: boolean;
  readonly via?: Via;
}

export interface ImageReport {
  readonly use: ImageUse;
  readonly span: Span;
  readonly via: readonly Via[];
  /** It comes from a rendering that is older than the files, so what is deployed now may be another image. */
  readonly outdated?: boolean;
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
  /** How many `not-rendered` notes it has, with those that a comment ignores. */
  readonly notRendered?: number;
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

/** Whether Pod Security or a policy keeps the workload's pods out. Ignore comments do not change that. */
export function isRefused({ checks, policies }: WorkloadReport): boolean {
  return checks.length > 0 || policies.some(({ result, mode }) => result === 'fail' && mode !== 'audit');
}
