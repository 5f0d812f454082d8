import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { MessageType } from 'vscode-languageserver';
import { RememberNotification } from '../../../shared/messages';
import { SECTION, type InitializationOptions } from '../../../shared/settings';
import { listOf } from '../util/words';
import type { Editor } from './editor';
import { readSettings, type EditorSettings } from './settings';

/** How long findings are held back for a client that does not answer `workspace/configuration`. */
const PATIENCE_MS = 2000;
const HOSTS_NAMED = 3;

/** What the user wants and allows: the settings, trust in the workspace, and the answer to the one question. */
export class Preferences {
  settings: EditorSettings;
  trusted: boolean;
  /** Resolves when the settings are known. Nothing is contacted before. */
  readonly loaded: Promise<void>;
  /** The same, unless that takes too long: what findings wait for, so that they are not first judged by the defaults. */
  readonly ready: Promise<void>;
  private markLoaded?: () => void;
  private isLoaded = false;
  private consent?: 'asked' | 'given';

  constructor(
    private readonly editor: Editor,
    private readonly options: InitializationOptions | null | undefined,
    private readonly onChange: () => void,
  ) {
    this.settings = readSettings(options).settings;
    this.trusted = options?.trusted !== false;
    this.loaded = new Promise((resolve) => (this.markLoaded = resolve));
    this.ready = Promise.race([this.loaded, delay(PATIENCE_MS, undefined, { ref: false })]);
  }

  /** `pushed` came with a notification, and serves when the client cannot be asked. */
  async load(pushed?: unknown): Promise<void> {
    const { can, connection } = this.editor;
    const asked: unknown = can.configuration && (await connection.workspace.getConfiguration(SECTION).catch(() => {}));
    const { settings, problems } = readSettings(this.options, asked || pushed);
    for (const problem of problems) this.editor.tell(problem, MessageType.Warning);
    const wasLoaded = this.isLoaded;
    this.isLoaded = true;
    this.markLoaded?.();
    if (wasLoaded && isDeepStrictEqual(settings, this.settings)) return;
    if (settings.images.verify !== this.settings.images.verify) this.consent = undefined;
    this.settings = settings;
    this.onChange();
  }

  grantTrust(): void {
    this.trusted = true;
    this.onChange();
  }

  /** Why no image may be looked at, even on request, as the end of a sentence. */
  get imagesForbidden(): string | undefined {
    if (!this.trusted) return 'the workspace is not trusted';
    return this.settings.images.verify === 'off' ? `${SECTION}.images.verify is off` : undefined;
  }

  /** Whether registries may be contacted without a command. If nobody has said, asks; a yes then counts as a change. */
  allowsLookups(hosts: readonly string[]): boolean {
    if (!this.isLoaded) return false;
    const { verify } = this.settings.images;
    if (verify === 'ask' && !this.consent) this.editor.inBackground(this.askConsent([...new Set(hosts)]));
    return verify === 'auto' || (verify === 'ask' && this.consent === 'given');
  }

  private async askConsent(hosts: readonly string[]): Promise<void> {
    const { can, connection } = this.editor;
    this.consent = 'asked';
    const named = listOf(hosts, HOSTS_NAMED);
    const question = `Should Podmit verify image signatures as you work? It would contact the registries that your files name, such as ${named}, with your Docker logins where they need one.`;
    const verify = await this.editor.ask(question, { auto: 'Verify Automatically', manual: 'Only When I Ask' });
    if (verify && can.customMessages) this.editor.send(connection.sendNotification(RememberNotification, { verify }));
    if (verify !== 'auto') return;
    this.consent = 'given';
    this.onChange();
  }
}
