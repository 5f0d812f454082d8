// Real cosign 2 and 3 sign into a real registry, and Podmit verifies. Needs cosign, cosign2, crane and docker-registry.
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { report } from '../support/command';
import { folder, read, writeFiles } from '../support/folder';
import { createAuthority, loopbackTls } from '../support/registry/authority';
import { ANY_CERTIFICATE, byKey, inspect, outcomes, verifications } from '../support/registry/inspect';
import { projectOf, statuses, trusting } from '../support/registry/project';
import { startProxy, withoutProxies } from '../support/registry/proxy';
import { identityToken, serveSigstore } from '../support/registry/sigstore-server';
import { LOGIN, startDistribution } from './images/tools';

const [SUBJECT, ISSUER] = ['https://git.example.com/acme/web/release.yaml@refs/heads/main', 'https://id.example.com'];
const SCAN = 'https://example.com/scan/v1';

const sigstore = await serveSigstore();
afterAll(sigstore.close);
const registry = await startDistribution();
const { run, push, pushIndex, createKey } = registry;
let key: Awaited<ReturnType<typeof createKey>>, otherKey: typeof key;
beforeAll(async () => {
  [key, otherKey] = [await createKey(), await createKey()];
});

writeFiles(registry.dir, {
  'root.json': sigstore.trustedRoot,
  'signing.json': sigstore.signingConfig,
  'scan.json': '{"critical":0}',
});
const look = (reference: string) => inspect(reference, { trustedRoot: path.join(registry.dir, 'root.json') });

const ATTESTATION = ['--type', SCAN, '--predicate', 'scan.json'];
const KEYLESS = ['--identity-token', identityToken({ iss: ISSUER, sub: SUBJECT, repository: 'acme/web' })];
const COSIGN_2 = {
  program: 'cosign2',
  form: 'legacy-tag',
  unlogged: ['--tlog-upload=false'],
  logged: ['fulcio-url', 'rekor-url', 'oidc-issuer']
    .map((flag) => `--${flag}=${sigstore.url}`)
    .concat('--trusted-root=root.json'),
};
const COSIGN_3 = {
  program: 'cosign',
  form: 'bundle',
  unlogged: ['--use-signing-config=false', '--tlog-upload=false'],
  logged: ['--signing-config=signing.json', '--trusted-root=root.json'],
};

describe.each([COSIGN_2, COSIGN_3])('$program', ({ program, form, unlogged, logged }) => {
  const sign = (pinned: string, flags = key.flags, env = {}) =>
    run(program, ['sign', ...unlogged, ...flags, pinned], env);

  it.each(['p-256', 'p-384', 'rsa', 'ed25519'] as const)('signs with a %s key', async (type) => {
    const [image, signer] = [await push(), await createKey(type)];
    await sign(image.pinned, signer.flags);
    const inspected = look(image.reference);
    expect(await inspected.digest()).toBe(image.digest);
    expect(await inspected.evidence()).toMatchObject([{ form, role: 'signature', keyless: false }]);
    expect(await outcomes(inspected, byKey(signer))).toEqual(['verified']);
    expect(await outcomes(inspected, byKey(signer, { requireLog: true }))).toEqual(['not-logged']);
    expect(await outcomes(inspected, byKey(otherKey))).toEqual(['other-signer']);
  });

  it('signs twice, with annotations', async () => {
    const image = await push();
    await sign(image.pinned, otherKey.flags);
    await sign(image.pinned, [...key.flags, '-a', 'env=prod']);
    const results = await verifications(look(image.reference), byKey(key));
    expect(results).toHaveLength(2);
    expect(results.filter(({ verified }) => verified)).toMatchObject([{ annotations: { env: 'prod' } }]);
  });

  it('signs into another repository', async () => {
    const [image, repository] = [await push(), `${registry.host}/signatures`];
    await sign(image.pinned, key.flags, { COSIGN_REPOSITORY: repository });
    const inspected = look(image.reference);
    const [evidence] = await inspected.evidence({ repository });
    expect(await inspected.verify(evidence!, byKey(key))).toMatchObject({ verified: true });
    expect(await inspected.evidence()).toEqual([]);
  });

  it('signs an index, which a signature on one platform does not cover', async () => {
    const index = await pushIndex({ 'linux/arm64': 'root', 'linux/amd64': '1000' });
    await sign(index.children[0]!);
    expect(await look(index.reference).evidence()).toEqual([]);
    await sign(index.pinned);
    expect(await outcomes(look(index.reference), byKey(key))).toEqual(['verified']);
    // Root on one platform is enough to stop the pod on such a node.
    expect(await look(index.reference).user()).toBe('root');
  });

  it('makes a signature that does not carry over to another image', async () => {
    const original = await push();
    const forged = await push([], original.name);
    await sign(original.pinned);
    const tagOf = ({ name, digest }: typeof forged) =>
      `${name}:${digest.replace(':', '-')}${form === 'bundle' ? '' : '.sig'}`;
    await run('crane', ['copy', tagOf(original), tagOf(forged)]);
    expect(await outcomes(look(forged.pinned), byKey(key))).toEqual(['other-digest']);
  });

  it('logs a signature by a key', async () => {
    const image = await push();
    await run(program, ['sign', ...logged, ...key.flags, image.pinned]);
    expect(await outcomes(look(image.reference), byKey(key, { requireLog: true }))).toEqual(['verified']);
  });

  it('signs keylessly', async () => {
    const image = await push();
    await run(program, ['sign', ...logged, ...KEYLESS, image.pinned]);
    const identity = { subjects: [SUBJECT], issuer: ISSUER, sourceRepository: 'https://github.com/acme/web' };
    expect(await verifications(look(image.reference), ANY_CERTIFICATE)).toMatchObject([{ verified: true, identity }]);
    expect(await outcomes(look(image.reference), byKey(key))).toEqual(['other-signer']);
  });

  it('attests, which is not signing', async () => {
    const image = await push();
    await run(program, ['attest', ...logged, ...KEYLESS, ...ATTESTATION, image.pinned]);
    const inspected = look(image.reference);
    expect(await inspected.attestationTypes()).toEqual([SCAN]);
    expect(await inspected.evidence({ attestations: true })).toMatchObject([{ form, role: 'attestation' }]);
    expect(await verifications(inspected, ANY_CERTIFICATE)).toMatchObject([
      { statement: { predicate: { critical: 0 } } },
    ]);
  });
});

