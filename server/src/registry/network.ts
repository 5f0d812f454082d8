import { LRUCache } from 'lru-cache';
import type { HttpRequest, HttpResponse, Transport } from '../../../shared/http';
import { NotCached, type LookupError } from './errors';
import { badResponse, ConnectionError, retryAfterMs, statusError } from './faults';
import type { Guard } from './guard';
import { MINUTE_MS, type Lookup } from './lookup';
import { ServerQueue } from './server-queue';

/** An anonymous token from the target of an earlier redirect. It is sent back to that origin and to no other. */
export interface GuestToken {
  readonly origin: string;
  readonly authorization: string;
}

export interface Request {
  readonly url: URL;
  readonly maxBytes: number;
  readonly method?: HttpRequest['method'];
  readonly headers?: HttpRequest['headers'];
  /** Sent to the URL's origin and to no other. */
  readonly authorization?: string;
  readonly guestToken?: GuestToken;
  /** A request with a body is never redirected, since the body is a secret. */
  readonly body?: string;
  /** The server that named this URL, unless the user's files did. */
  readonly referrer?: URL;
  /** The answer is signed and the request holds no secret, so plain HTTP will do. */
  readonly isSigned?: boolean;
}

export interface Response extends HttpResponse {
  /** Where the answer came from, after redirects. */
  readonly url: URL;
  /** The answer came from an origin other than the one asked. */
  readonly foreign: boolean;
}

const MAX_REDIRECTS = 5;
const MAX_SERVERS = 256;
const MAX_PAUSE_MS = 5 * MINUTE_MS;
const PLAIN_HTTP_MS = 5 * MINUTE_MS;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const OVERLOADED = new Set([429, 503]);

/** The only way to the transport. Every hop passes the guard and waits its turn. */
export class Network {
  private readonly queues = new LRUCache<string, ServerQueue>({ max: MAX_SERVERS });
  private readonly plainSince = new LRUCache<string, number>({ max: MAX_SERVERS });

  constructor(
    private readonly transport: Transport,
    private readonly guard: Guard,
  ) {}

  async send(request: Request, lookup: Lookup): Promise<Response> {
    if (lookup.terms.network === 'never') throw new NotCached();
    let { url, referrer } = request;
    let foreign = false;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const addresses = await this.guard.admit(url, lookup, referrer, { isSigned: request.isSigned });
      const { method = 'GET', body, maxBytes, guestToken } = request;
      const asGuest = url.origin === guestToken?.origin ? guestToken.authorization : undefined;
      const authorization = foreign ? asGuest : request.authorization;
      const headers = { 'user-agent': 'podmit', ...request.headers, ...(authorization && { authorization }) };
      const response = await this.queueFor(url).send(
        { method, url: url.href, headers, body, maxBytes, addresses },
        lookup,
      );
      if (!REDIRECTS.has(response.status) || body !== undefined) return { ...response, url, foreign };

      referrer = url;
      url = parseUrl(response.headers['location'], referrer);
      foreign ||= url.origin !== referrer.origin;
    }
    throw badResponse(request.url.host, `redirected more than ${MAX_REDIRECTS} times`);
  }

  /** Sends to an `https:` URL, or over plain HTTP where the guard allows that and HTTPS gets no connection. */
  async sendWithFallback(request: Request, lookup: Lookup): Promise<Response> {
    const { host, port } = request.url;
    const plain = { ...request, url: new URL(request.url.href.replace(/^https:/, 'http:')) };
    if (!this.guard.allowsPlainHttp(plain.url)) return this.send(request, lookup);
    const isKnownPlain = lookup.accepts(this.plainSince.get(host) ?? -Infinity, PLAIN_HTTP_MS);
    if (!isKnownPlain) {
      try {
        return await this.send(request, lookup);
      } catch (error) {
        if (!(error instanceof ConnectionError) || error.host !== host) throw error;
        // A port that has shown a certificate will not speak plain HTTP, so the certificate's error is reported.
        if (error.badCertificate && port !== '') throw error;
      }
    }
    const response = await this.send(plain, lookup);
    // 400 is how a TLS server that has just come up turns down plain HTTP.
    if (!isKnownPlain && response.status !== 400) this.plainSince.set(host, lookup.now());
    return response;
  }

  /** The error for a failed response. A server that asks to be left alone is, for as long as it asks. */
  giveUp(response: Response, lookup: Lookup): LookupError {
    const error = statusError(response.url.host, response);
    const wait = OVERLOADED.has(response.status) && retryAfterMs(response, lookup.now());
    if (wait) this.queueFor(response.url).suspend(error, lookup, Math.min(wait, MAX_PAUSE_MS));
    return error;
  }

  private queueFor({ origin, host }: URL): ServerQueue {
    const queue = this.queues.get(origin) ?? new ServerQueue(host, this.transport);
    this.queues.set(origin, queue);
    return queue;
  }
}

/** Reads an address that the server at `base` gave. */
export function parseUrl(text: string | undefined, base: URL): URL {
  if (!text || !URL.canParse(text, base.href)) throw badResponse(base.host, 'pointed to an invalid address');
  return Object.assign(new URL(text, base), { username: '', password: '' });
}
