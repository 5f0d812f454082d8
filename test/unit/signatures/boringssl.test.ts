// Desktop VS Code runs on BoringSSL, whose `crypto.verify` has no default digest.
import crypto, { KeyObject } from 'node:crypto';
import { afterEach, beforeEach, describe, expect, it, vi, type MockInstance } from 'vitest';
import type { Signer } from '../../../server/src/signatures/model';
import { createSigstore, generateKey, type SignOptions, type TestSigner } from '../../support/registry';
import { ANY_CERTIFICATE, byKey, outcomes, registryForTest, testInspector } from '../../support/registry/inspect';
import { serveTuf } from '../../support/registry/tuf';

const IDENTITY = { subject: 'https://ci.example.com', issuer: 'https://id.example.com' };
const [current, outdated] = [await createSigstore(), await createSigstore()];

const original = crypto.verify;
let verify: MockInstance;
beforeEach(() => {
  verify = vi.spyOn(crypto, 'verify').mockImplementation((algorithm, data, key, signature) => {
    const inner = typeof key === 'object' && 'key' in key ? key.key : key;
    const needsNone = inner instanceof KeyObject && inner.asymmetricKeyType === 'ed25519';
    if (!algorithm && !needsNone) throw new Error('ERR_OSSL_NO_DEFAULT_DIGEST');
    return original(algorithm, data, key, signature);
  });
});
afterEach(() => verify.mockRestore());

/** Expects a signature to verify in at least so many calls, of which none was refused. */
async function expectVerified(by: TestSigner, form: SignOptions['form'], as: Signer, calls: number, shipped = current) {
  const registry = await registryForTest();
  const image = registry.push('web:v1');
  await registry.sign(image, by, { form });
  const { mirror, tufRoot } = await serveTuf(current.trustedRoot);
  verify.mockClear();
  const inspect = testInspector({ sigstore: { mirror, tufRoot, trustedRoot: shipped.trustedRoot } });
  expect(await outcomes(inspect(image.reference), as)).toEqual(['verified']);
  expect(verify.mock.calls.length).toBeGreaterThanOrEqual(calls);
  expect(verify.mock.results.filter(({ type }) => type === 'throw')).toEqual([]);
}

describe.each(['legacy', 'bundle'] as const)('a %s signature', (form) => {
  it.each(['p-256', 'p-384', 'p-521', 'rsa', 'ed25519ph'] as const)('verifies with a logged %s key', async (type) => {
    const key = generateKey(type);
    await expectVerified(current.logged(key), form, byKey(key, { requireLog: true }), 2);
  });

  it('verifies with an Ed25519 key, which takes no digest', async () => {
    const key = generateKey('ed25519');
    await expectVerified(key, form, byKey(key), 1);
  });

  it('verifies with its chain, SCT, log entry and timestamp', async () => {
    await expectVerified(await current.keyless(IDENTITY, { timestamp: true }), form, ANY_CERTIFICATE, 5);
  });
});

it('verifies a checkpoint of Rekor v2', async () => {
  await expectVerified(await current.keyless(IDENTITY, { log: 'v2' }), 'bundle', ANY_CERTIFICATE, 5);
});

it('verifies the four roles of an update by TUF', async () => {
  await expectVerified(await current.keyless(IDENTITY), 'bundle', ANY_CERTIFICATE, 8, outdated);
});
