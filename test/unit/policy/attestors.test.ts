import { describe, expect, test } from 'vitest';
import { linked, status, verdict } from '../../support/policy';
import {
  by,
  clusterPolicy,
  holder,
  keyEntry,
  keylessEntry,
  LOOPBACK,
  RELEASE,
  set,
} from '../../support/policy-builders';
import {
  BUNDLE,
  bundled,
  foreign,
  guest,
  house,
  keyless,
  LEGACY,
  legacy,
  registry,
  scanned,
  signedBy,
  sigstore,
  stranger,
  unsigned,
} from '../../support/policy-images';
import { generateKey } from '../../support/registry';
import { createAuthority, issue } from '../../support/registry/authority';

const [HOUSE, GUEST, STRANGER] = [keyEntry(house.pem), keyEntry(guest.pem), keyEntry(stranger.pem)];
const KMS = keyEntry(undefined, { kms: 'awskms:///alias/release' });
const twice = await signedBy([house, guest]);
const logged = await signedBy([sigstore.logged(house)]);

describe('attestor sets', () => {
  test.each([
    ['every entry by default', [set([HOUSE, GUEST])], 'rejected other-signer', 'verified'],
    ['count 1', [set([GUEST, HOUSE], 1)], 'verified', 'verified'],
    ['count 2 of 3', [set([STRANGER, GUEST, HOUSE], 2)], 'rejected other-signer', 'verified'],
    ['every set', [set([HOUSE]), set([GUEST, STRANGER], 1)], 'rejected other-signer', 'verified'],
    ['a nested choice', [set([HOUSE, { attestor: set([STRANGER, GUEST], 1) }])], 'rejected other-signer', 'verified'],
    ['a nested count of 0', [set([{ attestor: set([HOUSE, GUEST], 0) }])], 'rejected other-signer', 'verified'],
    ['two keys in one text', [set([keyEntry(house.pem + guest.pem)])], 'rejected other-signer', 'verified'],
    ['one of two keys in one text', [set([keyEntry(guest.pem + house.pem)], 1)], 'verified', 'verified'],
  ])('%s', async (_, attestors, byOne, byBoth) => {
    const policy = clusterPolicy({ attestors });
    expect([await status(policy, legacy), await status(policy, twice)]).toEqual([byOne, byBoth]);
  });

  test.each([
    ['it decides', [set([KMS])], legacy, 'unknown unsupported'],
    ['it is one of those needed', [set([HOUSE, KMS])], legacy, 'unknown unsupported'],
    ['it is the only one left', [set([GUEST, KMS], 1)], legacy, 'unknown unsupported'],
    ['another is enough', [set([KMS, HOUSE], 1)], legacy, 'verified'],
    ['another fails anyway', [set([KMS, GUEST])], legacy, 'rejected other-signer'],
    ['there is no signature', [set([KMS])], unsigned, 'unsigned'],
  ])('a key that only the cluster has, when %s', async (_, attestors, image, expected) => {
    expect(await status(clusterPolicy({ attestors }), image)).toBe(expected);
  });
});

