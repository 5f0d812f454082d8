// Starts the language server, and lends it what only VS Code has: a status bar, its proxy, and workspace trust.
import {
  commands,
  ConfigurationTarget,
  window,
  workspace,
  type CancellationToken,
  type ExtensionContext,
} from 'vscode';
import { LanguageClient, TransportKind } from 'vscode-languageclient/node';
import { toOutcome, type HttpOutcome, type HttpRequest } from '../../shared/http';
import { RememberNotification, SendHttpRequest, StatusNotification, TrustNotification } from '../../shared/messages';
import { sendHttp } from '../../shared/send-http';
import { SECTION, type InitializationOptions } from '../../shared/settings';
import { runCommand, SHOW_OUTPUT } from './commands';
import { StatusBar } from './status-bar';
import { withoutExchanges } from './trace';

/** Other extensions give a chart's templates the `helm` IDs. Whether a file is a manifest is decided by its content. */
const LANGUAGES = ['yaml', 'helm', 'helm-template', 'json'];

let running: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const outputChannel = window.createOutputChannel('Podmit', { log: true });
  const client: LanguageClient = new LanguageClient(
    SECTION,
    'Podmit',
    { module: context.asAbsolutePath('dist/podmit.js'), args: ['lsp'], transport: TransportKind.stdio },
    {
      documentSelector: LANGUAGES.flatMap((language) => ['file', 'untitled'].map((scheme) => ({ language, scheme }))),
      initializationOptions: (): InitializationOptions => ({ trusted: workspace.isTrusted, customMessages: true }),
      outputChannel,
      traceOutputChannel: withoutExchanges(outputChannel),
      middleware: { executeCommand: (command, args) => runCommand(client, command, args) },
    },
  );
  const statusBar = new StatusBar();
  context.subscriptions.push(
    outputChannel,
    statusBar,
    commands.registerCommand(SHOW_OUTPUT, () => outputChannel.show()),
    workspace.onDidGrantWorkspaceTrust(() => client.sendNotification(TrustNotification)),
    client.onDidChangeState(() => statusBar.clear()),
    client.onNotification(StatusNotification, ({ uri, status }) => statusBar.set(uri, status)),
    client.onNotification(RememberNotification, async ({ verify }) => {
      await workspace.getConfiguration(SECTION).update('images.verify', verify, ConfigurationTarget.Global);
    }),
    client.onRequest(SendHttpRequest, send),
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
