// The protocol cancels with tokens, and everything below it with signals.
import { CancellationTokenSource, type CancellationToken } from 'vscode-languageserver';
import { untilAborted } from '../util/tasks';

/** Aborts when any of the tokens is cancelled. */
export function signalOf(...tokens: readonly CancellationToken[]): AbortSignal {
  const controller = new AbortController();
  for (const token of tokens) {
    if (token.isCancellationRequested) controller.abort();
    else token.onCancellationRequested(() => controller.abort());
  }
  return controller.signal;
}

/** Rejects as soon as the signal aborts, whether or not the other side honours the token. */
export async function withToken<T>(signal: AbortSignal, request: (token: CancellationToken) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const source = new CancellationTokenSource();
  try {
    return await untilAborted(request(source.token), signal);
  } finally {
    if (signal.aborted) source.cancel();
  }
}
