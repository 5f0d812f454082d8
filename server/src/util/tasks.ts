// Helpers for work that takes a while.
import { setMaxListeners } from 'node:events';
import { getOrCompute } from './collections';

/** How far some work has come. */
export interface Count {
  readonly done: number;
  readonly total: number;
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

/** Lets all who need the same thing at the same time wait for one piece of work. It stops when the last gives up. */
export class SharedWork<T> {
  private readonly running = new Map<string, { result: Promise<T>; controller: AbortController; waiting: number }>();

  /** If it is the last to give up, it rejects only once the work has ended. */
  async share(key: string, work: (signal: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const shared = getOrCompute(this.running, key, () => {
      const controller = new AbortController();
      return { result: work(controller.signal), controller, waiting: 0 };
    });
    shared.waiting++;
    try {
      return await untilAborted(shared.result, signal);
    } finally {
      if (--shared.waiting === 0) {
        this.running.delete(key);
        shared.controller.abort();
        await Promise.allSettled([shared.result]);
      }
    }
  }
}
