import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { folder, read, writeFiles } from '../../support/folder';
import { basicAuth, serve, tokenAuth, type Interceptor } from '../../support/registry';
import { challenge, fakeNetwork, redirect, RESOLVED } from '../../support/registry/fake-network';
import { filesIn } from '../../support/registry/files';
import { byKey, failure, outcomes, signedImage, testInspector } from '../../support/registry/inspect';

const LOGIN = 'robot:pässword:1';
const ENCODED = Buffer.from(LOGIN).toString('base64');
/** The interceptors compare bytes. */
const ON_THE_WIRE = atob(ENCODED);

/** A home with a Docker config, and on PATH a helper `test` that notes each server asked for and prints `answer`. */
function homeWith(config: object, answer: unknown = 'credentials not found in native keychain') {
  const dir = folder({
    'config.json': JSON.stringify(config),
    asked: '',
    'helper.cjs': `const fs = require('fs');
      fs.appendFileSync(__dirname + '/asked', process.argv[2] + ' ' + fs.readFileSync(0) + '\\n');
      console.log(${JSON.stringify(typeof answer === 'string' ? answer : JSON.stringify(answer))});`,
  });
  const command = `"${process.execPath}" "${path.join(dir, 'helper.cjs')}"`;
  if (process.platform === 'win32') writeFiles(dir, { 'docker-credential-test.cmd': `@${command} %*` });
  else fs.writeFileSync(path.join(dir, 'docker-credential-test'), `#!/bin/sh\nexec ${command} "$@"`, { mode: 0o755 });
  const env = { ...process.env, DOCKER_CONFIG: dir, PATH: `${dir}${path.delimiter}${process.env.PATH}` };
  return { dir, env, asked: () => read(dir, 'asked').split('\n').filter(Boolean) };
}

async function guarded(interceptor: Interceptor) {
  const signed = await signedImage();
  signed.registry.intercept(interceptor);
  return { ...signed, host: signed.registry.host };
}

describe('anonymous first', () => {
  it('asks no helper about a public image, and uses one token throughout', async () => {
    const { registry, image, key } = await guarded(tokenAuth());
    const { env, asked } = homeWith({ credsStore: 'test' });
    expect(await outcomes(testInspector({ env })(image.pinned), byKey(key))).toEqual(['verified']);
    expect(asked()).toEqual([]);
    expect(registry.requests.map(({ url }) => url).filter((url) => url.startsWith('/token'))).toEqual([
      '/token?scope=repository%3Ashop%2Fweb%3Apull&service=test',
    ]);
  });

  it('renews a token that is no longer accepted', async () => {
    const { registry, image } = await guarded(tokenAuth({ token: 'first' }));
    const inspected = testInspector()(image.reference);
    await inspected.digest();
    registry.intercept(tokenAuth({ token: 'second' }));
    expect(await inspected.evidence()).toHaveLength(1);
  });

  it.each([401, 403, 429])('logs in when the anonymous token gets a %i', async (status) => {
    const { env } = homeWith({ auths: { 'registry.test': { auth: ENCODED } } });
    const { inspect } = fakeNetwork(
      (url, { headers: { authorization } }) => {
        if (url.host === 'auth.test') return { body: JSON.stringify({ token: authorization ? 'member' : 'guest' }) };
        if (authorization === 'Bearer guest') return { status, headers: { 'retry-after': '3600' } };
        return authorization ? RESOLVED : challenge('Basic, Bearer realm="https://auth.test"');
      },
      { env: { DOCKER_CONFIG: env.DOCKER_CONFIG } },
    );
    expect(await failure(inspect('registry.test/web').digest())).toBe('no failure');
  });
});

