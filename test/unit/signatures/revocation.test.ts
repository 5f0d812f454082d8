// How revocation lists and OCSP responses are fetched and kept. `notary-cases.ts` has what they may say.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NotCached } from '../../../server/src/registry/errors';
import type { InspectorOptions } from '../../../server/src/signatures/inspector';
import type { LookupOptions } from '../../../server/src/signatures/model';
import { readStatus } from '../../../server/src/signatures/notary/ocsp';
import { readList, revokes } from '../../../server/src/signatures/notary/revocation-list';
import { readCertificate } from '../../../server/src/signatures/notary/x509';
import { attempt } from '../../../server/src/util/attempt';
import { otherRoot, root, signedAs } from '../../support/notary-cases';
import { registry } from '../../support/policy-images';
import { fakeNetwork, redirect } from '../../support/registry/fake-network';
import { DAY, failure, MINUTE, outcomes, testInspector } from '../../support/registry/inspect';
import {
  certificate,
  certificateId,
  type CertificateOptions,
  chainOf,
  der,
  entry,
  type Holder,
  ocspResponse,
  revocationList,
} from '../../support/registry/pki';
import type { Reply } from '../../support/registry/server';

const LIST = { lists: ['http://lists.test/root.crl'] };
const RESPONDER = { responders: ['http://ocsp.test/'] };
const clean = () => ({ body: revocationList(root) });

/** An image in a remote registry. Every other host answers as it is told. No connection is opened. */
function remote(
  named: CertificateOptions,
  answer: (url: URL, leaf: Holder) => Reply | Promise<Reply>,
  options?: InspectorOptions & { names?: Record<string, string[]> },
) {
  const leaf = certificate(root, named);
  const reference = signedAs('jws', { chain: chainOf(leaf) }).pinned.replace(registry.host, 'registry.test');
  const { inspect, requests } = fakeNetwork(
    (url) => (url.host === 'registry.test' ? registry.store.answer({ url: url.pathname }) : answer(url, leaf)),
    options,
  );
  return {
    leaf,
    advance: inspect.advance,
    check: (terms?: Partial<LookupOptions>, { pem } = root) =>
      outcomes(inspect(reference, terms), { type: 'notary', certificates: pem }),
    asked: () => requests.map(({ url }) => url).filter((url) => !url.startsWith('https://registry.test')),
  };
}

test('a list comes over plain HTTP, without the login in its address', async () => {
  const { check, asked } = remote({ lists: ['http://user:secret@lists.test/root.crl'] }, clean);
  expect(await check()).toEqual(['verified']);
  expect(asked()).toEqual(LIST.lists);
});

test('a responder is asked about this certificate', async () => {
  const { check, asked, leaf } = remote(RESPONDER, (_, holder) => ({ body: ocspResponse(holder, 'good') }));
  expect(await check()).toEqual(['verified']);
  const request = der(0x30, der(0x30, der(0x30, der(0x30, certificateId(leaf)))));
  expect(asked()).toEqual([`http://ocsp.test/${encodeURIComponent(request.toString('base64'))}`]);
});

test("a stranger's certificate causes no request", async () => {
  const { check, asked } = remote({ ...LIST, ...RESPONDER }, clean);
  expect(await check({}, otherRoot)).toEqual(['other-signer']);
  expect(asked()).toEqual([]);
});

test.each([
  ['is not an allowed host', { allowedHosts: ['registry.test'] }],
  ['is link-local', { names: { 'lists.test': ['169.254.0.1'], 'ocsp.test': ['169.254.0.1'] } }],
  ['is on this machine', { names: { 'lists.test': ['127.0.0.1'], 'ocsp.test': ['127.0.0.1'] } }],
])('nothing is sent to a host that %s', async (_, options) => {
  const { check, asked } = remote({ ...LIST, ...RESPONDER }, clean, options);
  expect(await failure(check())).toMatch(/^host-not-allowed: Whether the certificate .* is revoked is not known/);
  expect(asked()).toEqual([]);
});

test('a redirect passes the guard too', async () => {
  const { check, asked } = remote(LIST, () => redirect('http://other.test/'), {
    allowedHosts: ['registry.test', 'lists.test'],
  });
  expect(await failure(check())).toMatch(/^host-not-allowed: /);
  expect(asked()).toEqual(LIST.lists);
});

