import { window, type LogOutputChannel } from 'vscode';

/** How the trace's text format names a message. What follows is its content. */
const TRACE_HEADING = /^[^{\n]*?(?:Sending|Received) \w+ '[^'\n]*'(?: in \d+ms)?/;

const MAX_ERRORS = 200;

/** The channel for the protocol trace. It only names each message, since those hold logins and the text of Secrets. */
export function withoutContents(channel: LogOutputChannel): LogOutputChannel {
  const trace = (message: string): void => channel.trace(TRACE_HEADING.exec(message)?.[0] ?? '(a message)');
  return Object.create(channel, { trace: { value: trace } }) as LogOutputChannel;
}

/**
 * The latest errors of the log, to show when the server has failed. VS Code lists a log channel only once its window
 * has been idle, and until then ignores a request to show it. A plain channel can be shown at once.
 */
export class ErrorLog {
  /** The log itself, with each error also kept here. */
  readonly channel: LogOutputChannel;
  private errors: string[] = [];

  constructor(log: LogOutputChannel) {
    const error = (message: string): void => {
      log.error(message);
      this.errors = [...this.errors, message].slice(-MAX_ERRORS);
    };
    this.channel = Object.create(log, { error: { value: error } }) as LogOutputChannel;
  }

  show(): void {
    const plain = window.createOutputChannel('Podmit Errors', 'log');
    // The library's own stack traces would bury what the server said.
    for (const error of this.errors) plain.appendLine(error.replaceAll(/\n\s+at .*/g, ''));
    plain.show();
  }
}
