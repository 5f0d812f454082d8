// Valid signatures that Kyverno refuses, and what else it does that cosign does not.
import { expect, test } from 'vitest';
import { analysed } from '../../support/engine';
import { compiled, statusOf, verdict } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  cronJobOf,
  exception,
  imagePolicy,
  keyAttestor,
  keyEntry,
  keylessEntry,
  PUBLIC_LOG,
  RELEASE,
  resources,
} from '../../support/policy-builders';
import {
  BUNDLE,
  house,
  keyless,
  legacy,
  registry,
  signedBy,
  sigstore,
  stranger,
  unsigned,
} from '../../support/policy-images';
import { generateKey } from '../../support/registry';

const status = async (...args: Parameters<typeof verdict>) => statusOf(await verdict(...args));
const BY_HOUSE = by(keyEntry(house.pem));
const notes = (policy: object) =>
  analysed(policy, { policies: compiled(policy) }).findings.map(({ message }) => message);

test('an Ed25519 signature by cosign', async () => {
  const key = generateKey('ed25519ph');
  expect(await status(clusterPolicy(by(keyEntry(key.pem))), await signedBy([key]))).toBe('rejected format');
});

test("a key for the log that is not the trusted root's", async () => {
  const policy = clusterPolicy(by(keylessEntry({ ...RELEASE, rekor: { url: PUBLIC_LOG, pubkey: stranger.pem } })));
  expect(await status(policy, keyless)).toBe('rejected not-logged');
});

test('a bundle, where an attestor has two identities', async () => {
  const identities = [RELEASE, { ...RELEASE, subject: 'other' }];
  const policy = imagePolicy(house.pem, { attestors: [{ name: 'house', cosign: { keyless: { identities } } }] });
  expect(await status(policy, keyless)).toBe('verified');
  expect(await status(policy, await signedBy([await sigstore.keyless(RELEASE)], BUNDLE))).toBe('rejected format');
});

test('any image, where a condition gives an error and the policy fails closed', async () => {
  const rule = { preconditions: { all: [condition('{{ request.object.absent }}', 'Equals', 1)] } };
  expect(await status(clusterPolicy(BY_HOUSE, { rule }), legacy)).toBe('rejected policy-error');
  expect(await status(clusterPolicy(BY_HOUSE, { rule, spec: { failurePolicy: 'Ignore' } }), legacy)).toBe('signed');
  const matchConditions = [{ name: 'a', expression: 'object.absent == 1' }];
  expect(await status(imagePolicy(house.pem, { matchConditions }), legacy)).toBe('rejected policy-error');
});

test("a CronJob's image, where an exception leaves out its Job", async () => {
  const policy = clusterPolicy(BY_HOUSE);
  const modeWith = async (kinds: string[]) => {
    const excepting = exception({
      exceptions: [{ policyName: policy.metadata.name, ruleNames: ['*'] }],
      match: resources({ kinds }),
    });
    return (await verdict([policy, excepting], cronJobOf(unsigned.reference))).findings.map(({ mode }) => mode);
  };
  expect(await modeWith(['CronJob', 'Pod'])).toEqual(['enforce']);
  expect(await modeWith(['CronJob', 'Job', 'Pod'])).toEqual(['audit']);
});

test('a skipped image must still exist', async () => {
  const { findings } = await verdict(
    clusterPolicy({ ...BY_HOUSE, skipImageReferences: ['*'] }),
    `${registry.host}/absent:v1`,
  );
  expect(findings).toMatchObject([{ rule: 'image-unverifiable', mode: 'enforce' }]);
});

test('a key in a KMS is taken from images.keys, and the note says how to export it', async () => {
  const kms = 'awskms:///alias/release';
  const policy = clusterPolicy(by(keyEntry(undefined, { kms })));
  const exported = (pem: string) => ({ images: { keys: new Map([[kms, pem]]) } });
  expect(await status(policy, legacy, exported(house.pem))).toBe('verified');
  expect(await status(policy, legacy, exported(stranger.pem))).toBe('rejected other-signer');
  expect(notes(policy)).toEqual([expect.stringContaining(`cosign public-key --key ${kms}`)]);
});

test.each([
  clusterPolicy({ ...BY_HOUSE, type: 'SigstoreBundle' }),
  imagePolicy(house.pem, { attestors: [keyAttestor('house', house.pem, {}, { ctlog: { insecureIgnoreTlog: true } })] }),
])('what only Kyverno 1.19 admits gets a note %#', (policy) => {
  expect(notes(policy)).toEqual([expect.stringContaining('Before that version')]);
});
