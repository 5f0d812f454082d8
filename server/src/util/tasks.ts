// Helpers for work that takes a while.
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 5;

/** For a long loop: await the result in each step, and other work gets a turn every few milliseconds. */
export function timeSlicer(): () => Promise<void> {
  let deadline = performance.now() + SLICE_MS;
  return async () => {
    if (performance.now() < deadline) return;
    await nextTurn();
    deadline = performance.now() + SLICE_MS;
  };
}

/** Stops waiting as soon as the signal aborts. The work itself goes on, since others may be waiting for it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  // Any number of waits may share a signal, and each removes its own listener.
  setMaxListeners(0, signal);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    work.finally(() => signal.removeEventListener('abort', abort)).then(resolve, reject);
  });
}