describe('stored logins', () => {
  it.each<[string, Interceptor, object]>([
    ['a password for a token', tokenAuth({ login: ON_THE_WIRE }), { auth: ENCODED }],
    ['a password for Basic', basicAuth(ON_THE_WIRE), { username: 'robot', password: 'pässword:1' }],
    [
      'an identity token',
      tokenAuth({ identityToken: 'refresh+me' }),
      { auth: btoa('x:'), identitytoken: 'refresh+me' },
    ],
    ['a registry token', tokenAuth({ login: 'other', token: 'as-is' }), { registrytoken: 'as-is' }],
  ])('uses %s, and keeps no secret on disk', async (_, interceptor, entry) => {
    const { host, image, key } = await guarded(interceptor);
    const [{ env }, cacheDir] = [homeWith({ auths: { [host]: entry } }), folder()];
    expect(await outcomes(testInspector({ env, cacheDir })(image.reference), byKey(key))).toEqual(['verified']);
    const stored = filesIn(cacheDir)
      .map((file) => read(file))
      .join();
    for (const secret of ['pässword', ENCODED, 'refresh+me', 'as-is', 'registry-token'])
      expect(stored).not.toContain(secret);
  });

  it.each([
    ['REGISTRY_AUTH_FILE', 'auth.json', 'auth.json'],
    ['XDG_RUNTIME_DIR', 'containers/auth.json', ''],
    ['XDG_CONFIG_HOME', 'containers/auth.json', ''],
  ])("finds Podman's file by %s, and in it the longest namespace", async (variable, file, value) => {
    const { host, image } = await guarded(basicAuth(ON_THE_WIRE));
    const wrong = { auth: btoa('wrong:login') };
    const auths = { [host]: wrong, [`${host}/shop`]: { auth: ENCODED }, [`${host}/shop/we`]: wrong };
    const env = { ...process.env, [variable]: path.join(folder({ [file]: JSON.stringify({ auths }) }), value) };
    expect(await testInspector({ env })(image.reference).digest()).toBe(image.digest);
  });

  it.each([
    ['https://index.docker.io/v1/', 'acme/web', true],
    ['docker.io', 'index.docker.io/acme/web', true],
    ['https://registry.test/v2/', 'Registry.test/web', true],
    ['registry.test', 'registry.test:5000/web', false],
    ['registry.test', 'registry.test.evil.test/web', false],
  ])('offers the login for %s to %s: %s', async (server, reference, offered) => {
    const { dir } = homeWith({ auths: { [server]: { auth: ENCODED } } });
    const { inspect, requests } = fakeNetwork(() => challenge('Basic'), { env: { DOCKER_CONFIG: dir } });
    await failure(inspect(reference).digest());
    expect(requests.some(({ headers }) => headers.authorization)).toBe(offered);
  });

  it('says what to do without one, and takes it up as soon as there is one', async () => {
    const { host, image } = await guarded(tokenAuth({ login: ON_THE_WIRE }));
    const { dir, env } = homeWith({});
    const inspect = testInspector({ env });
    const attempt = (auth?: string) => {
      writeFiles(dir, {
        'config.json': auth === 'broken' ? `{"auths":${ENCODED}` : JSON.stringify({ auths: { [host]: { auth } } }),
      });
      return failure(inspect(image.reference).digest());
    };
    expect(await attempt()).toBe(
      `denied: ${host} denied access to shop/web (HTTP 401). Check the name, or run docker login ${host}.`,
    );
    expect(await attempt('broken')).toMatch(/config.json is not a valid configuration\. Check/);
    expect(await attempt(btoa('wrong:login'))).toMatch(/did not accept the stored login/);
    expect(await attempt(ENCODED)).toBe('no failure');
  });
});

