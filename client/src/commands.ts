import { randomUUID } from 'node:crypto';
import { ProgressLocation, Uri, window, type CancellationToken, type Progress } from 'vscode';
import { ExecuteCommandRequest, WorkDoneProgress, type LanguageClient } from 'vscode-languageclient/node';
import { COMMANDS } from '../../shared/messages';

export const SHOW_OUTPUT = 'podmit.showOutput';

type Reporter = Progress<{ message?: string; increment?: number }>;

/** Has the server run one of its commands, by default on the active file, with progress that can be cancelled. */
export function runCommand(client: LanguageClient, command: string, given: readonly unknown[]): Thenable<unknown> {
  const [target = window.activeTextEditor?.document.uri, ...rest] = given;
  const args = [target instanceof Uri ? client.code2ProtocolConverter.asUri(target) : target, ...rest];
  const params = { command, arguments: args, workDoneToken: randomUUID() };
  // It only waits for the user's answer.
  if (command === COMMANDS.trustSigner) return client.sendRequest(ExecuteCommandRequest.type, params);

  const run = async (reporter: Reporter, token: CancellationToken): Promise<unknown> => {
    let [title, reported] = ['', 0];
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
