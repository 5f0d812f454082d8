// The language server: connects each message of the protocol to the code that answers it.
import {
  CodeActionKind,
  DidChangeConfigurationNotification,
  DidChangeWatchedFilesNotification,
  TextDocuments,
  TextDocumentSyncKind,
  WatchKind,
  type CancellationToken,
  type Connection,
  type InitializeParams,
  type ServerCapabilities,
} from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { createConnection } from 'vscode-languageserver/node';
import { version } from '../../../package.json';
import { COMMANDS, TrustNotification } from '../../../shared/messages';
import { SECTION } from '../../../shared/settings';
import { signalOf } from './cancellation';
import { codeActions, HARDEN_KIND } from './code-actions';
import { executeCommand } from './commands';
import { Editor } from './editor';
import { hover } from './hover';
import { inlayHints } from './inlay-hints';
import type { Review } from './reviews';
import { Session } from './session';

const WATCHERS = [
  { globPattern: '**/*.{yaml,yml,json,tpl,pub,pem,crt}' },
  { globPattern: '**/{.gitignore,.helmignore,Kustomization}' },
  // A folder that is moved or removed is reported without its files.
  { globPattern: '**/*', kind: WatchKind.Create | WatchKind.Delete },
];

export function serve(): void {
  const connection = createConnection(process.stdin, process.stdout);
  connection.onInitialize((params: InitializeParams) => {
    const editor = new Editor(connection, params);
    const session = new Session(editor, params);
    process.on('uncaughtException', (error) => editor.fault(error));
    followEvents(connection, session);
    answerRequests(connection, session);
    return { capabilities: capabilitiesFor(editor), serverInfo: { name: 'podmit', version } };
  });
  connection.listen();
}

function capabilitiesFor({ can }: Editor): ServerCapabilities {
  return {
    textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
    diagnosticProvider: can.pull ? { interFileDependencies: false, workspaceDiagnostics: false } : undefined,
    codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, HARDEN_KIND] },
    hoverProvider: true,
    inlayHintProvider: true,
    executeCommandProvider: { commands: Object.values(COMMANDS), workDoneProgress: true },
    workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
  };
}

function followEvents(connection: Connection, session: Session): void {
  const { editor, preferences } = session;
  const documents = new TextDocuments(TextDocument);
  documents.onDidChangeContent(({ document }) => session.openedOrEdited(document));
  documents.onDidSave(({ document }) => session.saved(document));
  documents.onDidClose(({ document }) => session.closed(document));
  documents.listen(connection);

  connection.onDidChangeWatchedFiles(({ changes }) => session.changedOnDisk(changes.map(({ uri }) => uri)));
  connection.onDidChangeConfiguration(({ settings }) => editor.inBackground(preferences.load(settings)));
  connection.onNotification(TrustNotification, () => preferences.grantTrust());
  connection.onShutdown(() => session.stop());
  connection.onInitialized(() => {
    const { client, workspace } = connection;
    const { can } = editor;
    editor.inBackground(preferences.load());
    if (can.workspaceFolders) workspace.onDidChangeWorkspaceFolders((event) => session.foldersChanged(event));
    if (can.watchSettings) editor.send(client.register(DidChangeConfigurationNotification.type, { section: SECTION }));
    if (can.watchFiles) editor.send(client.register(DidChangeWatchedFilesNotification.type, { watchers: WATCHERS }));
  });
}

function answerRequests(connection: Connection, session: Session): void {
  const { editor, documents, reviews, publisher } = session;

  /** A fault is logged and shown, and the request gets an empty answer. */
  const aboutDocument =
    <P extends { textDocument: { uri: string } }, R>(
      answer: (review: Review, params: P, signal: AbortSignal) => R | Promise<R>,
      empty: NoInfer<R>,
    ) =>
    async (params: P, token: CancellationToken): Promise<R> => {
      const [file, signal] = [documents.fileOf(params.textDocument.uri), signalOf(token)];
      try {
        return await answer(await reviews.of(file), params, signal);
      } catch (error) {
        if (!signal.aborted) editor.fault(error, file);
        return empty;
      }
    };

  connection.languages.diagnostics.on(
    aboutDocument((review) => ({ kind: 'full', items: publisher.pull(review) }), { kind: 'full', items: [] }),
  );
  connection.languages.inlayHint.on(aboutDocument((review, { range }) => inlayHints(review, range), []));
  connection.onHover(aboutDocument((review, { position }) => hover(review, position, editor.can), null));
  connection.onCodeAction(aboutDocument((review, params, signal) => codeActions(session, review, params, signal), []));
  connection.onExecuteCommand((params, token, progress) => executeCommand(session, params, token, progress));
}
