// Joins the editor at the other end of the connection to the session that does the work.
import type { InitializeParams, WorkspaceFoldersChangeEvent } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { InitializationOptions } from '../../../shared/settings';
import type { WorkspaceSettings } from '../service/host';
import { Session } from '../service/session';
import type { InspectorOptions } from '../signatures/inspector';
import { isDefined } from '../util/collections';
import { changedPathOf, Documents } from './documents';
import type { Editor } from './editor';
import { EditorImageUsers } from './image-users';
import { OverviewProvider } from './overview';
import { Preferences } from './preferences';
import { withProgress } from './progress';
import { Publisher } from './publisher';
import { Watcher } from './watcher';

/** Of what git keeps, only these bear on which files count. */
const GIT_STATE = /[\\/]\.git[\\/](?:index|info[\\/]exclude)$/;
const NOT_THE_PROJECT = /[\\/](?:\.git|node_modules)[\\/]/;

export class Server {
  readonly documents = new Documents();
  readonly preferences: Preferences;
  readonly session: Session;
  readonly publisher: Publisher;
  readonly watcher: Watcher;
  readonly overview: OverviewProvider;
  readonly imageUsers: EditorImageUsers;
  private registries?: { readonly terms: string; readonly options: InspectorOptions };

  constructor(
    readonly editor: Editor,
    { workspaceFolders, rootUri, initializationOptions }: InitializeParams,
  ) {
    this.documents.changeFolders(workspaceFolders ?? (rootUri ? [{ uri: rootUri }] : []));
    const options = initializationOptions as InitializationOptions | null | undefined;
    const preferences = new Preferences(editor, options, () => {
      this.imageUsers.termsChanged();
      this.session.configure(this.settings());
    });
    this.preferences = preferences;
    this.publisher = new Publisher(editor, this.documents, preferences);
    this.watcher = new Watcher(editor, this.documents);
    this.session = new Session(this.settings(), {
      ready: preferences.ready,
      mayVerify: () => preferences.imagesForbidden === undefined,
      mayLookUp: (hosts) => preferences.allows('verify', hosts),
      lacksCharts: (file, hosts) => this.fetchUnbidden(file, hosts),
      show: (state) => {
        this.publisher.show(state);
        this.overview.changed(state.file);
        if (this.documents.get(state.file)) this.watcher.cover(state);
      },
      hide: (file) => {
        this.publisher.hide(file);
        this.overview.changed(file);
      },
      paused: () => this.overview.source.changed(),
      fault: (error, file) => editor.fault(error, file),
    });
    this.imageUsers = new EditorImageUsers(editor, preferences, this.session);
    this.overview = new OverviewProvider(editor, this.documents, this.session);
  }

  openedOrEdited(document: TextDocument): void {
    const file = this.documents.fileOf(document.uri);
    const wasOpen = this.documents.get(file) !== undefined;
    if (!wasOpen) this.publisher.hide(file);
    this.documents.add(file, document);
    if (wasOpen) return this.session.edited(file, document.getText());
    this.session.opened(file, document.getText());
    this.lookForUnreportedChanges();
  }

  saved({ uri }: TextDocument): void {
    this.session.saved(this.documents.fileOf(uri));
    this.lookForUnreportedChanges();
  }

  closed({ uri }: TextDocument): void {
    const file = this.documents.fileOf(uri);
    this.publisher.closed(file);
    this.documents.remove(file);
    this.session.closed(file);
  }

  changedOnDisk(uris: readonly string[]): void {
    const files = uris.map(changedPathOf).filter(isDefined);
    const relevant = files.filter((file) => !NOT_THE_PROJECT.test(file) || GIT_STATE.test(file));
    if (relevant.length > 0) this.session.changedOnDisk(relevant);
  }

  foldersChanged({ added, removed }: WorkspaceFoldersChangeEvent): void {
    this.documents.changeFolders(added, removed);
    this.session.configure(this.settings());
  }

  /** With progress, and in silence if all goes well. A failure is shown on the note. */
  private async fetchUnbidden(file: string, hosts: readonly string[]): Promise<void> {
    if (this.preferences.fetchForbidden || !this.preferences.allows('fetch', hosts)) return;
    await withProgress(this.editor, 'Fetching charts', undefined, async ({ signal, progress }) => {
      await this.session.fetch([file], { onlyMissing: true, signal, progress }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
    });
  }

  private lookForUnreportedChanges(): void {
    if (this.watcher.missesChanges) this.session.changedOnDisk();
  }

  private settings(): WorkspaceSettings {
    const { settings, trusted, imagesForbidden } = this.preferences;
    const { level, version } = settings.podSecurity;
    const { allowedHosts, insecureRegistries } = settings.images;
    const terms = JSON.stringify([imagesForbidden, allowedHosts, insecureRegistries]);
    if (terms !== this.registries?.terms)
      this.registries = { terms, options: { allowedHosts, insecureRegistries, transport: this.editor.transport } };
    return {
      folders: this.documents.folders,
      // An editor reports the default like any other value, but a finding should not say that the user chose it.
      setting: { level: level === 'restricted' ? undefined : level, version },
      isEditor: true,
      untrusted: !trusted,
      renderForbidden: trusted ? undefined : 'the workspace is not trusted',
      locatesImages: true,
      registries: this.registries.options,
    };
  }
}
