import { describe, expect, test } from 'vitest';
import type { TrustRule } from '../../../server/src/images/trust';
import { status, verdict, type Terms } from '../../support/policy';
import { by, clusterPolicy, keyEntry, LOOPBACK, RELEASE } from '../../support/policy-builders';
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
  unsigned,
} from '../../support/policy-images';

const rule = (more: Partial<TrustRule> = {}): TrustRule => ({
  images: [LOOPBACK],
  key: { pem: house.pem, name: 'house.pub' },
  requireLog: false,
  annotations: {},
  mode: 'enforce',
  source: { file: '/project/.podmit.yaml', span: { start: 3, end: 9 }, message: 'The rule' },
  ...more,
});
const identity = (more: object = {}) => rule({ key: undefined, keyless: { ...RELEASE, ...more }, requireLog: true });
const trusting = (...trust: TrustRule[]): Terms => ({ images: { trust } });

describe('images.trust', () => {
  test.each([
    ['a legacy signature', legacy, 'verified'],
    ['a bundle', bundled, 'verified'],
    ['no signature', unsigned, 'unsigned'],
    ['another key', foreign, 'rejected other-signer'],
    ['a keyless signature', keyless, 'rejected other-signer'],
  ])('a key, and %s', async (_, image, expected) => {
    expect(await status([], image, trusting(rule()))).toBe(expected);
  });

  test('a signature copied from another image is for another digest', async () => {
    const copy = await signedBy([house], { ...LEGACY, copiedFrom: legacy });
    expect(await status([], copy, trusting(rule()))).toBe('rejected other-digest');
  });

  test('an attestation is not a signature', async () => {
    const image = await scanned(await signedBy([]), house, {}, BUNDLE);
    expect(await status([], image, trusting(rule()))).toBe('unsigned');
  });

  test('requireLog wants a log entry', async () => {
    const terms = trusting(rule({ requireLog: true }));
    expect(await status([], legacy, terms)).toBe('rejected not-logged');
    expect(await status([], await signedBy([sigstore.logged(house)]), terms)).toBe('verified');
  });

  test('annotations must all be on one signature', async () => {
    const terms = trusting(rule({ annotations: { env: 'prod', team: 'shop' } }));
    const image = await signedBy([house], { ...LEGACY, annotations: { env: 'prod' } });
    await registry.sign(image, house, { ...LEGACY, annotations: { team: 'shop' } });
    expect(await status([], image, terms)).toBe('rejected annotations');
    const both = await signedBy([house], { annotations: { env: 'prod', team: 'shop', more: 'too' } });
    expect(await status([], both, terms)).toBe('verified');
  });

  test('signatures may be in another repository', async () => {
    const image = await signedBy([house], { repository: 'signatures' });
    expect(await status([], image, trusting(rule()))).toBe('unsigned');
    expect(await status([], image, trusting(rule({ repository: `${registry.host}/signatures` })))).toBe('verified');
  });

  test.each([
    [{}, 'verified'],
    [{ subject: 'https://git.test/acme/*' }, 'verified'],
    [{ subject: 'https://git.test/acme/shop/release@mai' }, 'rejected other-signer'],
    [{ subject: 'https://git.test/acme/shop/release@mai?' }, 'rejected other-signer'],
    [{ subject: 'https://git.test/acme/.*' }, 'rejected other-signer'],
    [{ issuer: 'https://login.test/other' }, 'rejected other-signer'],
  ])('the identity %o', async (more, expected) => {
    expect(await status([], keyless, trusting(identity(more)))).toBe(expected);
  });

  test('any one matching rule is enough, and the verdict names its signer', async () => {
    const found = await verdict([], keyless, trusting(rule(), identity()));
    expect(found).toMatchObject({ status: 'verified', digest: keyless.digest, signers: [RELEASE], findings: [] });
  });

  test('an finding has the mode of the strictest rule, and links to that', async () => {
    const audit = rule({ mode: 'audit', source: { ...rule().source, message: 'The audit rule' } });
    expect((await verdict([], unsigned, trusting(audit))).findings).toMatchObject([{ mode: 'audit' }]);
    expect((await verdict([], unsigned, trusting(audit, rule()))).findings).toMatchObject([
      { rule: 'image-signature', mode: 'enforce', severity: 'error', related: rule().source },
    ]);
  });

  test('a trust rule does not excuse an image from a policy', async () => {
    expect(await status(clusterPolicy(by(keyEntry(guest.pem))), legacy, trusting(rule()))).toBe(
      'rejected other-signer',
    );
  });
});

