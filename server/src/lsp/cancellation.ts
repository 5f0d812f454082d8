// The protocol cancels with tokens, and everything below it with signals.
import { CancellationTokenSource, type CancellationToken } from 'vscode-languageserver';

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
export function withToken<T>(signal: AbortSignal, request: (token: CancellationToken) => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const source = new CancellationTokenSource();
    const abort = (): void => {
      source.cancel();
      reject(signal.reason);
    };
    signal.addEventListener('abort', abort, { once: true });
    request(source.token)
      .finally(() => signal.removeEventListener('abort', abort))
      .then(resolve, reject);
  });
}
