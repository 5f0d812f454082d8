// What only a whole process shows: Node reads NODE_EXTRA_CA_CERTS at start, and an open socket keeps it from ending.
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { report } from '../support/command';
import { folder, read } from '../support/folder';
import { generateKey, hang, tokenAuth, vacantHost } from '../support/registry';
import { createAuthority, loopbackTls } from '../support/registry/authority';
import { filesIn } from '../support/registry/files';
import { registryForTest } from '../support/registry/inspect';
import { projectOf, statuses, trusting } from '../support/registry/project';
import { startProxy, withoutProxies } from '../support/registry/proxy';

const authority = await createAuthority('private');
const tls = await loopbackTls(authority);
const PRIVATE_CA = { NODE_EXTRA_CA_CERTS: path.join(folder({ 'ca.pem': authority.pem }), 'ca.pem') };

/** A registry with a signed image, and a way to verify it that gives the status and any message in one line. */
async function setUp(options: { tls?: typeof tls } = {}) {
  const registry = await registryForTest(options);
  const [image, key] = [registry.push('web:v1'), generateKey()];
  await registry.sign(image, key);
  const cwd = projectOf(image.reference, trusting(key));
  const verify = async (env: Record<string, string> = {}, flags: string[] = []) => {
    const run = await report(['verify', ...flags], { cwd, env: { ...withoutProxies(), ...env } });
    expect(run.stderr).toBe('');
    return [...statuses(run), ...run.findings.map(({ message }) => message)].join(': ');
  };
  return { registry, verify };
}

describe('a registry under a private authority', () => {
  it('is trusted only through NODE_EXTRA_CA_CERTS', async () => {
    const { verify } = await setUp({ tls });
    expect(await verify(PRIVATE_CA)).toBe('verified');
    expect(await verify()).toMatch(/^unknown unreachable: .* set NODE_EXTRA_CA_CERTS/);
  });

  it('is not trusted by --insecure-registry, which only allows plain HTTP', async () => {
    const { registry, verify } = await setUp({ tls });
    expect(await verify({}, ['--insecure-registry', registry.host])).toMatch(/^unknown unreachable: .*not trusted/);
    expect(registry.requests).toEqual([]);
  });
});

describe('a proxy', () => {
  it('is taken from HTTPS_PROXY with its login, and its tunnels are reused', async () => {
    const [{ registry, verify }, proxy] = [await setUp({ tls }), await startProxy()];
    expect(await verify({ ...PRIVATE_CA, HTTPS_PROXY: `http://user:pass@${proxy.host}` })).toBe('verified');
    expect(proxy.seen[0]).toMatchObject({
      url: registry.host,
      headers: { 'proxy-authorization': `Basic ${btoa('user:pass')}` },
    });
    expect(proxy.seen.length).toBeLessThan(registry.requests.length);
    expect(registry.requests.filter(({ headers }) => headers['proxy-authorization'])).toEqual([]);
  });

  it('does not keep the certificate from being compared with the address', async () => {
    const { verify } = await setUp({ tls: await loopbackTls(authority, { type: 'dns', value: 'localhost' }) });
    const env = { ...PRIVATE_CA, HTTPS_PROXY: `http://${(await startProxy()).host}` };
    expect(await verify(env)).toMatch(/^unknown unreachable: .*for another name/);
  });

  it('is passed by for NO_PROXY', async () => {
    const [{ verify }, proxy] = [await setUp({ tls }), await startProxy()];
    expect(await verify({ ...PRIVATE_CA, HTTPS_PROXY: proxy.host, NO_PROXY: '127.0.0.1' })).toBe('verified');
    expect(proxy.seen).toEqual([]);
  });

  it('cannot answer for the registry, and gets no plain HTTP that is meant for loopback', async () => {
    const { verify } = await setUp();
    const proxy = await startProxy('HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n');
    expect(await verify({ HTTPS_PROXY: `http://${proxy.host}`, HTTP_PROXY: `http://${proxy.host}` })).toBe('verified');
    expect(proxy.seen.map(({ method }) => method)).toEqual(['CONNECT']);
  });

  it('does not keep the command from ending by never answering', async () => {
    const [{ verify }, proxy] = [await setUp({ tls }), await startProxy('')];
    expect(await verify({ HTTPS_PROXY: `http://${proxy.host}` }, ['--timeout', '0.5'])).toMatch(/^unknown timeout/);
  });
});

describe('a private registry', () => {
  const LOGIN = 'robot:s3cret';

  it('needs a docker login, which stays out of the cache', async () => {
    const { registry, verify } = await setUp();
    registry.intercept(tokenAuth({ login: LOGIN, token: 't0ken' }));
    expect(await verify()).toMatch(new RegExp(`^unknown denied: .* run docker login ${registry.host}\\.$`));

    const auths = { [registry.host]: { auth: btoa(LOGIN) } };
    const env = { DOCKER_CONFIG: folder({ 'config.json': JSON.stringify({ auths }) }), PODMIT_CACHE_DIR: folder() };
    expect(await verify(env)).toBe('verified');
    const cached = filesIn(env.PODMIT_CACHE_DIR).map((file) => read(file));
    expect(cached).not.toEqual([]);
    expect(cached.join()).not.toMatch(new RegExp(`s3cret|t0ken|${btoa(LOGIN)}`));
  });
});

it('asks nothing of a host outside PODMIT_ALLOWED_HOSTS, even one named as insecure', async () => {
  const { registry, verify } = await setUp();
  const said = await verify({ PODMIT_ALLOWED_HOSTS: await vacantHost() }, ['--insecure-registry', registry.host]);
  expect(said).toMatch(/^unknown host-not-allowed: .*PODMIT_ALLOWED_HOSTS/);
  expect(registry.requests).toEqual([]);
});

it('gives up on a silent registry at --timeout', async () => {
  const { registry, verify } = await setUp();
  registry.intercept(hang);
  expect(await verify({}, ['--timeout', '0.5'])).toMatch(/^unknown timeout: .* within 0\.5 s/);
});
