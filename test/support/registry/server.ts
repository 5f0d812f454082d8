import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';

export interface SeenRequest {
  method: string;
  /** The path and query. */
  url: string;
  headers: http.IncomingHttpHeaders;
  body: string;
  bytes: Buffer;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

/** Returns a reply, or nothing to leave the request to the registry, whose own reply `next` gives. */
export type Interceptor = (request: SeenRequest, next: () => Reply) => Reply | undefined | Promise<Reply | undefined>;

export interface ServeOptions {
  port?: number;
  tls?: { key: string; cert: string };
}

/** Answers on 127.0.0.1 and records what it is asked. */
export async function serve(answer: (request: SeenRequest) => Reply | Promise<Reply>, options: ServeOptions = {}) {
  const requests: SeenRequest[] = [];
  const respond = async (incoming: http.IncomingMessage, response: http.ServerResponse) => {
    const { method = 'GET', url = '/' } = incoming;
    const bytes = await buffer(incoming);
    const request = { method, url, headers: incoming.headers, body: bytes.toString(), bytes };
    requests.push(request);
    const { status = 200, headers = {}, body = '' } = await answer(request);
    response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(body) }).end(body);
  };
  const listener: http.RequestListener = (incoming, response) => {
    respond(incoming, response).catch((error: Error) => response.destroy(error));
  };
  const server = options.tls ? https.createServer(options.tls, listener) : http.createServer(listener);
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  return {
    /** `127.0.0.1:PORT` */
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Every request so far. Set its length to 0 to start counting afresh. */
    requests,
    /** How many are open. */
    connections: () => promisify(server.getConnections.bind(server))(),
    close: async () => {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** A loopback address where nothing listens. */
export async function vacantHost() {
  const server = await serve(() => ({}));
  await server.close();
  return server.host;
}
