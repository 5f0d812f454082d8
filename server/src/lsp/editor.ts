import { MessageType, ShowMessageNotification, type Connection, type InitializeParams } from 'vscode-languageserver';
import { fromOutcome, type Transport } from '../../../shared/http';
import { AskRequest, EditedNotification, SendHttpRequest, SummaryNotification } from '../../../shared/messages';
import { describeError } from '../project/files/text';
import { mask, type Secrets } from '../util/mask';
import { withToken } from './cancellation';
import { featuresOf, type ClientFeatures } from './capabilities';
import { notice, oneLine } from './markup';

/** The other end of the connection, and the person behind it. */
export class Editor {
  readonly can: ClientFeatures;
  private lastFault?: string;

  constructor(
    readonly connection: Connection,
    params: InitializeParams,
    /** What the renderings at hand have taken from Secrets. */
    readonly secrets: () => Secrets,
  ) {
    this.can = featuresOf(params);
  }

  tell(message: string, type: MessageType = MessageType.Info): void {
    this.send(
      this.connection.sendNotification(ShowMessageNotification.type, {
        type,
        message: notice(message, this.secrets()),
      }),
    );
  }

  /** For the outcome of a command that has put findings into the Problems panel. */
  summarize(message: string): void {
    if (!this.can.customMessages) return this.tell(message);
    this.send(this.connection.sendNotification(SummaryNotification, { message: notice(message, this.secrets()) }));
  }

  /** For the outcome of a command that has changed these documents. The details go to the log. */
  reportEdits(outcome: string, unsaved: readonly string[], details: readonly string[]): void {
    const secrets = this.secrets();
    for (const sentence of details) this.connection.console.info(oneLine(sentence, secrets));
    if (!this.can.customMessages) return this.tell(outcome);
    const params = { message: notice(outcome, secrets), unsaved, hasDetails: details.length > 0 };
    this.send(this.connection.sendNotification(EditedNotification, params));
  }

  /** In VS Code the extension sends the requests, since a child process gets neither its proxy nor its certificates. */
  get transport(): Transport | undefined {
    if (!this.can.customMessages) return undefined;
    return async (request, signal) => {
      const url = new URL(request.url);
      const [{ namesLoopback }, { sendHttp }] = await Promise.all([
        import('../registry/guard'),
        import('../../../shared/send-http'),
      ]);
      // Plain HTTP to loopback may carry a login only because it never leaves this machine, so no proxy may see it.
      if (url.protocol === 'http:' && namesLoopback(url)) return sendHttp(request, signal);
      return fromOutcome(
        await withToken(signal, (token) => this.connection.sendRequest(SendHttpRequest, request, token)),
      );
    };
  }

  /** Resolves to the key of the chosen answer, or to nothing if the question is dismissed. */
  async ask<K extends string>(question: string, answers: Readonly<Record<K, string>>): Promise<K | undefined> {
    const items = Object.values<string>(answers).map((title) => ({ title }));
    const chosen = await this.connection.window
      .showInformationMessage(notice(question, this.secrets()), ...items)
      .catch(() => {});
    return (Object.keys(answers) as K[]).find((key) => answers[key] === chosen?.title);
  }

  /** The same for a question that a command waits for, with a way to cancel. VS Code shows it until it is answered. */
  async askModally(question: string, answers: readonly string[]): Promise<string | undefined> {
    const secrets = this.secrets();
    const titles = answers.map((answer) => notice(answer, secrets));
    const message = notice(question, secrets);
    const asked = this.can.customMessages
      ? this.connection.sendRequest(AskRequest, { question: message, answers: titles })
      : this.connection.window
          .showInformationMessage(message, ...[...titles, 'Cancel'].map((title) => ({ title })))
          .then((item) => item?.title);
    const chosen = await asked.catch(() => {});
    return answers.find((_, index) => titles[index] === chosen);
  }

  /** A fault in Podmit itself. One that comes back with every keystroke is logged each time, but shown once. */
  fault(error: unknown, file?: string): void {
    const where = file ? ` on ${file}` : '';
    const what = describeError(error);
    this.connection.console.error(
      mask(`Failed${where}: ${error instanceof Error ? error.stack : what}`, this.secrets()),
    );
    if (what !== this.lastFault) this.tell(`Podmit failed${where}: ${what}. The log has details.`, MessageType.Error);
    this.lastFault = what;
  }

  /** For work that nobody waits for. */
  inBackground(work: Promise<unknown>, file?: string): void {
    work.catch((error: unknown) => this.fault(error, file));
  }

  /** For a message whose answer does not matter. A client may refuse it, or be gone. */
  send(message: Promise<unknown>): void {
    message.catch(() => {});
  }
}
