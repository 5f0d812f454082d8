import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { HttpRequest, HttpResponse, Transport } from '../../../shared/http';
import { LookupError } from './errors';
import { ConnectionError, retryAfterMs } from './faults';
import type { Lookup } from './lookup';

export const MAX_CONCURRENT_REQUESTS = 8;
const RETRY_DELAYS_MS = [100, 400];
const RETRIED_STATUSES = new Set([408, 429, 500, 502, 503, 504]);
const OUTAGE_MS = 15_000;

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
    return lookup.unlessAborted(this.limit(() => this.takeTurn(request, lookup)));
  }

  /** For some time from now, requests fail with this error and are not sent. */
  suspend(error: LookupError, lookup: Lookup, forMs = OUTAGE_MS): void {
    this.outage = { error, since: lookup.now(), forMs };
  }

  private async takeTurn(request: HttpRequest, lookup: Lookup): Promise<HttpResponse> {
    if (this.outage && lookup.accepts(this.outage.since, this.outage.forMs)) throw this.outage.error;
    this.outage = undefined;
    const sentAt = performance.now();
    try {
      const response = await lookup.waitFor(this.host, () => this.withRetries(request, lookup));
      this.lastAnswer = performance.now();
      return response;
    } catch (error) {
      // One slow image, or one that had little time left, does not make a dead server.
      const silent = performance.now() - Math.max(sentAt, this.lastAnswer) >= lookup.terms.timeoutMs / 2;
      if (error instanceof LookupError && (error instanceof ConnectionError ? !error.transient : silent)) {
        this.suspend(error, lookup);
      }
      throw error;
    }
  }

  /** Waits without giving up its turn, so that a struggling server gets fewer requests. */
  private async withRetries(request: HttpRequest, lookup: Lookup): Promise<HttpResponse> {
    for (let attempt = 0; ; attempt++) {
      const outcome = await this.transport(request, lookup.signal).catch((error: unknown) => {
        lookup.signal.throwIfAborted();
        return new ConnectionError(this.host, error);
      });
      const delay = delayBeforeRetry(outcome, attempt, lookup.now());
      if (delay === undefined || delay >= lookup.remainingMs) {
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
  if (delay === undefined || !RETRIED_STATUSES.has(outcome.status)) return undefined;
  return retryAfterMs(outcome, now) ?? delay;
}
