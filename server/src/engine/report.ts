// What Podmit has to say about one file. Every span is in that file.
import type { Mode, RelatedLocation } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Standard } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { Fix } from '../rules/rule';
import type { Span, Splice } from '../yaml/span';
import type { Value } from '../yaml/value';

export type Severity = 'error' | 'warning' | 'info';

/** Without `file`, the place is in the finding's own file. */
export type Related = Omit<RelatedLocation, 'file'> & { readonly file?: string };

export interface Finding {
  readonly rule: string;
  readonly severity: Severity;
  readonly mode: Mode;
  readonly message: string;
  readonly span: Span;
  readonly related?: Related;
  /** The folders of the overlays or charts that it holds for, as absolute paths. */
  readonly via: readonly string[];
  /** The field at fault, in the text that was analysed. */
  readonly field?: Value;
  readonly workload?: Workload;
  /** The fault is that something is not there. */
  readonly missing?: boolean;
  /** Proposals. None is offered before it has been tried on the text. */
  readonly fixes: readonly Fix[];
}

/** A standard that applies to a workload, and why it does. */
export interface AppliedStandard extends Standard {
  readonly mode: Mode;
  /** Completes "restricted:latest, …": `the default`, `set by --level`. */
  readonly source: string;
  readonly related?: Related;
}

export interface WorkloadReport {
  readonly workload: Workload;
  readonly namespace?: string;
  readonly span: Span;
  readonly standard: AppliedStandard;
  /** Upstream's IDs of the failed checks, sorted. Ignore comments do not change them. */
  readonly checks: readonly string[];
  readonly complete: boolean;
  /** The folder of the overlay or chart that it was rendered through, as an absolute path. */
  readonly via?: string;
}

export interface ImageReport {
  readonly use: ImageUse;
  readonly span: Span;
  readonly via: readonly string[];
}

export interface Report {
  readonly workloads: readonly WorkloadReport[];
  readonly images: readonly ImageReport[];
  /** In file order, without those that a comment silences. */
  readonly findings: readonly Finding[];
  /** Whether an ignore comment silences a rule at a place. Findings that arrive later must pass it too. */
  readonly silences: (rule: string, span: Span) => boolean;
}

/** Splices for one file, and the text that they were made for. */
export interface FileEdit {
  /** An absolute path. */
  readonly file: string;
  readonly text: string;
  readonly splices: readonly Splice[];
}

/** A fix that has been tried and can be offered. */
export interface Action {
  readonly title: string;
  readonly edits: readonly FileEdit[];
  readonly preferred?: boolean;
}

export function severityOf(mode: Mode | 'note'): Severity {
  return mode === 'note' ? 'info' : mode === 'enforce' ? 'error' : 'warning';
}

/** Whether a finding fails the command. */
export function blocks({ severity, mode }: Finding, strict: boolean): boolean {
  return severity !== 'info' && (strict || mode !== 'audit');
}
