import { setMaxListeners } from 'node:events';
import type { Agent } from 'node:http';
import { withCode, type HttpRequest, type HttpResponse, type Transport } from '../../../shared/http';
import { sendHttp } from '../../../shared/send-http';
import { namesLoopback } from './guard';
import { proxyFor } from './proxy';

/** Sends from this process, through the proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` select. */
export function createTransport(): Transport {
  const routes = new Map<string, ProxyRoute>();
  return async (request, signal) => {
    const url = new URL(request.url);
    const secure = url.protocol === 'https:';
    // Plain HTTP to loopback may carry a login only because it never leaves this machine.
    const proxy = !secure && namesLoopback(url) ? '' : proxyFor(url);
    if (!proxy) return sendHttp(request, signal);
    if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
      // Not quoted, since it may hold a password.
      throw withCode('EPROXY', 'the proxy in the environment is not an http: or https: address');
    }
    const key = `${url.protocol} ${proxy}`;
    const route = routes.get(key) ?? new ProxyRoute(proxy, secure);
    routes.set(key, route);
    return route.send(request, signal);
  };
}

class ProxyRoute {
  private pool?: { readonly agent: Promise<Agent>; readonly sockets: AbortController };
  private active = 0;
  private abandoned = false;

  constructor(
    private readonly proxy: string,
    private readonly secure: boolean,
  ) {}

  async send(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    if (!this.pool) {
      const sockets = new AbortController();
      this.pool = { agent: this.createAgent(sockets.signal), sockets };
    }
    this.active++;
    try {
      return await sendHttp(request, signal, await this.pool.agent);
    } finally {
      this.abandoned ||= signal.aborted;
      if (--this.active === 0 && this.abandoned) this.close();
    }
  }

  /** The agent cannot cancel a single CONNECT, and one that is never answered would keep the process alive. */
  private close(): void {
    this.pool?.sockets.abort();
    this.pool = undefined;
    this.abandoned = false;
  }

  private async createAgent(signal: AbortSignal): Promise<Agent> {
    setMaxListeners(0, signal);
    const options = { keepAlive: true, signal };
    return this.secure
      ? new (await import('https-proxy-agent')).HttpsProxyAgent(this.proxy, options)
      : new (await import('http-proxy-agent')).HttpProxyAgent(this.proxy, options);
  }
}
