// Keeps typing quiet. Half-typed text is nearly always broken, and what it shows then is not worth a red line.
import { PositionMap } from '../deploy/position-map';
import { type Finding, identify, inFileOrder } from '../findings/finding';
import { findRule } from '../rules';
import { readDocuments } from '../yaml/document';
import type { Span } from '../yaml/span';
import type { Analysis } from '../engine/analyse';

/** How long typing must pause before errors show, other files follow, and a registry may be asked. */
export const PAUSE_MS = 1000;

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

/**
 * While the user types, a new syntax or type error is held back. A document that cannot be checked as it stands keeps
 * its last findings, moved to where their lines are now.
 */
export function quieted(
  typed: TypedText,
  findings: readonly Finding[],
  last: ShownFindings | undefined,
  phase: TypingPhase,
): readonly Finding[] {
  if (!last || phase === 'saved') return findings;
  const isTyping = phase === 'typing';
  const broken = brokenDocuments(typed, isTyping);
  // A container that has no image yet makes its workload look like a patch, in which nothing counts as missing.
  const unfinished = typed.analysis.documents
    .filter(({ workloads }) => isTyping && workloads.some(({ complete }) => !complete))
    .map(({ document }) => document);
  if (broken.length + unfinished.length === 0 && !(isTyping && findings.some(waitsForPause))) return findings;

  const positions = new PositionMap(last.text, typed.text);
  const earlier = last.findings.map((finding) => ({ ...finding, span: positions.follow(finding.span) }));
  const isWithin = (documents: readonly Span[], { span }: Finding): boolean =>
    documents.some(({ start, end }) => start <= span.start && span.start <= end);
  const keyOf = (finding: Finding): string => `${finding.span.start} ${identify(finding)}`;
  // An error that is on show stays there until it is mended, wherever in the document the parser now stumbles.
  const shownErrors = earlier.filter(waitsForPause);
  const isNewError = (finding: Finding): boolean =>
    waitsForPause(finding) &&
    !shownErrors.some((shown) => identify(shown) === identify(finding) && inSameDocument(shown, finding, typed));

  const current = findings.filter((finding) => !isTyping || !isNewError(finding));
  const present = new Set(current.map(keyOf));
  const staying = earlier.filter(
    (finding) =>
      !waitsForPause(finding) &&
      !present.has(keyOf(finding)) &&
      (isWithin(broken, finding) || (finding.missing === true && isWithin(unfinished, finding))),
  );
  return inFileOrder([...current, ...staying]);
}

function waitsForPause({ rule }: Finding): boolean {
  return findRule(rule)?.waitsForPause === true;
}

function inSameDocument(a: Finding, b: Finding, { analysis }: TypedText): boolean {
  const documentAt = ({ span }: Finding): number =>
    analysis.documents.findLastIndex(({ document }) => document.start <= span.start);
  return documentAt(a) === documentAt(b);
}

/** Those that do not parse and, while the user types, those with a value of the wrong type, which hides what is below it. */
function brokenDocuments({ text, analysis, hasFailedTarget }: TypedText, isTyping: boolean): Span[] {
  const broken = analysis.documents
    .filter(
      ({ document, findings }) =>
        (document.problem && !document.templated) || (isTyping && findings.some(waitsForPause)),
    )
    .map(({ document }) => document);
  // A values file or a patch is not parsed for its own sake, so its syntax error shows only as a failed rendering.
  const mayHaveFailed = analysis.documents.length === 0 && hasFailedTarget;
  return mayHaveFailed ? readDocuments(text).filter(({ problem, templated }) => problem && !templated) : broken;
}
