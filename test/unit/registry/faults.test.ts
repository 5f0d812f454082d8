import { EventEmitter, once } from 'node:events';
import { describe, expect, it, vi } from 'vitest';
import { retryAfterMs } from '../../../server/src/registry/faults';
import type { Resolver } from '../../../server/src/registry/guard';
import { MAX_CONCURRENT_REQUESTS } from '../../../server/src/registry/server-queue';
import { hang, vacantHost, type Reply } from '../../support/registry';
import {
  failWith,
  fakeNetwork,
  PUBLIC_ADDRESS,
  redirect,
  RESOLVED,
  SOME_DIGEST,
} from '../../support/registry/fake-network';
import { allEvidence, byKey, failure, inspect, MINUTE, outcomes, signedImage } from '../../support/registry/inspect';
import { INDEX } from '../../support/registry/store';

const IMAGE = 'registry.test/web:v1';
const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

describe('a failed look-up is never taken for a missing signature', () => {
  const huge = Buffer.alloc(5e6, ' ');
  const brokenIndex = { headers: { 'content-type': INDEX }, body: '{"schemaVersion":2,"manifests":[{}]}' };
  const emptyPage = (link: string) => ({ headers: { link }, body: '{"schemaVersion":2,"manifests":[]}' });

  it.each<[string, RegExp, Reply, RegExp]>([
    ['a server error', /\.sig$/, { status: 500 }, /^bad-response: .*HTTP 500/],
    ['a gateway error', /referrers/, { status: 503 }, /^unreachable: .*Try again/],
    ['a refusal', /sha256-\w+$/, { status: 403 }, /^denied: .*run docker login 127/],
    ['an unmet challenge', /referrers/, { status: 401, headers: { 'www-authenticate': 'Basic' } }, /^denied/],
    ['a rate limit', /./, { status: 429, headers: { 'retry-after': '3600' } }, /^rate-limited/],
    ['a sign-in page', /./, { body: '<html>Sign in</html>' }, /^bad-response: .*not a manifest/],
    ['JSON that is no manifest', /\.sig$/, { body: '{"errors":[]}' }, /^bad-response/],
    ['a wrong blob', /blobs/, { body: '{}' }, /^bad-response: .*does not have the digest/],
    ['an endless blob', /blobs/, { body: huge }, /^bad-response: .*does not have the digest/],
    ['a missing blob', /blobs/, { status: 404 }, /^bad-response: .*lacks it/],
    ['a wrong manifest', /manifests\/sha256:/, { body: '{"schemaVersion":2}' }, /does not have the digest/],
    ['a huge manifest', /\.sig$/, { body: huge }, /^bad-response: .*more than 4 MB/],
    ['a broken list of referrers', /referrers/, brokenIndex, /^bad-response: .*broken list/],
    ['a missing page of referrers', /referrers/, emptyPage('</v2/gone>; rel="next"'), /broken list/],
    ['endless pages of referrers', /referrers/, emptyPage('<?again>; rel=next'), /without end/],
    ['a redirect loop', /./, redirect('/loop'), /^bad-response: .*more than 5 times/],
    ['a redirect to nowhere', /./, { status: 302 }, /^bad-response/],
  ])('on %s', async (_, where, reply, message) => {
    const { registry, image } = await signedImage();
    registry.intercept(({ url }) => (where.test(url) ? reply : undefined));
    expect(await failure(allEvidence(inspect(image.reference)))).toMatch(message);
  });

  it('on too many referrers', async () => {
    const { registry, image } = await signedImage();
    for (const index of times(200, Number)) {
      const referrer = registry.store.putManifest(image.repository, { annotations: { index: String(index) } });
      registry.store.addReferrer(image.repository, image.digest, referrer);
    }
    expect(await failure(inspect(image.reference).evidence())).toMatch(/more than 200 referrers/);
  });

  it.each([
    ['cosign.simplesigning.v1+json', [2e6], /more than 1 MB/],
    ['sigstore.bundle.v0.3+json', [60e6], /more than 50 MB/],
    ['sigstore.bundle.v0.3+json', times(5, () => 50e6), /more than 200 MB/],
  ])('on %s layers of %j bytes, which are not fetched', async (type, sizes, message) => {
    const { registry, image } = await signedImage({ form: 'legacy' });
    const layers = sizes.map((size) => ({ mediaType: `application/vnd.dev.${type}`, digest: SOME_DIGEST, size }));
    registry.store.addReferrer(
      image.repository,
      image.digest,
      registry.store.putManifest(image.repository, { layers }),
    );
    expect(await failure(allEvidence(inspect(image.reference)))).toMatch(message);
    expect(registry.requests.filter(({ url }) => url.includes(SOME_DIGEST))).toEqual([]);
  });

  it('on a refused connection', async () => {
    expect(await failure(inspect(`${await vacantHost()}/web:v1`).evidence())).toMatch(/^unreachable: .*was refused/);
  });
});

describe('registries that bend the rules', () => {
  it.each<[string, Reply]>([
    ['give no digest', {}],
    ['give an invalid digest', { headers: { 'docker-content-digest': '../../x' } }],
    ['do not know HEAD', { status: 405 }],
  ])('are read by GET when they %s', async (_, reply) => {
    const { registry, image, key } = await signedImage();
    registry.intercept(({ method }) => (method === 'HEAD' ? reply : undefined));
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
  });
});

