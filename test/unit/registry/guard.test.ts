// Every host here is imaginary: the resolver and the transport are fakes, and no connection is made.
import { describe, expect, it } from 'vitest';
import {
  challenge,
  failWith,
  fakeNetwork,
  PUBLIC_ADDRESS,
  redirect,
  RESOLVED,
  SOME_DIGEST,
} from '../../support/registry/fake-network';
import { failure } from '../../support/registry/inspect';

const REGISTRY = 'https://registry.test';
const IMAGE = 'registry.test/web:v1';

const METADATA_HOSTS = [
  '169.254.169.254',
  '169.254.170.2:8080',
  '0xa9.0xfe.0xa9.0xfe',
  '2852039166:443',
  '[fe80::1]',
  '[::ffff:169.254.169.254]',
  '[64:ff9b::a9fe:a9fe]',
  '[fd00:ec2::254]',
  '100.100.100.200',
  '168.63.129.16',
  'METADATA.google.internal',
  'points-there.test',
  'also-points-there.test',
];
const LOOPBACK_HOSTS = [
  '127.0.0.1:6443',
  '127.9.9.9',
  '0.0.0.0',
  '[::1]',
  '[::ffff:7f00:1]',
  'localhost',
  'a.localhost.',
  'home.test',
];
const names = {
  'points-there.test': ['169.254.169.254'],
  'also-points-there.test': [PUBLIC_ADDRESS, 'fe80::1%eth0'],
  'home.test': [PUBLIC_ADDRESS, '127.0.0.1'],
};

describe.each([
  { way: 'a redirect', reply: redirect },
  { way: 'a token realm', reply: (url: string) => challenge(`Bearer realm="${url}"`) },
])('$way from a public registry', ({ reply }) => {
  async function follow(url: string, options = {}) {
    const network = fakeNetwork(() => reply(url), { names, ...options });
    const message = await failure(network.inspect(IMAGE).digest());
    expect(network.origins()).toEqual([REGISTRY]);
    return message;
  }

  it.each([...METADATA_HOSTS, 'metadata.google.internal.', 'metadata'])('cannot lead to %s', async (host) => {
    expect(await follow(`https://${host}/x`)).toMatch(/^host-not-allowed: .*registry.test points.*metadata address/);
  });

  it.each(LOOPBACK_HOSTS)('cannot lead to %s', async (host) => {
    expect(await follow(`https://${host}/x`)).toMatch(/^host-not-allowed: .*on this machine/);
  });

  it('cannot lead to plain HTTP, or to another protocol', async () => {
    expect(await follow('http://registry.test/x')).toMatch(/^host-not-allowed: .*insecure registries/);
    expect(await follow('file:///etc/hosts')).toMatch(/^host-not-allowed/);
    expect(await follow('https://[')).toMatch(/^bad-response/);
  });

  it('cannot lead beyond the allowed hosts', async () => {
    const message = await follow('https://cdn.test/x', { allowedHosts: ['registry.test'] });
    expect(message).toMatch(/^host-not-allowed: cdn.test.* podmit.images.allowedHosts/);
  });
});

describe('an image name', () => {
  it.each(METADATA_HOSTS)('cannot be on %s, even when that is allowed and named insecure', async (host) => {
    const { inspect, requests } = fakeNetwork(undefined, { names, allowedHosts: ['*'], insecureRegistries: ['*'] });
    expect(await failure(inspect(`${host}/web:v1`).digest())).toMatch(/^host-not-allowed: .*metadata address/);
    expect(requests).toEqual([]);
  });

  it('is reached only at the addresses that were checked', async () => {
    const { inspect, requests } = fakeNetwork();
    await inspect(IMAGE).digest();
    expect(requests).toMatchObject([{ addresses: [PUBLIC_ADDRESS] }]);
  });

  it("goes to Docker Hub's API host when it names no registry", async () => {
    const { inspect, requests } = fakeNetwork();
    await inspect('nginx').digest();
    expect(requests).toMatchObject([{ url: 'https://registry-1.docker.io/v2/library/nginx/manifests/latest' }]);
  });

  it('with an impossible port is unknown', async () => {
    expect(await failure(fakeNetwork().inspect('registry.test:99999/web').digest())).toMatch(/^unreachable/);
  });

  it('on loopback may redirect to loopback', async () => {
    const { inspect } = fakeNetwork((url) => (url.port === '5000' ? redirect('http://127.0.0.1:9000/x') : RESOLVED));
    expect(await inspect('localhost:5000/web:v1').digest()).toBe(SOME_DIGEST);
  });
});

