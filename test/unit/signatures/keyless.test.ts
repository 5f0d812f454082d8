import path from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import type { Signer } from '../../../server/src/signatures/model';
import { folder } from '../../support/folder';
import { createSigstore, generateKey, type SignOptions, type TestSigner } from '../../support/registry';
import { createAuthority, issue, type Certified } from '../../support/registry/authority';
import type { Layer } from '../../support/registry/cosign';
import {
  ANY_CERTIFICATE,
  byKey,
  DAY,
  inspect,
  outcomes,
  registryForTest,
  testInspector,
  verifications,
} from '../../support/registry/inspect';

const IDENTITY = {
  subject: 'https://github.com/acme/web/.github/workflows/release.yml@refs/heads/main',
  issuer: 'https://token.actions.githubusercontent.com',
  sourceRepository: 'https://github.com/acme/web',
};
const LOG_OPTIONAL = { ...ANY_CERTIFICATE, requireLog: false };
const [sigstore, stranger] = [await createSigstore(), await createSigstore()];

const rootFile = (text: string) => path.join(folder({ 'root.json': text }), 'root.json');
const trustedRoot = rootFile(sigstore.trustedRoot);
const rootWithout = (part: string) => rootFile(JSON.stringify({ ...JSON.parse(sigstore.trustedRoot), [part]: [] }));

async function signedBy(signer: TestSigner, options: SignOptions & { predicateType?: string } = {}) {
  const registry = await registryForTest();
  const image = registry.push('web:v1');
  const { predicateType } = options;
  await (predicateType
    ? registry.attest(image, signer, { ...options, predicateType })
    : registry.sign(image, signer, options));
  return image.reference;
}

const check = (reference: string, signer: Signer, root = trustedRoot) =>
  outcomes(inspect(reference, { trustedRoot: root }), signer);

describe.each([
  { name: 'legacy signature', form: 'legacy' },
  { name: 'legacy attestation', form: 'legacy', predicateType: 'https://example.com/scan' },
  { name: 'bundle', form: 'bundle' },
] as const)('a $name', (options) => {
  it('names its keyless signer and the time', async () => {
    const image = inspect(await signedBy(await sigstore.keyless(IDENTITY), options), { trustedRoot });
    const { subject, ...rest } = IDENTITY;
    const extensions = { '1.3.6.1.4.1.57264.1.1': IDENTITY.issuer, '1.3.6.1.4.1.57264.1.8': IDENTITY.issuer };
    expect(await verifications(image, ANY_CERTIFICATE)).toMatchObject([
      { verified: true, identity: { ...rest, subjects: [subject], extensions }, signedAt: expect.any(Number) },
    ]);
  });

  it('stays valid long after its certificate has expired', async () => {
    const reference = await signedBy(await sigstore.keyless(IDENTITY), options);
    const later = testInspector();
    later.advance(400 * DAY);
    expect(await outcomes(later(reference, { trustedRoot }), ANY_CERTIFICATE)).toEqual(['verified']);
  });

  it('may have a timestamp in place of a log entry only where no log is required', async () => {
    const reference = await signedBy(await sigstore.keyless(IDENTITY, { log: false, timestamp: true }), options);
    expect(await check(reference, LOG_OPTIONAL)).toEqual(['verified']);
    expect(await check(reference, ANY_CERTIFICATE)).toEqual(['not-logged']);
    expect(await check(reference, LOG_OPTIONAL, rootWithout('timestampAuthorities'))).toEqual(['not-logged']);
  });

  it('is refused with neither', async () => {
    const reference = await signedBy(await sigstore.keyless(IDENTITY, { log: false }), options);
    expect(await check(reference, LOG_OPTIONAL)).toEqual(['not-logged']);
  });

  it('does not satisfy a key by being keyless, nor a keyless rule by having a key', async () => {
    const key = generateKey();
    const keyless = await signedBy(await sigstore.keyless(IDENTITY), options);
    expect(await check(keyless, byKey(key, { requireLog: true }))).toEqual(['other-signer']);
    expect(await check(await signedBy(sigstore.logged(key), options), ANY_CERTIFICATE)).toEqual(['other-signer']);
  });

  it("is refused with another Sigstore's certificate", async () => {
    expect(await check(await signedBy(await stranger.keyless(IDENTITY), options), ANY_CERTIFICATE)).toEqual([
      'other-signer',
    ]);
  });

  it("is refused with someone else's certificate attached", async () => {
    const impostor = sigstore.logged({ ...generateKey(), pem: (await sigstore.keyless(IDENTITY)).pem });
    expect(await check(await signedBy(impostor, options), ANY_CERTIFICATE)).toEqual(['bad-signature']);
  });

  it.each(['p-256', 'p-384', 'ed25519ph'] as const)(
    'by a %s key counts as logged only in a trusted log',
    async (type) => {
      const key = generateKey(type);
      const elsewhere = await signedBy(stranger.logged(key), options);
      expect(await check(await signedBy(sigstore.logged(key), options), byKey(key, { requireLog: true }))).toEqual([
        'verified',
      ]);
      expect(await check(elsewhere, byKey(key, { requireLog: true }))).toEqual(['not-logged']);
      expect(await check(elsewhere, byKey(key))).toEqual(['verified']);
    },
  );

  it.each(['v1', 'v1-intoto'] as const)('does not count as logged with the %s entry of other content', async (log) => {
    const key = generateKey();
    const other = Buffer.from('other');
    const witness: TestSigner['witness'] = (signed) =>
      sigstore.logged(key, { log }).witness!({ ...signed, message: other, payload: signed.payload && other });
    expect(await check(await signedBy({ ...key, witness }, options), byKey(key, { requireLog: true }))).toEqual([
      'not-logged',
    ]);
  });

  it.each(['v1', 'v1-intoto'] as const)('does not count as logged with the %s entry of another key', async (log) => {
    const key = generateKey();
    const signer = { ...sigstore.logged(generateKey(), { log }), ...key };
    expect(await check(await signedBy(signer, options), byKey(key, { requireLog: true }))).toEqual(['not-logged']);
  });
});

