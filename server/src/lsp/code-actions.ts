// The lightbulb's menu: fixes first, then what can be done about an image, and the ignore comments last.
import { type CodeAction, CodeActionKind, type CodeActionParams, CodeActionTriggerKind } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { COMMANDS } from '../../../shared/messages';
import { FETCH_CURE } from '../deploy/not-rendered';
import type { ImageReport } from '../engine/report';
import { hasSafeProposal } from '../findings/finding';
import { ignoreFixes } from '../findings/ignore-comments';
import { bulkFixes, quickFixes } from '../service/fixes';
import type { FileState } from '../service/session';
import { groupBy } from '../util/collections';
import { joinSecrets } from '../util/mask';
import { type ActionRequest, commandAction, type Diagnosed, editAction, near } from './actions';
import { diagnosticOf } from './diagnostics';
import { workspaceEdit } from './edits';
import { imageActions, imagesNear } from './image-actions';
import { oneLine } from './markup';
import type { Server } from './server';

/** Not below `source.fixAll`, which users turn on for every extension at once: hardening changes how a pod runs. */
export const HARDEN_KIND = 'source.harden.podmit';
const HARDEN_TITLE = 'Make file restricted';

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
  const images = wantsFixes ? imagesNear(state, lines, params.range) : [];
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

/** "Make NAME restricted" comes with each of the workload's findings. Actions that do the same are listed once. */
function merged(actions: readonly CodeAction[]): CodeAction[] {
  const alike = groupBy(actions, ({ title, edit, command }) => JSON.stringify([title, edit, command]));
  return Array.from(alike.values(), (same) =>
    same.length > 1 ? { ...same[0], diagnostics: same.flatMap(({ diagnostics }) => diagnostics ?? []) } : same[0],
  );
}
