// Hosts that exist only in a test. Nothing here opens a connection or asks a name server.
import type { InspectorOptions } from '../../../server/src/signatures/inspector';
import type { HttpRequest, Transport } from '../../../shared/http';
import { testInspector } from './inspect';
import type { Reply } from './server';

export const SOME_DIGEST = `sha256:${'ab'.repeat(32)}`;
export const RESOLVED: Reply = { headers: { 'docker-content-digest': SOME_DIGEST } };
/** From the block reserved for documentation. */
export const PUBLIC_ADDRESS = '203.0.113.7';

export const redirect = (location: string): Reply => ({ status: 307, headers: { location } });
export const challenge = (header: string): Reply => ({ status: 401, headers: { 'www-authenticate': header } });

export function failWith(code: string): never {
  throw Object.assign(new Error(code), { code });
}

/** Every name resolves to a public address, unless `names` gives others. No allow list applies unless one is given. */
export function fakeNetwork(
  answer: (url: URL, request: HttpRequest) => Reply | Promise<Reply> = () => RESOLVED,
  { names = {}, env, ...options }: InspectorOptions & { names?: Record<string, string[]> } = {},
) {
  const requests: HttpRequest[] = [];
  const resolved: string[] = [];
  const transport: Transport = async (request) => {
    requests.push(request);
    const { status = 200, headers = {}, body = '' } = await answer(new URL(request.url), request);
    return { status, headers, body: Buffer.from(body), truncated: false };
  };
  const resolver = async (name: string) => {
    resolved.push(name);
    return names[name] ?? [PUBLIC_ADDRESS];
  };
  return {
    inspect: testInspector({
      resolver,
      ...options,
      transport,
      env: { ...process.env, PODMIT_ALLOWED_HOSTS: '', ...env },
    }),
    requests,
    resolved,
    origins: () => requests.map(({ url }) => new URL(url).origin),
  };
}
