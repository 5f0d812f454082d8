import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { PickKeyRequest, SendHttpRequest } from '../../shared/messages';
import { folder, writeFiles } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { AUTO, expectHints, shop, verify } from '../support/lsp-images';
import { hardPod } from '../support/lsp-manifests';
import { yaml } from '../support/manifests';
import { basicAuth, createSigstore, generateKey } from '../support/registry';

test("an image's actions name its diagnostic, since editors would otherwise list the ignore comments above them", async () => {
  const { registry, unsigned, files } = await shop();
  registry.intercept(basicAuth('someone:else'));
  const client = await connect(files);
  await client.open('worker.yaml');
  await verify(client, 'worker.yaml');
  const [first, second] = await client.actions('worker.yaml', unsigned.reference);
  expect([first!.title, second!.title]).toEqual(['Verify image signatures', expect.stringMatching(/^Ignore/)]);
  expect(first!.diagnostics).toEqual(second!.diagnostics);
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
      /^Pinned 1 image\..*: 1 unsigned\.$/,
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
    const trust = async (answer: string, whileAsked?: () => Promise<void>) => {
      const command = (await client.actions('pod.yaml', unsigned.reference))[0]!.command!;
      const running = client.run(command.command, command.arguments);
      const question = await client.question();
      await whileAsked?.();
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

  test('is not trusted by a rule that would not verify the image', async () => {
    const { client, image, trust } = await signedBy('https://git.test/release');
    // Only a config can name the root that this signer is verified with.
    await trust('Trust', () => client.touch('.podmit.yaml'));
    expect(client.messages.at(-1)).toMatch(/^No rule was added, because the image would not verify/);
    await eventually(async () =>
      expect(await client.hover('pod.yaml', image.reference)).toContain('images.trustedRoot'),
    );
  });

  test('cannot put Markdown into the hover or a link into the question', async () => {
    const { client, image, trust } = await signedBy('https://git.test/`[x](command:y)<b>');
    const hover = await client.hover('pod.yaml', image.reference);
    expect(hover).toContain('Signed by https\\://git.test/\\`\\[x\\](command:y)\\<b\\>');
    expect(hover).toContain('- Signer: `` https://git.test/`[x](command:y)<b> ``');
    expect(await trust('Cancel')).toContain('[x] (command:y)');
  });
});

describe('a public key', () => {
  const EXTENSION = { initializationOptions: { customMessages: true } };

  async function signedWithKey(options: Parameters<typeof connect>[1] = {}) {
    const { key, signed, files } = await shop();
    const keys = { 'keys/other.pub': generateKey().pem, 'keys/release.pub': key.pem, 'keys/notes.pem': 'no key' };
    const client = await connect({ 'web.yaml': files['web.yaml'], ...keys }, options);
    client.connection.onRequest(SendHttpRequest, () => ({ failure: { message: 'no TLS', code: 'EPROTO' } }));
    await client.open('web.yaml');
    expect(await verify(client, 'web.yaml')).toBe('Images: 1 signed.');
    const [action] = await client.actions('web.yaml', signed.reference);
    expect(action!.title).toBe('Trust a public key…');
    return { client, key, signed, trust: () => client.run(action!.command!.command, action!.command!.arguments) };
  }

  test("is chosen among the project's, and the log is left out only if the user agrees", async () => {
    const { client, signed, trust } = await signedWithKey();
    for (const answer of ['Cancel', 'Trust Without the Log']) {
      expect(() => client.text('.podmit.yaml')).toThrow(TypeError);
      const running = trust();
      (await client.question()).answer('keys/release.pub');
      const question = await client.question();
      expect(question.message).toContain('no transparency log');
      question.answer(answer);
      await running;
    }
    expect(client.text('.podmit.yaml')).toBe(yaml`
      images:
        trust:
          - images:
              - ${signed.reference.replace(/:v1$/, '')}
            key: keys/release.pub
            requireLog: false
    `);
    await expectHints(client, 'web.yaml', '9 ✓ verified');
  });

  test('that did not sign the image is refused', async () => {
    const { client, trust } = await signedWithKey();
    const running = trust();
    (await client.question()).answer('keys/other.pub');
    expect(await running).toMatch(/^No rule was added, because the image would not verify/);
  });

  test('from outside the project is written into the rule', async () => {
    const { client, key, trust } = await signedWithKey(EXTENSION);
    let offered: string[] = [];
    client.connection.onRequest(PickKeyRequest, ({ keys }) => {
      offered = keys.map(({ label }) => label);
      return path.join(folder({ 'cosign.pub': key.pem }), 'cosign.pub');
    });
    const running = trust();
    (await client.question()).answer('Trust Without the Log');
    await running;
    expect(offered).toEqual(['keys/other.pub', 'keys/release.pub']);
    expect(parse(client.text('.podmit.yaml')).images.trust[0].key).toBe(key.pem);
    await expectHints(client, 'web.yaml', '9 ✓ verified');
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

test('the signer of an attestation is offered for an image that has no signature', async () => {
  const [{ registry, unsigned }, sigstore] = [await shop(), await createSigstore()];
  const predicateType = 'https://slsa.dev/provenance/v1';
  await registry.attest(unsigned, await sigstore.keyless({ subject: 'release', issuer: 'https://issuer.test' }), {
    predicateType,
  });
  const client = await connect({
    '.podmit.yaml': 'images:\n  trustedRoot: root.json\n',
    'root.json': sigstore.trustedRoot,
    'pod.yaml': hardPod(unsigned.reference),
  });
  await client.open('pod.yaml');
  expect(await verify(client, 'pod.yaml')).toBe('Images: 1 unsigned.');
  const command = (await client.actions('pod.yaml', unsigned.reference))[0]!.command!;
  const running = client.run(command.command, command.arguments);
  (await client.question()).answer('Trust');
  await running;
  expect(parse(client.text('.podmit.yaml')).images.trust).toMatchObject([{ attestation: predicateType }]);
});

test('after a login, an image that was denied is looked up again', async () => {
  const { registry, files } = await shop();
  registry.intercept(basicAuth('user:secret'));
  const DOCKER_CONFIG = folder();
  const client = await connect(files, { ...AUTO, env: { DOCKER_CONFIG } });
  await client.open('web.yaml');
  await expectRules(client, 'web.yaml', 'image-unverifiable');
  writeFiles(DOCKER_CONFIG, {
    'config.json': JSON.stringify({ auths: { [registry.host]: { auth: btoa('user:secret') } } }),
  });
  await expectRules(client, 'web.yaml');
});
