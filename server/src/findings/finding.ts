// What Podmit has to say about a place in a file.
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { Workload } from '../kubernetes/workload';
import { listOf } from '../util/words';
import type { Change } from '../yaml/edit/change';
import { namedPath } from '../yaml/paths';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';

/** How far a finding is known to keep a pod out: certainly, on an assumption, or not at all. The strictest first. */
export const MODES = ['enforce', 'assumed', 'audit'] as const;
export type Mode = (typeof MODES)[number];

export type Severity = 'error' | 'warning' | 'info';

export interface Location {
  /** An absolute path. */
  readonly file: string;
  readonly span: Span;
}

/** A line that explains a finding, such as a Namespace's label. Without `file`, it is in the finding's own file. */
export interface RelatedLocation {
  readonly file?: string;
  readonly span: Span;
  readonly message: string;
}

/** A chart or an overlay that something was rendered through. The paths are absolute. */
export interface Via {
  /** For a chart that is not in the project, the file that names it. */
  readonly folder: string;
  /** Those of a chart's release, besides the chart's own. */
  readonly valuesFiles: readonly string[];
  /** The resource that deploys it, such as `HelmRelease web`, and the folder that this resource is rendered from. */
  readonly name?: string;
  readonly within?: string;
}

/** What a rule returns about one field. `toFinding` completes it. */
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
  readonly related?: RelatedLocation;
  readonly explanation?: Explanation;
  /** The best first. */
  readonly proposals: readonly Proposal[];
}

/** Changes to the data of one resource. None reaches the user before it has been tried on a copy of the project. */
export interface Proposal {
  /** Says what the pod loses, if anything. */
  readonly title: string;
  readonly changes: readonly Change[];
  /** True if it only adds settings or corrects their spelling, and changes no value that the author chose. */
  readonly safe: boolean;
  /** What the settings may stop, as clauses, where the rule's own caveat does not say it. */
  readonly caveats?: readonly string[];
}

/** What goes with a finding about admission. */
export interface Explanation {
  /** Whole sentences. The first says what the cluster will do, and any others where the level came from, or the like. */
  readonly outcome: string;
  /** The name of the policy that it is a violation of. */
  readonly policy?: string;
  /** The rule knows a change that mends it. */
  readonly hasProposal?: boolean;
  /** The API server's own phrases, which people search for. */
  readonly phrases?: readonly string[];
  /** The outcome is what a cluster said in a dry run: through which context of the kubeconfig, and when. */
  readonly dryRun?: { readonly context: string; readonly askedAt: number };
}

export function quoteApiServer(phrases: readonly string[] = []): string | undefined {
  const quoted = Array.from(new Set(phrases), (phrase) => `"${phrase}"`);
  return quoted.length > 0 ? `The API server calls this ${quoted.join(', ')}.` : undefined;
}

export interface Finding {
  readonly rule: string;
  readonly severity: Severity;
  readonly mode: Mode;
  /** Short, and says what to set. */
  readonly message: string;
  readonly explanation?: Explanation;
  readonly span: Span;
  readonly related?: RelatedLocation;
  readonly via: readonly Via[];
  /** The clusters that it holds for, if the project names any. */
  readonly clusters?: readonly string[];
  /** Stands for the next three, in a finding that is plain data. */
  readonly identity?: string;
  /** These three belong to the text that was analysed, which for a chart or an overlay is its rendering. */
  readonly resource?: Resource;
  readonly workload?: Workload;
  readonly field?: Value;
  /** What raised it, where one rule can have several causes in one place: an image and a policy's rule, for instance. */
  readonly cause?: string;
  /** The field is an image, and another tag would mend it. A chart may have a value for the tag alone. */
  readonly isAboutTag?: boolean;
  /** Set when a policy of the cluster raised it. */
  readonly fromPolicy?: boolean;
  /** The workload or the release, where the place of the finding does not show which one is meant. */
  readonly about?: string;
  /** The image that it is about. */
  readonly image?: ImageUse;
  /** Where its workload runs, or where a target that was not rendered says that it puts its pods. */
  readonly namespace?: string;
  /** If it was merged from several: the finding in each of its targets and clusters. */
  readonly parts?: readonly Finding[];
  /** For a note on a target that was not rendered: the ID of that placement. */
  readonly placement?: string;
  /** For such a note: a fetch may cure it, even if the last one failed. */
  readonly needsFetch?: boolean;
  readonly missing?: boolean;
  readonly proposals: readonly Proposal[];
}

/** A finding that has no field and no fix. */
export function findingAt(rule: string, mode: Mode | 'note', span: Span, message: string): Finding {
  const severity = mode === 'note' ? 'info' : mode === 'enforce' ? 'error' : 'warning';
  return { rule, severity, mode: mode === 'note' ? 'audit' : mode, message, span, via: [], proposals: [] };
}

export function toFinding(rule: string, violation: Violation): Finding {
  const { field, span = field.focus, message, missing, related, explanation, proposals } = violation;
  const { severity, mode, via } = findingAt(rule, violation.mode ?? 'enforce', span, message);
  return { rule, severity, mode, message, span, via, field, missing, related, explanation, proposals };
}

/**
 * The identity of a finding within its workload or resource. It stays the same when lines move, when list items are
 * reordered, and from one rendering to another.
 */
export function identify({ rule, field, workload, resource, cause = '', identity }: Finding): string {
  if (identity !== undefined) return identity;
  const top = workload?.pod?.spec ?? workload?.value ?? resource?.value;
  return `${rule} ${field ? namedPath(field, top) : ''} ${cause}`;
}

export function inFileOrder<T extends { readonly span: Span }>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => a.span.start - b.span.start);
}

/** For sorting: the strictest mode first. */
export function compareModes(a: Mode, b: Mode): number {
  return MODES.indexOf(a) - MODES.indexOf(b);
}

/** The mode of what holds only on an assumption. */
export function asAssumed(mode: Mode): Mode {
  return mode === 'enforce' ? 'assumed' : mode;
}

export function isNote({ severity }: Finding): boolean {
  return severity === 'info';
}

/** Whether a finding fails the command. */
export function blocks(finding: Finding, strict: boolean): boolean {
  return !isNote(finding) && (strict || finding.mode !== 'audit');
}

/** Such as "charts/shop with envs/prod.yaml". `nameOf` shortens a path. */
export function describeVia({ folder, valuesFiles, name, within }: Via, nameOf: (file: string) => string): string {
  if (name !== undefined) return within === undefined ? name : `${name} in ${nameOf(within)}`;
  const values = valuesFiles.map(nameOf);
  return values.length > 0 ? `${nameOf(folder)} with ${values.join(' and ')}` : nameOf(folder);
}

/** What the cluster does about a finding in each mode, after the name of whatever decides. */
export const OUTCOMES = {
  enforce: 'refuses this pod',
  assumed: 'may refuse this pod',
  audit: 'admits this pod, but reports it',
  note: 'admits this pod',
};

export function hasSafeProposal({ proposals }: Finding): boolean {
  return proposals.some(({ safe }) => safe);
}

/** Such as "in the clusters prod, staging". Nothing where the project names no cluster. */
export function describeClusters(clusters: readonly string[] = []): string | undefined {
  // Many repositories call a cluster's folder just that, and the bare name would read as a stutter.
  const names = clusters.map((name) => (/^clusters?$/i.test(name) ? `"${name}"` : name));
  return names.length > 0 ? `in the ${names.length > 1 ? 'clusters' : 'cluster'} ${listOf(names)}` : undefined;
}
