// Keeps typing quiet. Half-typed text is nearly always wrong, and what it shows then is not worth a red line.
import { PositionMap } from '../deploy/position-map';
import type { Analysis } from '../engine/analyse';
import { type Finding, identify, inFileOrder } from '../findings/finding';
import { findRule } from '../rules';
import { groupBy } from '../util/collections';
import { readDocuments } from '../yaml/document';
import type { Span } from '../yaml/span';

/** How long typing must pause before new findings show, other files follow, and a registry may be asked. */
const PAUSE_MS = 1000;

/** Times the pause in typing. */
export class TypingPause {
  /** Absent unless the user is typing. Resolves at `end`. */
  paused?: Promise<void>;
  private resolve?: () => void;
  private timer?: NodeJS.Timeout;

  /** `onPause` is to call `end`, which a save may call sooner. */
  constructor(private readonly onPause: () => void) {}

  typed(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onPause, PAUSE_MS);
    this.paused ??= new Promise((resolve) => (this.resolve = resolve));
  }

  /** True if the user was typing. */
  end(): boolean {
    const wasTyping = this.paused !== undefined;
    clearTimeout(this.timer);
    this.paused = undefined;
    this.resolve?.();
    return wasTyping;
  }
}

/** `paused` lasts from the pause in typing until the file is saved. */
export type TypingPhase = 'typing' | 'paused' | 'saved';

export interface TypedText {
  readonly text: string;
  readonly analysis: Analysis;
  /** One of its charts or overlays was not rendered. */
  readonly hasFailedTarget: boolean;
}

export interface ShownFindings {
  readonly text: string;
  readonly findings: readonly Finding[];
}

export interface QuietedFindings {
  readonly findings: readonly Finding[];
  /** Something is being held back until typing pauses. */
  readonly holdsBack: boolean;
}

/**
 * While the user types, a finding that was not on show is held back, and one that is mended goes at once. A document that
 * cannot be checked as it stands keeps its last findings, moved to where their lines are now.
 */
export function quieted(
  typed: TypedText,
  findings: readonly Finding[],
  last: ShownFindings | undefined,
  phase: TypingPhase,
): QuietedFindings {
  if (!last || phase === 'saved') return { findings, holdsBack: false };
  const isTyping = phase === 'typing';
  const positions = new PositionMap(last.text, typed.text);
  const earlier = last.findings.map((finding) => ({ ...finding, span: positions.follow(finding.span) }));
  const { known, gone } = compare(findings, earlier);

  const broken = brokenDocuments(typed, isTyping);
  // A container that has no image yet makes its workload look like a patch, in which nothing counts as missing.
  const unfinished = typed.analysis.documents
    .filter(({ workloads }) => isTyping && workloads.some(({ complete }) => !complete))
    .map(({ document }) => document);
  const isWithin = (documents: readonly Span[], { span }: Finding): boolean =>
    documents.some(({ start, end }) => start <= span.start && span.start <= end);
  const staying = gone.filter(
    (finding) =>
      !isAboutForm(finding) &&
      (isWithin(broken, finding) || (finding.missing === true && isWithin(unfinished, finding))),
  );
  const current = isTyping ? findings.filter((finding) => known.has(finding)) : findings;
  return { findings: inFileOrder([...current, ...staying]), holdsBack: current.length < findings.length };
}

/**
 * Pairs each finding with one that was on show: first by its place, which survives a new name, and then by its identity,
 * which survives a move.
 */
function compare(findings: readonly Finding[], earlier: readonly Finding[]): { known: Set<Finding>; gone: Finding[] } {
  const known = new Set<Finding>();
  let gone = [...earlier];
  for (const keyOf of [({ rule, span }: Finding): string => `${rule} ${span.start}`, identify]) {
    const unpaired = groupBy(gone, keyOf);
    for (const finding of gone.length > 0 ? findings : [])
      if (!known.has(finding) && unpaired.get(keyOf(finding))?.shift()) known.add(finding);
    gone = [...unpaired.values()].flat();
  }
  return { known, gone };
}

/** A syntax error, or a value of the wrong type or in the wrong place. A conflict between fields has an explanation. */
function isAboutForm({ rule, explanation }: Finding): boolean {
  return findRule(rule)?.isAboutForm === true && !explanation;
}

/** Those that do not parse and, while the user types, those with a value of the wrong type, which hides what is below it. */
function brokenDocuments({ text, analysis, hasFailedTarget }: TypedText, isTyping: boolean): Span[] {
  const broken = analysis.documents
    .filter(
      ({ document, findings }) => (document.problem && !document.templated) || (isTyping && findings.some(isAboutForm)),
    )
    .map(({ document }) => document);
  // A values file or a patch is not parsed for its own sake, so its syntax error shows only as a failed rendering.
  const mayHaveFailed = analysis.documents.length === 0 && hasFailedTarget;
  return mayHaveFailed ? readDocuments(text).filter(({ problem, templated }) => problem && !templated) : broken;
}
