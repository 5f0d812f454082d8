// The worker, which indexes, renders and judges. It connects each message of the protocol to the code that answers it.
import { type MessagePort, parentPort } from 'node:worker_threads';
import {
  type CancellationToken,
  CodeActionKind,
  type Connection,
  DidChangeConfigurationNotification,
  type InitializeParams,
  type ServerCapabilities,
  TextDocuments,
  TextDocumentSyncKind,
} from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { createConnection, PortMessageReader, PortMessageWriter } from 'vscode-languageserver/node';
import { version } from '../../../package.json';
import { COMMANDS, OverviewRequest, TrustNotification } from '../../../shared/messages';
import { SECTION } from '../../../shared/settings';
import { shownOf } from '../service/basis';
import type { FileState } from '../service/file-state';
import { ANSWERS, type DocumentParams } from './answers';
import { signalOf } from './cancellation';
import { codeActions, HARDEN_KIND } from './code-actions';
import { executeCommand } from './commands';
import { Editor } from './editor';
import { PolicyLenses } from './policy-lenses';
import { FaultNotification } from './publisher';
import { Server } from './server';

function serve(port: MessagePort): void {
  const connection = createConnection(new PortMessageReader(port), new PortMessageWriter(port));
  connection.onInitialize((params: InitializeParams) => {
    const editor = new Editor(connection, params, () => server.session.workspace.secrets);
    const server: Server = new Server(editor, params);
    process.on('uncaughtException', (error) => editor.fault(error));
    const lenses = new PolicyLenses(server);
    followEvents(connection, server, lenses);
    answerRequests(connection, server, lenses);
    return { capabilities: capabilitiesFor(editor), serverInfo: { name: 'podmit', version } };
  });
  connection.listen();
}

function capabilitiesFor({ can }: Editor): ServerCapabilities {
  return {
    textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
    diagnosticProvider: can.pull ? { interFileDependencies: false, workspaceDiagnostics: false } : undefined,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, HARDEN_KIND] },
    codeLensProvider: {},
    hoverProvider: true,
    inlayHintProvider: true,
    executeCommandProvider: { commands: Object.values(COMMANDS), workDoneProgress: true },
    workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
  };
}

function followEvents(connection: Connection, server: Server, lenses: PolicyLenses): void {
  const { editor, preferences } = server;
  const documents = new TextDocuments(TextDocument);
  documents.onDidChangeContent(({ document }) => server.openedOrEdited(document));
  documents.onDidSave(({ document }) => server.saved(document));
  documents.onDidClose(({ document }) => {
    lenses.drop(server.documents.fileOf(document.uri));
    server.closed(document);
  });
  documents.listen(connection);

  connection.onDidChangeWatchedFiles(({ changes }) => {
    const { files } = server.session.workspace;
    const { revision } = files;
    server.changedOnDisk(changes.map(({ uri }) => uri));
    if (files.revision !== revision) server.overview.source.changed();
  });
  connection.onDidChangeConfiguration(({ settings }) => editor.inBackground(preferences.load(settings)));
  connection.onNotification(TrustNotification, () => preferences.grantTrust());
  connection.onNotification(FaultNotification, ({ error }) => editor.fault(error));
  connection.onShutdown(() => server.session.stop());
  connection.onInitialized(() => {
    const { client, workspace } = connection;
    const { can } = editor;
    editor.inBackground(preferences.load());
    if (can.workspaceFolders) workspace.onDidChangeWorkspaceFolders((event) => server.foldersChanged(event));
    if (can.watchSettings) editor.send(client.register(DidChangeConfigurationNotification.type, { section: SECTION }));
    server.watcher.start();
  });
}

function answerRequests(connection: Connection, server: Server, lenses: PolicyLenses): void {
  const { editor, documents, session } = server;

  /** A fault is logged and shown, and the request gets an empty answer. */
  const aboutDocument =
    <P extends { textDocument: { uri: string } }, R>(
      answer: (state: FileState, params: P, signal: AbortSignal) => R | Promise<R>,
    ) =>
    async (params: P, token: CancellationToken): Promise<R | null> => {
      const file = documents.fileOf(params.textDocument.uri);
      const signal = signalOf(token);
      try {
        return await answer(await session.stateOf(file), params, signal);
      } catch (error) {
        if (!signal.aborted) editor.fault(error, file);
        return null;
      }
    };

  // These get here only for a file that is not open.
  for (const [method, answer] of ANSWERS)
    connection.onRequest(
      method,
      aboutDocument((state, params: DocumentParams) => answer(shownOf(state), params, editor.can, documents)),
    );
  connection.onCodeAction(
    aboutDocument((state, params, signal) =>
      codeActions(server, state, documents.linesOf(state.file, state.text), params, signal),
    ),
  );
  connection.onCodeLens(({ textDocument }, token) => {
    const file = documents.fileOf(textDocument.uri);
    return lenses.answer(file, signalOf(token)).catch((error: unknown) => {
      editor.fault(error, file);
      return null;
    });
  });
  connection.onRequest(OverviewRequest, (token) => server.overview.answer(signalOf(token)));
  connection.onExecuteCommand((params, token, progress) =>
    executeCommand(server, params, token, progress).finally(() => {
      // It may have fetched a chart that no open file uses.
      if (params.command === COMMANDS.fetchCharts) server.overview.source.changed();
      return session.published;
    }),
  );
}

if (parentPort) serve(parentPort);
