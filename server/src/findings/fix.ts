// A fix starts as a rule's proposal, and becomes edits to files once it has been tried.
import type { Change } from '../yaml/edit/change';
import type { Splice } from '../yaml/span';

/** Changes to the data of one resource. None reaches the user before it has been tried on a copy of the project. */
export interface Proposal {
  /** Says what the pod loses, if anything. */
  readonly title: string;
  readonly changes: readonly Change[];
  /** True if it only adds settings or corrects their spelling, and changes no value that the author chose. */
  readonly safe: boolean;
}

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