describe('less common forms', () => {
  const TIMESTAMPED = ['--tlog-upload=false', `--timestamp-server-url=${sigstore.url}/api/v1/timestamp`];

  it.each([
    ['a signature with a timestamp and no log', ['sign', ...TIMESTAMPED], false],
    ['an attestation with a timestamp and no log', ['attest', ...TIMESTAMPED, ...ATTESTATION], false],
    ['an attestation logged as in-toto', ['attest', '--rekor-entry-type=intoto', ...ATTESTATION], true],
  ])('verifies %s', async (_, command, requireLog) => {
    const image = await push();
    await run('cosign2', [...command, ...COSIGN_2.logged, ...KEYLESS, image.pinned]);
    expect(await outcomes(look(image.reference), { ...ANY_CERTIFICATE, requireLog })).toEqual(['verified']);
  });

  it('finds a legacy signature stored as a referrer', async () => {
    const image = await push();
    const flags = [...COSIGN_2.unlogged, ...key.flags, '--registry-referrers-mode=oci-1-1'];
    await run('cosign2', ['sign', ...flags, image.pinned], { COSIGN_EXPERIMENTAL: '1' });
    expect(await look(image.reference).evidence()).toMatchObject([{ form: 'legacy-referrer', mislabelled: false }]);
    expect(await outcomes(look(image.reference), byKey(key))).toEqual(['verified']);
  });

  it("finds a legacy signature beside a stranger's bundle", async () => {
    const image = await push();
    await run('cosign2', ['sign', ...COSIGN_2.unlogged, ...key.flags, image.pinned]);
    await run('cosign', ['attest', ...COSIGN_3.unlogged, ...otherKey.flags, ...ATTESTATION, image.pinned]);
    expect(await outcomes(look(image.reference), byKey(key))).toEqual(['verified', 'other-signer']);
  });
});

describe('podmit verify', () => {
  const signed = async ({ program, unlogged }: typeof COSIGN_2, { flags }: typeof key) => {
    const image = await push();
    await run(program, ['sign', ...unlogged, ...flags, image.pinned]);
    return image;
  };

  it('tells the images of a pod apart, and pins those that it verified', async () => {
    const good = [await signed(COSIGN_2, key), await signed(COSIGN_3, key)];
    const images = [...good, await signed(COSIGN_3, otherKey), await push()].map(({ reference }) => reference);
    const cwd = projectOf(images, trusting(key));
    const result = await report(['verify', '--pin'], { cwd });
    expect([statuses(result), result.code]).toEqual([['verified', 'verified', 'rejected other-signer', 'unsigned'], 1]);
    expect(read(cwd, 'pod.yaml').match(/\S+@sha256:\w+/g)).toEqual(good.map((one) => `${one.reference}@${one.digest}`));
  });

  it('reads a registry that wants a login, under a private authority and through a proxy', async () => {
    const [image, authority, proxy] = [await signed(COSIGN_3, key), await createAuthority('ca'), await startProxy()];
    const host = await registry.servePrivately(await loopbackTls(authority));
    const auths = { [host]: { auth: btoa(LOGIN) } };
    const home = folder({ 'ca.pem': authority.pem, 'config.json': JSON.stringify({ auths }) });
    const cwd = projectOf(image.reference.replace(registry.host, host), trusting(key));
    const env = {
      ...withoutProxies(),
      NODE_EXTRA_CA_CERTS: path.join(home, 'ca.pem'),
      HTTPS_PROXY: `http://${proxy.host}`,
    };
    expect(statuses(await report(['verify'], { cwd, env }))).toEqual(['unknown denied']);
    expect(statuses(await report(['verify'], { cwd, env: { ...env, DOCKER_CONFIG: home } }))).toEqual(['verified']);
    expect(new Set(proxy.seen.map(({ url }) => url))).toEqual(new Set([host]));
  });
});
