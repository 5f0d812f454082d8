// Sends the editor what has changed in a file's diagnostics, status and inlay hints.
import { isDeepStrictEqual } from 'node:util';
import type { Diagnostic } from 'vscode-languageserver';
import { StatusNotification, type FileStatus } from '../../../shared/messages';
import type { FileState } from '../service/session';
import { isDefined } from '../util/collections';
import { diagnosticsOf } from './diagnostics';
import type { Documents } from './documents';
import type { Editor } from './editor';
import { hintFor } from './inlay-hints';
import type { Preferences } from './preferences';
import { statusOf } from './status';

interface Delivered {
  /** As the client spelt it when it got them. */
  readonly uri: string;
  readonly diagnostics: readonly Diagnostic[];
}

export class Publisher {
  /** The diagnostics that the client has, or has been told to pull. */
  private readonly delivered = new Map<string, Delivered>();
  private readonly hints = new Map<string, string>();

  constructor(
    private readonly editor: Editor,
    private readonly documents: Documents,
    private readonly preferences: Preferences,
  ) {}

  /** A new version of a text always gets an answer. Otherwise only a difference is sent. */
  show(state: FileState, edited: boolean): void {
    const { editor, documents } = this;
    const { file } = state;
    const document = documents.get(file);
    const isPulled = document !== undefined && editor.can.pull;
    // After an edit, a client that pulls asks by itself.
    if (!isPulled || !edited) {
      const uri = documents.uriOf(file);
      const diagnostics = diagnosticsOf(state, editor, documents);
      const isNews = edited || !isDeepStrictEqual(diagnostics, this.delivered.get(file)?.diagnostics ?? []);
      if (isNews) this.delivered.set(file, { uri, diagnostics });
      if (isNews && !isPulled)
        editor.send(editor.connection.sendDiagnostics({ uri, version: document?.version, diagnostics }));
      if (isNews && isPulled && editor.can.refreshDiagnostics)
        editor.send(editor.connection.languages.diagnostics.refresh());
    }
    if (!document) return;
    if (editor.can.customMessages) this.sendStatus(file, statusOf(state, this.preferences.imagesForbidden));
    this.refreshHints(state);
  }

  hide(file: string): void {
    const delivered = this.delivered.get(file);
    this.delivered.delete(file);
    if (delivered) this.editor.send(this.editor.connection.sendDiagnostics({ uri: delivered.uri, diagnostics: [] }));
  }

  pull(state: FileState): Diagnostic[] {
    const { editor, documents } = this;
    const diagnostics = diagnosticsOf(state, editor, documents);
    const document = documents.get(state.file);
    if (editor.can.pull && document) this.delivered.set(state.file, { uri: document.uri, diagnostics });
    return diagnostics;
  }

  /** A client that pulls does so only for open files, so what was pushed for the closed one must go. */
  opened(file: string): void {
    if (this.editor.can.pull) this.hide(file);
  }

  /** Call it while the document's URI is still known. */
  closed(file: string): void {
    this.hints.delete(file);
    if (this.editor.can.customMessages) this.sendStatus(file, undefined);
    if (this.editor.can.pull) this.delivered.delete(file);
    else this.hide(file);
  }

  private refreshHints({ file, images }: FileState): void {
    const { editor } = this;
    const labels = Array.from(images.values(), hintFor).filter(isDefined).join();
    if (labels === (this.hints.get(file) ?? '')) return;
    this.hints.set(file, labels);
    if (editor.can.refreshHints) editor.send(editor.connection.languages.inlayHint.refresh());
  }

  private sendStatus(file: string, status: FileStatus | undefined): void {
    const { editor, documents } = this;
    editor.send(editor.connection.sendNotification(StatusNotification, { uri: documents.uriOf(file), status }));
  }
}
