// However a path is spelled, it names one file: with spaces, in another letter case, and on any drive.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { type Client, connect, eventually, expectRules } from '../support/lsp';
import { namespace, pod, restrictedSpec } from '../support/manifests';
import { pathWithScript, runIn } from '../support/render';
import { needs } from '../support/system';

const WEB = 'My Apps/Web 1.yaml';
const HOST_POD = pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'shop' });
const FILES = {
  '.git/HEAD': '',
  '.podmit.yaml': { exclude: ['Vendor'] },
  'Shop.yaml': namespace('shop', { enforce: 'baseline' }),
  'Vendor/pod.yaml': HOST_POD,
  [WEB]: HOST_POD,
};

/** The Namespace's label makes it an error, so this shows that the file was taken as part of its project. */
const refusedAt = (file: string) => ({
  code: 1,
  findings: [{ path: file, rule: 'host-namespaces', severity: 'error' }],
});
const expectRefused = (client: Client, name: string) =>
  eventually(() => expect(client.diagnostics(name)).toMatchObject([{ code: 'host-namespaces', severity: 1 }]));

/** The URIs that have diagnostics. */
const shown = ({ published }: Client) =>
  [...new Map(published.map(({ uri, diagnostics }) => [uri, diagnostics.length]))].flatMap(([uri, count]) =>
    count > 0 ? [uri] : [],
  );

test('a path with spaces is checked and fixed, and is encoded in SARIF', async () => {
  const cwd = folder({ ...FILES, 'My Apps/bare 2.yaml': pod() });
  expect(await report(['check', path.normalize(WEB)], { cwd })).toMatchObject(refusedAt(WEB));
  expect((await podmit(['check', WEB, '--format', 'sarif'], { cwd })).stdout).toContain('"My%20Apps/Web%201.yaml"');
  await podmit(['fix', 'My Apps'], { cwd });
  expect(read(cwd, 'My Apps/bare 2.yaml')).toContain('runAsNonRoot');
});

test("a checkout with Windows' line ends matches a baseline that was written without them", async () => {
  const [cwd, baseline] = [folder(FILES), 'baseline.json'];
  await podmit(['check', '--write-baseline', baseline], { cwd });
  for (const name of ['.podmit.yaml', 'Shop.yaml', WEB, baseline])
    writeFiles(cwd, { [name]: read(cwd, name).replaceAll('\n', '\r\n') });
  expect(await report(['check'], { cwd })).toMatchObject(refusedAt(WEB));
  expect(await report(['check', '--baseline', baseline], { cwd })).toMatchObject({ code: 0, findings: [] });
});

describe('in another letter case', () => {
  beforeEach(() => needs('a disk that ignores case'));

  test("a file is checked once, under the disk's name", async () => {
    const cwd = folder(FILES);
    const spellings = [WEB.toUpperCase(), 'my apps', path.join(cwd, WEB).toLowerCase()];
    expect(await report(['check', ...spellings], { cwd })).toMatchObject(refusedAt(WEB));
    expect(await report(['check', cwd], { cwd: cwd.toLowerCase() })).toMatchObject(refusedAt(WEB));
  });

  test('an excluded file stays excluded', async () => {
    const { findings, stdout, stderr } = await report(['check', 'VENDOR/POD.YAML'], { cwd: folder(FILES) });
    expect(findings).toEqual([]);
    expect(stdout + stderr).toContain('Vendor/pod.yaml was not checked, because the config excludes it');
  });

  test('a file that git tracks is checked, although a pattern ignores it', async () => {
    const cwd = folder({ ...FILES, '.git/index': '', '.gitignore': 'My Apps' });
    const PATH = pathWithScript('git', `process.stdout.write('${WEB.toLowerCase()}\\0')`);
    expect(await report(['check'], { cwd, env: { PATH } })).toMatchObject(refusedAt(WEB));
  });

  test('a file that is written keeps its name', async () => {
    const cwd = folder({ 'Web.yaml': pod(), 'Baseline.json': '' });
    await podmit(['check', '--write-baseline', 'baseline.JSON'], { cwd });
    await podmit(['fix', 'WEB.yaml'], { cwd });
    expect(fs.readdirSync(cwd).sort()).toEqual(['Baseline.json', 'Web.yaml']);
    expect(read(cwd, 'Baseline.json') + read(cwd, 'Web.yaml')).toMatch(/run-as-non-root[^]*runAsNonRoot: true/);
  });

  test('a policy that the config names is read once', async () => {
    const broken = { apiVersion: 'kyverno.io/v1', kind: 'ClusterPolicy', metadata: { name: 'p' }, spec: { rules: 1 } };
    const check = (name: string) =>
      report(['check'], {
        cwd: folder({ '.podmit.yaml': { policies: [name] }, 'Rules/p.yaml': broken, [WEB]: pod() }),
      });
    const { findings } = await check('Rules');
    expect(findings).toContainEqual(expect.objectContaining({ path: 'Rules/p.yaml' }));
    expect((await check('rules')).findings).toEqual(findings);
  });

  test('a resource of an overlay is missing, as it is for a controller', async () => {
    const cwd = folder({ 'kustomization.yaml': { resources: [WEB.toLowerCase()] }, [WEB]: pod(restrictedSpec()) });
    const { code, whyNotRendered } = await runIn(cwd, ['check'], { PATH: pathWithScript('kustomize', '') });
    expect([code, whyNotRendered]).toEqual([3, [expect.stringContaining(`is spelled ${WEB} on the disk`)]]);
  });

  test("an editor's file is the project's, and its findings are shown once", async () => {
    const client = await connect(FILES);
    await client.run('podmit.checkWorkspace');
    await expectRefused(client, WEB);
    const other = client.uriOf(WEB).toLowerCase();
    await client.open(other, toYaml(HOST_POD));
    await expectRefused(client, other);
    expect(shown(client)).toEqual([other]);

    await client.touch('SHOP.YAML', namespace('shop', { enforce: 'privileged' }));
    await expectRules(client, other);
  });

  test("an editor's file stays excluded", async () => {
    const client = await connect(FILES);
    await client.open('VENDOR/pod.yaml');
    await client.open(WEB);
    await expectRefused(client, WEB);
    await expectRules(client, 'VENDOR/pod.yaml');
  });

  test('a file that is renamed to it is not there twice', async () => {
    const client = await connect(FILES);
    await client.run('podmit.checkWorkspace');
    await expectRefused(client, WEB);
    const renamed = 'My Apps/web 1.yaml';
    fs.rmSync(path.join(client.root, WEB));
    writeFiles(client.root, { [renamed]: HOST_POD });
    const changes = [WEB, renamed].map((name) => ({ uri: client.uriOf(name), type: name === WEB ? 3 : 1 }));
    await client.connection.sendNotification('workspace/didChangeWatchedFiles', { changes });
    await client.run('podmit.checkWorkspace');
    await eventually(() => expect(shown(client)).toEqual([client.uriOf(renamed)]));
  });
});

