// A language client for the built server, over stdio. It keeps what an editor would show.
import { fork } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { TextDocument } from 'vscode-languageserver-textdocument';
import {
  createMessageConnection,
  MessageType,
  type ApplyWorkspaceEditParams,
  type ClientCapabilities,
  type CodeAction,
  type CodeLens,
  type Diagnostic,
  type Hover,
  type InitializeResult,
  type InlayHint,
  type MarkupContent,
  type PublishDiagnosticsParams,
  type ShowMessageRequestParams,
  type TextDocumentEdit,
  type TextEdit,
  type WorkspaceEdit,
} from 'vscode-languageserver/node';
import { URI } from 'vscode-uri';
import type { FileStatus } from '../../shared/messages';
import { COMMAND, ELECTRON, ELECTRON_ENV } from './command';
import { folder, read, writeFiles } from './folder';

const USUAL: ClientCapabilities = {
  textDocument: { publishDiagnostics: {}, hover: { contentFormat: ['markdown'] } },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    workspaceEdit: { documentChanges: true, resourceOperations: ['create'] },
  },
};

interface ClientOptions {
  capabilities?: ClientCapabilities;
  /** The `podmit` section. By default, images are verified only on request. */
  settings?: object | null;
  initializationOptions?: object;
  /** Below the root. By default the root itself. */
  folders?: string[];
  env?: NodeJS.ProcessEnv;
}

/** As VS Code spells it, which writes the drive `C:` as `c%3A`. */
export const uriOfFile = (file: string) => URI.file(file).toString();

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** Waits until exactly these rules are shown for the file. */
export function expectRules(client: Client, name: string, ...expected: string[]) {
  const rules = () => client.diagnostics(name)?.map(({ code }) => String(code));
  return eventually(() => expect(rules()?.sort()).toEqual(expected));
}

export type Client = Awaited<ReturnType<typeof connect>>;