describe('images.ignore', () => {
  const DIGEST = `sha256:${'a'.repeat(64)}`;

  test.each([
    ['docker.io/library/*', 'nginx', true],
    ['docker.io/nginx', 'nginx:1.27', true],
    ['docker.io/library/nginx:latest', 'index.docker.io/library/nginx', true],
    ['registry.test/*', 'registry.test/a/b/c:1', true],
    ['registry.test/web:1', `registry.test/web:1@${DIGEST}`, true],
    ['registry.test/web:1', 'registry.test/web:10', false],
    ['registry.test/web', 'registry.test/web-evil', false],
    ['registry.test/*', 'registry.test.evil.test/web', false],
    ['REPLACE_*', 'REPLACE_ME', true],
  ])('%s and %s', async (pattern, image, ignored) => {
    const terms: Terms = { network: 'never', images: { ignore: [pattern], uncovered: 'ignore' } };
    expect(await status([], image, terms)).toBe(ignored ? 'skipped ignored' : 'skipped not-covered');
  });

  test('wins over trust rules and policies', async () => {
    const terms = { images: { trust: [rule()], ignore: ['*/unsigned'] } };
    expect(await status(clusterPolicy(by(keyEntry(house.pem))), unsigned, terms)).toBe('skipped ignored');
  });
});

describe('an image that nothing covers', () => {
  const elsewhere = clusterPolicy({ ...by(keyEntry(house.pem)), imageReferences: ['registry.test/*'] });

  test.each([
    ['unset', [], undefined, 'assumed'],
    ['unset, beside a policy', elsewhere, undefined, 'audit'],
    ['enforce', elsewhere, 'enforce', 'enforce'],
    ['audit', [], 'audit', 'audit'],
  ] as const)('has the mode of images.uncovered: %s', async (_, project, uncovered, mode) => {
    const found = await verdict(project, unsigned, { images: { uncovered } });
    expect(found).toMatchObject({ status: 'unsigned', findings: [{ mode }] });
  });

  test('is signed at best, and only a keyless signer is named', async () => {
    expect(await verdict([], legacy)).toMatchObject({ status: 'signed', signers: [], findings: [] });
    expect(await verdict([], keyless)).toMatchObject({ status: 'signed', signers: [RELEASE] });
  });

  test('is not signed by what cannot be read as a signature', async () => {
    const garbled = await signedBy([house], { tamper: (layer) => ({ ...layer, content: Buffer.from('{') }) });
    expect(await status([], garbled)).toBe('rejected bad-signature');
  });

  test('is not signed by a copied signature', async () => {
    expect(await status([], await signedBy([house], { copiedFrom: legacy }))).toBe('rejected other-digest');
  });
});

test('a templated or malformed reference is not looked up', async () => {
  expect(await status([], 'shop/web:${TAG}', { network: 'never' })).toBe('skipped templated');
  expect(await status([], 'shop/Web::1', { network: 'never' })).toBe('unknown not-found');
});

test.each([
  ['an Enforce policy', clusterPolicy(by(keyEntry(house.pem))), [], 'enforce'],
  ['an audit rule', [], [rule({ mode: 'audit' })], 'audit'],
  ['nothing', [], [], 'assumed'],
])('a reference with a slip in it has the mode of what covers it: %s', async (_, project, trust, mode) => {
  for (const text of [`${registry.host}/shop/Web:1`, `${legacy.reference} `]) {
    expect(await verdict(project, text, { ...trusting(...trust), network: 'never' })).toMatchObject({
      status: 'unknown',
      reason: 'not-found',
      findings: [{ mode }],
    });
  }
});