describe('retries', () => {
  it.each<[string, () => Reply, number]>([
    ['a 503', () => ({ status: 503 }), 3],
    ['a reset', () => failWith('ECONNRESET'), 3],
    ['a 429 that asks for a short wait', () => ({ status: 429, headers: { 'retry-after': '0' } }), 3],
    ['a 429 that asks for more time than is left', () => ({ status: 429, headers: { 'retry-after': '3600' } }), 1],
    ['an unknown name', () => failWith('ENOTFOUND'), 1],
    ['a 400', () => ({ status: 400 }), 1],
  ])('tries again only where that may help: %s', async (_, reply, attempts) => {
    const { inspect, requests } = fakeNetwork(reply);
    expect(await failure(inspect(IMAGE).digest())).not.toBe('no failure');
    expect(requests).toHaveLength(attempts);
  });

  it('gets over a hiccup', async () => {
    const replies = [{ status: 502 }, RESOLVED];
    expect(
      await fakeNetwork(() => replies.shift()!)
        .inspect(IMAGE)
        .digest(),
    ).toBe(SOME_DIGEST);
  });

  it.each([
    [429, /^rate-limited/],
    [503, /^unreachable/],
  ])('leaves a registry alone for as long as its %i asks', async (status, reason) => {
    const { inspect, requests } = fakeNetwork(() => ({ status, headers: { 'retry-after': '120' } }));
    for (const name of ['a', 'b', 'c']) {
      expect(await failure(inspect(`registry.test/${name}`).digest())).toMatch(reason);
      inspect.advance(1.5 * MINUTE);
    }
    expect(requests.map(({ url }) => url.split('/')[4])).toEqual(['a', 'c']);
  });

  it.each([
    ['7', 7000],
    ['Thu, 01 Jan 1970 00:01:00 GMT', 50_000],
    ['Thu, 01 Jan 1970 00:00:01 GMT', 0],
    ['soon', undefined],
  ])('reads Retry-After: %s', (value, wait) => {
    const response = { status: 429, headers: { 'retry-after': value }, body: Buffer.alloc(0), truncated: false };
    expect(retryAfterMs(response, 10_000)).toBe(wait);
  });
});

describe('a host that is down', () => {
  it('is asked again after a while, or at once when told to', async () => {
    const { inspect, requests } = fakeNetwork(() => failWith('EHOSTUNREACH'));
    const attemptsAfter = async (terms = {}) => (await failure(inspect(IMAGE, terms).digest()), requests.length);
    expect([await attemptsAfter(), await attemptsAfter(), await attemptsAfter({ network: 'always' })]).toEqual([
      1, 1, 2,
    ]);
    inspect.advance(MINUTE);
    expect(await attemptsAfter()).toBe(3);
  });

  it('costs one timeout, however many images it has, and holds up no other host', async () => {
    const { inspect, origins } = fakeNetwork((url) => (url.host === 'dead.test' ? hang() : RESOLVED));
    const failures = times(40, (index) => failure(inspect(`dead.test/app${index}`, { timeoutMs: 300 }).digest()));
    expect(await inspect(IMAGE).digest()).toBe(SOME_DIGEST);
    expect([...new Set(await Promise.all(failures))]).toEqual([expect.stringMatching(/^timeout: dead.test .* 0.3 s/)]);
    expect(origins().filter((origin) => origin.includes('dead')).length).toBeLessThanOrEqual(MAX_CONCURRENT_REQUESTS);
  });

  it('costs one timeout when it is the name server that is silent', async () => {
    const resolver = vi.fn<Resolver>(hang);
    const { inspect } = fakeNetwork(undefined, { resolver });
    const failures = times(20, (index) => failure(inspect(`dead.test/app${index}`, { timeoutMs: 300 }).digest()));
    expect([...new Set(await Promise.all(failures))]).toEqual([expect.stringMatching(/^timeout: The name server/)]);
    expect(resolver).toHaveBeenCalledOnce();
  });

  it('is not what a look-up with little time makes of it', async () => {
    const asked = new EventEmitter();
    const resolver = vi.fn<Resolver>(async () => [PUBLIC_ADDRESS]);
    resolver.mockImplementationOnce(() => (asked.emit('first'), hang()));
    const { inspect } = fakeNetwork(undefined, { resolver });
    const hasty = failure(inspect('registry.test/hasty', { timeoutMs: 200 }).digest());
    await once(asked, 'first');
    expect(await inspect(IMAGE).digest()).toBe(SOME_DIGEST);
    expect(await hasty).toMatch(/^timeout/);
  });

  it('is not what a cancelled look-up makes of it', async () => {
    const cancel = new AbortController();
    const { inspect } = fakeNetwork(() =>
      cancel.signal.aborted ? RESOLVED : (cancel.abort(new Error('cancelled')), hang()),
    );
    await expect(inspect(IMAGE, { signal: cancel.signal }).digest()).rejects.toThrow('cancelled');
    expect(await inspect(IMAGE).digest()).toBe(SOME_DIGEST);
  });
});

it('sends a host only a few requests at a time', async () => {
  let [open, most] = [0, 0];
  const host = new EventEmitter();
  const full = once(host, 'full');
  const { inspect } = fakeNetwork(async () => {
    most = Math.max(most, ++open);
    if (open === MAX_CONCURRENT_REQUESTS) setImmediate(() => host.emit('full'));
    await full;
    open--;
    return RESOLVED;
  });
  await Promise.all(times(50, (index) => inspect(`registry.test/app${index}`).digest()));
  expect(most).toBe(MAX_CONCURRENT_REQUESTS);
});