describe('keys', () => {
  test('need the log unless told otherwise', async () => {
    const policy = clusterPolicy(by({ keys: { publicKeys: house.pem } }));
    expect([await status(policy, legacy), await status(policy, logged)]).toEqual(['rejected not-logged', 'verified']);
  });

  test('are used with SHA-256 unless signatureAlgorithm says otherwise', async () => {
    const key = generateKey('p-384');
    const image = await signedBy([key]);
    expect((await verdict(clusterPolicy(by(keyEntry(key.pem))), image)).status).toBe('rejected');
    expect(await status(clusterPolicy(by(keyEntry(key.pem, { signatureAlgorithm: 'sha384' }))), image)).toBe(
      'verified',
    );
  });

  test.each(['rsa', 'ed25519'] as const)('may be %s', async (type) => {
    const key = generateKey(type);
    expect(await status(clusterPolicy(by(keyEntry(key.pem))), await signedBy([key]))).toBe('verified');
  });

  test('may be given in the old fields', async () => {
    const old = (key: string) => clusterPolicy({ imageReferences: undefined, image: LOOPBACK, key });
    expect(await status(old(house.pem), logged)).toBe('verified');
    expect(await status(old(guest.pem), logged)).toBe('rejected other-signer');
  });

  const inSecret = clusterPolicy(by(keyEntry(undefined, { secret: { name: 'keys', namespace: 'kyverno' } })));
  const secret = (namespace: string | undefined, pem: string, more: object = {}) =>
    holder('Secret', namespace, { data: { 'cosign.pub': btoa(pem) }, ...more });

  test.each([
    ['data', [secret('kyverno', house.pem)], 'verified'],
    ['stringData', [holder('Secret', 'kyverno', { stringData: { 'cosign.pub': house.pem } })], 'verified'],
    ['no namespace', [secret(undefined, house.pem)], 'verified'],
    ['another key', [secret('kyverno', guest.pem)], 'rejected other-signer'],
    ['another namespace', [secret('shop', house.pem)], 'unknown unsupported'],
    ['definitions that differ', [secret('kyverno', house.pem), secret('kyverno', guest.pem)], 'unknown unsupported'],
    ['encryption', [secret('kyverno', house.pem, { sops: { version: '3' } })], 'unknown unsupported'],
  ])('in a Secret with %s', async (_, secrets, expected) => {
    expect(await status([inSecret, ...secrets], legacy)).toBe(expected);
  });

  test('may name a Secret as cosign does', async () => {
    const policy = clusterPolicy(by(keyEntry('k8s://kyverno/keys')));
    expect(await status([policy, secret('kyverno', house.pem)], legacy)).toBe('verified');
  });

  test('may come from a ConfigMap, by nested variables', async () => {
    const context = [{ name: 'keys', configMap: { name: 'keys', namespace: 'kyverno' } }];
    const policy = clusterPolicy(by(keyEntry('{{ keys.data.{{ request.namespace }} }}')), { rule: { context } });
    const keys = holder('ConfigMap', 'kyverno', { data: { shop: house.pem, bank: stranger.pem } });
    expect(await status([policy, keys], legacy)).toBe('verified');
    expect(await status([policy, keys], foreign)).toBe('rejected other-signer');
    expect(await status(policy, legacy)).toBe('unknown unsupported');
  });
});

describe('certificates', async () => {
  const [root, otherRoot] = [await createAuthority('root'), await createAuthority('other')];
  const leaf = await issue(root, 'codeSigning', [{ type: 'email', value: 'release@acme.test' }]);
  const image = await signedBy([leaf]);
  const policy = (fields: object) =>
    clusterPolicy(by({ certificates: { ...fields, rekor: { ignoreTlog: true }, ctlog: { ignoreSCT: true } } }));

  test.each([
    ['cert', { cert: leaf.pem }, 'verified'],
    ['cert in base64', { cert: btoa(leaf.pem) }, 'verified'],
    ['cert with its chain', { cert: leaf.pem, certChain: root.pem }, 'unknown unsupported'],
    ['certChain alone', { certChain: root.pem }, 'verified'],
    ['another cert', { cert: otherRoot.pem }, 'rejected other-signer'],
    ['another certChain', { certChain: otherRoot.pem }, 'rejected other-signer'],
    ['cert with a chain that did not issue it', { cert: leaf.pem, certChain: otherRoot.pem }, 'unknown unsupported'],
  ])('%s', async (_, fields, expected) => {
    expect(await status(policy(fields), image)).toBe(expected);
  });
});

