// Sorts findings into what a reader takes as one thing: a workload, a place, or the notes that have one cause.
import { compareModes, describeClusters } from '../../findings/finding';
import { describeWorkloadName } from '../../findings/fix';
import { notRendered } from '../../rules/not-rendered';
import { groupBy } from '../../util/collections';
import { counted } from '../../util/words';
import type { FindingResult, Paths } from '../file-result';
import type { Results } from '../result';

export interface Shown extends FindingResult, Paths {
  /** Set where each cluster's workloads are shown apart. */
  readonly cluster?: string;
}

export type Group = readonly [Shown, ...Shown[]];

const EFFECTS = ['blocks', 'unchecked', undefined];

/** In the order of the files. */
export function findingsOf({ files }: Results): Shown[] {
  return files.flatMap(({ path, repositoryPath, findings }) =>
    findings.map((finding) => ({ ...finding, path, repositoryPath })),
  );
}

/** For sorting: what blocks, what went unchecked, other warnings, other notes. */
function compareUrgency(a: Shown, b: Shown): number {
  return (
    EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect) ||
    Number(a.severity === 'info') - Number(b.severity === 'info') ||
    compareModes(a.mode, b.mode)
  );
}

export function mostUrgent(group: Group): Shown {
  return group.reduce((best, one) => (compareUrgency(one, best) < 0 ? one : best));
}

/** Groups of equal urgency keep their order. */
export function urgentFirst(groups: Iterable<Group>): Group[] {
  const ranked = Array.from(groups, (group) => ({ group, worst: mostUrgent(group) }));
  return ranked.sort((a, b) => compareUrgency(a.worst, b.worst)).map(({ group }) => group);
}

/** Such as `web.yaml:7:13`, or the image of `--image`. */
export function placeOf({ looseImage, path, line, column }: Shown): string {
  return looseImage ?? `${path}:${line}:${column}`;
}

/** Equal for the findings of one workload, which in a chart or an overlay may be in several files. */
export function workloadKey({ workload, via, path, cluster }: Shown): string | undefined {
  return workload && JSON.stringify([cluster, via[0] ?? path, workload.kind, workload.namespace, workload.name]);
}

/** Equal for notes that one action would cure. */
export function causeKey(finding: Shown): string | undefined {
  const { severity, effect, rule, message, explanation, related } = finding;
  if (severity !== 'info') return undefined;
  const unrendered = unrenderedOf(finding);
  const cause = unrendered
    ? [unrendered.outcome.startsWith('not '), unrendered.needed ? 'fetch' : unrendered.why]
    : [message, explanation?.outcome, related];
  return JSON.stringify([rule, effect, cause]);
}

/** Notes with one cause. */
export interface Cause {
  /** What all of them say. */
  readonly shared: string;
  /** Those that all of them hold for. Where they differ, each item names its own. */
  readonly clusters: readonly string[];
  readonly items: readonly { readonly first: Shown; readonly own: string }[];
}

export function describeCause(notes: Group): Cause {
  const clustersOf = (some: readonly Shown[]): string[] =>
    [...new Set(some.flatMap(({ clusters }) => clusters))].sort();
  const alike = [...groupBy(notes, (note) => `${placeOf(note)} ${ownWords(note)}`).values()];
  const clusters = clustersOf(notes);
  const isEverywhere = alike.every((same) => clustersOf(same).length === clusters.length);
  const items = alike.map((same) => {
    const where = isEverywhere ? undefined : describeClusters(clustersOf(same));
    return { first: same[0], own: [ownWords(same[0]), where && `(${where})`].filter(Boolean).join(' ') };
  });
  const list = { items, clusters: isEverywhere ? clusters : [] };
  const first = unrenderedOf(notes[0]);
  if (!first || items.length === 1) return { shared: notes[0].message, ...list };

  const isOneKind = notes.every((note) => unrenderedOf(note)?.kind === first.kind);
  const what = isOneKind ? counted(items.length, first.kind) : `${items.length} charts, overlays and releases`;
  const why = first.needed ? 'it waits for a fetch.' : first.why;
  return { shared: `${what} were ${first.outcome}, each because ${why}`, ...list };
}

function ownWords(note: Shown): string {
  const unrendered = unrenderedOf(note);
  if (!unrendered) return note.workload ? describeWorkloadName(note.workload) : '';
  const { kind, name, needed, below } = unrendered;
  const subject = name === undefined ? '' : `${kind} ${name}`;
  const sentence = needed ? `${subject} needs ${needed}` : subject;
  const stoppedAt = note.related ? ` (see ${note.related.path}:${note.related.line})` : '';
  return [(sentence + stoppedAt).trim(), below].filter(Boolean).join('. ');
}

/** The parts of a message that `whyNotRendered` wrote. They are taken from it, since only it has its secrets masked. */
const UNRENDERED =
  /^(?:This (?<noun>\w+)|(?<kind>\w+) (?<name>\S+)) was (?<outcome>[a-z ]+), because (?<why>(?:(?<needed>.+) has not been fetched\.)?.*?)(?: (?<below>That leaves [\w ]+\.))?$/s;

interface Unrendered {
  readonly kind: string;
  readonly name?: string;
  /** Such as "not checked" or "only partly checked". */
  readonly outcome: string;
  /** The reason and its cure. */
  readonly why: string;
  /** What a fetch would get. */
  readonly needed?: string;
  /** A sentence on the releases in it. */
  readonly below?: string;
}

function unrenderedOf({ rule, message }: Shown): Unrendered | undefined {
  const parts = rule === notRendered.id ? UNRENDERED.exec(message)?.groups : undefined;
  return parts && ({ ...parts, kind: parts.kind ?? parts.noun } as Unrendered);
}
