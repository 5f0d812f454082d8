// Runs a program inside a network namespace, where one loopback port leads to a socket file and nothing else answers.
// Usage: relay.mjs PORT SOCKET PROGRAM [ARGUMENT...]
import { execFileSync, spawn } from 'node:child_process';
import net from 'node:net';
import { pipeline } from 'node:stream';

const [port, socket, program, ...args] = process.argv.slice(2);
execFileSync('ip', ['link', 'set', 'lo', 'up']);
net
  .createServer((client) => pipeline(client, net.connect(socket), client, () => {}))
  .listen(Number(port), '127.0.0.1', () => {
    spawn(program, args, { stdio: 'inherit' }).on('close', (code) => process.exit(code ?? 1));
  });
