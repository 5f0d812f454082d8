import type { LogOutputChannel } from 'vscode';

/** A request that is sent for the server, or the answer to one, in the trace's text or JSON format. */
const EXCHANGE = /podmit\/sendHttp|"bodyBase64"/;

/** The channel for the protocol trace, which must not show the logins and tokens in HTTP exchanges. */
export function withoutExchanges(channel: LogOutputChannel): LogOutputChannel {
  const trace = (message: string): void => channel.trace(EXCHANGE.test(message) ? '(an HTTP message)' : message);
  return Object.create(channel, { trace: { value: trace } }) as LogOutputChannel;
}
