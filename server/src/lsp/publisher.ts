// Sends on what has changed in a file. The findings of an open file go to the server's thread, which alone publishes them.
import { isDeepStrictEqual } from 'node:util';
import { type Diagnostic, NotificationType } from 'vscode-languageserver';
import type { FileStatus } from '../../../shared/messages';
import { type Basis, basisOf, shownOf } from '../service/basis';
import type { FileState } from '../service/file-state';
import { diagnosticsOf } from './diagnostics';
import type { Documents } from './documents';
import type { Editor } from './editor';
import type { Preferences } from './preferences';
import { statusOf } from './status';

export interface BasisParams {
  readonly uri: string;
  readonly basis: Basis;
  readonly status?: FileStatus;
}

/** It never reaches the editor. */
export const BasisNotification = new NotificationType<BasisParams>('podmit/basis');

/** The other way: a fault on the server's thread, which the worker reports like its own. */
export const FaultNotification = new NotificationType<{ readonly error: unknown }>('podmit/fault');

export class Publisher {
  /** The diagnostics that the client has for closed files. */
  private readonly delivered = new Map<string, readonly Diagnostic[]>();
  /** Of the basis that was last sent for each open file. */
  private readonly open = new Map<string, Pick<Basis, 'groups'>>();

  constructor(
    private readonly editor: Editor,
    private readonly documents: Documents,
    private readonly preferences: Preferences,
  ) {}

  show(state: FileState): void {
    const { editor, documents } = this;
    const { file } = state;
    const uri = documents.uriOf(file);
    if (documents.get(file)) return this.showOpen(uri, state);
    const diagnostics = diagnosticsOf(shownOf(state), editor.can, documents);
    if (isDeepStrictEqual(diagnostics, this.delivered.get(file) ?? [])) return;
    this.delivered.set(file, diagnostics);
    editor.send(editor.connection.sendDiagnostics({ uri, diagnostics }));
  }

  /** For a file that is no longer on show, and for one that is about to be opened. */
  hide(file: string): void {
    const { editor, documents } = this;
    if (this.delivered.delete(file))
      editor.send(editor.connection.sendDiagnostics({ uri: documents.uriOf(file), diagnostics: [] }));
  }

  closed(file: string): void {
    this.open.delete(file);
  }

  private showOpen(uri: string, state: FileState): void {
    const { editor } = this;
    const basis = basisOf(state, this.open.get(state.file));
    const status = editor.can.customMessages ? statusOf(state, this.preferences) : undefined;
    editor.inBackground(editor.connection.sendNotification(BasisNotification, { uri, basis, status }), state.file);
    this.open.set(state.file, { groups: basis.groups });
  }
}
