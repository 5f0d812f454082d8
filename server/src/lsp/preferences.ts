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

/** What Podmit asks before it first uses the network unbidden. Each is given the hosts that it would contact. */
const QUESTIONS = {
  verify: {
    text: (hosts: string): string =>
      `Should Podmit verify image signatures as you work? It would contact the registries that your files name, such as ${hosts}, with your Docker logins where they need one.`,
    yes: 'Verify Automatically',
  },
  fetch: {
    text: (hosts: string): string =>
      `Should Podmit fetch the charts and repositories that your files name, to check their pods? It would contact their servers, such as ${hosts}, with your Helm, Docker and git logins where they need one.`,
    yes: 'Fetch Automatically',
  },
};

type NetworkUse = keyof typeof QUESTIONS;

/** What the user wants and allows: the settings, trust in the workspace, and the answers to the questions. */
export class Preferences {
  settings: EditorSettings;
  trusted: boolean;
  /** Resolves when the settings are known. Nothing is contacted before. */
  readonly loaded: Promise<void>;
  /** The same, unless that takes too long: what findings wait for, so that they are not first judged by the defaults. */
  readonly ready: Promise<void>;
  private markLoaded?: () => void;
  private isLoaded = false;
  private readonly consents = new Map<NetworkUse, 'asked' | 'given'>();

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
    if (settings.images.verify !== this.settings.images.verify) this.consents.delete('verify');
    if (settings.charts.fetch !== this.settings.charts.fetch) this.consents.delete('fetch');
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

  /** The same for fetching, and for reading a cluster. */
  get fetchForbidden(): string | undefined {
    if (!this.trusted) return 'the workspace is not trusted';
    return this.settings.hostsUnknown ? `a setting under ${SECTION}.images is invalid` : undefined;
  }

  /** Whether these hosts may be contacted without a command. If nobody has said, asks; a yes then counts as a change. */
  allows(use: NetworkUse, hosts: readonly string[]): boolean {
    if (!this.isLoaded) return false;
    if (this.modeOf(use) === 'ask' && !this.consents.has(use))
      this.editor.inBackground(this.askConsent(use, [...new Set(hosts)]));
    return this.hasAllowed(use);
  }

  /** The same, but it never asks. */
  hasAllowed(use: NetworkUse): boolean {
    const mode = this.modeOf(use);
    return this.isLoaded && (mode === 'auto' || (mode === 'ask' && this.consents.get(use) === 'given'));
  }

  private modeOf(use: NetworkUse): string {
    return use === 'verify' ? this.settings.images.verify : this.settings.charts.fetch;
  }

  private async askConsent(use: NetworkUse, hosts: readonly string[]): Promise<void> {
    const { can, connection } = this.editor;
    const { text, yes } = QUESTIONS[use];
    this.consents.set(use, 'asked');
    const mode = await this.editor.ask(text(listOf(hosts, HOSTS_NAMED)), { auto: yes, manual: 'Only When I Ask' });
    if (mode && can.customMessages)
      this.editor.send(connection.sendNotification(RememberNotification, { [use]: mode }));
    if (mode !== 'auto') return;
    this.consents.set(use, 'given');
    this.onChange();
  }
}