describe('allowed hosts', () => {
  it.each([
    ['registry.test', 'registry.test:5000', true],
    ['REGISTRY.test:5000', 'registry.test:5000', true],
    ['registry.test:443', 'registry.test', true],
    ['other.test, *.test', 'a.registry.test', true],
    ['[2001:db8::1]:*', '[2001:db8::1]:5000', true],
    ['registry.test:5000', 'registry.test', false],
    ['registry.test', 'registry.test.evil.test', false],
    ['registry.test', 'evil-registry.test', false],
    ['a.registry.test', 'a-registry.test', false],
    ['registry.test/web', 'registry.test', false],
  ])('"%s" admits %s: %s', async (patterns, host, admitted) => {
    const { inspect, requests } = fakeNetwork(undefined, { env: { PODMIT_ALLOWED_HOSTS: patterns } });
    expect(await failure(inspect(`${host}/web`).digest())).toMatch(
      admitted ? 'no failure' : /not in PODMIT_ALLOWED_HOSTS/,
    );
    expect(requests).toHaveLength(admitted ? 1 : 0);
  });

  it('must be in both the variable and the setting, or else their names are not even resolved', async () => {
    const { inspect, resolved } = fakeNetwork(undefined, {
      env: { PODMIT_ALLOWED_HOSTS: 'a.test,both.test' },
      allowedHosts: ['b.test', 'both.test'],
    });
    for (const host of ['a.test', 'b.test', 'both.test']) await failure(inspect(`${host}/web`).digest());
    expect(resolved).toEqual(['both.test']);
  });
});

describe('plain HTTP', () => {
  const plainOnly = (url: URL) => (url.protocol === 'https:' ? failWith('EPROTO') : RESOLVED);

  it.each(['registry.test', 'home.test'])('is never tried for %s', async (host) => {
    const { inspect, origins } = fakeNetwork(plainOnly, { names: { 'home.test': ['127.0.0.1'] } });
    expect(await failure(inspect(`${host}/web`).digest())).toMatch(/^unreachable: .*insecure registries/);
    expect(origins()).toEqual([`https://${host}`]);
  });

  it.each(['localhost:5000', '[::1]:5000', 'named.test:5000'])('is the remembered fallback for %s', async (host) => {
    const { inspect, origins } = fakeNetwork(plainOnly, { insecureRegistries: ['named.test:5000'] });
    await inspect(`${host}/a`).digest();
    inspect.advance(60_000);
    await inspect(`${host}/b`).digest();
    expect(origins()).toEqual([`https://${host}`, `http://${host}`, `http://${host}`]);
  });

  it('does not hide an untrusted certificate', async () => {
    const { inspect } = fakeNetwork((url) => (url.protocol === 'https:' ? failWith('CERT_HAS_EXPIRED') : RESOLVED));
    expect(await failure(inspect('localhost:5000/web').digest())).toMatch(/certificate .* has expired/);
  });

  it('is not provoked by the failure of another host', async () => {
    const { inspect, origins } = fakeNetwork((url) =>
      url.port ? redirect('https://cdn.test/x') : failWith('ECONNREFUSED'),
    );
    expect(await failure(inspect('localhost:5000/web').digest())).toMatch(/cdn.test was refused/);
    expect(origins()).toEqual(['https://localhost:5000', 'https://cdn.test']);
  });
});
