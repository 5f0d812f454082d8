import { describe, expect, onTestFinished, test } from 'vitest';
import { CancellationTokenSource } from 'vscode-languageserver';
import { toOutcome, type HttpRequest } from '../../shared/http';
import { sendHttp } from '../../shared/send-http';
import { connect, eventually, expectRules, type Client } from '../support/lsp';
import { barePod, hardPod, MISSING } from '../support/lsp-manifests';
import { createSigstore, generateKey, hang, startRegistry, type TestRegistry } from '../support/registry';

const AUTO = { settings: { images: { verify: 'auto' } } };
const EXTENSION = { customMessages: true };

/** A registry with a signed and an unsigned image, and a config that trusts the key. */
async function shop() {
  const [registry, key] = [await startRegistry(), generateKey()];
  onTestFinished(registry.close);
  const [signed, unsigned] = [registry.push('shop/web:v1'), registry.push('shop/worker:v1')];
  await registry.sign(signed, key, { form: 'legacy' });
  const trust = [{ images: [`${registry.host}/shop/*`], key: key.pem, requireLog: false }];
  const files = {
    '.podmit.yaml': { images: { trust } },
    'web.yaml': hardPod(signed.reference),
    'worker.yaml': hardPod(unsigned.reference, 'worker'),
  };
  return { registry, key, signed, unsigned, files };
}

/** Keeps every request waiting until the result is called. */
function hold(registry: TestRegistry) {
  let release!: (reply: undefined) => void;
  const released = new Promise<undefined>((resolve) => (release = resolve));
  registry.intercept(() => released);
  return () => release(undefined);
}

const expectHints = (client: Client, name: string, ...hints: string[]) =>
  eventually(async () => expect(await client.hints(name)).toEqual(hints));
const verify = (client: Client, name: string) => client.run('podmit.verifyImages', [client.uriOf(name)]);

