import type { Span } from '../yaml/span';

/** A line in another file that explains a finding. */
export interface RelatedLocation {
  /** An absolute path. */
  readonly file: string;
  readonly span: Span;
  readonly message: string;
}

/** How far a finding is known to keep a pod out: certainly, on an assumption, or not at all. */
export type Mode = 'enforce' | 'assumed' | 'audit';
