import crypto from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { generateKey } from '../../support/registry';
import type { Layer } from '../../support/registry/cosign';
import { byKey, inspect, outcomes, registryForTest, signedImage, verifications } from '../../support/registry/inspect';

const replace = (from: string, to: string) => (layer: Layer) => ({
  ...layer,
  content: Buffer.from(layer.content.toString().replace(from, to)),
});

function editEnvelope(edit: (envelope: { payload: string; payloadType: string; signatures: object[] }) => void) {
  return (layer: Layer) => {
    const json = JSON.parse(layer.content.toString());
    edit(json.dsseEnvelope ?? json);
    return { ...layer, content: Buffer.from(JSON.stringify(json)) };
  };
}

describe.each(['legacy', 'legacy-referrer', 'bundle'] as const)('a %s signature', (form) => {
  it.each(['p-256', 'p-384', 'p-521', 'rsa', 'ed25519', 'ed25519ph'] as const)(
    'verifies with its %s key and no other',
    async (type) => {
      const registry = await registryForTest();
      const [image, key] = [registry.push('web:v1'), generateKey(type)];
      await registry.sign(image, key, { form });
      const inspected = inspect(image.reference);
      expect(await outcomes(inspected, byKey(key))).toEqual(['verified']);
      expect(await outcomes(inspected, byKey(generateKey(type)))).toEqual(['other-signer']);
    },
  );

  it('gives its signed annotations', async () => {
    const { image, key } = await signedImage({ form, annotations: { env: 'prod' } });
    const [result] = await verifications(inspect(image.reference), byKey(key));
    expect(result).toMatchObject({ verified: true, annotations: { env: 'prod' } });
  });

  it('is refused when copied from another image', async () => {
    const { registry, image: original, key } = await signedImage({ form });
    const forged = registry.push('shop/web:v2');
    await registry.sign(forged, key, { form, copiedFrom: original });
    const inspected = inspect(forged.reference);
    expect(await outcomes(inspected, byKey(key))).toEqual(['other-digest']);
    expect(await inspected.claimsThisImage((await inspected.evidence())[0]!)).toBe(false);
  });

  it('is found beside one by a stranger and one that is garbage', async () => {
    const { registry, image, key } = await signedImage({ form });
    await registry.sign(image, generateKey(), { form });
    await registry.sign(image, key, { form, tamper: (layer) => ({ ...layer, content: Buffer.from('\u001b[2J') }) });
    const results = await verifications(inspect(image.reference), byKey(key));
    expect(results).toMatchObject([{ verified: true }, { reason: 'other-signer' }, { reason: 'bad-signature' }]);
    expect(JSON.stringify(results)).not.toContain('[2J');
  });

  it('is not logged unless it carries a log entry', async () => {
    const { image, key } = await signedImage({ form });
    expect(await outcomes(inspect(image.reference), byKey(key, { requireLog: true }))).toEqual(['not-logged']);
  });
});

describe('content altered after signing', () => {
  it('fails a legacy signature, which cannot tell that from another key', async () => {
    const { image, key } = await signedImage({
      form: 'legacy',
      annotations: { env: 'dev' },
      tamper: replace('dev', 'prod'),
    });
    const [result] = await verifications(inspect(image.reference), byKey(key));
    expect(result).toMatchObject({ reason: 'other-signer', detail: expect.stringContaining('or altered') });
  });

  it('fails a bundle that names the key as a bad signature', async () => {
    const tamper = editEnvelope(
      (envelope) => (envelope.payload = btoa(atob(envelope.payload).replace('"dev"', '"prod"'))),
    );
    const { image, key } = await signedImage({ annotations: { env: 'dev' }, tamper });
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['bad-signature']);
  });
});

describe('digest algorithms', () => {
  it('accepts SHA-256 with a P-384 key, as older cosign signs, unless the policy names another', async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey('p-384', 'sha256')];
    await registry.sign(image, key);
    const inspected = inspect(image.reference);
    expect(await outcomes(inspected, byKey(key))).toEqual(['verified']);
    expect(await outcomes(inspected, byKey(key, { digestAlgorithm: 'sha384' }))).toEqual(['bad-signature']);
  });

  it('uses an unusual one only when the policy names it', async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey('rsa', 'sha512')];
    await registry.sign(image, key, { form: 'legacy' });
    const inspected = inspect(image.reference);
    expect(await outcomes(inspected, byKey(key, { digestAlgorithm: 'sha512' }))).toEqual(['verified']);
    expect(await outcomes(inspected, byKey(key))).toEqual(['other-signer']);
  });

  it('takes an exception from the crypto library as a signature that does not verify', async () => {
    const { image, key } = await signedImage({ form: 'legacy' });
    const spy = vi.spyOn(crypto, 'verify').mockImplementation(() => {
      throw new Error('unsupported');
    });
    onTestFinished(() => spy.mockRestore());
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['other-signer']);
  });
});

describe('envelopes', () => {
  it('tries every signature of one', async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey()];
    const tamper = editEnvelope((envelope) => envelope.signatures.unshift({ sig: btoa('by someone else') }));
    await registry.attest(image, key, { form: 'legacy', predicateType: 'https://example.com/scan', tamper });
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['other-signer', 'verified']);
  });

  it('cannot verify one that holds no in-toto statement', async () => {
    const { image, key } = await signedImage({
      tamper: editEnvelope((envelope) => (envelope.payloadType = 'text/plain')),
    });
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['unsupported']);
  });
});

it('cannot verify with a key that is not PEM', async () => {
  const { image } = await signedImage();
  expect(await outcomes(inspect(image.reference), byKey({ pem: 'awskms:///alias/release' }))).toEqual(['unsupported']);
});
