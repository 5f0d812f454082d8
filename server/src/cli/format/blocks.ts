// What the text and markdown formats say, and where. A remark goes to the widest place that it holds for: a label, a
// frame, a block, or a footnote for the whole output.
import path from 'node:path';
import { describeClusters, quoteApiServer } from '../../findings/finding';
import { describeWorkloadName } from '../../findings/fix';
import { findRule } from '../../rules';
import { notRendered } from '../../rules/not-rendered';
import { groupBy, isDefined } from '../../util/collections';
import { sameItems } from '../../util/memo';
import { listOf } from '../../util/words';
import { withoutControls } from '../terminal';
import {
  type Cause,
  causeKey,
  describeCause,
  type Group,
  mostUrgent,
  placeOf,
  type Shown,
  urgentFirst,
  workloadKey,
} from './groups';
import { verbOf } from './summary';

/** What is said of some findings. */
export interface Remarks {
  /** Sentences that are shown in place. */
  readonly notes: readonly string[];
  /** The numbers of footnotes. */
  readonly marks: readonly number[];
}

export interface FrameLabel extends Remarks {
  readonly first: Shown;
  /** Such as `capabilities` or `policy-violation/house`. */
  readonly rules: readonly string[];
  /** Where it is not that of the block's most urgent finding. */
  readonly mode?: string;
  readonly text: string;
}

export interface Frame extends Remarks {
  readonly first: Shown;
  readonly labels: readonly FrameLabel[];
}

/** The findings of a workload or, where there is none, those of one place. */
export interface TextBlock extends Remarks {
  readonly worst: Shown;
  /** What the cluster does with the workload. */
  readonly verdict?: string;
  readonly frames: readonly Frame[];
}

/** Notes with one cause. */
export interface NoteList extends Omit<Cause, 'clusters'> {
  readonly worst: Shown;
  readonly notes: readonly string[];
}

export interface TextLayout {
  readonly parts: readonly (TextBlock | NoteList)[];
  /** What to do where a label only says "not set", by rule. */
  readonly settings: readonly (readonly [rule: string, text: string])[];
  readonly footnotes: readonly string[];
  /** The API server's words for the checks of Pod Security. */
  readonly phrases?: string;
}

const MOST_VALUES_FILES = 10;
/** In characters. A longer one has a line for each item. */
const LONG_LIST = 100;
const CONTAINERS = /(?:(?:init|ephemeral) )?containers? "[^"]*"(?:, (?:"[^"]*"|…))*/i;
const SENTENCE_END = /(?<=\.) (?=[A-Z])/;

/** A reason is a footnote if several blocks share it or, for the narrow cells of a table, always. */
export function layOut(findings: readonly Shown[], { isTable = false } = {}): TextLayout {
  const byCause = groupBy(findings, (one) => causeKey(one) ?? one);
  const isListed = (one: Shown): boolean => (byCause.get(causeKey(one) ?? one)?.length ?? 0) > 1;
  const keyOf = (one: Shown): string => (isListed(one) ? causeKey(one) : workloadKey(one)) ?? placeOf(one);
  const groups = urgentFirst(groupBy(findings, keyOf).values());

  const writer = new BlockWriter(
    groups.filter(([first]) => !isListed(first)),
    isTable,
  );
  const parts = groups.map((group) => (isListed(group[0]) ? listOfNotes(group) : writer.block(group)));
  return {
    parts,
    settings: [...writer.settings.values()].sort(([a], [b]) => a.localeCompare(b)),
    footnotes: [...writer.footnotes.keys()],
    phrases: quoteApiServer(findings.filter(isOfPodSecurity).flatMap(({ explanation }) => explanation?.phrases ?? [])),
  };
}

class BlockWriter {
  readonly settings = new Map<string, readonly [string, string]>();
  readonly footnotes = new Map<string, number>();
  /** The reasons that more than one block has. */
  private readonly shared = new Set<string>();
  /** The rules whose setting is missing more than once. */
  private readonly oftenMissing: ReadonlySet<string>;

