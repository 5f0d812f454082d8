// Registries that behave as hosted ones are reported to.
import { describe, expect, it } from 'vitest';
import { statusOf, verdict } from '../../support/policy';
import { generateKey, hang } from '../../support/registry';
import { byKey, outcomes, registryForTest, signedImage, testInspector } from '../../support/registry/inspect';

function trusting({ pem }: { pem: string }) {
  const source = { span: { start: 0, end: 0 }, message: 'The trust rule' };
  const rule = {
    images: ['*'],
    key: { pem, name: 'key.pub' },
    requireLog: false,
    annotations: {},
    mode: 'enforce',
    source,
  } as const;
  return { images: { trust: [rule] } };
}

describe.each(['legacy', 'bundle'] as const)('a failed call for referrers, with a %s signature', (form) => {
  it('hides no good signature, proves no other signer wrong, and is not cached', async () => {
    // A registry without the API has its referrers under the fallback tag.
    const registry = await registryForTest({ referrersApi: false });
    const [image, key] = [registry.push('shop/web:v1'), generateKey()];
    await registry.sign(image, key, { form });
    registry.intercept(({ url }) => (url.includes('/referrers/') ? { status: 403 } : undefined));

    expect(statusOf(await verdict([], image, trusting(key)))).toBe('verified');
    expect(statusOf(await verdict([], image, trusting(generateKey())))).toBe('unknown denied');
    registry.intercept();
    expect(statusOf(await verdict([], image, trusting(generateKey())))).toBe('rejected other-signer');
  });
});

it.each([/sha256-|referrers/, /./])('a stored login is tried where strangers get 404 for %s', async (hidden) => {
  const { registry, image, key } = await signedImage();
  registry.intercept(({ url, headers }) => {
    if (headers.authorization === `Basic ${btoa('user:secret')}`) return undefined;
    if (url === '/v2/') return { status: 401, headers: { 'www-authenticate': 'Basic realm="test"' } };
    return hidden.test(url) ? { status: 404 } : undefined;
  });
  const DOCKER_AUTH_CONFIG = JSON.stringify({ auths: { [registry.host]: { auth: btoa('user:secret') } } });
  const inspect = testInspector({ env: { ...process.env, DOCKER_AUTH_CONFIG } });
  expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
});

it('a limit with no Retry-After is waited out', async () => {
  const { registry, image, key } = await signedImage();
  let refusals = 3;
  registry.intercept(() => (refusals-- > 0 ? { status: 429 } : undefined));
  expect(await outcomes(testInspector()(image.reference), byKey(key))).toEqual(['verified']);
});

it('stalled repositories do not hold up a healthy one on the same host', async () => {
  const { registry, image, key } = await signedImage();
  registry.intercept(({ url }) => (url.includes('/stalled-') ? hang() : undefined));
  const [inspect, cancel] = [testInspector(), new AbortController()];
  const stalled = Array.from({ length: 10 }, (_, n) =>
    inspect(`${registry.host}/stalled-${n}:v1`, { signal: cancel.signal, timeoutMs: 600_000 }).digest(),
  );
  const settled = Promise.allSettled(stalled);
  expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
  cancel.abort();
  await settled;
});
