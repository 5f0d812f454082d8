// Runs a command with progress and cancellation, and tells the user how it went.
import {
  ErrorCodes,
  MessageType,
  ResponseError,
  WorkDoneProgressReporter,
  type CancellationToken,
  type ExecuteCommandParams,
} from 'vscode-languageserver';
import { COMMANDS } from '../../../../shared/messages';
import { signalOf } from '../cancellation';
import type { Session } from '../session';
import { checkWorkspace } from './check';
import { makeRestricted } from './harden';
import { pinImages } from './pin';
import { Refusal, type Task } from './task';
import { trustSigner } from './trust';
import { verifyFile, verifyWorkspace } from './verify';

interface Command {
  readonly title: string;
  /** Resolves to what to tell the user, if anything. */
  readonly run: (task: Task) => Promise<string | undefined>;
}

const BY_ID = new Map<string, Command>([
  [COMMANDS.verifyImages, { title: 'Verifying image signatures', run: verifyFile }],
  [COMMANDS.verifyWorkspace, { title: 'Verifying image signatures', run: verifyWorkspace }],
  [COMMANDS.pinImages, { title: 'Pinning images', run: pinImages }],
  [COMMANDS.makeRestricted, { title: 'Making the file restricted', run: makeRestricted }],
  [COMMANDS.checkWorkspace, { title: 'Checking the workspace', run: checkWorkspace }],
  [COMMANDS.trustSigner, { title: 'Trusting a signer', run: trustSigner }],
]);

export async function executeCommand(
  session: Session,
  { command: id, arguments: args = [] }: ExecuteCommandParams,
  token: CancellationToken,
  offered: WorkDoneProgressReporter,
): Promise<string | null> {
  const { editor, preferences } = session;
  const command = BY_ID.get(id);
  if (!command) throw new ResponseError(ErrorCodes.InvalidParams, `There is no command ${id}.`);
  const own = WorkDoneProgressReporter.isNullInstance(offered)
    ? await editor.connection.window.createWorkDoneProgress()
    : undefined;
  const reporter = own ?? offered;
  const signal = own ? signalOf(token, own.token) : signalOf(token);
  let shown = -1;
  const progress = (done: number, total: number): void => {
    const percentage = Math.floor((100 * done) / total);
    if (percentage !== shown) reporter.report(percentage, `${done} of ${total}`);
    shown = percentage;
  };

  reporter.begin(command.title, 0, undefined, true);
  try {
    await preferences.loaded;
    const outcome = await command.run({ session, args, signal, progress });
    if (outcome) editor.tell(outcome);
    return outcome ?? null;
  } catch (error) {
    if (error instanceof Refusal) editor.tell(error.message, MessageType.Warning);
    else if (!signal.aborted) editor.fault(error);
    return error instanceof Refusal ? error.message : null;
  } finally {
    reporter.done();
  }
}
