import { describe, expect, test } from 'vitest';
import { CancellationTokenSource } from 'vscode-languageserver';
import { toOutcome, type HttpRequest } from '../../shared/http';
import { SendHttpRequest } from '../../shared/messages';
import { sendHttp } from '../../shared/send-http';
import { connect, eventually, expectRules } from '../support/lsp';
import { AUTO, expectHints, shop, verify } from '../support/lsp-images';
import { barePod, hardPod, MISSING } from '../support/lsp-manifests';
import { hang, type TestRegistry } from '../support/registry';

const EXTENSION = { customMessages: true };

/** Keeps every request waiting until the result is called. */
function hold(registry: TestRegistry) {
  let release!: (reply: undefined) => void;
  const released = new Promise<undefined>((resolve) => (release = resolve));
  registry.intercept(() => released);
  return () => release(undefined);
}

describe('consent', () => {
  test('one question comes before any request, and a yes covers every file', async () => {
    const { registry, files } = await shop();
    const client = await connect(files, { settings: null, initializationOptions: EXTENSION });
    client.connection.onRequest(SendHttpRequest, () => ({ failure: { message: 'no TLS', code: 'EPROTO' } }));
    await client.open('web.yaml');
    await client.open('worker.yaml');
    const question = await client.question();
    expect(question.message).toContain(registry.host);
    expect(registry.requests).toEqual([]);
    question.answer('Verify Automatically');
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    await expectRules(client, 'worker.yaml', 'image-signature');
    expect(client.questions).toEqual([]);
    expect(client.others).toEqual([{ method: 'podmit/remember', params: { verify: 'auto' } }]);
  });

  test.each(['Only When I Ask', undefined])('after the answer %s, only a command contacts a registry', async (no) => {
    const { registry, files } = await shop();
    const client = await connect(files, { settings: null });
    await client.open('worker.yaml');
    (await client.question()).answer(no);
    await client.save('worker.yaml');
    await client.open('web.yaml');
    expect(await verify(client, 'web.yaml')).toBe('Images: 1 verified.');
    expect(registry.requests.filter(({ url }) => url.includes('worker'))).toEqual([]);
    expect(client.questions).toEqual([]);
  });

  test.each([
    ['the workspace is not trusted', { ...AUTO, initializationOptions: { trusted: false } }],
    ['podmit.images.verify is off', { settings: { images: { verify: 'off' } } }],
    ['podmit.images.verify is off', { settings: { images: { verify: 'auto', allowedHosts: 'one.test' } } }],
  ])('nothing is contacted when %s', async (why, options) => {
    const { registry, files } = await shop();
    const client = await connect(files, options);
    await client.open('web.yaml');
    expect(await verify(client, 'web.yaml')).toContain(why);
    expect(await client.run('podmit.verifyWorkspace')).toContain(why);
    expect(await client.run('podmit.pinImages', [client.uriOf('web.yaml')])).toContain(why);
    expect(registry.requests).toEqual([]);
  });

  test('a broken config stops verification, since it may have listed images to ignore', async () => {
    const { registry, files } = await shop();
    const client = await connect({ ...files, '.podmit.yaml': { images: { ignore: '*' } } }, AUTO);
    await client.open('web.yaml');
    expect(await verify(client, 'web.yaml')).toContain('.podmit.yaml has errors');
    expect(registry.requests).toEqual([]);
  });

  test('granting trust starts verification, and turning it off takes the results away', async () => {
    const client = await connect((await shop()).files, { ...AUTO, initializationOptions: { trusted: false } });
    await client.open('worker.yaml');
    await client.connection.sendNotification('podmit/trust');
    await expectRules(client, 'worker.yaml', 'image-signature');
    await client.configure({ images: { verify: 'off' } });
    await expectRules(client, 'worker.yaml');
  });
});

describe('a slow registry', () => {
  test('delays no Pod Security finding, and its answer lands on the line where the image is by then', async () => {
    const { registry, unsigned, files } = await shop();
    const release = hold(registry);
    const client = await connect({ ...files, 'pod.yaml': barePod(unsigned.reference) }, AUTO);
    await client.open('pod.yaml');
    await expectHints(client, 'pod.yaml', '9 verifying…');
    await client.replace('pod.yaml', 'kind', '\n\nkind');
    await eventually(() => expect(client.published.at(-1)).toMatchObject({ version: 2 }));
    await expectRules(client, 'pod.yaml', ...MISSING);
    release();
    await expectHints(client, 'pod.yaml', '11 ⚠️ UNSIGNED');
    await eventually(() =>
      expect(client.diagnostics('pod.yaml')!.at(-1)).toMatchObject({
        code: 'image-signature',
        range: client.rangeOf('pod.yaml', unsigned.reference),
      }),
    );
  });

  test('has its answer dropped when the image has changed meanwhile', async () => {
    const { registry, files } = await shop();
    const release = hold(registry);
    const client = await connect(files, AUTO);
    await client.open('worker.yaml');
    await expectHints(client, 'worker.yaml', '9 verifying…');
    await client.replace('worker.yaml', 'worker:v1', 'web:v1');
    release();
    await expectHints(client, 'worker.yaml', '9 ✓ verified');
    expect(client.published.flatMap(({ diagnostics }) => diagnostics)).toEqual([]);
  });

  test('can be given up on, and the command shows its progress', async () => {
    const { registry, files } = await shop();
    registry.intercept(hang);
    const [client, cancellation] = [await connect(files), new CancellationTokenSource()];
    const steps: string[] = [];
    client.connection.onUnhandledProgress(({ value }) => void steps.push(value.kind));
    await client.open('web.yaml');
    const params = { command: 'podmit.verifyImages', arguments: [client.uriOf('web.yaml')], workDoneToken: 'work' };
    const running = client.connection.sendRequest('workspace/executeCommand', params, cancellation.token);
    await expectHints(client, 'web.yaml', '9 verifying…');
    cancellation.cancel();
    expect(await running).toBeNull();
    await expectHints(client, 'web.yaml');
    expect([steps.at(0), steps.at(-1), client.messages]).toEqual(['begin', 'end', []]);
  });
});

