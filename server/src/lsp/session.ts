// What follows from each thing that happens in the editor.
import type { InitializeParams, WorkspaceFoldersChangeEvent } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { InitializationOptions } from '../../../shared/settings';
import { isInside } from '../project/files/paths';
import { statOf } from '../project/files/walk';
import { Workspace, type WorkspaceSettings } from '../service/workspace';
import { Documents, pathOf } from './documents';
import type { Editor } from './editor';
import { Listing } from './listing';
import { Offers } from './offers';
import type { Parts } from './parts';
import { Preferences } from './preferences';
import { Publisher } from './publisher';
import { Reviews } from './reviews';
import { Verifier } from './verifier';

/** A save and a checkout each come as a burst of events. */
const BURST_MS = 100;
const NOT_THE_PROJECT = /[\\/](?:\.git|node_modules)[\\/]/;

export class Session implements Parts {
  readonly documents = new Documents();
  readonly preferences: Preferences;
  readonly workspace: Workspace;
  readonly reviews: Reviews;
  readonly publisher: Publisher;
  readonly verifier: Verifier;
  /** Only those for charts and overlays, whose findings would otherwise stay until the next save. */
  readonly offers = new Offers();
  private readonly listing = new Listing();
  /** For each open file. Aborts its renderings when it closes. */
  private readonly lifetimes = new Map<string, AbortController>();
  private renderTimer?: NodeJS.Timeout;
  /** Closed files may be many, so a keystroke that affects them takes effect with the next save. */
  private listedAreStale = false;

  constructor(
    readonly editor: Editor,
    { workspaceFolders, rootUri, initializationOptions }: InitializeParams,
  ) {
    this.documents.changeFolders(workspaceFolders ?? (rootUri ? [{ uri: rootUri }] : []));
    const options = initializationOptions as InitializationOptions | null | undefined;
    this.preferences = new Preferences(editor, options, () => this.reconfigure());
    this.workspace = new Workspace(this.workspaceSettings(), {
      onIndexed: () => this.recheckAndRender(),
      onError: (error, file) => editor.fault(error, file),
    });
    this.reviews = new Reviews(this.workspace, this.documents, this.preferences);
    this.publisher = new Publisher(this, (file) => this.listing.has(file) && statOf(file) !== undefined);
    this.verifier = new Verifier(this, (file) => this.publisher.update([file]));
  }

  openedOrEdited(document: TextDocument): void {
    const file = this.documents.fileOf(document.uri);
    const opened = !this.documents.get(file);
    this.documents.add(file, document);
    if (opened) this.publisher.opened(file);
    this.reviews.outdate([file]);
    this.publisher.afterEdit(file);
    if (this.workspace.setBuffer(file, document.getText())) this.recheck();
    if (this.offers.explains(file, document.getText())) this.renderSoon();
    if (!opened) return this.verifier.settle(file);
    this.lifetimes.set(file, new AbortController());
    this.editor.inBackground(this.renderThenVerify(file), file);
  }

  saved({ uri }: TextDocument): void {
    this.changedOnDisk([uri]);
    this.verifier.refresh(this.documents.fileOf(uri));
  }

  closed({ uri }: TextDocument): void {
    const file = this.documents.fileOf(uri);
    const text = this.documents.get(file)?.getText();
    this.lifetimes.get(file)?.abort();
    this.lifetimes.delete(file);
    this.publisher.closed(file);
    this.documents.remove(file);
    this.reviews.closed(file);
    if (this.workspace.setBuffer(file, undefined)) this.recheck();
    this.list(file, []);
    if (this.listing.has(file)) this.publisher.update([file]);
    else this.verifier.forget(file);
    const discarded = this.workspace.source.read(file).text !== text;
    if (discarded) this.renderSoon();
  }

  changedOnDisk(uris: readonly string[]): void {
    const files = uris.flatMap((uri) => pathOf(uri) ?? []).filter((file) => !NOT_THE_PROJECT.test(file));
    if (files.length === 0) return;
    if ([...new Set(files)].map((file) => this.workspace.changedOnDisk(file)).includes(true)) this.recheck();
    // A folder that is gone takes its files with it.
    this.updateListed(this.listing.files.filter((listed) => files.some((file) => isInside(file, listed))));
    if (this.listedAreStale || files.some((file) => this.workspace.isBuilt(file))) this.renderSoon();
  }

  foldersChanged({ added, removed }: WorkspaceFoldersChangeEvent): void {
    this.documents.changeFolders(added, removed);
    const { folders } = this.documents;
    if (removed.length > 0)
      this.unlist(this.listing.retain((file) => folders.some((folder) => isInside(folder, file))));
    this.reconfigure();
  }

  /** Shows the findings of these files until their owner lists others. See `Listing`. */
  list(owner: string, files: readonly string[]): void {
    this.unlist(this.listing.replace(owner, files));
    this.reviews.outdate(files);
    this.publisher.update(files);
  }

  stop(): void {
    clearTimeout(this.renderTimer);
    for (const lifetime of this.lifetimes.values()) lifetime.abort();
    this.verifier.stop();
    this.workspace.reset();
  }

  private unlist(dropped: readonly string[]): void {
    this.reviews.outdate(dropped);
    this.publisher.update(dropped);
    for (const file of dropped) if (!this.listing.has(file) && !this.documents.get(file)) this.verifier.forget(file);
  }

  private updateListed(files: readonly string[]): void {
    this.publisher.update(files);
    this.editor.inBackground(this.verifier.revisit(files));
  }

  /** Any file may now be judged differently. This much is cheap enough to follow a keystroke. */
  private recheck(): void {
    this.listedAreStale = true;
    this.reviews.outdate();
    this.publisher.update(this.documents.files);
    this.verifier.outdate();
  }

  private recheckAndRender(): void {
    this.recheck();
    this.renderSoon();
  }

  private reconfigure(): void {
    this.verifier.reconfigure();
    this.workspace.configure(this.workspaceSettings());
    this.recheckAndRender();
    for (const file of this.documents.files) this.verifier.refresh(file);
  }

  private workspaceSettings(): WorkspaceSettings {
    const { level, version } = this.preferences.settings.podSecurity;
    return {
      folders: this.documents.folders,
      // An editor reports the default like any other value, but a finding should not say that the user chose it.
      setting: { level: level === 'restricted' ? undefined : level, version },
      renderForbidden: this.preferences.trusted ? undefined : 'the workspace is not trusted',
    };
  }

  private renderSoon(): void {
    clearTimeout(this.renderTimer);
    this.renderTimer = setTimeout(() => {
      if (this.listedAreStale) this.updateListed(this.listing.files);
      this.listedAreStale = false;
      for (const file of this.documents.files) this.editor.inBackground(this.render(file), file);
    }, BURST_MS);
  }

  private async renderThenVerify(file: string): Promise<void> {
    await this.render(file);
    if (this.documents.get(file)) this.verifier.refresh(file);
  }

  /** Lists what the file's verdict rests on: the rest of its chart or overlay, and its config if that is broken. */
  private async render(file: string): Promise<void> {
    await this.preferences.ready;
    const signal = this.lifetimes.get(file)?.signal;
    const built = signal && (await this.workspace.render([file], { signal }));
    if (!built || signal.aborted) return;
    const config = this.workspace.configs.of(file);
    const others = config.file && config.problems.length > 0 ? [config.file, ...built] : built;
    this.list(file, others);
    for (const other of built) if (this.documents.get(other)) this.verifier.settle(other);
  }
}
