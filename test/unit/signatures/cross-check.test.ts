// Podmit runs the steps of sigstore-js one by one. Its verdict on a keyless bundle must equal that of the whole.
import net from 'node:net';
import path from 'node:path';
import * as reference from 'sigstore';
import { afterAll, expect, it, vi } from 'vitest';
import { folder } from '../../support/folder';
import { createSigstore, generateKey, type TestSigner } from '../../support/registry';
import { SIGNATURE_PREDICATE, type Layer } from '../../support/registry/cosign';
import { ANY_CERTIFICATE, inspect, outcomes, registryForTest } from '../../support/registry/inspect';
import { identityToken, serveSigstore } from '../../support/registry/sigstore-server';
import { serveTuf } from '../../support/registry/tuf';

const IDENTITY = { subject: 'https://ci.example.com/release', issuer: 'https://id.example.com' };
const sigstore = await serveSigstore();
afterAll(sigstore.close);
vi.stubEnv('no_proxy', '127.0.0.1');
// Wine 8 refuses this option, which sigstore-js sets on each socket.
vi.spyOn(net.Socket.prototype, 'setKeepAlive').mockReturnThis();

/** Whether each accepts the bundle, after `alter` has had its way with the JSON. */
async function verdicts(signer: TestSigner, alter: (bundle: reference.Bundle, digest: string) => unknown = () => {}) {
  const registry = await registryForTest();
  const image = registry.push('web:v1');
  const layers: Layer[] = [];
  await registry.sign(image, signer, { repository: 'scratch', tamper: (layer) => (layers.push(layer), layer) });
  const bundle = JSON.parse(layers[0]!.content.toString());
  await alter(bundle, image.digest);
  await registry.sign(image, signer, {
    tamper: (layer) => ({ ...layer, content: Buffer.from(JSON.stringify(bundle)) }),
  });

  const { mirror, tufRoot } = await serveTuf(sigstore.trustedRoot);
  const dir = folder({ 'tuf.json': tufRoot, 'trusted.json': sigstore.trustedRoot });
  const verifier = await reference.createVerifier({
    tufMirrorURL: mirror,
    tufRootPath: path.join(dir, 'tuf.json'),
    tufCachePath: dir,
  });
  const theirs = await Promise.resolve(bundle)
    .then((it) => verifier.verify(it))
    .then(
      () => true,
      () => false,
    );
  const [ours] = await outcomes(
    inspect(image.reference, { trustedRoot: path.join(dir, 'trusted.json') }),
    ANY_CERTIFICATE,
  );
  return { ours: ours === 'verified', theirs };
}

const flip = (base64: string) =>
  Buffer.from(Buffer.from(base64, 'base64').map((byte, at) => (at === 12 ? byte ^ 1 : byte))).toString('base64');
const entryOf = (bundle: reference.Bundle) => bundle.verificationMaterial.tlogEntries[0]!;

it('both accept a bundle that sigstore itself signed', async () => {
  const signWithSigstore = async (bundle: reference.Bundle, digest: string) => {
    const statement = { subject: [{ digest: { sha256: digest.slice(7) } }], predicateType: SIGNATURE_PREDICATE };
    const signed = await reference.attest(Buffer.from(JSON.stringify(statement)), 'application/vnd.in-toto+json', {
      fulcioURL: sigstore.url,
      rekorURL: sigstore.url,
      identityToken: identityToken({ iss: IDENTITY.issuer, sub: IDENTITY.subject }),
    });
    Object.assign(bundle, signed);
  };
  expect(await verdicts(generateKey(), signWithSigstore)).toEqual({ ours: true, theirs: true });
});

it.each([{ log: 'v1' }, { log: 'v1', timestamp: true }, { log: 'v2' }] as const)(
  'both accept %j',
  async (witnesses) => {
    expect(await verdicts(await sigstore.keyless(IDENTITY, witnesses))).toEqual({ ours: true, theirs: true });
  },
);

it.each<[string, (bundle: reference.Bundle) => unknown]>([
  ['signature', ({ dsseEnvelope }) => (dsseEnvelope!.signatures[0]!.sig = flip(dsseEnvelope!.signatures[0]!.sig))],
  ['payload', ({ dsseEnvelope }) => (dsseEnvelope!.payload = flip(dsseEnvelope!.payload))],
  ['certificate', ({ verificationMaterial: { certificate } }) => (certificate!.rawBytes = flip(certificate!.rawBytes))],
  ['list of log entries', (bundle) => (bundle.verificationMaterial.tlogEntries = [])],
  ['log time', (bundle) => (entryOf(bundle).integratedTime = String(Number(entryOf(bundle).integratedTime) + 1))],
  ['log index', (bundle) => (entryOf(bundle).logIndex += '1')],
  ['log body', (bundle) => (entryOf(bundle).canonicalizedBody = flip(entryOf(bundle).canonicalizedBody))],
  ['log ID', (bundle) => (entryOf(bundle).logId.keyId = flip(entryOf(bundle).logId.keyId))],
  ['entry kind', (bundle) => (entryOf(bundle).kindVersion!.kind = 'hashedrekord')],
  ['promise', (bundle) => delete entryOf(bundle).inclusionPromise],
  ['inclusion proof', (bundle) => delete entryOf(bundle).inclusionProof],
  [
    'checkpoint',
    (bundle) =>
      (entryOf(bundle).inclusionProof!.checkpoint.envelope = `x${entryOf(bundle).inclusionProof!.checkpoint.envelope}`),
  ],
])('both refuse a bundle with an altered %s', async (_, alter) => {
  expect(await verdicts(await sigstore.keyless(IDENTITY), alter)).toEqual({ ours: false, theirs: false });
});

it("both refuse another Sigstore's bundle", async () => {
  expect(await verdicts(await (await createSigstore()).keyless(IDENTITY))).toEqual({ ours: false, theirs: false });
});
