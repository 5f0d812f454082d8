import { describe, expect, it, onTestFinished } from 'vitest';
import { fromOutcome, toOutcome, type HttpRequest } from '../../../shared/http';
import { sendHttp } from '../../../shared/send-http';
import { hang, serve, vacantHost } from '../../support/registry';

const send = (url: string, more: Partial<HttpRequest> = {}, signal = new AbortController().signal) =>
  sendHttp({ method: 'GET', url, headers: {}, maxBytes: 10, ...more }, signal);

async function answering(answer: Parameters<typeof serve>[0]) {
  const server = await serve(answer);
  onTestFinished(server.close);
  return { ...server, url: `http://${server.host}/` };
}

it.each([
  [10, false],
  [11, true],
  [5e6, true],
])('keeps ten bytes of %i, and says whether there were more', async (size, truncated) => {
  const { url } = await answering(() => ({ body: Buffer.alloc(size) }));
  expect(await send(url)).toMatchObject({ body: Buffer.alloc(10), truncated });
});

it('sends a body, and leaves a redirect to the caller', async () => {
  const { url, requests } = await answering(() => ({ status: 307, headers: { Location: '/next' } }));
  expect(await send(url, { method: 'POST', body: 'a=b' })).toMatchObject({
    status: 307,
    headers: { location: '/next' },
  });
  expect(requests).toMatchObject([{ method: 'POST', body: 'a=b' }]);
});

it('connects to the given addresses, and asks no name server', async () => {
  const { host, requests } = await answering(() => ({}));
  const named = host.replace('127.0.0.1', 'registry.invalid');
  await expect(send(`http://${named}/`, { addresses: [] })).rejects.toMatchObject({ code: 'ENOTFOUND' });
  await send(`http://${named}/`, { addresses: ['127.0.0.1'] });
  expect(requests).toMatchObject([{ headers: { host: named } }]);
});

it('stops when cancelled', async () => {
  const cancel = new AbortController();
  const { url } = await answering(() => (cancel.abort(new Error('cancelled')), hang()));
  await expect(send(url, {}, cancel.signal)).rejects.toThrow('cancelled');
});

describe('across JSON-RPC', () => {
  const relayed = async (url: string) => fromOutcome(JSON.parse(JSON.stringify(await toOutcome(send(url)))));

  it('keeps a binary body', async () => {
    const body = Buffer.from([0, 255, 128, 10]);
    const { url } = await answering(() => ({ status: 404, body }));
    expect(await relayed(url)).toMatchObject({ status: 404, body, truncated: false });
  });

  it('keeps the code of a failure', async () => {
    await expect(relayed(`http://${await vacantHost()}/`)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  });
});