describe('keyless', () => {
  test.each([
    [RELEASE, 'verified'],
    [{}, 'verified'],
    [{ subject: 'https://git.test/acme/*@ma?n' }, 'verified'],
    [{ subject: 'https://git.test/acme/shop' }, 'rejected other-signer'],
    [{ subjectRegExp: 'acme/(shop|bank)' }, 'verified'],
    [{ subjectRegExp: '^acme' }, 'rejected other-signer'],
    [{ subject: 'someone else', subjectRegExp: '@main$' }, 'verified'],
    [{ issuer: 'https://*.test', issuerRegExp: 'login' }, 'verified'],
    [{ issuer: RELEASE.issuer, issuerRegExp: 'logout' }, 'rejected other-signer'],
    [{ roots: sigstore.rootPem }, 'verified'],
  ])('%o', async (identity, expected) => {
    expect(await status(clusterPolicy(by(keylessEntry(identity))), keyless)).toBe(expected);
  });

  test('roots replace the authorities of the trusted root', async () => {
    const roots = (await createAuthority('other')).pem;
    expect(await status(clusterPolicy(by(keylessEntry({ roots }))), keyless)).toBe('rejected other-signer');
  });

  test('additionalExtensions go by name or OID, with wildcards', async () => {
    const oid = '1.3.6.1.4.1.57264.1.2';
    const image = await signedBy([await sigstore.keyless({ ...RELEASE, extensions: { [oid]: 'push' } })]);
    const having = (additionalExtensions: object) =>
      status(clusterPolicy(by(keylessEntry({ additionalExtensions }))), image);
    expect(await having({ githubWorkflowTrigger: 'pu*' })).toBe('verified');
    expect(await having({ [oid]: 'push' })).toBe('verified');
    expect(await having({ githubWorkflowTrigger: 'schedule' })).toBe('rejected other-signer');
    expect(await having({ githubWorkflowRef: 'refs/*' })).toBe('rejected other-signer');
  });

  test('a timestamp serves in place of the log only when the log is ignored', async () => {
    const image = await signedBy([await sigstore.keyless(RELEASE, { log: false, timestamp: true })]);
    expect(await status(clusterPolicy(by(keylessEntry(RELEASE))), image)).toBe('rejected not-logged');
    const rekor = { url: 'https://rekor.sigstore.dev', ignoreTlog: true };
    expect(await status(clusterPolicy(by(keylessEntry({ ...RELEASE, rekor }))), image)).toBe('verified');
  });

  test('a private log needs images.trustedRoot', async () => {
    const policy = clusterPolicy(by(keylessEntry({ rekor: { url: 'https://rekor.acme.test' } })));
    expect(await status(policy, keyless)).toBe('verified');
    const { reason, findings } = await verdict(policy, keyless, { images: { trustedRoot: undefined } });
    expect([reason, linked(policy, findings[0]?.related)]).toEqual(['unsupported', 'https://rekor.acme.test']);
  });
});

test("an attestor's annotations and repository replace those of its entry", async () => {
  const image = await signedBy([house], { ...LEGACY, annotations: { env: 'prod' }, repository: 'signatures' });
  const right = { annotations: { env: 'prod' }, repository: `${registry.host}/signatures` };
  const wrong = { annotations: { env: 'test' }, repository: `${registry.host}/elsewhere` };
  const judged = (entry: object, attestor: object) =>
    status(clusterPolicy({ ...entry, ...by({ ...HOUSE, ...attestor }) }), image);
  expect(await judged(right, {})).toBe('verified');
  expect(await judged(wrong, right)).toBe('verified');
  expect(await judged(right, { annotations: wrong.annotations })).toBe('rejected annotations');
  expect(await judged(right, { repository: wrong.repository })).toBe('unsigned');
});

describe('type', async () => {
  const referrer = await signedBy([house], { form: 'legacy-referrer' });
  const mislabelled = await signedBy([house], { mislabelled: true });
  const onlyAttested = await scanned(await signedBy([]), house, {}, BUNDLE);
  const bundles = { type: 'SigstoreBundle' };

  test.each([
    ['Cosign misses a bundle', {}, bundled, 'rejected format'],
    ['Cosign misses a legacy referrer', {}, referrer, 'rejected format'],
    ['cosignOCI11 finds a legacy referrer', { cosignOCI11: true }, referrer, 'verified'],
    ['SigstoreBundle finds a bundle', bundles, bundled, 'verified'],
    ['SigstoreBundle misses a legacy signature', bundles, legacy, 'rejected format'],
    ['SigstoreBundle misses a mislabelled bundle', bundles, mislabelled, 'rejected format'],
    ['SigstoreBundle takes an attestation for a signature', bundles, onlyAttested, 'verified'],
    ['a form that is missed is not blamed if the signer is wrong too', bundles, foreign, 'rejected other-signer'],
    [
      'an attestation by Notation is not read',
      { type: 'Notary', attestations: [{ type: 'a' }] },
      unsigned,
      'unknown unsupported',
    ],
  ])('%s', async (_, entry, image, expected) => {
    expect(await status(clusterPolicy({ ...by(HOUSE), ...entry }), image)).toBe(expected);
  });

  test('SigstoreBundle has no wildcards, and the finding says so', async () => {
    const image = await signedBy([await sigstore.keyless(RELEASE)], BUNDLE);
    const policy = (subject: string) => clusterPolicy({ ...bundles, ...by(keylessEntry({ ...RELEASE, subject })) });
    expect(await status(policy(RELEASE.subject), image)).toBe('verified');
    expect((await verdict(policy('https://git.test/*'), image)).findings[0]?.message).toContain('* is not a wildcard');
  });
});
