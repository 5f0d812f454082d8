// The lightbulb's menu: fixes first, then what can be done about an image, and the ignore comments last.
import {
  type CodeAction,
  CodeActionKind,
  type CodeActionParams,
  CodeActionTriggerKind,
  type Diagnostic,
  type Range,
} from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { COMMANDS } from '../../../shared/messages';
import { FETCH_CURE } from '../deploy/not-rendered';
import type { ImageReport } from '../engine/report';
import { type Finding, hasSafeProposal } from '../findings/finding';
import type { Fix } from '../findings/fix';
import { ignoreFixes } from '../findings/ignore-comments';
import { imageDigest } from '../rules/images';
import { bulkFixes, pins, quickFixes } from '../service/fixes';
import { digestToPin, mayTrustKey, signersToTrust } from '../service/images';
import type { FileState } from '../service/session';
import { groupBy } from '../util/collections';
import { joinSecrets } from '../util/mask';
import { overlaps, type Span } from '../yaml/span';
import { diagnosticOf } from './diagnostics';
import { spanOf } from './documents';
import { workspaceEdit } from './edits';
import { oneLine } from './markup';
import type { Server } from './server';

/** Not below `source.fixAll`, which users turn on for every extension at once: hardening changes how a pod runs. */
export const HARDEN_KIND = 'source.harden.podmit';
const HARDEN_TITLE = 'Make file restricted';

/** Each fix is tried before it is offered, and a selection may hold thousands of findings. */
const MAX_SUBJECTS = 12;

/** One request for code actions. */
interface ActionRequest {
  readonly server: Server;
  readonly state: FileState;
  readonly uri: string;
  readonly signal: AbortSignal;
}

/** The findings that the request is about, each with its diagnostic. */
type Diagnosed = ReadonlyMap<Finding, Diagnostic>;

export async function codeActions(
  server: Server,
  state: FileState,
  lines: TextDocument,
  params: CodeActionParams,
  signal: AbortSignal,
): Promise<CodeAction[]> {
  const { only, triggerKind } = params.context;
  const asksFor = (kind: string): boolean => only?.some((wanted) => `${kind}.`.startsWith(`${wanted}.`)) === true;
  const everything = !only?.length || only.includes(CodeActionKind.Empty);
  const wantsFixes = everything || asksFor(CodeActionKind.QuickFix);
  const request = { server, state, uri: lines.uri, signal };

  // The lines follow the editor's document, so they are read before anything is awaited.
  const images = wantsFixes ? near(state.report.images, lines, params.range) : [];
  const findings = wantsFixes ? near(state.findings, lines, params.range) : [];
  const diagnosed = new Map(
    findings.map((finding) => [finding, diagnosticOf(state.project.root, lines, finding, server.editor.can)]),
  );

  const actions = await fixActions(request, diagnosed, images);
  if (asksFor(HARDEN_KIND)) {
    const fixes = await bulkFixes(server.session.workspace, {
      files: [state.file],
      named: [state.file],
      ownOnly: true,
      signal,
    });
    const edit = workspaceEdit(
      server,
      fixes.flatMap(({ edits }) => edits),
    );
    if (edit) actions.push({ title: HARDEN_TITLE, kind: HARDEN_KIND, edit });
  } else if (everything && triggerKind !== CodeActionTriggerKind.Automatic && state.findings.some(hasSafeProposal)) {
    // As a command, so that a menu that merely lists it does not pay for hardening the whole file.
    actions.push({ ...commandAction(HARDEN_TITLE, COMMANDS.makeRestricted, lines.uri), kind: HARDEN_KIND });
  }
  for (const [finding, diagnostic] of diagnosed) {
    actions.push(
      ...ignoreFixes(state.file, state.text, finding).flatMap((fix) => editAction(server, fix, [diagnostic])),
    );
  }
  // A title may name the workloads of other files too.
  const secrets = joinSecrets([state.secrets, server.editor.secrets()]);
  return merged(actions).map((action) => retitled(action, oneLine(action.title, secrets)));
}

function retitled(action: CodeAction, title: string): CodeAction {
  return { ...action, title, command: action.command && { ...action.command, title } };
}

/** What the range touches, or else what is on its lines. */
function near<T extends { readonly span: Span }>(items: readonly T[], lines: TextDocument, range: Range): T[] {
  const within = (area: Range): T[] => {
    const wanted = spanOf(lines, area);
    return items.filter(({ span }) => overlaps(span, wanted));
  };
  const touched = within(range);
  const wholeLines = { start: { ...range.start, character: 0 }, end: lines.getLineRange(range.end.line).end };
  return (touched.length > 0 ? touched : within(wholeLines)).slice(0, MAX_SUBJECTS);
}

