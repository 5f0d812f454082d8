// Starts the language server, and lends it what only VS Code has: a status bar, a view, dialogs, its proxy, and workspace trust.
import {
  commands,
  ConfigurationTarget,
  window,
  workspace,
  type CancellationToken,
  type ExtensionContext,
} from 'vscode';
import { ShowMessageNotification } from 'vscode-languageclient/node';
import { toOutcome, type HttpOutcome, type HttpRequest } from '../../shared/http';
import {
  AskRequest,
  COMMANDS,
  EditedNotification,
  ListNotification,
  PickKeyRequest,
  RememberNotification,
  SendHttpRequest,
  StatusNotification,
  SummaryNotification,
  TrustNotification,
} from '../../shared/messages';
import { sendHttp } from '../../shared/send-http';
import { SECTION } from '../../shared/settings';
import { Alerts } from './alerts';
import { ask, pickKey, runCommand, SHOW_OUTPUT, showList, showMessage, showRulePage, showSummary } from './commands';
import { PodmitClient } from './language-client';
import { Lightbulb } from './lightbulb';
import { OverviewView } from './overview';
import { StatusBar } from './status-bar';
import { UnsavedFixes } from './unsaved';

let running: PodmitClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const outputChannel = window.createOutputChannel('Podmit', { log: true });
  const alerts = new Alerts();
  const lightbulb = new Lightbulb();
  const client: PodmitClient = new PodmitClient(context.asAbsolutePath('dist/podmit.js'), outputChannel, {
    provideInlayHints: alerts.provideInlayHints,
    provideCodeActions: lightbulb.provideCodeActions,
    executeCommand: (command, args) =>
      command === COMMANDS.explain ? showRulePage(context.extensionUri, args[0]) : runCommand(client, command, args),
  });
  const statusBar = new StatusBar();
  const unsaved = new UnsavedFixes();
  context.subscriptions.push(
    outputChannel,
    statusBar,
    alerts,
    lightbulb,
    unsaved,
    new OverviewView(client),
    commands.registerCommand(SHOW_OUTPUT, () => outputChannel.show()),
    workspace.onDidGrantWorkspaceTrust(() => client.sendNotification(TrustNotification)),
    client.onDidChangeState(() => statusBar.clear()),
    client.onDidChangeState(() => alerts.clear()),
    client.onNotification(StatusNotification, ({ uri, status }) => statusBar.set(uri, status)),
    client.onNotification(ShowMessageNotification.type, showMessage),
    client.onNotification(SummaryNotification, ({ message }) => showSummary(message)),
    client.onNotification(RememberNotification, async ({ verify, fetch }) => {
      const setting = verify ? 'images.verify' : 'charts.fetch';
      await workspace.getConfiguration(SECTION).update(setting, verify ?? fetch, ConfigurationTarget.Global);
    }),
    client.onNotification(EditedNotification, (params) => unsaved.show(params)),
    client.onNotification(ListNotification, ({ title, items }) => showList(title, items)),
    client.onRequest(AskRequest, ({ question, answers }) => ask(question, answers)),
    client.onRequest(SendHttpRequest, send),
    client.onRequest(PickKeyRequest, ({ title, keys }) => pickKey(title, keys)),
  );
  running = client;
  await client.start();
}

export async function deactivate(): Promise<void> {
  if (running?.isRunning()) await running.stop();
}

function send(request: HttpRequest, token: CancellationToken): Promise<HttpOutcome> {
  const controller = new AbortController();
  token.onCancellationRequested(() => controller.abort());
  return toOutcome(sendHttp(request, controller.signal));
}