  constructor(
    groups: readonly Group[],
    private readonly isTable: boolean,
  ) {
    const missing = groupBy(groups.flat().filter(lackingIn), ({ rule }) => rule);
    this.oftenMissing = new Set([...missing].flatMap(([rule, { length }]) => (length > 1 ? rule : [])));
    const seen = new Set<string>();
    for (const group of groups) {
      const verdict = verdictOf(group);
      for (const reason of new Set(group.map((one) => reasonOf(one, verdict))))
        (seen.has(reason) ? this.shared : seen).add(reason);
    }
  }

  block(group: Group): TextBlock {
    const worst = mostUrgent(group);
    const verdict = verdictOf(group);
    const frames = urgentFirst(groupBy(group, placeOf).values()).map((same) => this.frame(same, worst, verdict));
    const [remarks, rest] = hoist(frames);
    return { ...remarks, worst, verdict, frames: rest };
  }

  private frame(same: Group, worst: Shown, verdict?: string): Frame {
    // The settings that the same containers lack for the same reason are named in one label.
    const keyOf = (one: Shown): unknown => {
      const containers = lackingIn(one);
      return containers ? JSON.stringify([containers, one.mode, this.remarksOn(one, verdict)]) : one;
    };
    // The image is said once, unless the containers that share the place have several.
    const [image, otherImage] = new Set(same.flatMap((one) => wordsOf(one).image ?? []));
    const labels = urgentFirst(groupBy(same, keyOf).values()).map((findings): FrameLabel => {
      const [first] = findings;
      const isShort = findings.length > 1 || (this.oftenMissing.has(first.rule) && lackingIn(first) !== undefined);
      const words = wordsOf(first);
      const text = isShort
        ? this.notSet(findings)
        : [words.inPlace, otherImage && words.image].filter(Boolean).join(' ');
      const rules = findings.map(({ rule, explanation }) => [rule, explanation?.policy].filter(Boolean).join('/'));
      const mode = modeOf(first) === modeOf(worst) ? undefined : modeOf(first);
      return { ...this.remarksOn(first, verdict), first, rules, mode, text };
    });
    const [{ notes, marks }, rest] = hoist(labels);
    return { notes: image && !otherImage ? [image, ...notes] : notes, marks, first: mostUrgent(same), labels: rest };
  }

  private notSet(findings: Group): string {
    for (const finding of findings) {
      const generic = (_: string, offset: number): string => (offset === 0 ? 'Each container' : 'each container');
      const text = messageOf(finding).replace(new RegExp(CONTAINERS, 'gi'), generic);
      this.settings.set(finding.rule + text, [finding.rule, text]);
    }
    const [first] = findings;
    const containers = lackingIn(first) ?? '';
    const underlined = first.excerpt?.text.slice(first.excerpt.from, first.excerpt.to);
    return containers.endsWith(`container "${underlined}"`) ? 'not set' : `not set for ${containers}`;
  }

  private remarksOn(finding: Shown, verdict?: string): Remarks {
    const reason = reasonOf(finding, verdict);
    const isShared = reason !== '' && (this.isTable || this.shared.has(reason));
    if (isShared && !this.footnotes.has(reason)) this.footnotes.set(reason, this.footnotes.size + 1);
    const notes = [
      isShared ? undefined : withoutSentence(reason, verdict),
      isOfPodSecurity(finding) ? undefined : quoteApiServer(finding.explanation?.phrases),
      contextOf(finding),
    ];
    return {
      notes: notes.flatMap((note) => note || []),
      marks: [this.footnotes.get(reason)].filter(isDefined),
    };
  }
}

/** Takes out of the parts the remarks that all of them have. */
function hoist<T extends Remarks>(parts: readonly T[]): [common: Remarks, rest: T[]] {
  const notes = parts[0]?.notes.filter((note) => parts.every((part) => part.notes.includes(note))) ?? [];
  const marks = parts[0]?.marks.filter((mark) => parts.every((part) => part.marks.includes(mark))) ?? [];
  const rest = parts.map((part) => ({
    ...part,
    notes: part.notes.filter((note) => !notes.includes(note)),
    marks: part.marks.filter((mark) => !marks.includes(mark)),
  }));
  return [{ notes, marks }, rest];
}

