// Trust in an attestation in place of a signature, as for GitHub's artifact attestations.
import path from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../../support/folder';
import { statusOf, verdict } from '../../support/policy';
import { RELEASE, SCAN } from '../../support/policy-builders';
import { BUNDLE, keyless, scanned, signedBy, sigstore } from '../../support/policy-images';
import { createSigstore } from '../../support/registry';

const attested = await scanned(await signedBy([]), await sigstore.keyless(RELEASE), {}, BUNDLE);
const source = { span: { start: 0, end: 0 }, message: 'The trust rule' };

function trusting(attestation: string | undefined, roots: object[]) {
  const trustedRoot = path.join(folder({ roots: roots.map((root) => `${JSON.stringify(root)}\n`).join('') }), 'roots');
  const rule = {
    images: ['*'],
    keyless: RELEASE,
    attestation,
    requireLog: true,
    annotations: {},
    mode: 'enforce',
    source,
  } as const;
  return { images: { trust: [rule], trustedRoot } };
}

const rootOf = ({ trustedRoot }: { trustedRoot: string }) => JSON.parse(trustedRoot);

test('only an attestation of the type counts', async () => {
  const roots = [rootOf(sigstore)];
  expect(statusOf(await verdict([], attested, trusting(SCAN, roots)))).toBe('verified');
  expect(statusOf(await verdict([], attested, trusting('https://other.test/v1', roots)))).toBe('rejected attestation');
  expect(statusOf(await verdict([], keyless, trusting(SCAN, roots)))).toBe('rejected attestation');
});

test('an image that has only an attestation says so', async () => {
  const { status, findings } = await verdict([], attested, trusting(undefined, [rootOf(sigstore)]));
  expect([status, findings[0]?.message]).toEqual([
    'unsigned',
    expect.stringContaining(`only an attestation of type ${SCAN}`),
  ]);
});

test('a file may have a root on each line, and a root may have no certificate log', async () => {
  const [other, own] = [rootOf(await createSigstore()), { ...rootOf(sigstore), ctlogs: [] }];
  expect(statusOf(await verdict([], attested, trusting(SCAN, [other, own])))).toBe('verified');
  expect(statusOf(await verdict([], attested, trusting(SCAN, [other, other])))).toBe('rejected attestation');
});