describe('log versions', () => {
  it('verifies Rekor v2, where the time comes from a timestamp', async () => {
    expect(await check(await signedBy(await sigstore.keyless(IDENTITY, { log: 'v2' })), ANY_CERTIFICATE)).toEqual([
      'verified',
    ]);
    const undated = await sigstore.keyless(IDENTITY, { log: 'v2', timestamp: false });
    expect(await check(await signedBy(undated), ANY_CERTIFICATE)).toEqual(['not-logged']);
  });

  it('verifies the first in-toto kind of entry', async () => {
    const signer = await sigstore.keyless(IDENTITY, { log: 'v1-intoto' });
    expect(await check(await signedBy(signer, { form: 'legacy', predicateType: 'scan' }), ANY_CERTIFICATE)).toEqual([
      'verified',
    ]);
  });
});

describe('certificates', () => {
  it.each([0, 500, 120, 123])('takes the time from a timestamp with a fraction of %i ms', async (milliseconds) => {
    const signer = await sigstore.keyless(IDENTITY, { log: false, timestamp: true, milliseconds });
    const [result] = await verifications(inspect(await signedBy(signer), { trustedRoot }), LOG_OPTIONAL);
    expect(result).toMatchObject({ signedAt: expect.toSatisfy((time: number) => time % 1000 === milliseconds) });
  });

  it('refuses a signature logged after its certificate expired', async () => {
    const signer = await sigstore.keyless(IDENTITY);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY });
    const reference = await signedBy(signer).finally(() => vi.useRealTimers());
    expect(await check(reference, ANY_CERTIFICATE)).toEqual(['bad-signature']);
  });

  it('needs a certificate-transparency log unless told otherwise', async () => {
    const reference = await signedBy(await sigstore.keyless(IDENTITY));
    expect(await check(reference, ANY_CERTIFICATE, rootWithout('ctlogs'))).toEqual(['not-logged']);
    expect(await check(reference, { ...ANY_CERTIFICATE, requireSct: false }, rootWithout('ctlogs'))).toEqual([
      'verified',
    ]);
  });

  it("lets a policy's roots replace the authorities of the trusted root", async () => {
    const reference = await signedBy(await sigstore.keyless(IDENTITY));
    const rootedIn = (roots: string) => ({ ...ANY_CERTIFICATE, roots });
    expect(await check(reference, rootedIn(sigstore.rootPem), rootWithout('certificateAuthorities'))).toEqual([
      'verified',
    ]);
    expect(await check(reference, rootedIn(stranger.rootPem))).toEqual(['other-signer']);
    expect(await check(reference, rootedIn('not PEM'))).toEqual(['unsupported']);
  });
});

describe('a private authority', async () => {
  const root = await createAuthority('root');
  const intermediate = await createAuthority('intermediate', root);
  const NAMES = [
    { type: 'email', value: 'ci@example.com' },
    { type: 'url', value: 'https://ci.example.com' },
  ] as const;
  const leaf = await issue(intermediate, 'codeSigning', [...NAMES]);
  const signer = { type: 'certificate', roots: root.pem, requireLog: false, requireSct: false } as const;
  const withChain = (...chain: Certified[]) => ({
    form: 'legacy' as const,
    tamper: (layer: Layer) => ({
      ...layer,
      annotations: { ...layer.annotations, 'dev.sigstore.cosign/chain': chain.map(({ pem }) => pem).join('') },
    }),
  });

  it('is reached through the attached chain, and gives every name', async () => {
    const image = inspect(await signedBy(leaf, withChain(intermediate, root)), { trustedRoot });
    const subjects = ['https://ci.example.com', 'ci@example.com'];
    expect(await verifications(image, signer)).toMatchObject([{ verified: true, identity: { subjects } }]);
  });

  it('is not replaced by a root that the signature brings along', async () => {
    const rogue = await createAuthority('root');
    const reference = await signedBy(await issue(rogue, 'codeSigning', [...NAMES]), withChain(rogue, root));
    expect(await check(reference, signer)).toEqual(['other-signer']);
  });

  it('must have issued the certificate for signing code', async () => {
    const reference = await signedBy(await issue(root, 'serverAuth', [...NAMES]), { form: 'legacy' });
    expect(await check(reference, signer)).toEqual(['other-signer']);
  });

  it('vouches for an undated signature only while the certificate lasts', async () => {
    const later = testInspector();
    later.advance(DAY);
    const image = later(await signedBy(leaf, withChain(intermediate)), { trustedRoot });
    expect(await outcomes(image, signer)).toEqual(['not-logged']);
  });

  it('is not needed where the certificate stands for its key, even in the log', async () => {
    const reference = await signedBy(sigstore.logged(leaf), { form: 'legacy' });
    expect(await check(reference, byKey(leaf, { requireLog: true }))).toEqual(['verified']);
  });
});
