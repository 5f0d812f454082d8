// Keeps what the editor shows equal to what is known, one file at a time, the one being typed in first.
import { setImmediate as pause, setTimeout as delay } from 'node:timers/promises';
import type { Diagnostic } from 'vscode-languageserver';
import { StatusNotification, type FileStatus } from '../../../shared/messages';
import { diagnosticsOf } from './diagnostics';
import type { Parts } from './parts';
import type { Review } from './reviews';
import { statusOf } from './status';

/** After a check this slow, keystrokes have queued up. They get a moment to be read, so that one check serves all. */
const SLOW_MS = 50;
const CATCH_UP_MS = 5;

export class Publisher {
  private readonly edited = new Set<string>();
  private readonly outdated = new Set<string>();
  private draining = false;
  /** The diagnostics that the client has, or has been told to pull, as JSON. */
  private readonly delivered = new Map<string, string>();
  private readonly refresh = { diagnostics: false, hints: false };

  constructor(
    private readonly parts: Parts,
    /** Whether a file that is not open should show its findings. */
    private readonly isListed: (file: string) => boolean,
  ) {}

  /** Every version of a text gets an answer, unless a later one overtakes it. */
  afterEdit(file: string): void {
    this.edited.add(file);
    this.start();
  }

  /** Something other than their text has changed, so the client hears only of a difference. */
  update(files: Iterable<string>): void {
    for (const file of files) this.outdated.add(file);
    this.start();
  }

  pull(review: Review): Diagnostic[] {
    const { editor, documents, workspace } = this.parts;
    const diagnostics = diagnosticsOf(review, documents, workspace.source);
    if (editor.can.pull && documents.get(review.file)) this.delivered.set(review.file, JSON.stringify(diagnostics));
    return diagnostics;
  }

  /** A client that pulls does so only for open files, so what was pushed for the closed one must go. */
  opened(file: string): void {
    if (this.parts.editor.can.pull) this.withdraw(file);
  }

  /** Call it while the document's URI is still known. */
  closed(file: string): void {
    this.edited.delete(file);
    this.sendStatus(file, undefined);
    if (this.parts.editor.can.pull) this.delivered.delete(file);
    else this.withdraw(file);
  }

  private start(): void {
    if (this.draining) return;
    this.draining = true;
    this.parts.editor.inBackground(this.drain());
  }

  private async drain(): Promise<void> {
    const { editor } = this.parts;
    let tookMs = 0;
    do {
      await (tookMs > SLOW_MS ? delay(CATCH_UP_MS) : pause());
      const file = this.next();
      if (file === undefined) break;
      const started = performance.now();
      await this.publish(file).catch((error: unknown) => editor.fault(error, file));
      tookMs = performance.now() - started;
    } while (tookMs > SLOW_MS || this.edited.size + this.outdated.size > 0);
    this.draining = false;
  }

  private next(): string | undefined {
    const [[edited], [any]] = [this.edited, this.outdated];
    return edited ?? this.nextOpen() ?? any;
  }

  private nextOpen(): string | undefined {
    return this.parts.documents.files.find((file) => this.outdated.has(file));
  }

  private async publish(file: string): Promise<void> {
    const { editor, documents, workspace, reviews, preferences } = this.parts;
    const [edited, outdated] = [this.edited.delete(file), this.outdated.delete(file)];
    const isShown = (): boolean => documents.get(file) !== undefined || this.isListed(file);
    const review = isShown() ? await reviews.of(file) : undefined;
    if (!review || !isShown()) return this.withdraw(file);

    const document = documents.get(file);
    const diagnostics = diagnosticsOf(review, documents, workspace.source);
    const json = JSON.stringify(diagnostics);
    const differs = json !== (this.delivered.get(file) ?? '[]');
    if (document && editor.can.pull) {
      this.refresh.diagnostics ||= outdated && differs;
      if (outdated) this.delivered.set(file, json);
    } else if (edited || differs) {
      this.delivered.set(file, json);
      const params = { uri: documents.uriOf(file), version: document?.version, diagnostics };
      editor.send(editor.connection.sendDiagnostics(params));
    }
    if (!document) return;
    this.sendStatus(file, statusOf(review, preferences.imagesForbidden));
    this.refresh.hints ||= outdated && review.report.images.length > 0;
    if (!this.nextOpen()) this.askToRefresh();
  }

  private withdraw(file: string): void {
    const { editor, documents } = this.parts;
    if (!this.delivered.delete(file)) return;
    editor.send(editor.connection.sendDiagnostics({ uri: documents.uriOf(file), diagnostics: [] }));
  }

  private askToRefresh(): void {
    const { editor } = this.parts;
    const { diagnostics, inlayHint } = editor.connection.languages;
    if (this.refresh.diagnostics && editor.can.refreshDiagnostics) editor.send(diagnostics.refresh());
    if (this.refresh.hints && editor.can.refreshHints) editor.send(inlayHint.refresh());
    this.refresh.diagnostics = this.refresh.hints = false;
  }

  private sendStatus(file: string, status: FileStatus | undefined): void {
    const { editor, documents } = this.parts;
    if (!editor.can.customMessages) return;
    editor.send(editor.connection.sendNotification(StatusNotification, { uri: documents.uriOf(file), status }));
  }
}