test('a response over the limit is not read', async () => {
  const leaf = certificate(root, { responders: [`http://${registry.host}/v2/large/blobs/response`] });
  const image = signedAs('jws', { chain: chainOf(leaf) });
  registry.intercept(({ url }) => (url.includes('/large/') ? { body: Buffer.alloc(30_000) } : undefined));
  const found = outcomes(testInspector()(image.reference), { type: 'notary', certificates: root.pem });
  expect(await failure(found)).toMatch(/^bad-response: .* over the limit/);
});

test('a silent responder leaves time for the list', async () => {
  const silent = new Promise<Reply>(() => {});
  const { check } = remote({ ...LIST, ...RESPONDER }, ({ host }) => (host === 'ocsp.test' ? silent : clean()));
  expect(await check({ timeoutMs: 8000 })).toEqual(['verified']);
});

test('a revocation is seen after five minutes, or at once on a refresh, while the signature is still cached', async () => {
  for (const refresh of [false, true]) {
    let isRevoked = false;
    const { check, asked, advance } = remote(LIST, (_, leaf) => ({
      body: revocationList(root, isRevoked ? [entry(leaf)] : []),
    }));
    expect(await check()).toEqual(['verified']);
    isRevoked = true;
    expect(await check()).toEqual(['verified']);
    expect(asked()).toHaveLength(1);
    if (!refresh) advance(5 * MINUTE);
    expect(await check({ network: refresh ? 'always' : 'when-stale' })).toEqual(['bad-signature']);
  }
});

test('a cached list serves offline until it is out of date, also in place of a responder that failed', async () => {
  const { check, advance } = remote({ ...LIST, ...RESPONDER }, ({ host }) =>
    host === 'ocsp.test' ? { status: 404 } : clean(),
  );
  await check();
  advance(60 * MINUTE);
  expect(await check({ network: 'never' })).toEqual(['verified']);
  advance(DAY / 2);
  await expect(check({ network: 'never' })).rejects.toBeInstanceOf(NotCached);
});

test('an answer that proves nothing is asked for again', async () => {
  const answers = [{ body: revocationList(otherRoot) }, clean()];
  const { check } = remote(LIST, () => answers.shift()!);
  expect(await failure(check())).toMatch(/^bad-response: .* did not sign/);
  expect(await check()).toEqual(['verified']);
});

test.each<[string, CertificateOptions, (url: URL, leaf: Holder) => Reply]>([
  [
    'a certificate cannot vouch for itself',
    RESPONDER,
    (_, leaf) => ({ body: ocspResponse(leaf, 'good', { responder: leaf }) }),
  ],
  [
    'an expired delegate cannot vouch',
    RESPONDER,
    (_, leaf) => ({
      body: ocspResponse(leaf, 'good', { responder: certificate(root, { purposes: ['ocsp'], hours: [-5, -3] }) }),
    }),
  ],
  [
    'a delta cannot stand in for the full list',
    LIST,
    () => ({ body: revocationList(root, [], { number: 2, deltaOf: 1 }) }),
  ],
])('%s', async (_, named, answer) => {
  expect(await failure(remote(named, answer).check())).toMatch(/^bad-response: /);
});

test('a certificate is found at the end of a long list', async () => {
  const others = Array<Buffer>(100_000).fill(entry(otherRoot));
  const { check } = remote(LIST, (_, leaf) => ({ body: revocationList(root, [...others, entry(leaf)]) }));
  expect(await check()).toEqual(['bad-signature']);
});

test('no changed bit makes a revoked certificate good', () => {
  const holder = certificate(root);
  const about = [readCertificate(holder.der), readCertificate(root.der), new Date()] as const;
  const readers = [
    [revocationList(root, [entry(holder)]), (bytes: Buffer) => revokes(readList(bytes, ...about).entries)],
    [ocspResponse(holder, 'revoked'), (bytes: Buffer) => readStatus(bytes, ...about) === 'revoked'],
  ] as const;
  for (const [good, isRevoked] of readers) {
    expect(isRevoked(good)).toBe(true);
    fc.assert(
      fc.property(fc.nat(good.length - 1), fc.nat(7), (index, bit) => {
        const changed = Buffer.from(good);
        changed[index]! ^= 1 << bit;
        expect(attempt(() => isRevoked(changed))?.value).not.toBe(false);
      }),
    );
  }
});
