// Each way to install Podmit gives a product that runs outside the checkout. Those from git take the last commit.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { folder, read, writeFiles } from '../support/folder';
import { BARE_SPEC, namespace, pod } from '../support/manifests';
import { generateKey, startRegistry } from '../support/registry';

/** Resolves for any exit code. npm's own variables would tie a nested npm to this checkout. */
async function run(cwd: string, program: string, args: string[], more: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(?:package|lifecycle|config_local)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), ...more };
  const { code = 0, stdout, stderr } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => error);
  return { code, stdout: stdout as string, stderr };
}

/** Verifying an image loads the parts of the command that are loaded on demand. */
async function expectWorkingInstall(source: string) {
  const [registry, key] = [await startRegistry(), generateKey()];
  onTestFinished(() => registry.close());
  const image = registry.push('web:v1');
  await registry.sign(image, key);
  const cwd = folder({
    'package.json': '{}',
    '.podmit.yaml': { images: { trust: [{ images: ['*'], key: key.pem, requireLog: false }] } },
    'web.yaml': pod({ containers: [{ name: 'web', image: image.reference }] }),
  });
  expect(await run(cwd, 'npm', ['install', '--no-audit', '--no-fund', source])).toMatchObject({ code: 0 });
  expect(fs.readdirSync(path.join(cwd, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual(['podmit']);
  expect(await run(cwd, 'node_modules/.bin/podmit', ['check', '--images', 'web.yaml'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/run-as-non-root[^]*1 verified/),
  });
}

test('the tarball of npm pack', async () => {
  const out = folder();
  expect(await run('.', 'npm', ['pack', '--pack-destination', out])).toMatchObject({ code: 0 });
  await expectWorkingInstall(path.join(out, fs.readdirSync(out)[0]!));
});

test('npm install from git', async () => {
  await expectWorkingInstall(`git+${pathToFileURL('.').href}`);
});

test('npm install --global from git', async () => {
  const prefix = folder();
  const args = ['install', '--global', '--install-links', '--prefix', prefix, `git+${pathToFileURL('.').href}`];
  expect(await run(prefix, 'npm', args)).toMatchObject({ code: 0 });
  expect(await run(folder({ 'web.yaml': pod() }), path.join(prefix, 'bin/podmit'), ['check'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('run-as-non-root'),
  });
});

test('the pre-commit hooks', async () => {
  const rev = (await run('.', 'git', ['rev-parse', 'HEAD'])).stdout.trim();
  const cwd = folder({ 'web.yaml': pod() });
  const hooks = ['podmit', 'podmit-fix'].map((id) => ({ id, language_version: 'system' }));
  writeFiles(cwd, { '.pre-commit-config.yaml': { repos: [{ repo: path.resolve('.'), rev, hooks }] } });
  await run(cwd, 'git', ['init']);
  await run(cwd, 'git', ['add', '.']);
  const env = { PRE_COMMIT_HOME: folder() };
  expect(await run(cwd, 'pre-commit', ['run'], env)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/podmit check\.+Failed[^]*run-as-non-root[^]*Fixed 1 workload/),
  });
  await run(cwd, 'git', ['add', '.']);
  expect(await run(cwd, 'pre-commit', ['run'], env)).toMatchObject({ code: 0 });

  // Only the Namespace is in this commit, and it is another file that is refused.
  writeFiles(cwd, { 'agent.yaml': pod({ ...BARE_SPEC, hostPID: true }, { namespace: 'agents' }) });
  await run(cwd, 'git', ['add', '.']);
  await run(cwd, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@example.test', 'commit', '-m', 'Add']);
  writeFiles(cwd, { 'namespace.yaml': namespace('agents', { enforce: 'baseline' }) });
  await run(cwd, 'git', ['add', '.']);
  expect(await run(cwd, 'pre-commit', ['run', 'podmit'], env)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/agent\.yaml[^]*host-namespaces/),
  });
});

test('the .vsix is small, and holds what its manifest names', async () => {
  const vsix = path.join(folder(), 'podmit.vsix');
  expect(await run('.', 'npm', ['run', 'package', '--', '--out', vsix])).toMatchObject({ code: 0 });
  expect(fs.statSync(vsix).size).toBeLessThan(1_500_000);

  const named = [...read('package.json').matchAll(/"(?:\.\/)?((?:dist|media|schemas)\/[^" ]+)"/g)].map(
    ([, file]) => file,
  );
  const listed = (await run('.', 'npx', ['vsce', 'ls', '--no-dependencies'])).stdout.split('\n');
  expect(named).toContain('media/icon.png');
  expect(listed).toEqual(expect.arrayContaining([...named, 'dist/THIRD-PARTY-NOTICES.txt', 'LICENSE']));
});
