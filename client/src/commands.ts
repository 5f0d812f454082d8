import { randomUUID } from 'node:crypto';
import {
  CancellationTokenSource,
  commands,
  ProgressLocation,
  QuickPickItemKind,
  Range,
  Selection,
  Uri,
  window,
  workspace,
  type CancellationToken,
  type Progress,
  type QuickPickItem,
} from 'vscode';
import {
  ExecuteCommandRequest,
  MessageType,
  WorkDoneProgress,
  type LanguageClient,
  type Position,
  type ShowMessageParams,
} from 'vscode-languageclient/node';
import { COMMANDS, type ListedPlace, type Place } from '../../shared/messages';

export const SHOW_OUTPUT = 'podmit.showOutput';

/** With more answers than this, a dialog's buttons no longer fit. */
const MOST_BUTTONS = 3;
/** About this many characters fit on a notification's line. */
const ONE_LINE = 50;

type Reporter = Progress<{ message?: string; increment?: number }>;

/** Has the server run one of its commands, by default on the active file. Its progress is shown once the server begins it. */
export function runCommand(client: LanguageClient, command: string, given: readonly unknown[]): Promise<unknown> {
  const [target, ...rest] = given[0] !== undefined ? given : activePlace(command);
  const args = [target instanceof Uri ? client.code2ProtocolConverter.asUri(target) : target, ...rest];
  const params = { command, arguments: args, workDoneToken: randomUUID() };
  // These mostly wait for the user's answers.
  if (command === COMMANDS.trustSigner || command === COMMANDS.trustKey)
    return client.sendRequest(ExecuteCommandRequest.type, params);

  const cancellation = new CancellationTokenSource();
  let reporter: Reporter | undefined;
  let title = '';
  let reported = 0;
  const listener = client.onProgress(WorkDoneProgress.type, params.workDoneToken, (step) => {
    if (step.kind === 'end') return;
    if (step.kind === 'begin') {
      title = step.title;
      const options = { location: ProgressLocation.Notification, title: 'Podmit', cancellable: true };
      void window.withProgress(options, (own, token) => {
        reporter = own;
        token.onCancellationRequested(() => cancellation.cancel());
        return outcome.catch(() => {});
      });
    }
    const { message, percentage = reported } = step;
    reporter?.report({ message: message ? `${title}, ${message}` : title, increment: percentage - reported });
    reported = percentage;
  });
  const outcome: Promise<unknown> = client.sendRequest(ExecuteCommandRequest.type, params, cancellation.token);
  if (command === COMMANDS.awaitFixes) void reopenLightbulb(outcome, rest[0] as Position, cancellation.token);
  return outcome.finally(() => void listener.dispose());
}

/** At the place that the menu was for, unless the user has gone on to something else meanwhile. */
async function reopenLightbulb(wait: Promise<unknown>, place: Position, token: CancellationToken): Promise<void> {
  const editor = window.activeTextEditor;
  if (!editor) return;
  const { uri, version } = editor.document;
  const selection = new Selection(place.line, place.character, place.line, place.character);
  editor.selection = selection;
  const isWanted = (): boolean =>
    !token.isCancellationRequested &&
    window.activeTextEditor === editor &&
    editor.document.version === version &&
    editor.selection.isEqual(selection);
  await wait.catch(() => {});
  // The rendering may change the file's problems, and VS Code then drops a menu that is slow to come. So the fixes are
  // tried once beforehand.
  if (isWanted()) await commands.executeCommand('vscode.executeCodeActionProvider', uri, selection);
  if (isWanted()) await commands.executeCommand('editor.action.quickFix');
}

/** The arguments of a command that is run from the palette. */
function activePlace(command: string): unknown[] {
  const editor = window.activeTextEditor;
  if (!editor || command !== COMMANDS.trustKey) return [editor?.document.uri];
  const { line, character } = editor.selection.active;
  return [editor.document.uri, { line, character }];
}

/** A notification would slip away by itself, and leave the command waiting. */
export async function ask(question: string, answers: readonly string[]): Promise<string | null> {
  const chosen =
    answers.length > MOST_BUTTONS
      ? await window.showQuickPick(answers, { title: question, ignoreFocusOut: true })
      : await window.showInformationMessage(question, { modal: true }, ...answers);
  return chosen ?? null;
}

export async function showList(title: string, places: readonly ListedPlace[]): Promise<void> {
  const items = places.flatMap((item, index): (QuickPickItem & { place?: Place })[] =>
    item.group === places[index - 1]?.group ? [item] : [{ label: item.group, kind: QuickPickItemKind.Separator }, item],
  );
  const picked = await window.showQuickPick(items, {
    title,
    placeHolder: 'Go to a workload',
    matchOnDescription: true,
  });
  if (picked?.place) await commands.executeCommand('vscode.open', ...openArguments(picked.place));
}

/** For the command `vscode.open`. */
export function openArguments({ uri, line, character }: Place): unknown[] {
  return [Uri.parse(uri), { selection: new Range(line, character, line, character) }];
}

export async function showRulePage(extension: Uri, rule: unknown): Promise<void> {
  const name = typeof rule === 'string' && /^[a-z-]+$/.test(rule) ? rule : 'README';
  await commands.executeCommand('markdown.showPreviewToSide', Uri.joinPath(extension, 'docs', 'rules', `${name}.md`));
}

/** VS Code cuts a notification off after one line, unless it has a button. */
export async function showMessage({ type, message }: ShowMessageParams): Promise<void> {
  const buttons = message.length > ONE_LINE ? ['OK'] : [];
  if (type === MessageType.Error) await window.showErrorMessage(message, ...buttons);
  else if (type === MessageType.Warning) await window.showWarningMessage(message, ...buttons);
  else await window.showInformationMessage(message, ...buttons);
}

export async function showSummary(message: string): Promise<void> {
  const answer = await window.showInformationMessage(message, 'Show Problems');
  if (answer) await commands.executeCommand('workbench.action.problems.focus');
}

/** Resolves to the path of a key of the project, or of any file that the user picks. */
export async function pickKey(title: string, keys: readonly { file: string; label: string }[]): Promise<string | null> {
  const browse = { label: 'Choose another file…', file: undefined };
  const picked = keys.length > 0 ? await window.showQuickPick([...keys, browse], { title }) : browse;
  if (picked !== browse) return picked?.file ?? null;
  const defaultUri = workspace.workspaceFolders?.[0]?.uri;
  const [file] = (await window.showOpenDialog({ title, defaultUri, openLabel: 'Trust This Key' })) ?? [];
  return file?.fsPath ?? null;
}
