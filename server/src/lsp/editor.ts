import { MessageType, ShowMessageNotification, type Connection, type InitializeParams } from 'vscode-languageserver';
import { describeError } from '../project/files/text';
import { abilitiesOf, type Abilities } from './abilities';
import { withoutLinks } from './markup';

/** The other end of the connection, and the person behind it. */
export class Editor {
  readonly can: Abilities;
  private lastFault?: string;

  constructor(
    readonly connection: Connection,
    params: InitializeParams,
  ) {
    this.can = abilitiesOf(params);
  }

  tell(message: string, type: MessageType = MessageType.Info): void {
    this.send(this.connection.sendNotification(ShowMessageNotification.type, { type, message: withoutLinks(message) }));
  }

  /** Resolves to the key of the chosen answer, or to nothing if the question is dismissed. */
  async ask<K extends string>(question: string, answers: Readonly<Record<K, string>>): Promise<K | undefined> {
    const items = Object.values<string>(answers).map((title) => ({ title }));
    const chosen = await this.connection.window
      .showInformationMessage(withoutLinks(question), ...items)
      .catch(() => {});
    return (Object.keys(answers) as K[]).find((key) => answers[key] === chosen?.title);
  }

  /** A fault in Podmit itself. One that comes back with every keystroke is logged each time, but shown once. */
  fault(error: unknown, file?: string): void {
    const [where, what] = [file ? ` on ${file}` : '', describeError(error)];
    this.connection.console.error(`Failed${where}: ${error instanceof Error ? error.stack : what}`);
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
