import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { HttpRequest, HttpResponse, Transport } from '../../../shared/http';
import { untilAborted } from '../util/tasks';
import { LookupError } from './errors';
import { ConnectionError, retryAfterMs } from './faults';
import type { Lookup } from './lookup';

export const MAX_CONCURRENT_REQUESTS = 8;
const RETRY_DELAYS_MS = [100, 400];
const RETRIED_STATUSES = new Set([408, 429, 500, 502, 503, 504]);
const OUTAGE_MS = 15_000;
const RESERVE = 0.1;
/** A limit that gives no `Retry-After` is mostly one for each second. */
const FIRST_BACKOFF_MS = 1000;
/** A request that is unanswered for so long goes on, but no longer holds up others. */
const STALLED_MS = 1000;

/** The requests to one server: a few at a time, retried when that may help, and not at all while it is down. */
export class ServerQueue {
  private readonly limit = pLimit(MAX_CONCURRENT_REQUESTS);
  private outage?: { readonly error: LookupError; readonly since: number; readonly forMs: number };
  private lastAnswer = -Infinity;

  constructor(
    private readonly host: string,
    private readonly transport: Transport,
  ) {}

  send(request: HttpRequest, lookup: Lookup): Promise<HttpResponse> {
    const response = new Promise<HttpResponse>((resolve, reject) => {
      const turn = (): Promise<void> =>
        new Promise((endTurn) => void this.takeTurn(request, lookup, endTurn).then(resolve, reject).finally(endTurn));
      void this.limit(turn);
    });
    return untilAborted(response, lookup.signal);
  }

  /** For some time from now, requests fail with this error and are not sent. */
  suspend(error: LookupError, lookup: Lookup, forMs = OUTAGE_MS): void {
    this.outage = { error, since: lookup.now(), forMs };
  }

  private async takeTurn(request: HttpRequest, lookup: Lookup, onStall: () => void): Promise<HttpResponse> {
    if (this.outage && lookup.accepts(this.outage.since, this.outage.forMs)) throw this.outage.error;
    this.outage = undefined;
    const sentAt = performance.now();
    try {
      const response = await lookup.waitFor(this.host, () => this.withRetries(request, lookup, onStall));
      this.lastAnswer = performance.now();
      return response;
    } catch (error) {
      // One slow image, or one that had little time left, does not make a dead server.
      const silent = this.lastAnswer < sentAt && performance.now() - sentAt >= lookup.terms.timeoutMs / 2;
      if (error instanceof LookupError && (error instanceof ConnectionError ? !error.transient : silent)) {
        this.suspend(error, lookup);
      }
      throw error;
    }
  }

  /** Waits without giving up its turn, so that a struggling server gets fewer requests. */
  private async withRetries(request: HttpRequest, lookup: Lookup, onStall: () => void): Promise<HttpResponse> {
    for (let attempt = 0; ; attempt++) {
      const stall = setTimeout(onStall, STALLED_MS);
      const outcome = await this.transport(request, lookup.signal)
        .finally(() => clearTimeout(stall))
        .catch((error: unknown) => {
          lookup.signal.throwIfAborted();
          return new ConnectionError(this.host, error);
        });
      const delay = delayBeforeRetry(outcome, attempt, lookup.now());
      // Some of the time is kept for the image's other requests.
      if (delay === undefined || delay >= lookup.remainingMs - RESERVE * lookup.terms.timeoutMs) {
        if (outcome instanceof ConnectionError) throw outcome;
        return outcome;
      }
      await sleep(delay, undefined, { signal: lookup.signal });
    }
  }
}

function delayBeforeRetry(outcome: HttpResponse | ConnectionError, attempt: number, now: number): number | undefined {
  const delay = RETRY_DELAYS_MS[attempt];
  if (outcome instanceof ConnectionError) return outcome.transient ? delay : undefined;
  // Images that were refused together must not all come back together.
  const backoff = FIRST_BACKOFF_MS * 1.5 ** attempt * (1 + Math.random() / 4);
  if (outcome.status === 429 && retryAfterMs(outcome, now) === undefined) return backoff;
  if (delay === undefined || !RETRIED_STATUSES.has(outcome.status)) return undefined;
  return retryAfterMs(outcome, now) ?? delay;
}
