import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Signer } from '../../../server/src/signatures/model';
import { readCose, readJws } from '../../../server/src/signatures/notary/envelope';
import { verifyNotary } from '../../../server/src/signatures/notary/verify';
import { statusOf, verdict } from '../../support/policy';
import { by, clusterPolicy, imagePolicy, keyEntry } from '../../support/policy-builders';
import { house, legacy, registry, signedBy, unsigned } from '../../support/policy-images';
import { createAuthority, issueFor, type Certified } from '../../support/registry/authority';
import { inspect, outcomes } from '../../support/registry/inspect';
import { attach, envelope, stamper, type NotaryOptions } from '../../support/registry/notary';

const [root, otherRoot, clock] = [
  await createAuthority('root'),
  await createAuthority('other'),
  await createAuthority('clock'),
];
const intermediate = await createAuthority('intermediate', root);
const leaf = await issueFor(intermediate, 'codeSigning');
const CHAIN = [leaf, intermediate, root];
const EXPIRED = [await issueFor(root, 'codeSigning', [-5, -3]), root];
const TRUSTED = { type: 'notary', certificates: root.pem, timestampCertificates: clock.pem } as const;
const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000);
const [tsa, strangeTsa] = [await issueFor(clock, 'timeStamping'), await issueFor(otherRoot, 'timeStamping')];

describe.each(['jws', 'cose'] as const)('an envelope in %s', async (form) => {
  test.each<[string, Certified[], NotaryOptions & { subject?: string; digest?: string }, string]>([
    ['through an intermediate', CHAIN, { expiry: hoursAgo(-1) }, 'verified'],
    ['by the subject', CHAIN, { subject: 'C=US, S=WA, O=Acme' }, 'verified'],
    ['by another subject', CHAIN, { subject: 'C=US, ST=WA, O=Acm' }, 'other-signer'],
    ['for another image', CHAIN, { digest: unsigned.digest }, 'other-digest'],
    ['that has expired', CHAIN, { expiry: hoursAgo(1) }, 'bad-signature'],
    ['with an unknown critical header', CHAIN, { critical: 'io.cncf.notary.verificationPlugin' }, 'unsupported'],
    ['under another root', [await issueFor(otherRoot, 'codeSigning'), otherRoot], {}, 'other-signer'],
    ['that only attaches the trusted root', [await issueFor(otherRoot, 'codeSigning'), root], {}, 'other-signer'],
    ['under a certificate that is no authority', [await issueFor(leaf, 'codeSigning'), ...CHAIN], {}, 'other-signer'],
    ['under the root for timestamps', [await issueFor(clock, 'codeSigning'), clock], {}, 'other-signer'],
    ["by a server's certificate", [await issueFor(root, 'serverAuth'), root], {}, 'other-signer'],
    ['by an authority itself', [root], {}, 'other-signer'],
    ['by an expired certificate', EXPIRED, {}, 'bad-signature'],
    ['by one that was valid at its timestamp', EXPIRED, { stamp: stamper(tsa, hoursAgo(4)) }, 'verified'],
    ['with a later timestamp', EXPIRED, { stamp: stamper(tsa, hoursAgo(2)) }, 'bad-signature'],
    ["with a stranger's timestamp", EXPIRED, { stamp: stamper(strangeTsa, hoursAgo(4)) }, 'bad-signature'],
    [
      'with a timestamp by a signer',
      EXPIRED,
      { stamp: stamper(await issueFor(root, 'codeSigning'), hoursAgo(4)) },
      'bad-signature',
    ],
    [
      'with the timestamp of other bytes',
      EXPIRED,
      { stamp: () => stamper(tsa, hoursAgo(4))(Buffer.from('other')) },
      'bad-signature',
    ],
  ])('%s', async (_, chain, { subject, digest, ...options }, expected) => {
    const image = await signedBy([]);
    attach(registry, image, form, await envelope(form, digest ?? image.digest, chain, options));
    const signer: Signer = { ...TRUSTED, subject };
    expect(await outcomes(inspect(image.reference), signer)).toEqual([expected]);
  });

  test('never verifies once a bit of it is changed', async () => {
    const good = await envelope(form, unsigned.digest, CHAIN);
    const read = form === 'jws' ? readJws : readCose;
    const verifies = async (bytes: Buffer) => {
      try {
        return (await verifyNotary(read(bytes)[0]!, TRUSTED, { digest: unsigned.digest, now: new Date() })).verified;
      } catch {
        return false;
      }
    };
    // Base64 has spare bits, so a changed text may still spell the same bytes.
    const contentOf = (bytes: Buffer) =>
      read(bytes).map(({ chain, value }) => [...chain, value].map((part) => part.toString('hex')).join());
    const isOtherSpelling = (changed: Buffer, at: number) =>
      form === 'jws' &&
      /^[^"=]{0,2}[="]/.test(good.toString().slice(at)) &&
      contentOf(changed)[0] === contentOf(good)[0];

    expect(await verifies(good)).toBe(true);
    await fc.assert(
      fc.asyncProperty(fc.nat(good.length - 1), fc.nat(7), async (at, bit) => {
        const changed = Buffer.from(good);
        changed[at]! ^= 1 << bit;
        expect((await verifies(changed)) && !isOtherSpelling(changed, at)).toBe(false);
      }),
    );
  });
});

test('both kinds of policy take Notary attestors, and no other attestor takes its signatures', async () => {
  const image = await signedBy([]);
  attach(registry, image, 'jws', await envelope('jws', image.digest, CHAIN));
  const policies = ({ pem }: Certified) => [
    clusterPolicy({ type: 'Notary', ...by({ certificates: { cert: pem } }) }),
    imagePolicy('', { attestors: [{ name: 'house', notary: { certs: { value: pem } } }] }),
  ];
  for (const policy of policies(root)) {
    expect(statusOf(await verdict(policy, image))).toBe('verified');
    expect(statusOf(await verdict(policy, legacy))).toBe('rejected other-signer');
  }
  for (const policy of [...policies(otherRoot), clusterPolicy(by(keyEntry(house.pem)))]) {
    expect(statusOf(await verdict(policy, image))).toBe('rejected other-signer');
  }
  expect(await verdict([], image)).toMatchObject({ status: 'signed', signers: [], unnamed: ['notary'] });
});
