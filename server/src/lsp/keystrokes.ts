// Gives the diagnostics, hovers, inlay hints and status of open files, without waiting for the worker.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import {
  type Diagnostic,
  DiagnosticRefreshRequest,
  type DidChangeTextDocumentParams,
  type InitializeParams,
  InlayHintRefreshRequest,
  LSPErrorCodes,
  Message,
  PublishDiagnosticsNotification,
  type RequestMessage,
  type TextDocumentItem,
} from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { type FileStatus, StatusNotification } from '../../../shared/messages';
import type { ShownFile } from '../service/basis';
import { LiveFile } from '../service/live-file';
import { TypingPause } from '../service/typing';
import { attempt } from '../util/attempt';
import { isDefined } from '../util/collections';
import { ANSWERS, type DocumentParams, PULL } from './answers';
import { featuresOf } from './capabilities';
import { diagnosticsOf } from './diagnostics';
import { Documents } from './documents';
import { hintFor } from './inlay-hints';
import { BasisNotification, type BasisParams } from './publisher';
import { statusWhileTyping } from './status';

/** A message that has queued up takes up to this many turns of the event loop to be read. */
const TURNS_PER_MESSAGE = 4;

type ContentChanges = DidChangeTextDocumentParams['contentChanges'];

interface OpenDocument {
  readonly document: TextDocument;
  readonly live: LiveFile;
  /** Those that wait for the text to be judged. */
  readonly requests: RequestMessage[];
  /** These two come from the worker. */
  file?: string;
  status?: FileStatus;
  shown?: ShownFile;
  /** What the client has, or has been told to ask for. */
  delivered?: { readonly version: number; readonly diagnostics: readonly Diagnostic[]; readonly hints: string };
}

export class Keystrokes {
  private can = featuresOf({ capabilities: {} });
  private readonly open = new Map<string, OpenDocument>();
  private readonly due = new Set<OpenDocument>();
  private readonly documents = new Documents();
  private readonly inTurn = pLimit(1);
  private readonly typing = new TypingPause(() => this.endTyping());
  private edits = 0;
  private refreshes = 0;

  constructor(
    private readonly toEditor: (message: Message) => void,
    private readonly toWorker: (message: Message) => void,
  ) {}

  /** True if the worker need not see the message. */
  takeFromEditor(message: Message): boolean {
    // The worker numbers its requests, so an answer to a named one is for this thread.
    if (Message.isResponse(message)) return typeof message.id === 'string';
    const { method, params } = message as RequestMessage;
    const { textDocument, contentChanges = [] } = (params ?? {}) as {
      textDocument?: TextDocumentItem;
      contentChanges?: ContentChanges;
    };
    if (method === 'initialize') this.can = featuresOf(params as InitializeParams);
    if (method === 'textDocument/didOpen' && textDocument) this.opened(textDocument);
    const open = textDocument && this.open.get(textDocument.uri);
    if (!open) return false;

    if (method === 'textDocument/didChange') this.edited(open, contentChanges, textDocument.version);
    if (method === 'textDocument/didSave') this.saved(open);
    if (method === 'textDocument/didClose') this.closed(open);
    if (!ANSWERS.has(method)) return false;
    open.requests.push(message as RequestMessage);
    void this.inTurn(() => this.due.has(open) || this.answer(open));
    return true;
  }

  /** True if the editor must not see the message. */
  takeFromWorker(message: Message): boolean {
    if (!Message.isNotification(message) || message.method !== BasisNotification.method) return false;
    const { uri, basis, status } = message.params as BasisParams;
    void this.inTurn(async () => {
      const open = this.open.get(uri);
      await open?.live.adopt(
        basis,
        Array.from(this.open.values(), ({ live }) => live),
      );
      if (!open || this.open.get(uri) !== open) return;
      Object.assign(open, { file: basis.file, status });
      this.documents.add(basis.file, open.document);
      this.publishSoon(open);
    });
    return true;
  }

