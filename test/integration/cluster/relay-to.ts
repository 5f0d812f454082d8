import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { folder } from '../../support/folder';

/** Lets a program in another network namespace reach one server of this test. It is run after `command`. */
export async function relayTo(host: string) {
  const { port } = new URL(`http://${host}`);
  const socket = path.join(folder(), 'relay');
  const server = net.createServer((client) =>
    pipeline(client, net.connect(Number(port), '127.0.0.1'), client, () => {}),
  );
  await once(server.listen(socket), 'listening');
  return { server, command: [process.execPath, path.join(import.meta.dirname, 'relay.mjs'), port, socket] };
}
