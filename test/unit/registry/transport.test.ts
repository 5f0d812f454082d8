// Node reads NODE_EXTRA_CA_CERTS only at start, so each look-up runs in a process of its own.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, it, onTestFinished } from 'vitest';
import { folder } from '../../support/folder';
import { generateKey } from '../../support/registry';
import { createAuthority, loopbackTls } from '../../support/registry/authority';
import { registryForTest } from '../../support/registry/inspect';

const authority = await createAuthority('private');
const tls = await loopbackTls(authority);
const dir = folder({ 'ca.pem': authority.pem });
const TRUSTING = { NODE_EXTRA_CA_CERTS: path.join(dir, 'ca.pem') };
const program = path.join(dir, 'count-evidence.cjs');
await build({
  entryPoints: [fileURLToPath(new URL('../../support/registry/count-evidence.ts', import.meta.url))],
  outfile: program,
  bundle: true,
  platform: 'node',
});

async function lookUp(reference: string, variables: Record<string, string>, timeoutMs = 20_000) {
  const inherited = Object.entries(process.env).filter(([name]) => !/_proxy$|^NODE_EXTRA/i.test(name));
  const env = { ...Object.fromEntries(inherited), PODMIT_CACHE_DIR: folder(), ...variables };
  return (await promisify(execFile)(process.execPath, [program, reference, String(timeoutMs)], { env })).stdout.trim();
}

async function signedIn(options: { tls?: typeof tls }) {
  const registry = await registryForTest(options);
  const image = registry.push('web:v1');
  await registry.sign(image, generateKey());
  return { registry, reference: image.reference };
}

/** Tunnels to the port asked for on loopback, unless it has another answer for CONNECT. */
async function startProxy(answer?: string) {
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

it('trusts a private authority only through NODE_EXTRA_CA_CERTS', async () => {
  const { reference } = await signedIn({ tls });
  expect(await lookUp(reference, TRUSTING)).toBe('found 1');
  expect(await lookUp(reference, {})).toMatch(/^unreachable: The certificate .* set NODE_EXTRA_CA_CERTS/);
});

it("goes through HTTPS_PROXY with the proxy's login, and reuses its tunnels", async () => {
  const [{ registry, reference }, proxy] = [await signedIn({ tls }), await startProxy()];
  expect(await lookUp(reference, { ...TRUSTING, HTTPS_PROXY: `http://user:pass@${proxy.host}` })).toBe('found 1');
  expect(proxy.seen[0]).toMatchObject({
    url: registry.host,
    headers: { 'proxy-authorization': `Basic ${btoa('user:pass')}` },
  });
  expect(proxy.seen.length).toBeLessThan(registry.requests.length);
});

it('still compares the certificate with the address behind a proxy', async () => {
  const [{ reference }, proxy] = [
    await signedIn({ tls: await loopbackTls(authority, { type: 'dns', value: 'localhost' }) }),
    await startProxy(),
  ];
  expect(await lookUp(reference, { ...TRUSTING, HTTPS_PROXY: `http://${proxy.host}` })).toMatch(
    /^unreachable: .*for another name/,
  );
});

it('goes past the proxy for NO_PROXY', async () => {
  const [{ reference }, proxy] = [await signedIn({ tls }), await startProxy()];
  expect(await lookUp(reference, { ...TRUSTING, HTTPS_PROXY: proxy.host, NO_PROXY: '127.0.0.1' })).toBe('found 1');
  expect(proxy.seen).toEqual([]);
});

it("neither takes a proxy's refusal for the registry's answer, nor sends it plain HTTP meant for loopback", async () => {
  const [{ reference }, proxy] = [
    await signedIn({}),
    await startProxy('HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n'),
  ];
  expect(await lookUp(reference, { HTTPS_PROXY: `http://${proxy.host}`, HTTP_PROXY: `http://${proxy.host}` })).toBe(
    'found 1',
  );
  expect(proxy.seen.map(({ method }) => method)).toEqual(['CONNECT']);
});

it('ends when a proxy never answers', async () => {
  const [{ reference }, proxy] = [await signedIn({ tls }), await startProxy('')];
  expect(await lookUp(reference, { HTTPS_PROXY: `http://${proxy.host}` }, 500)).toMatch(/^timeout/);
});
