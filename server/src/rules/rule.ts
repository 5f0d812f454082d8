import type { Mode } from '../findings/finding';
import type { Change } from '../yaml/edit';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';

/** A rule's ID and its page. The texts are Markdown: `podmit explain`, hovers, SARIF and docs/rules/ all show them. */
export interface Rule {
  readonly id: string;
  readonly group: 'Pod Security' | 'Manifest' | 'Images' | 'Policies';
  /** One sentence. */
  readonly summary: string;
  /** What is checked, and what happens in the cluster otherwise. */
  readonly details: string;
  /** What the fixes do, and what they cost. */
  readonly fix: string;
  /** YAML that has the finding, and the same without it. For a Pod Security rule, the `spec` of a Pod. */
  readonly bad: string;
  readonly good: string;
}

export interface Fix {
  /** Says what the pod loses, if anything. */
  readonly title: string;
  readonly changes: readonly Change[];
  /** It overrules nobody's decision, so it may be applied in bulk. */
  readonly safe: boolean;
}

/** What a rule has to say about one field. */
export interface Violation {
  /** The field at fault. It may be absent. */
  readonly field: Value;
  /** What to underline, if not the field's focus. */
  readonly span?: Span;
  readonly message: string;
  /** The fault is that something is not there, so a patch or a template may yet mend it. */
  readonly missing?: boolean;
  /** Replaces the mode that the rule's findings normally have. `note` is information and never blocks. */
  readonly mode?: Mode | 'note';
  /** The best first. */
  readonly fixes: readonly Fix[];
}

export interface RuleViolation extends Violation {
  readonly rule: Rule;
}