function listOfNotes(notes: Group): NoteList {
  const [worst] = notes;
  const { shared, items, clusters } = describeCause(notes);
  const isOneTarget = notes.every((note) => sameItems(note.renderedThrough, worst.renderedThrough));
  const reason = worst.rule === notRendered.id ? '' : reasonOf(worst);
  const context = contextOf({
    ...worst,
    namespaces: undefined,
    renderedThrough: isOneTarget ? worst.renderedThrough : [],
    clusters,
  });
  return { worst, shared, items, notes: [reason, context].filter(Boolean) };
}

/** The first sentence of an outcome, for the heading of a workload. */
function verdictOf(group: Group): string | undefined {
  const { workload, severity, mode } = mostUrgent(group);
  const explained = group.find((one) => one.explanation && one.severity === severity && one.mode === mode);
  return workload && explained?.explanation?.outcome.split(SENTENCE_END)[0];
}

/** Why the finding holds, and on a line of its own where that is written. It is the same for each workload. */
function reasonOf(finding: Shown, verdict?: string): string {
  const { related } = finding;
  const { outcome } = wordsOf(finding);
  const namesSource = related !== undefined && outcome.startsWith(related.message);
  const source = related && `${related.path}:${related.line}${namesSource ? '' : `: ${related.message}`}`;
  return [namesSource ? outcome : withoutSentence(outcome, verdict), source ?? '']
    .filter(Boolean)
    .map(withoutControls)
    .join('\n');
}

function withoutSentence(text: string, first = ''): string {
  return text.startsWith(first) ? text.slice(first.length).trimStart() : text;
}

/** A policy says the same of every workload, and often at length. So all but its first sentence joins the outcome. */
function wordsOf(finding: Shown): { inPlace: string; outcome: string; image?: string } {
  const message = messageOf(finding);
  const { outcome = '', policy } = finding.explanation ?? {};
  if (policy === undefined) return { inPlace: message, outcome };
  const [first, ...further] = message.split(SENTENCE_END);
  const [verdict, ...onThisPod] = outcome.split(SENTENCE_END);
  const image = further.at(-1)?.startsWith('Its image is ') ? further.pop() : undefined;
  return { inPlace: [first, ...onThisPod].join(' '), outcome: [verdict, ...further].join(' '), image };
}

/** Without the workload's name, which the heading has. */
function messageOf({ workload, message }: Shown): string {
  return workload ? withoutSentence(message, `${describeWorkloadName(workload)}: `) : message;
}

/** Such as `container "web"`, for a setting of Pod Security that is missing. */
function lackingIn(finding: Shown): string | undefined {
  if (!finding.isUnset || !isOfPodSecurity(finding)) return undefined;
  return CONTAINERS.exec(finding.message)?.[0].replace(/^./, (first) => first.toLowerCase());
}

function modeOf({ severity, mode }: Shown): string {
  return severity === 'info' ? 'note' : mode;
}

function isOfPodSecurity({ rule }: Shown): boolean {
  return findRule(rule)?.checks !== undefined;
}

function contextOf(finding: Shown): string {
  const { rule, renderedThrough, clusters, namespaces } = finding;
  const isObvious = rule === notRendered.id && renderedThrough.join() === path.posix.dirname(finding.path);
  const through =
    renderedThrough.length > 0 &&
    !isObvious &&
    `${verbOf(finding)} through ${describeTargets(renderedThrough.map(withoutControls))}`;
  return [through, namespaces && `in the namespaces ${listOf(namespaces)}`, describeClusters(clusters)]
    .filter(Boolean)
    .join('; ');
}

/** A chart with many sets of values is named once. */
function describeTargets(names: readonly string[]): string {
  const byChart = groupBy(names, (name) => name.split(' with ', 1)[0] ?? name);
  const described = Array.from(byChart, ([chart, same]) => {
    if (same.length === 1) return same[0];
    const values = same.flatMap((name) => name.slice(`${chart} with `.length).replaceAll(`${chart}/`, '') || []);
    // What holds without any values file has little to do with them.
    return same.includes(chart)
      ? `${chart} (alone, and with ${listOf(values, 2)})`
      : `${chart} (with ${listOf(values, MOST_VALUES_FILES)})`;
  });
  const all = listOf(described);
  const onLines = listOf(described.map((one) => `\n${one}`)).replaceAll(' \n', '\n');
  return all.length > LONG_LIST ? onLines.trimStart() : all;
}
