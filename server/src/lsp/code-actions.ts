// The lightbulb's menu: fixes first, then what can be done about an image, and the ignore comments last.
import { type CodeAction, CodeActionKind, type CodeActionParams, CodeActionTriggerKind } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { COMMANDS } from '../../../shared/messages';
import { type Finding, hasSafeProposal, isNote } from '../findings/finding';
import type { Fix } from '../findings/fix';
import { ignoreFixes, ignoreName } from '../findings/ignore-comments';
import type { FixMenu } from '../fix/quick-fixes';
import { surroundingsOf } from '../service/basis';
import { bulkFixes, quickFixes, type UserSource } from '../service/fixes';
import type { FileState } from '../service/file-state';
import type { ImageInFile } from '../service/images';
import { groupBy } from '../util/collections';
import { joinSecrets } from '../util/mask';
import { listOf } from '../util/words';
import { type ActionRequest, commandAction, type Diagnosed, editAction, near } from './actions';
import { diagnosticOf } from './diagnostics';
import { workspaceEdit } from './edits';
import { imageActions, imagesNear, othersNear } from './image-actions';
import { oneLine } from './markup';
import { whileRendering } from './rendering-progress';
import type { Server } from './server';

/** Not below `source.fixAll`, which users turn on for every extension at once: hardening changes how a pod runs. */
export const HARDEN_KIND = 'source.harden.podmit';
const WAIT_TITLE = 'Show fixes, once the project has been rendered…';
const HARDEN_TITLE = 'Make file restricted';
/** Past this many, the single fixes that "Make NAME restricted" includes are left out. */
const MOST_FIXES = 5;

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
  const own = imagesNear(state, lines, params.range).map((image) => ({ checked: state, image }));
  const others = othersNear(state, lines, params.range).filter(({ checked }) =>
    server.session.workspace.isCurrent(checked.file, checked.inputs),
  );
  const images = wantsFixes ? [...own, ...others] : [];
  const findings = wantsFixes ? near(state.findings, lines, params.range) : [];
  const diagnosed = new Map(
    findings.map((finding) => [finding, diagnosticOf(surroundingsOf(state), lines, finding, server.editor.can)]),
  );

  const users = server.imageUsers.forLightbulb(
    triggerKind === CodeActionTriggerKind.Automatic ? 'automatic' : 'invoked',
  );
  const actions = merged(await fixActions(request, diagnosed, images, users));
  if (asksFor(HARDEN_KIND)) {
    const fixes = await bulkFixes(server.session.workspace, {
      files: [state.file],
      named: [state.file],
      ownOnly: true,
      lookUpUsers: server.imageUsers.forBulk({ signal }),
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
  for (const fix of ignoreFixes(state.file, state.text, findings)) {
    const diagnostics = fix.findings.flatMap((finding) => diagnosed.get(finding) ?? []);
    actions.push(...editAction(server, fix, diagnostics));
  }
  // A title may name the workloads of other files too.
  const secrets = joinSecrets([state.secrets, server.editor.secrets()]);
  return actions.map((action) => retitled(action, oneLine(action.title, secrets)));
}

function retitled(action: CodeAction, title: string): CodeAction {
  return { ...action, title, command: action.command && { ...action.command, title } };
}

async function fixActions(
  request: ActionRequest,
  diagnosed: Diagnosed,
  images: readonly ImageInFile[],
  users: UserSource | undefined,
): Promise<CodeAction[]> {
  const { server } = request;
  const menus = await triedFixes(request, [...diagnosed.keys()], users);
  const ofImages = await Promise.all(
    images.map(async (found) => {
      // Editors list the actions that name a diagnostic first, so one that names none would follow the ignore comments.
      const diagnostics = [...diagnosed].flatMap(([{ span }, one]) =>
        span.start === found.image.span.start ? one : [],
      );
      return (await imageActions(request, found, diagnosed)).map((action) => ({ diagnostics, ...action }));
    }),
  );

  const entries = Array.from(diagnosed, ([finding, diagnostic], index) => ({ finding, diagnostic, ...menus?.[index] }));
  const editsWithout = (isLeftOut: (fix: Fix) => boolean): CodeAction[] =>
    merged(
      entries.flatMap(({ fixes = [], diagnostic }) =>
        fixes.filter((fix) => !isLeftOut(fix)).flatMap((fix) => editAction(server, fix, [diagnostic])),
      ),
    );
  const all = editsWithout(() => false);
  const included = new Set(entries.flatMap((entry) => entry.included ?? []));
  const edits = all.length > MOST_FIXES ? editsWithout((fix) => included.has(fix)) : all;

  const mayFetch = ({ needsFetch }: Finding): boolean => needsFetch === true && !server.preferences.fetchForbidden;
  const fetch = commandAction('Fetch charts for this project', COMMANDS.fetchCharts, request.uri, 'file');
  const fetches = entries.flatMap(({ finding, diagnostic }) =>
    mayFetch(finding) ? { ...fetch, diagnostics: [diagnostic], isPreferred: true } : [],
  );

  // On a HelmRelease, an image shares its place with findings that its actions do nothing for.
  const hasImageAction = ({ image, span }: Finding): boolean =>
    images.some(
      ({ image: one }, at) => one.use.text === image?.text && one.span.start === span.start && ofImages[at]?.length,
    );
  const unfixed = entries.filter(({ finding, whyNone }) => whyNone && !mayFetch(finding) && !hasImageAction(finding));
  const reasons = Array.from(
    groupBy(unfixed, ({ whyNone }) => whyNone),
    ([whyNone, same]) => {
      const names = listOf([...new Set(same.map(({ finding }) => ignoreName(finding)))], 2);
      const action = commandAction(`No fix for ${names}: ${whyNone}`, COMMANDS.explain, same[0].finding.rule);
      return { ...action, diagnostics: same.map(({ diagnostic }) => diagnostic) };
    },
  );
  const preferredFirst = [...fetches, ...edits].sort((a, b) => Number(!a.isPreferred) - Number(!b.isPreferred));
  const mayHaveFix = ({ finding }: { finding: Finding }): boolean => !isNote(finding) || finding.proposals.length > 0;
  const isPending = !menus && server.editor.can.customMessages;
  const pending = isPending ? entries.filter(mayHaveFix).map(({ diagnostic }) => diagnostic) : [];
  const waits = pending.slice(0, 1).map(({ range }) => ({
    ...commandAction(WAIT_TITLE, COMMANDS.awaitFixes, request.uri, range.start),
    diagnostics: pending,
  }));
  return [...waits, ...preferredFirst, ...ofImages.flat(), ...reasons];
}

/**
 * No fix can be tried before the whole project is rendered, which may take a minute. VS Code can open its menu again
 * later, so it is not kept waiting for that, and gets nothing.
 */
async function triedFixes(
  { server: { editor, session }, state, signal }: ActionRequest,
  findings: readonly Finding[],
  users: UserSource | undefined,
): Promise<FixMenu[] | undefined> {
  const { project } = state;
  return whileRendering(
    editor,
    'Podmit is rendering, to find fixes',
    project,
    (cancelled) => quickFixes(session.workspace, state, findings, AbortSignal.any([signal, cancelled]), users),
    () => editor.can.customMessages && state.provisional && project.admissions?.renderer.isBusy === true,
  );
}

/** "Make NAME restricted" comes with each of the workload's findings. Actions that do the same are listed once. */
function merged(actions: readonly CodeAction[]): CodeAction[] {
  const alike = groupBy(actions, ({ title, edit, command }) => JSON.stringify([title, edit, command]));
  return Array.from(alike.values(), (same) =>
    same.length > 1 ? { ...same[0], diagnostics: same.flatMap(({ diagnostics }) => diagnostics ?? []) } : same[0],
  );
}
