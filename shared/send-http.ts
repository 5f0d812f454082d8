// Default imports, looked up on each call: VS Code applies its proxy and system certificates by patching these modules.
import dns from 'node:dns';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { withCode, type HttpRequest, type HttpResponse } from './http';

/** Node gives each address of a host 250 ms, so on a slow link it abandons the only one that works. */
const PATIENCE = { autoSelectFamilyAttemptTimeout: 1000 };

/** A `Transport` over Node's own client, whose global agents keep connections alive. */
export function sendHttp(request: HttpRequest, signal: AbortSignal, agent?: http.Agent): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const url = new URL(request.url);
    const secure = url.protocol === 'https:';
    const { method, headers, addresses } = request;
    const options = { method, headers, ...(agent && { agent }), lookup: addresses && pin(url.hostname, addresses) };
    const outgoing = (secure ? https : http).request(url, { ...options, ...PATIENCE, ...identityCheck(url) });

    const fail = (error: unknown): void => {
      reject(error);
      outgoing.destroy();
    };
    // Not left to the `signal` option: a request that still waits for its proxy reports nothing when destroyed.
    const abort = (): void => fail(signal.reason);
    signal.addEventListener('abort', abort, { once: true });
    outgoing.on('close', () => signal.removeEventListener('abort', abort));
    outgoing.on('error', fail);
    outgoing.on('response', (incoming) => {
      // Proxy agents replay a refused CONNECT as the response, where a 404 would pass for the registry's word.
      if (secure && !('encrypted' in incoming.socket)) {
        fail(withCode('EPROXY', `the proxy answered ${incoming.statusCode}`));
      } else {
        read(incoming, request.maxBytes).then(resolve, fail);
      }
    });
    outgoing.end(request.body);
  });
}

/** For a server that listens at a socket file. */
export function socketAgent(socketPath: string): http.Agent {
  return Object.assign(new http.Agent({ keepAlive: true }), { createConnection: () => net.connect(socketPath) });
}

async function read(incoming: http.IncomingMessage, maxBytes: number): Promise<HttpResponse> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return {
    status: incoming.statusCode ?? 0,
    headers: Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)])),
    body: Buffer.concat(chunks, Math.min(size, maxBytes)),
    truncated: size > maxBytes,
  };
}

/** Resolves one host to the given addresses. Any other name is a proxy's. */
function pin(host: string, addresses: readonly string[]): net.LookupFunction {
  const all = addresses.map((address) => ({ address, family: net.isIP(address) }));
  return (name, options, callback) => {
    if (name !== host) return dns.lookup(name, options, callback);
    process.nextTick(() => {
      const [first] = all;
      if (!first) callback(withCode('ENOTFOUND', `${host} has no address`), []);
      else if (options.all) callback(null, all);
      else callback(null, first.address, first.family);
    });
  };
}

/** Through a proxy agent, the certificate of an IP address would be compared with the name `localhost`. */
function identityCheck({ hostname }: URL): https.RequestOptions {
  const address = hostname.replace(/^\[|\]$/g, '');
  return net.isIP(address) ? { checkServerIdentity: (_, peer) => tls.checkServerIdentity(address, peer) } : {};
}