async function fixActions(
  request: ActionRequest,
  diagnosed: Diagnosed,
  images: readonly ImageReport[],
): Promise<CodeAction[]> {
  const { server, state, signal } = request;
  const menus = await quickFixes(server.session.workspace, state, [...diagnosed.keys()], signal);
  const ofImages = await Promise.all(
    images.map(async (image) => {
      // Editors list the actions that name a diagnostic first, so one that names none would follow the ignore comments.
      const diagnostics = [...diagnosed].flatMap(([{ span }, one]) => (span.start === image.span.start ? one : []));
      return (await imageActions(request, image, diagnosed)).map((action) => ({ diagnostics, ...action }));
    }),
  );

  const fixes: CodeAction[] = [];
  const reasons: CodeAction[] = [];
  for (const [index, [finding, diagnostic]] of [...diagnosed].entries()) {
    const { fixes: own = [], whyNone } = menus[index] ?? {};
    fixes.push(...own.flatMap((fix) => editAction(server, fix, [diagnostic])));
    if (finding.cause === FETCH_CURE && !server.preferences.fetchForbidden) {
      const action = commandAction('Fetch charts for this file', COMMANDS.fetchCharts, request.uri, 'file');
      fixes.push({ ...action, diagnostics: [diagnostic], isPreferred: true });
      continue;
    }
    const hasImageAction = images.some(({ span }, at) => span.start === finding.span.start && ofImages[at]?.length);
    if (!whyNone || hasImageAction) continue;
    const title = `No fix for ${finding.rule}: ${whyNone}`;
    reasons.push({ ...commandAction(title, COMMANDS.explain, finding.rule), diagnostics: [diagnostic] });
  }
  return [...fixes, ...ofImages.flat(), ...reasons];
}

async function imageActions(
  { server, state, uri, signal }: ActionRequest,
  image: ImageReport,
  diagnosed: Diagnosed,
): Promise<CodeAction[]> {
  const { text, reference } = image.use;
  const verdict = state.images.get(image)?.verdict;
  if (!reference || server.preferences.imagesForbidden) return [];
  if (!verdict || verdict.status === 'unknown')
    return [commandAction('Verify image signatures', COMMANDS.verifyImages, uri)];

  if (!digestToPin(image, verdict)) {
    const trustSigners = signersToTrust(verdict).map(({ issuer, subject, attestation }) => {
      const title = `Trust this signer: ${subject}${attestation ? `, for ${attestation}` : ''}`;
      return commandAction(
        title,
        COMMANDS.trustSigner,
        uri,
        text,
        issuer,
        subject,
        ...(attestation ? [attestation] : []),
      );
    });
    const trustKey = mayTrustKey(verdict) ? [commandAction('Trust a public key…', COMMANDS.trustKey, uri, text)] : [];
    return [...trustSigners, ...trustKey];
  }

  const wantDigest = [...diagnosed].filter(
    ([{ rule, span }]) => rule === imageDigest.id && span.start === image.span.start,
  );
  const diagnostics = wantDigest.map(([, diagnostic]) => diagnostic);
  const title = 'Pin to verified digest';
  if (verdict.pinWarning) {
    return [
      {
        ...commandAction(`${title} (a policy would no longer cover the image)`, COMMANDS.pinImages, uri, text),
        diagnostics,
      },
    ];
  }
  const { edits, declined } = await pins(server.session.workspace, [{ checked: state, image, verdict }], signal);
  if (declined[0]) return [commandAction(`No pin: ${declined[0].reason}`, COMMANDS.explain, imageDigest.id)];
  return editAction(server, { title, edits, preferred: diagnostics.length > 0 }, diagnostics);
}

function editAction(server: Server, { title, edits, preferred }: Fix, diagnostics: Diagnostic[]): CodeAction[] {
  const edit = workspaceEdit(server, edits);
  return edit ? [{ title, kind: CodeActionKind.QuickFix, diagnostics, isPreferred: preferred, edit }] : [];
}

function commandAction(title: string, command: string, ...args: string[]): CodeAction {
  return { title, kind: CodeActionKind.QuickFix, command: { title, command, arguments: args } };
}

/** "Make NAME restricted" comes with each of the workload's findings. Actions that do the same are listed once. */
function merged(actions: readonly CodeAction[]): CodeAction[] {
  const alike = groupBy(actions, ({ title, edit, command }) => JSON.stringify([title, edit, command]));
  return Array.from(alike.values(), (same) =>
    same.length > 1 ? { ...same[0], diagnostics: same.flatMap(({ diagnostics }) => diagnostics ?? []) } : same[0],
  );
}
