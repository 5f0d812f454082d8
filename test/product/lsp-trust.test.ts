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

  test.each([
    ['Trust Every Release', '*'],
    ['Trust Only This Release', 'v1.2.3'],
  ])("whose subject ends in a release's tag: %s", async (answer, end) => {
    const workflow = 'https://github.com/acme/api/.github/workflows/release.yml@refs/tags/';
    const { client, trust } = await signedBy(`${workflow}v1.2.3`);
    expect(await trust(answer)).toContain('@refs/tags/*');
    expect(parse(client.text('.podmit.yaml')).images.trust[0].keyless.subject).toBe(workflow + end);
    await expectHints(client, 'pod.yaml', '9 ✓ verified');
  });

  test('gets no pattern for a branch, and none that it brings along itself', async () => {
    const branch = await signedBy('https://github.com/acme/api/.github/workflows/release.yml@refs/heads/main');
    expect(await branch.trust('Trust')).not.toContain('*');
    const starred = await signedBy('https://github.com/*@refs/tags/v1');
    await starred.trust('Trust Every Release');
    expect(starred.client.messages.at(-1)).toContain('would read as a wildcard');
  });

  test('is not trusted by a rule that would not verify the image', async () => {
    const { client, image, trust } = await signedBy('https://git.test/release');
    // Only a config can name the root that this signer is verified with.
    await trust('Trust', () => client.touch('.podmit.yaml'));
    expect(client.messages.at(-1)).toMatch(/^No rule was added for \S+:v1, because the image would not verify/);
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
    expect(await running).toMatch(/^No rule was added for \S+:v1, because the image would not verify/);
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

describe('after a rotation', () => {
  async function rotated(terms: object = {}) {
    const [{ registry, unsigned: image }, old, next] = [await shop(), generateKey(), generateKey()];
    await registry.sign(image, next, { form: 'legacy', annotations: { env: 'prod' } });
    const rule = { images: [`${registry.host}/shop/*`], key: 'old.pub', requireLog: false, ...terms };
    const client = await connect({
      '.podmit.yaml': { images: { trust: [rule] } },
      'old.pub': old.pem,
      'new.pub': next.pem,
      'pod.yaml': hardPod(image.reference),
    });
    await client.open('pod.yaml');
    await verify(client, 'pod.yaml');
    await expectHints(client, 'pod.yaml', '9 ⚠️ REJECTED');
    registry.requests.length = 0;
    const { title, command, arguments: args } = (await client.actions('pod.yaml', image.reference))[0]!.command!;
    expect([title, registry.requests]).toEqual(['Trust a public key besides the rule that covers it…', []]);
    const pick = async (key: string) => {
      const running = client.run(command, args);
      (await client.question()).answer(key);
      return { running };
    };
    return { client, image, rule, pick };
  }

  test('the new key gets a rule on the terms of the old one, which the question names', async () => {
    const terms = { annotations: { env: 'prod' }, mode: 'audit' };
    const { client, image, rule, pick } = await rotated(terms);
    const { running } = await pick('new.pub');
    const question = await client.question();
    expect(question.message).toContain(image.reference);
    expect(question.message).toContain(`The rule for ${rule.images[0]} already covers this image`);
    question.answer('Trust Without the Log');
    await running;
    expect(parse(client.text('.podmit.yaml')).images.trust).toEqual([
      rule,
      { images: [image.reference.replace(/:v1$/, '')], key: 'new.pub', requireLog: false, ...terms },
    ]);
    await expectHints(client, 'pod.yaml', '9 ✓ verified');
  });

  test.each([
    ['old.pub', {}],
    ['new.pub', { annotations: { env: 'staging' } }],
  ])('nothing is written for %s under a rule with %j', async (key, terms) => {
    const { client, pick } = await rotated(terms);
    expect(await (await pick(key)).running).toContain('because the image would not verify');
    expect(() => client.text('.podmit.yaml')).toThrow(TypeError);
  });

  test.each(['signature', 'attestation'])('a new keyless signer of the %s is offered', async (what) => {
    const [{ registry, unsigned: image }, sigstore] = [await shop(), await createSigstore()];
    const [issuer, predicateType] = ['https://issuer.test', 'https://slsa.dev/provenance/v1'];
    const signer = await sigstore.keyless({ subject: 'new', issuer });
    await (what === 'signature' ? registry.sign(image, signer) : registry.attest(image, signer, { predicateType }));
    const terms = what === 'signature' ? {} : { attestation: predicateType };
    const trust = [{ images: ['*'], keyless: { issuer, subject: 'old' }, ...terms }];
    const client = await connect({
      '.podmit.yaml': { images: { trust, trustedRoot: 'root.json' } },
      'root.json': sigstore.trustedRoot,
      'pod.yaml': hardPod(image.reference),
    });
    await client.open('pod.yaml');
    expect(await client.run('podmit.trustKey', [client.uriOf('pod.yaml')])).toContain(
      'signed by new, and not with a key',
    );
    const { title, command, arguments: args } = (await client.actions('pod.yaml', image.reference))[0]!.command!;
    expect(title).toMatch(/^Trust this signer besides the rule that covers it: new/);
    const running = client.run(command, args);
    const question = await client.question();
    expect(question.message).toContain('The rule for * already covers this image');
    question.answer('Trust');
    await running;
    expect(parse(client.text('.podmit.yaml')).images.trust[1]).toMatchObject({ keyless: { subject: 'new' }, ...terms });
    await expectHints(client, 'pod.yaml', '9 ✓ verified');
  });
});

test('the palette command takes the image at the cursor, and otherwise asks which', async () => {
  const { registry, key, signed, unsigned } = await shop();
  const [api, jobs] = [registry.push('other/api:v1'), registry.push('other/jobs:v1')];
  for (const image of [api, jobs]) await registry.sign(image, key);
  const client = await connect({
    '.podmit.yaml': { images: { trust: [{ images: ['*/shop/*'], key: 'key.pub', requireLog: false }] } },
    'key.pub': key.pem,
    'pods.yaml': [signed, unsigned, api, jobs].map(({ reference }, at) => hardPod(reference, `pod${at}`)).join('---\n'),
  });
  await client.open('pods.yaml');
  const runOn = (needle: string) =>
    client.run('podmit.trustKey', [
      client.uriOf('pods.yaml'),
      { ...client.rangeOf('pods.yaml', needle).start, character: 0 },
    ]);
  expect(await runOn(signed.reference)).toBe(`${signed.reference} is verified already. Signed by the key key.pub.`);
  expect(await runOn(unsigned.reference)).toContain(`No public key would verify ${unsigned.reference} (unsigned).`);
  for (const needle of [jobs.reference, 'kind']) {
    const running = runOn(needle);
    if (needle === 'kind') (await client.question()).answer(jobs.reference);
    const question = await client.question();
    expect(question.message).toBe(`Which public key signed ${jobs.reference}?`);
    question.answer();
    expect(await running).toBeNull();
  }
});

describe('images.ignore', () => {
  async function unsignedUnder(config: Record<string, unknown>) {
    const { unsigned, files } = await shop();
    const client = await connect({ ...config, 'worker.yaml': files['worker.yaml'] });
    await client.open('worker.yaml');
    await verify(client, 'worker.yaml');
    await expectRules(client, 'worker.yaml', 'image-signature');
    const actions = await client.actions('worker.yaml', unsigned.reference);
    return { client, image: unsigned.reference, action: actions.find(({ title }) => title.includes('images.ignore')) };
  }

  test.each([
    ['no config', {}, /^images:\n {2}ignore:\n {4}- \S+\/shop\/worker\n$/],
    ['a list', { '.podmit.yaml': '# Ours.\nimages:\n  ignore:\n    - a # b\n' }, /^# Ours[^]*- a # b\n.*worker\n$/],
    [
      'a rule for other tags',
      { '.podmit.yaml': { images: { trust: [{ images: ['*/worker:rc*'], key: generateKey().pem }] } } },
      /worker:v1\n/,
    ],
  ])('is an action where the finding advises it, with %s', async (_, config, expected) => {
    const { client, action } = await unsignedUnder(config);
    expect(action!.diagnostics).toMatchObject([{ message: expect.stringContaining('images.ignore') }]);
    await client.apply(action!.edit!);
    expect(client.text('.podmit.yaml')).toMatch(expected);
    await expectRules(client, 'worker.yaml');
    await expectHints(client, 'worker.yaml', '9 skipped');
  });

  test('is not offered against a rule', async () => {
    const trust = [{ images: ['*'], key: generateKey().pem }];
    expect((await unsignedUnder({ '.podmit.yaml': { images: { trust } } })).action).toBeUndefined();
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

  test.each([true, false])(
    'that refuses the signer is never answered with a trust rule (one exists: %s)',
    async (has) => {
      const { registry, key, signed, files } = await shop();
      const old = generateKey().pem;
      const trust = has ? [{ images: [`${registry.host}/*`], key: old }] : [];
      const client = await connect(
        {
          '.podmit.yaml': { images: { trust } },
          'web.yaml': files['web.yaml'],
          'policy.yaml': policy('*', old, NO_DIGEST),
          'new.pub': key.pem,
        },
        {
          capabilities: {
            textDocument: { publishDiagnostics: {} },
            workspace: { configuration: true },
            window: { showDocument: { support: true } },
          },
        },
      );
      await client.open('web.yaml');
      await verify(client, 'web.yaml');
      const actions = await client.actions('web.yaml', signed.reference);
      expect(actions.filter(({ title }) => /^(?:Trust|List)/.test(title))).toEqual([]);
      const { title, command, arguments: args } = actions[0]!.command!;
      expect(title).toMatch(/^Open the policy/);
      expect(await client.run(command, args)).toContain(
        `ClusterPolicy "signed", rule "release" refuses ${signed.reference}. No rule in .podmit.yaml overrides`,
      );
      const shown = client.others.find(({ method }) => method === 'window/showDocument');
      expect(shown?.params).toMatchObject({ uri: client.uriOf('policy.yaml') });
    },
  );

  test('that wants only a digest more does not stand in the way of a new key', async () => {
    const { registry, key, signed, files } = await shop();
    const client = await connect({
      '.podmit.yaml': { images: { trust: [{ images: [`${registry.host}/*`], key: generateKey().pem }] } },
      'web.yaml': files['web.yaml'],
      'policy.yaml': policy('*', key.pem, { mutateDigest: false }),
      'new.pub': key.pem,
    });
    await client.open('web.yaml');
    const running = client.run('podmit.trustKey', [client.uriOf('web.yaml'), signed.reference]);
    (await client.question()).answer('new.pub');
    (await client.question()).answer('Trust Without the Log');
    expect(await running).toMatch(/^Added a trust rule/);
    await eventually(async () =>
      expect((await client.actions('web.yaml', signed.reference))[0]!.title).toMatch(/^Pin/),
    );
  });

  test('for other images narrows what is listed under images.ignore to the one tag', async () => {
    const { key, unsigned, files } = await shop();
    const client = await connect({ 'pod.yaml': files['worker.yaml'], 'policy.yaml': policy('*/web*', key.pem, {}) });
    await client.open('pod.yaml');
    await verify(client, 'pod.yaml');
    const [action] = await client.actions('pod.yaml', unsigned.reference);
    expect(action!.title).toContain('no policy is then checked');
    await client.apply(action!.edit!);
    expect(parse(client.text('.podmit.yaml')).images.ignore).toEqual([unsigned.reference]);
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

test('the command does not say that no key would verify an image that it could not look up', async () => {
  const client = await connect({ 'pod.yaml': hardPod('registry.example.test/web:1') });
  await client.open('pod.yaml');
  expect(await client.run('podmit.trustKey', [client.uriOf('pod.yaml'), 'registry.example.test/web:1'])).toMatch(
    /^No key was tried, because there is no result for registry.example.test\/web:1\. .*PODMIT_ALLOWED_HOSTS/,
  );
});