  private opened({ uri, languageId, version, text }: TextDocumentItem): void {
    const document = TextDocument.create(uri, languageId, version, text);
    this.open.set(uri, { live: new LiveFile(), requests: [], ...this.open.get(uri), document });
  }

  private edited(open: OpenDocument, changes: ContentChanges, version: number): void {
    TextDocument.update(open.document, changes, version);
    open.live.phase = 'typing';
    this.edits++;
    this.publishSoon(open);
    this.typing.typed();
  }

  private saved(open: OpenDocument): void {
    open.live.phase = 'saved';
    this.publishSoon(open);
    this.endTyping();
  }

  private closed(open: OpenDocument): void {
    const { uri } = open.document;
    this.open.delete(uri);
    this.due.delete(open);
    for (const { id } of open.requests.splice(0))
      this.send({ id, error: { code: LSPErrorCodes.ContentModified, message: 'The file was closed.' } });
    if (open.file !== undefined) this.documents.remove(open.file);
    if (this.can.customMessages) this.send({ method: StatusNotification.method, params: { uri } });
    if (!this.can.pull && open.delivered)
      this.send({ method: PublishDiagnosticsNotification.method, params: { uri, diagnostics: [] } });
  }

  private endTyping(): void {
    this.typing.end();
    for (const open of this.open.values()) {
      if (open.live.phase !== 'typing') continue;
      open.live.phase = 'paused';
      this.publishSoon(open);
    }
  }

  private publishSoon(open: OpenDocument): void {
    if (this.due.size === 0) void this.publishDue();
    this.due.add(open);
  }

  /** Keystrokes that have queued up are read first, so that one check serves them all. */
  private async publishDue(): Promise<void> {
    let quietTurns = 0;
    while (quietTurns < TURNS_PER_MESSAGE) {
      const before = this.edits;
      await nextTurn();
      quietTurns = this.edits === before ? quietTurns + 1 : 0;
    }
    const due = [...this.due];
    this.due.clear();
    for (const open of due) this.publish(open);
  }

  /** A new version of a text always gets an answer. Otherwise only a difference is sent. */
  private publish(open: OpenDocument): void {
    const { can } = this;
    const { document, delivered } = open;
    const { uri, version } = document;
    const state = open.live.stateOf(document.getText());
    if (!state) return;
    const diagnostics = diagnosticsOf(state, can, this.documents);
    const isEdited = delivered?.version !== version;
    const isNews = isEdited || !isDeepStrictEqual(diagnostics, delivered.diagnostics);
    const hints = state.images.map(hintFor).filter(isDefined).join();
    Object.assign(open, { shown: state, delivered: { version, diagnostics, hints } });

    if (!can.pull && isNews)
      this.send({ method: PublishDiagnosticsNotification.method, params: { uri, version, diagnostics } });
    // After an edit, a client that pulls asks by itself.
    if (
      can.pull &&
      can.refreshDiagnostics &&
      isNews &&
      !isEdited &&
      !open.requests.some(({ method }) => method === PULL)
    )
      this.refresh(DiagnosticRefreshRequest.method);
    if (can.refreshHints && hints !== (delivered?.hints ?? '')) this.refresh(InlayHintRefreshRequest.method);
    this.answer(open);
    if (can.customMessages)
      this.send({ method: StatusNotification.method, params: { uri, status: statusWhileTyping(open.status, state) } });
  }

  private answer({ requests, shown }: OpenDocument): void {
    if (!shown) return;
    for (const request of requests.splice(0)) {
      const { id, method, params } = request;
      const answer = attempt(() => ANSWERS.get(method)?.(shown, params as DocumentParams, this.can, this.documents));
      // The worker runs into the same fault, and reports it.
      if (answer) this.send({ id, result: answer.value });
      else this.toWorker(request);
    }
  }

  private refresh(method: string): void {
    this.send({ id: `refresh ${++this.refreshes}`, method });
  }

  private send(message: object): void {
    this.toEditor({ jsonrpc: '2.0', ...message });
  }
}