describe('credential helpers', () => {
  it('asks the one named for the host, once for all its images', async () => {
    const { registry, host, image } = await guarded(tokenAuth({ login: 'robot:secret' }));
    const { env, asked } = homeWith(
      { credsStore: 'other', credHelpers: { [host]: 'test' } },
      { Username: 'robot', Secret: 'secret' },
    );
    const inspect = testInspector({ env });
    await Promise.all([image, registry.push('other:v1')].map(({ reference }) => inspect(reference).evidence()));
    expect(asked()).toEqual([`get ${host}`]);
  });

  it('takes an identity token from the store', async () => {
    const { image } = await guarded(tokenAuth({ identityToken: 'refresh' }));
    const { env } = homeWith({ credsStore: 'test' }, { Username: '<token>', Secret: 'refresh' });
    expect(await testInspector({ env })(image.reference).digest()).toBe(image.digest);
  });

  it('asks about Docker Hub by the name that Docker uses', async () => {
    const {
      env: { DOCKER_CONFIG, PATH },
      asked,
    } = homeWith({ credsStore: 'test' });
    const { inspect } = fakeNetwork(() => challenge('Basic'), { env: { DOCKER_CONFIG, PATH } });
    expect(await failure(inspect('acme/web').digest())).toMatch(/401\)\. .* docker login docker.io\.$/);
    expect(asked()).toEqual(['get https://index.docker.io/v1/']);
  });

  it.each([
    ['absent', /: docker-credential-absent is not on PATH\. /],
    ['test', /: docker-credential-test failed\. /],
    ['../test', /name of the credential helper is not valid/],
  ])('reports the helper "%s" without quoting it', async (credsStore, message) => {
    const { image } = await guarded(basicAuth(ON_THE_WIRE));
    const { env } = homeWith({ credsStore }, 'panic: secret');
    const said = await failure(testInspector({ env })(image.reference).digest());
    expect(said).toMatch(message);
    expect(said).not.toContain('panic');
  });

  it('gives up on one that never answers', async () => {
    const {
      dir,
      env: { DOCKER_CONFIG, PATH },
    } = homeWith({ credsStore: 'test' });
    writeFiles(dir, { 'helper.cjs': 'setTimeout(() => {}, 5000)' });
    const { inspect } = fakeNetwork(() => challenge('Basic'), { env: { DOCKER_CONFIG, PATH } });
    expect(await failure(inspect('registry.test/web', { timeoutMs: 500 }).digest())).toMatch(
      /^timeout: docker-credential-test/,
    );
  });
});

describe('redirects', () => {
  it('carry no token to another origin', async () => {
    const { registry, image, key } = await signedImage();
    const storage = await serve((request) => registry.store.answer(request));
    registry.intercept(
      (request, next) =>
        tokenAuth()(request, next) ??
        (request.url.includes('/blobs/') ? redirect(`http://${storage.host}${request.url}`) : undefined),
    );
    expect(await outcomes(testInspector()(image.reference), byKey(key))).toEqual(['verified']);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
    await storage.close();
  });

  it('lead from a vanity name to a registry that gives its own anonymous token', async () => {
    const { registry, image, key } = await guarded(tokenAuth());
    const vanity = await serve(({ url }) => redirect(`http://${registry.host}${url}`));
    onTestFinished(vanity.close);
    const { env, asked } = homeWith({ credsStore: 'test' });
    const inspected = testInspector({ env })(image.reference.replace(registry.host, vanity.host));
    expect(await outcomes(inspected, byKey(key))).toEqual(['verified']);
    expect(registry.requests.filter(({ url }) => url.startsWith('/token'))).toHaveLength(1);
    expect(vanity.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    expect(asked()).toEqual([]);
  });

  it.each<[string, object, string]>([
    ['a password from the token service', { auth: ENCODED }, 'auth.test'],
    ['an identity token from the token service', { identitytoken: 'refresh' }, 'auth.test'],
    ["a login to the target's own token service", { auth: ENCODED }, 'registry.test'],
  ])('do not carry %s', async (_, entry, redirecting) => {
    const { dir } = homeWith({ auths: { 'registry.test': entry } });
    const { inspect, requests } = fakeNetwork(
      (url) => {
        if (url.host === redirecting) return redirect('https://elsewhere.test/');
        return challenge(`Bearer realm="https://${url.host === 'registry.test' ? 'auth' : 'elsewhere'}.test/"`);
      },
      { env: { DOCKER_CONFIG: dir } },
    );
    expect(await failure(inspect('registry.test/web').digest())).not.toBe('no failure');
    const carried = requests
      .filter(({ url }) => url.includes('elsewhere'))
      .map(({ headers, body }) => headers.authorization ?? body);
    expect(new Set(carried)).toEqual(new Set([undefined]));
  });
});

it('asks a token service for no more than pull, and accepts only a token from it', async () => {
  const { inspect, requests } = fakeNetwork((url) =>
    url.host === 'auth.test'
      ? { body: '{"token":"a\\r\\nb"}' }
      : challenge('Bearer realm="https://auth.test",scope="repository:web:push,pull"'),
  );
  expect(await failure(inspect('registry.test/web').digest())).toMatch(/^bad-response: auth.test gave no token/);
  expect(new URL(requests[1]!.url).searchParams.get('scope')).toBe('repository:web:pull');
});
