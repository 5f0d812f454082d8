// Starts the server, starts it again after a crash, and tells the user once if that does not help.
import { window, workspace, type LogOutputChannel } from 'vscode';
import { CloseAction, ErrorAction, LanguageClient, TransportKind, type Middleware } from 'vscode-languageclient/node';
import { COMMANDS } from '../../shared/messages';
import { SECTION, type InitializationOptions } from '../../shared/settings';
import { ErrorLog, withoutContents } from './log';

/** Other extensions give a chart's templates the `helm` IDs. Whether a file is a manifest is decided by its content. */
const LANGUAGES = ['yaml', 'helm', 'helm-template', 'json'];

const MAX_CRASHES = 4;
const CRASH_WINDOW_MS = 3 * 60_000;

export class PodmitClient extends LanguageClient {
  private readonly errorLog: ErrorLog;
  private crashes: number[] = [];
  private hasGivenUp = false;

  constructor(module: string, outputChannel: LogOutputChannel, middleware: Middleware) {
    const errorLog = new ErrorLog(outputChannel);
    super(
      SECTION,
      'Podmit',
      { module, args: ['lsp'], transport: TransportKind.stdio },
      {
        documentSelector: LANGUAGES.flatMap((language) => ['file', 'untitled'].map((scheme) => ({ language, scheme }))),
        initializationOptions: (): InitializationOptions => ({ trusted: workspace.isTrusted, customMessages: true }),
        outputChannel: errorLog.channel,
        traceOutputChannel: withoutContents(outputChannel),
        markdown: { isTrusted: { enabledCommands: [COMMANDS.explain] } },
        middleware,
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => ({ action: this.afterCrash(), handled: true }),
        },
      },
    );
    this.errorLog = errorLog;
  }

  /** The library would show a message for each step of a failure. They go to the log only. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  /** Never rejects. A restart after a crash comes through here too. */
  override async start(): Promise<void> {
    const crashesBefore = this.crashes.length;
    try {
      await super.start();
    } catch {
      // If the process ended, it has been started again, or given up on already.
      if (this.crashes.length === crashesBefore) this.giveUp();
    }
  }

  private async showFailure(): Promise<void> {
    const answer = await window.showErrorMessage(
      "Podmit's language server is not running, so nothing is being checked.",
      'Show Log',
    );
    if (answer) this.errorLog.show();
  }

  private afterCrash(): CloseAction {
    this.crashes = [...this.crashes.filter((time) => Date.now() - time < CRASH_WINDOW_MS), Date.now()];
    if (this.crashes.length < MAX_CRASHES) return CloseAction.Restart;
    this.giveUp();
    return CloseAction.DoNotRestart;
  }

  private giveUp(): void {
    if (!this.hasGivenUp) void this.showFailure();
    this.hasGivenUp = true;
  }
}
