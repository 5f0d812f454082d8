// What Podmit has to say about one text. Every span is in that text.
import type { Finding, Via } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Namespace } from '../kubernetes/namespace';
import type { Constraints } from '../kubernetes/openshift/constraint';
import type { Level } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { PolicyResult } from '../policy/report';
import type { Span } from '../yaml/span';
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
  /** What keeps it out besides those: a malformed field, or OpenShift. Ignore comments do not change them either. */
  readonly otherRefusals: readonly Finding[];
  /** What Pod Security would find if its namespace enforced this level. */
  readonly findingsAt: (level: Level) => readonly Finding[];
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

/** Whether anything keeps the workload's pods out. Ignore comments do not change that. */
export function isRefused({ checks, otherRefusals, policies }: WorkloadReport): boolean {
  return (
    checks.length + otherRefusals.length > 0 ||
    policies.some(({ result, mode }) => result === 'fail' && mode !== 'audit')
  );
}
