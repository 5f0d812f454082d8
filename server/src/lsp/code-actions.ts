import {
  CodeActionKind,
  CodeActionTriggerKind,
  type CodeAction,
  type CodeActionParams,
  type Diagnostic,
  type Range,
} from 'vscode-languageserver';
import { COMMANDS } from '../../../shared/messages';
import type { Action, ImageReport } from '../engine/report';
import { fixesFor, harden, ignoresFor, pin } from '../service/actions';
import { digestToPin, signersToTrust } from '../service/images';
import { overlaps, type Span } from '../yaml/span';
import { diagnosticOf } from './diagnostics';
import { spanOf } from './documents';
import { workspaceEdit } from './edits';
import { visible } from './markup';
import type { Review } from './reviews';
import type { Session } from './session';

/** Not below `source.fixAll`, which users turn on for every extension at once: hardening changes how a pod runs. */
export const HARDEN_KIND = 'source.harden.podmit';
const HARDEN_TITLE = 'Make file restricted';
/** Each fix is tried before it is offered, and a selection may hold thousands of findings. */
const MAX_SUBJECTS = 12;

export async function codeActions(
  session: Session,
  review: Review,
  { range, context: { only, triggerKind } }: CodeActionParams,
  signal: AbortSignal,
): Promise<CodeAction[]> {
  const asksFor = (kind: string): boolean => only?.some((wanted) => `${kind}.`.startsWith(`${wanted}.`)) === true;
  const everything = !only?.length || only.includes(CodeActionKind.Empty);
  const actions =
    everything || asksFor(CodeActionKind.QuickFix) ? await quickFixes(session, review, range, signal) : [];
  if (asksFor(HARDEN_KIND)) {
    const edits = (await harden(session.workspace, [review.file], { signal })).flatMap((part) => part.edits);
    const edit = workspaceEdit(session, edits);
    if (edit) actions.push({ title: HARDEN_TITLE, kind: HARDEN_KIND, edit });
  } else if (everything && triggerKind !== CodeActionTriggerKind.Automatic) {
    // As a command, so that a menu that merely lists it does not pay for hardening the whole file.
    const fixable = review.findings.some(({ fixes }) => fixes.some(({ safe }) => safe));
    if (fixable) actions.push({ ...commandAction(review, HARDEN_TITLE, COMMANDS.makeRestricted), kind: HARDEN_KIND });
  }
  return actions;
}

async function quickFixes(session: Session, review: Review, range: Range, signal: AbortSignal): Promise<CodeAction[]> {
  const images = near(review.report.images, review, range);
  const findings = near(review.findings, review, range).map((finding) => ({
    finding,
    diagnostics: [diagnosticOf(review, finding)],
  }));
  const fixes = await Promise.all(
    findings.map(async ({ finding, diagnostics }) =>
      (await fixesFor(review, finding, review.verdicts, signal)).flatMap((fix) =>
        editAction(session, fix, diagnostics),
      ),
    ),
  );
  const ofImages = await Promise.all(
    images.map((image) => {
      const here = findings.filter(({ finding }) => finding.span.start === image.span.start);
      const diagnostics = here.flatMap((entry) => (entry.finding.rule === 'image-digest' ? entry.diagnostics : []));
      return imageActions(session, review, image, diagnostics);
    }),
  );
  const ignores = findings.map(({ finding, diagnostics }) =>
    ignoresFor(review, finding).flatMap((ignore) => editAction(session, ignore, diagnostics)),
  );
  return merged([...fixes, ...ofImages, ...ignores].flat());
}

/** What the range touches, or else what is on its lines. */
function near<T extends { readonly span: Span }>(items: readonly T[], { lines }: Review, range: Range): T[] {
  const wholeLines = { start: { ...range.start, character: 0 }, end: lines.getLineRange(range.end.line).end };
  const [touched = [], onLines = []] = [range, wholeLines].map((area) => {
    const within = spanOf(lines, area);
    return items.filter(({ span }) => overlaps(span, within));
  });
  return (touched.length > 0 ? touched : onLines).slice(0, MAX_SUBJECTS);
}

async function imageActions(
  session: Session,
  review: Review,
  image: ImageReport,
  diagnostics: Diagnostic[],
): Promise<CodeAction[]> {
  const { text, reference } = image.use;
  const verdict = review.verdicts.get(image);
  if (!reference || session.preferences.imagesForbidden) return [];
  if (!verdict || verdict.status === 'unknown')
    return [commandAction(review, 'Verify image signatures', COMMANDS.verifyImages)];

  const actions = signersToTrust(verdict).map(({ issuer, subject }) =>
    commandAction(review, `Trust this signer: ${visible(subject)}`, COMMANDS.trustSigner, text, issuer, subject),
  );
  if (!digestToPin(image, verdict)) return actions;
  const title = 'Pin to verified digest';
  if (verdict.pinWarning) {
    const warned = `${title} (a policy would no longer cover the image)`;
    return [{ ...commandAction(review, warned, COMMANDS.pinImages, text), diagnostics }];
  }
  const edits = await pin(review, new Map([[image, verdict]]));
  return editAction(session, { title, edits, preferred: diagnostics.length > 0 }, diagnostics);
}

function editAction(session: Session, { title, edits, preferred }: Action, diagnostics: Diagnostic[]): CodeAction[] {
  const edit = workspaceEdit(session, edits);
  return edit ? [{ title, kind: CodeActionKind.QuickFix, diagnostics, isPreferred: preferred, edit }] : [];
}

function commandAction({ lines }: Review, title: string, command: string, ...rest: string[]): CodeAction {
  return { title, kind: CodeActionKind.QuickFix, command: { title, command, arguments: [lines.uri, ...rest] } };
}

/** "Make NAME restricted" comes with each of the workload's findings, and is listed once. */
function merged(actions: readonly CodeAction[]): CodeAction[] {
  const distinct = new Map<string, CodeAction>();
  for (const action of actions) {
    const key = JSON.stringify([action.title, action.edit, action.command]);
    const first = distinct.get(key);
    if (first) first.diagnostics = [...(first.diagnostics ?? []), ...(action.diagnostics ?? [])];
    else distinct.set(key, action);
  }
  return [...distinct.values()];
}
