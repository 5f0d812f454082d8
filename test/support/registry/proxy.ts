import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { onTestFinished } from 'vitest';

/** Tunnels to the port asked for on loopback, unless it has another answer for CONNECT. Closed when the test ends. */
export async function startProxy(answer?: string) {
  const seen: http.IncomingMessage[] = [];
  const sockets: net.Socket[] = [];
  const server = http.createServer((request, response) => (seen.push(request), response.writeHead(502).end()));
  server.on('connect', (request, client: net.Socket) => {
    seen.push(request);
    sockets.push(client.on('error', () => {}));
    if (answer !== undefined) return void client.write(answer);
    const target = net.connect(Number(request.url!.split(':')[1]), '127.0.0.1').on('error', () => client.destroy());
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    client.pipe(target).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { seen, host: `127.0.0.1:${(server.address() as net.AddressInfo).port}` };
}

/** Unsets the machine's own proxy variables for a command. */
export function withoutProxies() {
  const names = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  return Object.fromEntries(names.map((name) => [name, undefined]));
}
