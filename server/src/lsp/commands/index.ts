// Runs a command with progress and cancellation, and tells the user how it went.
import type { WorkDoneProgressReporter } from 'vscode-languageserver';
import {
  ErrorCodes,
  MessageType,
  ResponseError,
  type CancellationToken,
  type ExecuteCommandParams,
} from 'vscode-languageserver';
import { COMMANDS } from '../../../../shared/messages';
import { findRule } from '../../rules';
import { mask } from '../../util/mask';
import { pageOf } from '../diagnostics';
import { withProgress } from '../progress';
import type { Server } from '../server';
import { awaitFixes } from './await-fixes';
import { checkWorkspace } from './check';
import { dryRunInCluster } from './dry-run';
import { fetchCharts } from './fetch';
import { fixWorkloads, makeRestricted } from './fix';
import { listWorkloads } from './list-workloads';
import { pinImages } from './pin';
import { takeClusterSnapshot } from './snapshot';
import { CommandError, type Edited, type Task } from './task';
import { trustKey, trustSigner } from './trust';
import { verifyFile, verifyWorkspace } from './verify';

interface CommandHandler {
  readonly title: string;
  /** Its outcome sums up findings, so it comes with a way to see them. */
  readonly summarizes?: boolean;
  /** It starts with a question or a list, and its progress is shown only if it then calls `begin`. */
  readonly asksFirst?: boolean;
  /** Resolves to what to tell the user, if anything. */
  readonly run: (task: Task) => Promise<string | Edited | undefined>;
}

const BY_ID = new Map<string, CommandHandler>([
  [COMMANDS.verifyImages, { title: 'Verifying image signatures', run: verifyFile, summarizes: true }],
  [COMMANDS.verifyWorkspace, { title: 'Verifying image signatures', run: verifyWorkspace, summarizes: true }],
  [COMMANDS.pinImages, { title: 'Pinning images', run: pinImages }],
  [COMMANDS.makeRestricted, { title: 'Making the file restricted', run: makeRestricted, summarizes: true }],
  [COMMANDS.checkWorkspace, { title: 'Checking the workspace', run: checkWorkspace, summarizes: true }],
  [COMMANDS.fetchCharts, { title: 'Fetching charts', run: fetchCharts }],
  [COMMANDS.fixWorkloads, { title: 'Making workloads restricted', run: fixWorkloads }],
  [COMMANDS.takeSnapshot, { title: 'Taking a cluster snapshot', run: takeClusterSnapshot, asksFirst: true }],
  [COMMANDS.dryRun, { title: 'Dry run in the cluster', run: dryRunInCluster, asksFirst: true, summarizes: true }],
  [COMMANDS.trustSigner, { title: 'Trusting a signer', run: trustSigner }],
  [COMMANDS.trustKey, { title: 'Trusting a key', run: trustKey }],
  [COMMANDS.listWorkloads, { title: 'Listing workloads', run: listWorkloads, asksFirst: true }],
  [COMMANDS.awaitFixes, { title: 'Rendering charts and overlays', run: awaitFixes }],
  [COMMANDS.explain, { title: 'Opening the page', run: explainRule }],
]);

export async function executeCommand(
  server: Server,
  { command: id, arguments: args = [] }: ExecuteCommandParams,
  token: CancellationToken,
  reporter: WorkDoneProgressReporter,
): Promise<string | null> {
  const { editor, preferences } = server;
  const command = BY_ID.get(id);
  if (!command) throw new ResponseError(ErrorCodes.InvalidParams, `There is no command ${id}.`);
  return withProgress(editor, command.title, { token, reporter, asksFirst: command.asksFirst }, async (progress) => {
    try {
      await preferences.loaded;
      const outcome = await command.run({ server, args, ...progress });
      if (typeof outcome === 'object') {
        editor.reportEdits(outcome.message, outcome.unsaved, outcome.details);
        return mask(outcome.message, editor.secrets());
      }
      if (outcome && command.summarizes) editor.summarize(outcome);
      else if (outcome) editor.tell(outcome);
      return outcome === undefined ? null : mask(outcome, editor.secrets());
    } catch (error) {
      if (error instanceof CommandError) editor.tell(error.message, MessageType.Warning);
      else if (!progress.signal.aborted) editor.fault(error);
      return error instanceof CommandError ? mask(error.message, editor.secrets()) : null;
    }
  });
}

/** VS Code's extension does this itself. An editor that cannot open a file is told the rule's summary. */
function explainRule({ server: { editor }, args: [id] }: Task): Promise<string | undefined> {
  const rule = typeof id === 'string' ? findRule(id) : undefined;
  if (!rule) throw new CommandError('There is no such rule.');
  if (!editor.can.showDocument) return Promise.resolve(`${rule.id}: ${rule.summary}`);
  editor.send(editor.connection.window.showDocument({ uri: pageOf(rule.id) }));
  return Promise.resolve(undefined);
}