describe('verifying', () => {
  test('the command looks again, and an outage is a note and never "unsigned"', async () => {
    const { registry, key, unsigned, files } = await shop();
    const client = await connect(files);
    await client.open('worker.yaml');
    expect(await verify(client, 'worker.yaml')).toBe('Images: 1 unsigned.');
    await registry.sign(unsigned, key);
    expect(await verify(client, 'worker.yaml')).toBe('Images: 1 verified.');
    await registry.close();
    expect(await verify(client, 'worker.yaml')).toBe('Images: 1 unreachable.');
    await expectRules(client, 'worker.yaml', 'image-unverifiable');
    expect(client.diagnostics('worker.yaml')![0]!.severity).toBe(3);
  });

  test('a file that is opened again shows what the cache knows, without a request', async () => {
    const { registry, files } = await shop();
    const client = await connect(files);
    await client.open('web.yaml');
    await verify(client, 'web.yaml');
    await client.close('web.yaml');
    registry.requests.length = 0;
    await client.open('web.yaml');
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    expect(registry.requests).toEqual([]);
  });

  test('the result follows a tag, and stands before a reference with a digest', async () => {
    const { signed, unsigned, files } = await shop();
    const client = await connect({
      ...files,
      'pod.yaml': `${hardPod(signed.reference)}---\n${hardPod(unsigned.pinned)}`,
    });
    await client.open('pod.yaml');
    await verify(client, 'pod.yaml');
    const range = client.rangeOf('pod.yaml', client.text('pod.yaml'));
    await eventually(async () =>
      expect(await client.about('inlayHint', 'pod.yaml', { range })).toEqual([
        { label: '✓ verified', position: client.rangeOf('pod.yaml', signed.reference).end, paddingLeft: true },
        { label: '⚠️ UNSIGNED', position: client.rangeOf('pod.yaml', unsigned.pinned).start, paddingRight: true },
      ]),
    );
  });

  test('the workspace command covers closed files', async () => {
    const client = await connect((await shop()).files);
    expect(await client.run('podmit.verifyWorkspace')).toBe('Images: 1 verified, 1 unsigned.');
    await expectRules(client, 'worker.yaml', 'image-signature');
    await client.touch('.podmit.yaml', { images: { ignore: ['*'] } });
    await expectRules(client, 'worker.yaml');
  });

  test('the extension is handed only requests that passed the guard, with the addresses to use', async () => {
    const { registry, files } = await shop();
    const settings = { images: { verify: 'manual', allowedHosts: ['elsewhere.test'] } };
    const client = await connect(files, { settings, initializationOptions: EXTENSION });
    const handed: HttpRequest[] = [];
    client.connection.onRequest(SendHttpRequest, (request) => {
      handed.push(request);
      return toOutcome(sendHttp(request, new AbortController().signal));
    });
    await client.open('web.yaml');
    expect([await verify(client, 'web.yaml'), handed]).toEqual(['Images: 1 host not allowed.', []]);
    await client.configure({ images: { verify: 'auto', allowedHosts: [registry.host] } });
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    // Plain HTTP to loopback stays in the server, away from the editor's proxy.
    expect(new Set(handed.map(({ url, addresses }) => [new URL(url).origin, addresses].join()))).toEqual(
      new Set([`https://${registry.host},127.0.0.1`]),
    );
  });

  test('the whole fix warns when the image is known to run as root', async () => {
    const { signed, files } = await shop();
    const client = await connect({ ...files, 'pod.yaml': barePod(signed.reference) });
    await client.open('pod.yaml');
    await verify(client, 'pod.yaml');
    const [whole] = await client.actions('pod.yaml', 'app');
    expect(whole!.title).toContain('it will not start');
    await client.apply(whole!.edit!);
    await expectRules(client, 'pod.yaml', 'image-user');
  });
});

test.each([
  [true, 1],
  [false, 2],
])(
  'with the extension %s, the hover and the message together give the reason %i times',
  async (customMessages, times) => {
    const client = await connect((await shop()).files, { initializationOptions: { customMessages } });
    await client.open('worker.yaml');
    await verify(client, 'worker.yaml');
    await expectRules(client, 'worker.yaml', 'image-signature');
    const shown = JSON.stringify([client.diagnostics('worker.yaml'), await client.hover('worker.yaml', 'shop/worker')]);
    expect(shown.match(/has no signature/g)).toHaveLength(times);
  },
);