describe('a drive', () => {
  beforeEach(() => needs('Windows'));

  const withDrive = (text: string, spell: (letter: string) => string) =>
    text.replace(/\b([a-z]):(?=[\\/])/i, (_, letter: string) => spell(letter));

  test('is the same in either case on the command line', async () => {
    const cwd = folder(FILES);
    const lower = withDrive(cwd, (letter) => `${letter.toLowerCase()}:`);
    expect(await report(['check', '.', lower], { cwd })).toMatchObject(refusedAt(WEB));
    expect(await report(['check', '.', cwd], { cwd: lower })).toMatchObject(refusedAt(WEB));
  });

  test.each([
    ['C:', (letter: string) => `${letter}:`],
    ['c:', (letter: string) => `${letter.toLowerCase()}:`],
    ['C%3A', (letter: string) => `${letter}%3A`],
  ])("may be %s in a file's URI and c%%3A in its folder's", async (_, spell) => {
    const client = await connect(FILES);
    const uri = withDrive(pathToFileURL(path.join(client.root, WEB)).href, spell);
    await client.open(uri, toYaml(HOST_POD));
    await expectRefused(client, uri);
    await client.run('podmit.checkWorkspace');
    expect(shown(client)).toEqual([uri]);
  });
});

describe('on another drive', () => {
  beforeEach(() => needs('a second drive'));

  function projectOnOtherDrive() {
    fs.mkdirSync('test-results', { recursive: true });
    const root = fs.realpathSync.native(fs.mkdtempSync('test-results/project-'));
    onTestFinished(() => fs.rmSync(root, { recursive: true, maxRetries: 3 }));
    writeFiles(root, FILES);
    return root;
  }

  test('a project is named in full, and from its own root for a code host', async () => {
    const root = projectOnOtherDrive();
    expect(await report(['check', root])).toMatchObject(refusedAt(path.join(root, WEB).replaceAll('\\', '/')));
    expect((await podmit(['check', root, '--format', 'sarif'])).stdout).toContain('"My%20Apps/Web%201.yaml"');
  });

  test('a file is fixed', async () => {
    const root = projectOnOtherDrive();
    writeFiles(root, { 'bare.yaml': pod() });
    expect((await podmit(['fix', path.join(root, 'bare.yaml')])).code).toBe(0);
    expect(read(root, 'bare.yaml')).toContain('runAsNonRoot');
  });

  test("an editor's file belongs to its own project", async () => {
    const [client, file] = [await connect({}), path.join(projectOnOtherDrive(), WEB)];
    const uri = pathToFileURL(file).href;
    await client.open(uri, read(file));
    await expectRefused(client, uri);
  });

  test('a values file is outside the project', async () => {
    const helm = [{ chart: '.', values: [path.join(projectOnOtherDrive(), 'Shop.yaml')] }];
    const cwd = folder({ '.podmit.yaml': { helm }, 'Chart.yaml': { apiVersion: 'v2', name: 'a', version: '1.0.0' } });
    const { whyNotRendered } = await runIn(cwd, ['check'], { PATH: pathWithScript('helm', '') });
    expect(whyNotRendered).toEqual([expect.stringContaining('is outside the project')]);
  });
});