/** Starts a server, as desktop VS Code does, in a new folder with these files. Its test fails if the server logs a fault. */
export async function connect(files: Record<string, unknown> = {}, options: ClientOptions = {}) {
  const { capabilities = USUAL, initializationOptions, folders = ['.'], env } = options;
  let { settings = { images: { verify: 'manual' } } } = options;
  const root = folder(files);
  const child = fork(COMMAND, ['lsp', '--stdio', `--clientProcessId=${process.pid}`], {
    execArgv: ['--require', ELECTRON],
    cwd: root,
    env: { ...process.env, ...ELECTRON_ENV, PODMIT_CACHE_DIR: folder(), ...env },
    stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
  });
  const connection = createMessageConnection(child.stdout!, child.stdin!);
  const uriOf = (name: string) => (name.includes(':') ? name : uriOfFile(path.join(root, name)));
  const documents = new Map<string, TextDocument>();
  const seen = {
    published: [] as PublishDiagnosticsParams[],
    messages: [] as string[],
    faults: [] as string[],
    /** What the server logs besides faults. */
    log: [] as string[],
    questions: [] as { message: string; isModal?: boolean; answer: (title?: string) => void }[],
    /** The method of every request or notification that has no handler of its own. */
    others: [] as { method: string; params: unknown }[],
    statuses: new Map<string, FileStatus | undefined>(),
  };
  onTestFinished(() => {
    connection.dispose();
    child.kill();
    expect(seen.faults).toEqual([]);
  });

  const notify = (method: string, params: object) => connection.sendNotification(method, params);
  const latest = (name: string) => seen.published.findLast(({ uri }) => uri === uriOf(name));
  const about = <T>(method: string, name: string, params: object = {}) =>
    connection.sendRequest<T>(`textDocument/${method}`, { textDocument: { uri: uriOf(name) }, ...params });
  const text = (name: string) => documents.get(uriOf(name))!.getText();

  function rangeOf(name: string, needle: string) {
    const [document, start] = [documents.get(uriOf(name))!, text(name).indexOf(needle)];
    expect(start, `${needle} in ${name}`).not.toBe(-1);
    return { start: document.positionAt(start), end: document.positionAt(start + needle.length) };
  }

  function open(name: string, content = read(root, name)) {
    const uri = uriOf(name);
    documents.set(uri, TextDocument.create(uri, 'yaml', 1, content));
    return notify('textDocument/didOpen', { textDocument: { uri, languageId: 'yaml', version: 1, text: content } });
  }

  function change(uri: string, edits: TextEdit[]) {
    const document = documents.get(uri)!;
    const contentChanges = edits.toReversed().map(({ range, newText }) => ({ range, text: newText }));
    TextDocument.update(document, contentChanges, document.version + 1);
    return notify('textDocument/didChange', { textDocument: { uri, version: document.version }, contentChanges });
  }

  /** As an editor does: a closed file is opened, and an edit for another version is refused. */
  async function apply({ changes = {}, documentChanges = [] }: WorkspaceEdit) {
    for (const [uri, edits] of Object.entries(changes)) await change(uri, edits);
    for (const entry of documentChanges) {
      if ('kind' in entry && entry.kind === 'create') fs.writeFileSync(fileURLToPath(entry.uri), '', { flag: 'wx' });
      if ('kind' in entry) continue;
      const { textDocument, edits }: TextDocumentEdit = entry;
      expect(textDocument.version).toBe(documents.get(textDocument.uri)?.version ?? null);
      if (!documents.has(textDocument.uri)) await open(textDocument.uri, read(fileURLToPath(textDocument.uri)));
      await change(textDocument.uri, edits as TextEdit[]);
    }
  }

  const record = (method: string, params: unknown) => void seen.others.push({ method, params });
  connection.onNotification(record);
  connection.onRequest(record);
  connection.onNotification('textDocument/publishDiagnostics', (params) => void seen.published.push(params));
  connection.onNotification('window/showMessage', ({ message }) => void seen.messages.push(message));
  connection.onNotification('podmit/summary', ({ message }) => void seen.messages.push(message));
  connection.onNotification('window/logMessage', ({ type, message }) => {
    seen[type === MessageType.Info ? 'log' : 'faults'].push(message);
  });
  connection.onNotification('podmit/edited', (params) => {
    seen.messages.push(params.message);
    record('podmit/edited', params);
  });
  connection.onNotification('podmit/status', ({ uri, status }) => void seen.statuses.set(uri, status));
  connection.onRequest('workspace/configuration', () => [settings]);
  connection.onRequest('workspace/applyEdit', async ({ edit }: ApplyWorkspaceEditParams) => {
    await apply(edit);
    return { applied: true };
  });
  connection.onRequest(
    'window/showMessageRequest',
    ({ message, actions }: ShowMessageRequestParams) =>
      new Promise((resolve) => {
        seen.questions.push({ message, answer: (title) => resolve(actions?.find((item) => item.title === title)) });
      }),
  );
  connection.onRequest(
    'podmit/ask',
    ({ question, answers }: { question: string; answers: string[] }) =>
      new Promise((resolve) => {
        const answer = (title?: string) => resolve(answers.find((one) => one === title) ?? null);
        seen.questions.push({ message: question, isModal: true, answer });
      }),
  );
  connection.listen();
  const initialized = await connection.sendRequest<InitializeResult>('initialize', {
    processId: process.pid,
    rootUri: null,
    workspaceFolders: folders.map((name) => ({ uri: uriOf(name), name })),
    capabilities,
    initializationOptions,
  });
  await notify('initialized', {});

  const diagnostics = (name: string): Diagnostic[] | undefined => latest(name)?.diagnostics;
  return {
    ...seen,
    root,
    child,
    connection,
    capabilities: initialized.capabilities,
    uriOf,
    text,
    rangeOf,
    open,
    apply,
    about,
    diagnostics,
    replace: (name: string, old: string, newText: string) =>
      change(uriOf(name), [{ range: rangeOf(name, old), newText }]),
    save(name: string) {
      writeFiles(root, { [name]: text(name) });
      return notify('textDocument/didSave', { textDocument: { uri: uriOf(name) } });
    },
    close(name: string) {
      documents.delete(uriOf(name));
      return notify('textDocument/didClose', { textDocument: { uri: uriOf(name) } });
    },
    /** Writes a file behind the editor's back or, with no content, removes it. */
    touch(name: string, content?: unknown) {
      if (content === undefined) fs.rmSync(path.join(root, name), { recursive: true });
      else writeFiles(root, { [name]: content });
      const changes = [{ uri: uriOf(name), type: content === undefined ? 3 : 2 }];
      return notify('workspace/didChangeWatchedFiles', { changes });
    },
    configure(next: object) {
      settings = next;
      return notify('workspace/didChangeConfiguration', { settings: { podmit: next } });
    },
    actions: (name: string, needle: string, only: string[] = ['quickfix']) =>
      about<CodeAction[]>('codeAction', name, { range: rangeOf(name, needle), context: { diagnostics: [], only } }),
    async hover(name: string, needle: string) {
      const hover = await about<Hover | null>('hover', name, { position: rangeOf(name, needle).start });
      return (hover?.contents as MarkupContent | undefined)?.value;
    },
    /** As `LINE LABEL`, with lines from 1. */
    async hints(name: string) {
      const hints = await about<InlayHint[]>('inlayHint', name, { range: rangeOf(name, text(name)) });
      return hints.map(({ position, label }) => `${position.line + 1} ${label as string}`);
    },
    /** As `LINE TITLE`, with lines from 1. */
    async lenses(name: string) {
      const lenses = await about<CodeLens[]>('codeLens', name);
      return lenses.map(({ range, command }) => `${range.start.line + 1} ${command!.title}`);
    },
    run: (command: string, args: unknown[] = []) =>
      connection.sendRequest<string | null>('workspace/executeCommand', { command, arguments: args }),
    /** The next question that has not been taken yet. */
    question: () => eventually(() => seen.questions.shift() ?? Promise.reject(new Error('Nothing was asked.'))),
  };
}
