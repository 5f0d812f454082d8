import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { TrustRule } from '../../../server/src/images/trust';
import type { SignedFiles } from '../../../server/src/registry/signed-files';
import { readCose, readJws } from '../../../server/src/signatures/notary/envelope';
import { verifyNotary } from '../../../server/src/signatures/notary/verify';
import {
  ALL_CASES,
  CHAIN,
  CHAINS,
  clock,
  ENVELOPES,
  type NotaryCase,
  policiesFor,
  REVOCATIONS,
  root,
  signedAs,
  trustedBy,
} from '../../support/notary-cases';
import { status, verdict } from '../../support/policy';
import { by, clusterPolicy, keyEntry } from '../../support/policy-builders';
import { house, legacy, registry, unsigned } from '../../support/policy-images';
import type { PushedImage } from '../../support/registry';
import { envelope } from '../../support/registry/notary';
import { certificate, chainOf, stamper } from '../../support/registry/pki';

function underRule(image: PushedImage, signed: NotaryCase, more?: Partial<TrustRule['notary']>) {
  const rule: TrustRule = {
    images: ['*'],
    notary: { name: 'root.crt', certificates: trustedBy(signed), ...more },
    requireLog: true,
    annotations: {},
    mode: 'enforce',
    source: { file: '/project/.podmit.yaml', span: { start: 0, end: 0 }, message: 'The trust rule' },
  };
  return status([], image, { images: { trust: [rule] } });
}

describe.each(['jws', 'cose'] as const)('an envelope in %s', (form) => {
  test.each(ALL_CASES)('%s is %s under a policy', async (_, expected, signed) => {
    const image = signedAs(form, signed);
    for (const policy of policiesFor(signed)) expect(await status(policy, image)).toBe(expected);
  });

  test.each([...CHAINS, ...ENVELOPES, ...REVOCATIONS])('%s is %s under a trust rule', async (_, expected, signed) => {
    expect(await underRule(signedAs(form, signed), signed)).toBe(expected);
  });

  test('with a long RSA-PSS salt passes only as JWS', async () => {
    const signed = { chain: chainOf(certificate(root, { keyType: 'rsa' })), saltLength: 64 };
    expect(await underRule(signedAs(form, signed), signed)).toBe(
      form === 'jws' ? 'verified' : 'rejected bad-signature',
    );
  });

  test('never verifies once a bit of it is changed', async () => {
    const good = envelope(form, unsigned, CHAIN);
    const read = form === 'jws' ? readJws : readCose;
    const at = {
      digest: unsigned.digest,
      now: new Date(),
      describeImage: async () => unsigned.descriptor,
      signedFiles: {} as SignedFiles,
    };
    const verifies = async (bytes: Buffer) => {
      try {
        return (await verifyNotary(read(bytes)[0]!, { type: 'notary', certificates: root.pem }, at)).verified;
      } catch {
        return false;
      }
    };
    // Base64 has spare bits, so a changed text may still spell the same bytes.
    const contentOf = (bytes: Buffer) =>
      read(bytes).map(({ chain, value }) => [...chain, value].map((part) => part.toString('hex')).join());
    const isOtherSpelling = (changed: Buffer, index: number) =>
      form === 'jws' &&
      /^[^"=]{0,2}[="]/.test(good.toString().slice(index)) &&
      contentOf(changed)[0] === contentOf(good)[0];

    expect(await verifies(good)).toBe(true);
    await fc.assert(
      fc.asyncProperty(fc.nat(good.length - 1), fc.nat(7), async (index, bit) => {
        const changed = Buffer.from(good);
        changed[index]! ^= 1 << bit;
        expect((await verifies(changed)) && !isOtherSpelling(changed, index)).toBe(false);
      }),
    );
  });
});

describe('a trust rule', () => {
  const named = (name: string) => ALL_CASES.find(([one]) => one === name)![2];
  const expired = chainOf(certificate(root, { hours: [-5, -3] }));
  const stampedUnder = (issuer = clock) => ({
    chain: expired,
    stamp: stamper(certificate(issuer, { purposes: ['timestamps'] }), -4),
  });
  const CLOCK = { timestampCertificates: clock.pem };

  test.each<[string, NotaryCase, Partial<TrustRule['notary']>, string]>([
    ['takes its subject', {}, { subject: 'C=US, S=WA, O=Acme' }, 'verified'],
    ['takes no other subject', {}, { subject: 'C=US, ST=WA, O=Acm' }, 'rejected other-signer'],
    ['needs no timestamp while the certificate is valid', {}, CLOCK, 'verified'],
    ['takes a timestamp after that', stampedUnder(), CLOCK, 'verified'],
    ['takes one under its own certificates', stampedUnder(root), {}, 'verified'],
    ["takes no stranger's timestamp", stampedUnder(), {}, 'rejected bad-signature'],
    ['tries every signature', named('that comes eleventh'), {}, 'verified'],
    ['finds one that is mislabelled', named('listed under another type'), {}, 'verified'],
    ['cannot run a plugin', named('that needs a plugin'), {}, 'unknown unsupported'],
    ['ignores no critical header', named('with an unknown critical header'), {}, 'unknown unsupported'],
  ])('%s', async (_, signed, more, expected) => {
    expect(await underRule(signedAs('jws', signed), signed, more)).toBe(expected);
  });
});

test('a rule of type Notary ignores repository and annotations', async () => {
  const policy = clusterPolicy({
    type: 'Notary',
    repository: `${registry.host}/elsewhere`,
    annotations: { env: 'prod' },
    ...by({ certificates: { cert: root.pem } }),
  });
  expect(await status(policy, signedAs('jws', {}))).toBe('verified');
});

test('Notary attestors and those of cosign do not take the signatures of the other', async () => {
  const image = signedAs('jws', {});
  for (const policy of policiesFor({})) expect(await status(policy, legacy)).toBe('rejected other-signer');
  expect(await status(clusterPolicy(by(keyEntry(house.pem))), image)).toBe('rejected other-signer');
  expect(await verdict([], image)).toMatchObject({ status: 'signed', signers: [], unnamed: ['notary'] });
});
