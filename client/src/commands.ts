import { randomUUID } from 'node:crypto';
import { commands, ProgressLocation, Uri, window, workspace, type CancellationToken, type Progress } from 'vscode';
import { ExecuteCommandRequest, WorkDoneProgress, type LanguageClient } from 'vscode-languageclient/node';
import { COMMANDS } from '../../shared/messages';

export const SHOW_OUTPUT = 'podmit.showOutput';

type Reporter = Progress<{ message?: string; increment?: number }>;

/** Has the server run one of its commands, by default on the active file, with progress that can be cancelled. */
export function runCommand(client: LanguageClient, command: string, given: readonly unknown[]): Thenable<unknown> {
  const [target = window.activeTextEditor?.document.uri, ...rest] = given;
  const args = [target instanceof Uri ? client.code2ProtocolConverter.asUri(target) : target, ...rest];
  const params = { command, arguments: args, workDoneToken: randomUUID() };
  // These mostly wait for the user's answers.
  if (command === COMMANDS.trustSigner || command === COMMANDS.trustKey)
    return client.sendRequest(ExecuteCommandRequest.type, params);

  const run = async (reporter: Reporter, token: CancellationToken): Promise<unknown> => {
    let title = '';
    let reported = 0;
    const listener = client.onProgress(WorkDoneProgress.type, params.workDoneToken, (step) => {
      if (step.kind === 'end') return;
      if (step.kind === 'begin') title = step.title;
      const { message, percentage = reported } = step;
      reporter.report({ message: message ? `${title}, ${message}` : title, increment: percentage - reported });
      reported = percentage;
    });
    try {
      return await client.sendRequest(ExecuteCommandRequest.type, params, token);
    } finally {
      listener.dispose();
    }
  };
  return window.withProgress({ location: ProgressLocation.Notification, title: 'Podmit', cancellable: true }, run);
}

export async function showRulePage(extension: Uri, rule: unknown): Promise<void> {
  const name = typeof rule === 'string' && /^[a-z-]+$/.test(rule) ? rule : 'README';
  await commands.executeCommand('markdown.showPreviewToSide', Uri.joinPath(extension, 'docs', 'rules', `${name}.md`));
}

export async function showSummary(message: string): Promise<void> {
  const answer = await window.showInformationMessage(message, 'Show Problems');
  if (answer) await commands.executeCommand('workbench.action.problems.focus');
}

/** Resolves to the path of a key of the project, or of any file that the user picks. */
export async function pickKey(keys: readonly { file: string; label: string }[]): Promise<string | null> {
  const title = 'Which public key signed the image?';
  const browse = { label: 'Choose another file…', file: undefined };
  const picked = keys.length > 0 ? await window.showQuickPick([...keys, browse], { title }) : browse;
  if (picked !== browse) return picked?.file ?? null;
  const defaultUri = workspace.workspaceFolders?.[0]?.uri;
  const [file] = (await window.showOpenDialog({ title, defaultUri, openLabel: 'Trust This Key' })) ?? [];
  return file?.fsPath ?? null;
}