describe('consent', () => {
  test('one question comes before any request, and a yes covers every file', async () => {
    const { registry, files } = await shop();
    const client = await connect(files, { settings: null, initializationOptions: EXTENSION });
    client.connection.onRequest('podmit/sendHttp', () => ({ failure: { message: 'no TLS', code: 'EPROTO' } }));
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
    await expectHints(client, 'pod.yaml', '11 ✗ unsigned');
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
    client.connection.onRequest('podmit/sendHttp', (request: HttpRequest) => {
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

describe('pinning', () => {
  test('the lightbulb writes the digest that was verified, although the tag has moved', async () => {
    const { registry, signed, files } = await shop();
    const client = await connect(files);
    await client.open('web.yaml');
    const [offer] = await client.actions('web.yaml', signed.reference);
    await client.run(offer!.command!.command, offer!.command!.arguments);
    registry.push('shop/web:v1');
    const [pin] = await client.actions('web.yaml', signed.reference);
    await client.apply(pin!.edit!);
    expect(client.text('web.yaml')).toBe(hardPod(signed.pinned));
  });

  test('the command verifies first, and leaves what is not verified', async () => {
    const { signed, files } = await shop();
    const client = await connect({ ...files, 'both.yaml': `${files['web.yaml']}---\n${files['worker.yaml']}` });
    await client.open('both.yaml');
    expect(await client.run('podmit.pinImages', [client.uriOf('both.yaml')])).toMatch(
      /^Pinned 1 image\..*: 1 image\.$/,
    );
    expect(client.text('both.yaml')).toBe(`${hardPod(signed.pinned)}---\n${files['worker.yaml']}`);
  });
});

describe('a keyless signer', () => {
  async function signedBy(subject: string) {
    const [{ registry, unsigned }, sigstore] = [await shop(), await createSigstore()];
    const identity = { subject, issuer: 'https://issuer.test', sourceRepository: 'https://git.test/acme/api' };
    const signer = await sigstore.keyless(identity);
    await registry.sign(unsigned, signer);
    await registry.attest(unsigned, signer, { predicateType: 'https://slsa.dev/provenance/v1' });
    const client = await connect({
      '.podmit.yaml': '# Ours.\nimages:\n  trustedRoot: root.json # private\n',
      'root.json': sigstore.trustedRoot,
      'pod.yaml': hardPod(unsigned.reference),
    });
    await client.open('pod.yaml');
    expect(await verify(client, 'pod.yaml')).toBe('Images: 1 signed.');
    const trust = async (answer: string) => {
      const command = (await client.actions('pod.yaml', unsigned.reference))[0]!.command!;
      const running = client.run(command.command, command.arguments);
      const question = await client.question();
      question.answer(answer);
      await running;
      return question.message;
    };
    return { client, image: unsigned, trust };
  }

  test('is described in the hover', async () => {
    const { client, image } = await signedBy('https://git.test/release');
    expect((await client.hover('pod.yaml', image.reference))!.split('\n').slice(2)).toEqual([
      '- Signer: `https://git.test/release`',
      '- Issuer: `https://issuer.test`',
      '- Source repository: `https://git.test/acme/api`',
      expect.stringMatching(/^- Signed: \d{4}-\d\d-\d\d \d\d:\d\d UTC$/),
      `- Digest: \`${image.digest}\``,
      '- Attestations: `https://slsa.dev/provenance/v1`',
      '- Checked: just now',
    ]);
  });

  test('is trusted only after the user has seen who it is, and the config keeps its comments', async () => {
    const { client, trust } = await signedBy('https://git.test/release');
    expect(await trust('Cancel')).toMatch(/https:\/\/git\.test\/release.*https:\/\/issuer\.test/);
    expect(() => client.text('.podmit.yaml')).toThrow(TypeError);
    await trust('Trust');
    expect(client.text('.podmit.yaml')).toMatch(/^# Ours\.\n[^]*# private\n[^]*subject: https:\/\/git\.test\/release/);
    await expectHints(client, 'pod.yaml', '9 ✓ verified');
  });

  test('cannot put Markdown into the hover or a link into the question', async () => {
    const { client, image, trust } = await signedBy('https://git.test/`[x](command:y)<b>');
    const hover = await client.hover('pod.yaml', image.reference);
    expect(hover).toContain('Signed by https\\://git.test/\\`\\[x\\](command:y)\\<b\\>');
    expect(hover).toContain('- Signer: `` https://git.test/`[x](command:y)<b> ``');
    expect(await trust('Cancel')).toContain('[x] (command:y)');
  });
});

describe('a Kyverno policy', () => {
  const policy = (pattern: string, pem: string, rest: object) => ({
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata: { name: 'signed' },
    spec: {
      rules: [
        {
          name: 'release',
          match: { any: [{ resources: { kinds: ['Pod'] } }] },
          verifyImages: [
            {
              imageReferences: [pattern],
              failureAction: 'Enforce',
              attestors: [{ entries: [{ keys: { publicKeys: pem, rekor: { ignoreTlog: true } } }] }],
              ...rest,
            },
          ],
        },
      ],
    },
  });
  const NO_DIGEST = { mutateDigest: false, verifyDigest: false };

  test('is linked from its finding, and an edit of it judges again from the cache', async () => {
    const { registry, key, files } = await shop();
    const other = generateKey().pem;
    const client = await connect({ 'web.yaml': files['web.yaml'], 'policy.yaml': policy('*', other, NO_DIGEST) });
    await client.open('web.yaml');
    await client.open('policy.yaml');
    await verify(client, 'web.yaml');
    await expectRules(client, 'web.yaml', 'image-signature');
    const [link] = client.diagnostics('web.yaml')![0]!.relatedInformation!;
    expect(link!.location.uri).toBe(client.uriOf('policy.yaml'));
    expect(link!.location.range.start.line).toBeGreaterThan(4);

    registry.requests.length = 0;
    for (const line of [1, 2])
      await client.replace('policy.yaml', other.split('\n')[line]!, key.pem.split('\n')[line]!);
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    await expectRules(client, 'web.yaml');
    expect(registry.requests).toEqual([]);
  });

  test('that would add the digest offers the pin as the fix', async () => {
    const { key, signed, files } = await shop();
    const client = await connect({ 'web.yaml': files['web.yaml'], 'policy.yaml': policy('*', key.pem, {}) }, AUTO);
    await client.open('web.yaml');
    await expectRules(client, 'web.yaml', 'image-digest');
    const [pin] = await client.actions('web.yaml', signed.reference);
    expect(pin).toMatchObject({ isPreferred: true, diagnostics: [{ code: 'image-digest' }] });
    await client.apply(pin!.edit!);
    await expectRules(client, 'web.yaml');
  });

  test('whose pattern a digest would leave is named before the pin', async () => {
    const { key, signed, files } = await shop();
    const narrow = policy(signed.reference, key.pem, NO_DIGEST);
    const client = await connect({ 'web.yaml': files['web.yaml'], 'policy.yaml': narrow }, AUTO);
    await client.open('web.yaml');
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    const [pin] = await client.actions('web.yaml', signed.reference);
    for (const [answer, image] of Object.entries({ 'Leave Unpinned': signed.reference, 'Pin Anyway': signed.pinned })) {
      const running = client.run(pin!.command!.command, pin!.command!.arguments);
      const question = await client.question();
      expect(question.message).toMatch(/signed.*would no longer cover/);
      question.answer(answer);
      await running;
      expect(client.text('web.yaml')).toBe(hardPod(image));
    }
  });
});
