// Git repositories and OCI artifacts as the sources of Flux, Argo CD and Kustomize, with the real git.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { tarball, webChart } from '../support/chart-repository';
import { folder, toYaml, writeFiles } from '../support/folder';
import { asCloneOf, git, startGitServer } from '../support/git-server';
import {
  application,
  fluxKustomization,
  GIT,
  gitopsProject,
  HARDENED,
  helmRelease,
  object,
  source,
  within,
} from '../support/gitops';
import { deployment, restrictedSpec } from '../support/manifests';
import { startRegistry } from '../support/registry';
import { contentsOf } from '../support/render';

const server = await startGitServer();
const registry = await startRegistry();
afterAll(() => Promise.all([server.close(), registry.close()]));
afterEach(() => {
  server.intercept();
  server.requests.length = 0;
});

const workload = (name: string, spec: object = restrictedSpec()) => ({ ...deployment(spec), metadata: { name } });
const refused = (name: string) => workload(name, { ...restrictedSpec(), hostPID: true });

/** The workload in `deploy` is named for the commit. */
const vendor = server.repository('vendor');
const first = vendor.commit(
  { 'deploy/web.yaml': workload('one'), 'deploy/kustomization.yaml': { resources: ['web.yaml'] } },
  { tag: 'v1.0.0' },
);
vendor.commit({ 'deploy/web.yaml': workload('two'), ...within('chart', webChart()) }, { tag: 'v1.1.0' });
git(vendor.cwd, 'branch', 'master');
vendor.commit({ 'deploy/web.yaml': refused('three') }, { tag: 'v2.0.0' });

function clone(files: Record<string, unknown>, env?: Record<string, string>) {
  const project = gitopsProject(files, env);
  asCloneOf(project.cwd, GIT);
  return project;
}

const kustomizationOf = (kind: string, at = './deploy', name = 'src') =>
  fluxKustomization(name, at, { sourceRef: { kind, name }, targetNamespace: 'shop' });
const fromGit = (spec: object, at?: string, name?: string) =>
  toYaml(source('GitRepository', { url: vendor.url, ...spec }, name), kustomizationOf('GitRepository', at, name));
const withBase = (...resources: string[]) => ({ 'prod/kustomization.yaml': { namespace: 'shop', resources } });
const gitConfig = (text: string) => ({ GIT_CONFIG_GLOBAL: path.join(folder({ config: text }), 'config') });

describe('a revision', () => {
  test.each([
    [{}, 'two admitted'],
    [{ branch: 'main' }, 'three refused'],
    [{ tag: 'v1.0.0', branch: 'main' }, 'one admitted'],
    [{ semver: '1.x' }, 'two admitted'],
    [{ name: 'refs/tags/v1.1.0' }, 'two admitted'],
    [{ commit: first, tag: 'v2.0.0' }, 'one admitted'],
  ])('of Flux, %j', async (ref, verdict) => {
    expect((await clone({ 'sync.yaml': fromGit({ ref }) }).check()).verdicts).toEqual([`shop/${verdict}`]);
  });

  test.each([
    ['HEAD', 'three refused'],
    ['master', 'two admitted'],
    ['v1.0.0', 'one admitted'],
    ['1.*', 'two admitted'],
    [first.slice(0, 8), 'one admitted'],
  ])('of Argo CD, %#', async (targetRevision, verdict) => {
    const app = application({ source: { repoURL: vendor.url, path: 'deploy', targetRevision } });
    expect((await clone({ 'app.yaml': app }).check()).verdicts).toEqual([`shop/${verdict}`]);
  });

  test.each([
    [{ tag: 'v9' }, 'has no tag v9. Correct the revision.'],
    [{ semver: '9.x' }, 'has no tag that matches 9.x.'],
    [{ commit: 'f'.repeat(40) }, `has no commit ${'f'.repeat(40)}.`],
    [{ name: '--upload-pack=touch' }, 'has no branch or tag --upload-pack=touch.'],
  ])('that is not there is named, %j', async (ref, reason) => {
    expect(await clone({ 'sync.yaml': fromGit({ ref }) }).check()).toMatchObject({
      whyNotRendered: [expect.stringContaining(reason)],
      code: 3,
    });
  });
});

describe('a note', () => {
  const chart = (name: string) => ({ chart: { spec: { chart: 'nope', sourceRef: { kind: 'GitRepository', name } } } });
  const helm = { valueFiles: ['values.yaml', 'gone.yaml'] };

  test.each([
    [fluxKustomization('web', './nope'), 'name: flux-system'],
    [fluxKustomization('web', './nope', { sourceRef: { kind: 'GitRepository', name: 'own' } }), 'path: ./nope'],
    [helmRelease(chart('own')), 'chart: nope'],
    [helmRelease(), 'name: src'],
    [application({ source: { repoURL: GIT, path: 'chart', helm } }), '- gone.yaml'],
  ])('is on the line at fault, and a comment on the name still ignores it, %#', async (declaration, line) => {
    const files = { ...within('chart', webChart()), 'source.yaml': source('GitRepository', { url: GIT }, 'own') };
    const notesOn = async (text: string) =>
      (await clone({ ...files, 'a.yaml': text }).check()).lines.filter((one) => one.startsWith('a.yaml'));
    expect(await notesOn(toYaml(declaration))).toEqual([`a.yaml: ${line}`]);
    expect(await notesOn(toYaml(declaration).replace('name: web', '$& # podmit-ignore: not-rendered'))).toEqual([]);
  });
});

describe('fetching', () => {
  test('is asked for by a note, is done once for a commit, and then needs no network', async () => {
    const project = clone({
      'a.yaml': fromGit({ ref: { tag: 'v1.0.0' } }, './deploy', 'a'),
      'b.yaml': fromGit({ ref: { commit: first } }, './deploy', 'b'),
    });
    expect((await project.run('check')).whyNotRendered).toEqual([
      expect.stringContaining(`${server.host}/vendor at v1.0.0 has not been fetched. Run "podmit fetch"`),
      expect.stringContaining(`/vendor at ${first.slice(0, 7)} has not been fetched`),
    ]);
    expect(server.requests).toEqual([]);
    expect(await project.text('fetch')).toMatchObject({ stdout: 'Fetched 2 git repositories.\n', code: 0 });
    expect(server.fetches()).toBe(1);

    server.requests.length = 0;
    expect(await project.run('check')).toMatchObject({ workloads: { length: 2 }, code: 0 });
    expect(server.requests).toEqual([]);
  });

  test('follows a branch that has moved, and mends a cache that is damaged', async () => {
    const moving = server.repository('moving');
    moving.commit({ 'deploy/web.yaml': workload('old') });
    const project = clone({ 'sync.yaml': fromGit({ url: moving.url, ref: { branch: 'main' } }) });
    expect((await project.check()).verdicts).toEqual(['shop/old admitted']);
    moving.commit({ 'deploy/web.yaml': refused('new') });
    expect((await project.check()).verdicts).toEqual(['shop/new refused']);

    const trees = path.join(project.env.PODMIT_CACHE_DIR, 'trees-v1');
    for (const name of fs.readdirSync(trees)) {
      const bytes = fs.readFileSync(path.join(trees, name), 'latin1');
      fs.writeFileSync(path.join(trees, name), bytes.replace('hostPID', 'hostPIG'), 'latin1');
    }
    expect(await project.run('check')).toMatchObject({ verdicts: [], code: 3 });
    expect((await project.check()).verdicts).toEqual(['shop/new refused']);
  });

  test("uses the user's mirrors and logins, and none of their hooks", async () => {
    const hooks = folder({ 'reference-transaction': '#!/bin/sh\ntouch "$0.ran"\n' });
    fs.chmodSync(path.join(hooks, 'reference-transaction'), 0o755);
    const env = gitConfig(`[url "http://${server.host}/"]\ninsteadOf = git@git.example.test:vendors/
      [credential]\nhelper = "!f() { echo username=me; echo password=hunter2; }; f"\n[core]\nhooksPath = ${hooks}`);
    const challenge = { status: 401, headers: { 'www-authenticate': 'Basic realm="git"' } };
    server.intercept(({ headers }) => (headers.authorization ? undefined : challenge));
    const address = `git@git.example.test:vendors/vendor.git//deploy?ref=${first.slice(0, 8)}`;
    expect((await clone(withBase(address), env).check()).verdicts).toEqual(['shop/one admitted']);
    expect(fs.readdirSync(hooks)).toEqual(['reference-transaction']);

    const { whyNotRendered } = await clone(withBase(`${vendor.url}//deploy`)).check();
    expect(whyNotRendered).toEqual([expect.stringContaining(`Give git your login or key for ${server.host}`)]);
  });

  test('holds the address to the allowed hosts as git rewrites it', async () => {
    const env = gitConfig(`[url "http://${server.host}/"]\ninsteadOf = http://127.0.0.1:1/`);
    const project = clone(withBase('http://127.0.0.1:1/vendor.git//deploy'), {
      ...env,
      PODMIT_ALLOWED_HOSTS: '127.0.0.1:1',
    });
    expect((await project.check()).whyNotRendered).toEqual([expect.stringContaining('PODMIT_ALLOWED_HOSTS')]);
    expect(server.requests).toEqual([]);
  });

  test('follows no redirect, but tries the address with .git', async () => {
    const moved = (to: string) => ({ status: 301, headers: { location: `${to}/info/refs?service=git-upload-pack` } });
    server.intercept(({ url }) => (/^\/(?:old\.git|vendor)\//.test(url) ? moved(vendor.url) : undefined));
    const old = await clone(withBase(`http://${server.host}/old.git//deploy`)).check();
    expect(old.whyNotRendered).toEqual([expect.stringContaining('It has moved.')]);
    expect(server.requests).toHaveLength(1);
    const bare = await clone(withBase(`http://${server.host}/vendor//deploy?ref=v1.0.0`)).check();
    expect(bare.verdicts).toEqual(['shop/one admitted']);
  });

  test('shows and stores no login of an address', async () => {
    const url = `http://me:hunter2secret@${server.host}/missing.git`;
    const project = clone({
      'a.yaml': fromGit({ url }, './deploy', 'a'),
      'b.yaml': fromGit({ url: url.replace('missing', 'vendor') }),
    });
    const { stdout, stderr } = await project.text('check', '--fetch');
    expect(stdout).toContain(`the git repository ${server.host}/missing at master could not be fetched`);
    expect(stdout + stderr + JSON.stringify(contentsOf(project.env.PODMIT_CACHE_DIR))).not.toContain('hunter2');
  });

  test.each([vendor.cwd, `file://${vendor.cwd}`, 'ext::touch ran', '-oProxyCommand=x:y'])(
    'is not offered for address %#',
    async (url) => {
      const project = clone({ 'sync.yaml': fromGit({ url }) });
      expect((await project.check()).whyNotRendered).toEqual([
        expect.stringContaining('Name its folder under sources'),
      ]);
    },
  );
});

describe('a fetched repository', () => {
  test("has its chart's findings and fixes in the release's values", async () => {
    const chart = { spec: { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'src' } } };
    const project = clone({
      'source.yaml': source('GitRepository', { url: vendor.url }),
      'release.yaml': helmRelease({ chart, values: { debug: true } }),
    });
    expect((await project.check()).places['release.yaml: debug: true']).toEqual(['host-namespaces']);
    writeFiles(project.cwd, { 'release.yaml': helmRelease({ chart }) });
    expect(await project.fix()).toMatchObject({ code: 0 });
    expect(project.data('release.yaml').spec.values).toEqual(HARDENED);
  });

  test('that is a base has its findings on the line that names it, and its own bases are fetched too', async () => {
    const outer = server.repository('outer');
    outer.commit({ 'kustomization.yaml': { namePrefix: 'outer-', resources: [`${vendor.url}//deploy?ref=v2.0.0`] } });
    const project = clone(withBase(`${vendor.url}/deploy?ref=v1.0.0`, outer.url));
    expect(await project.check()).toMatchObject({
      verdicts: ['shop/one admitted', 'shop/outer-three refused'],
      lines: [`prod/kustomization.yaml: - ${outer.url}`],
      findings: [{ message: expect.stringMatching(/^Deployment outer-three: /) }],
    });
  });

  test('has its submodules, where its tool fetches those', async () => {
    const top = server.repository('top');
    top.commit({}, { submodules: { 'lib/vendor': { url: '../vendor.git', commit: first } } });
    const sync = (recurseSubmodules: boolean) => ({
      'sync.yaml': fromGit({ url: top.url, ref: { branch: 'main' }, recurseSubmodules }, 'lib/vendor/deploy'),
    });
    expect((await clone(sync(true)).check()).verdicts).toEqual(['shop/one admitted']);
    expect((await clone(sync(false)).check()).whyNotRendered).toEqual([
      expect.stringContaining(`lib/vendor/deploy does not exist in the git repository ${server.host}/top at main`),
    ]);
  });

  test('leads to nothing outside it, by a path or by a link', async () => {
    const hostile = server.repository('hostile');
    const lists = (resource: string) => ({ resources: [resource] });
    hostile.commit(
      {
        'path/kustomization.yaml': lists('../../own.yaml'),
        'out/kustomization.yaml': lists('web.yaml'),
        'in/kustomization.yaml': lists('web.yaml'),
        'web.yaml': workload('linked'),
      },
      { links: { 'out/web.yaml': '../../own.yaml', 'in/web.yaml': '../web.yaml' } },
    );
    const check = (at: string) =>
      clone({ ...withBase(`${hostile.url}//${at}`), 'own.yaml': object('v1', 'ConfigMap', 'own', {}) }).check();
    expect((await check('path')).whyNotRendered).toEqual([expect.stringContaining('is outside its repository')]);
    expect((await check('out')).whyNotRendered).toEqual([
      expect.stringContaining('names web.yaml, which does not exist'),
    ]);
    expect((await check('in')).verdicts).toEqual(['shop/linked admitted']);
  });

  test('may declare more, and lend its values files', async () => {
    const apps = server.repository('apps');
    const sources = [
      { repoURL: vendor.url, path: 'chart', helm: { valueFiles: ['$apps/values/web.yaml'] } },
      { repoURL: apps.url, ref: 'apps' },
    ];
    apps.commit({ 'apps/web.yaml': application({ sources }), 'values/web.yaml': { ...HARDENED, debug: true } });
    const root = application({ source: { repoURL: apps.url, path: 'apps' } }, 'argocd', 'root');
    expect(await clone({ 'root.yaml': root }).check()).toMatchObject({
      places: { 'root.yaml: name: root': ['host-namespaces'] },
      verdicts: ['shop/web refused'],
    });
  });
});

describe('a source that is at hand', () => {
  const own = { 'deploy/web.yaml': refused('own'), 'deploy/kustomization.yaml': { resources: ['web.yaml'] } };

  test('is the working tree if it is this repository, whatever its revision', async () => {
    const project = clone({
      ...own,
      ...withBase(`${GIT}//deploy?ref=v1`),
      'sync.yaml': fromGit({ url: GIT, ref: { tag: 'v1' } }),
    });
    expect(await project.run('check')).toMatchObject({
      verdicts: ['shop/own refused', 'shop/own refused'],
      lines: ['deploy/web.yaml: hostPID: true'],
    });
  });

  test('is the folder that the config names, by any spelling of its address', async () => {
    const config = { sources: { 'git@127.0.0.1:vendor': 'copy' } };
    const project = clone({ ...within('copy', own), '.podmit.yaml': config, 'sync.yaml': fromGit({}) });
    expect(await project.check()).toMatchObject({
      verdicts: ['shop/own refused'],
      lines: ['copy/deploy/web.yaml: hostPID: true'],
    });
    expect(server.requests).toEqual([]);
  });

  test('is outside the project only by the flag', async () => {
    const outside = folder(own);
    const project = clone({ 'sync.yaml': fromGit({}) });
    expect(await project.run('check', '--source', `${vendor.url}=${outside}`)).toMatchObject({
      verdicts: ['shop/own refused'],
      lines: ['sync.yaml: name: src'],
    });
    writeFiles(project.cwd, { '.podmit.yaml': { sources: { [vendor.url]: outside } } });
    expect(await project.run('check')).toMatchObject({
      whyNotRendered: [expect.stringMatching(/outside the project\. .*command line/)],
      verdicts: [],
    });
    expect(await project.text('check', '--source', 'copy')).toMatchObject({
      stderr: expect.stringContaining('ADDRESS=FOLDER'),
      code: 2,
    });
  });

  test('is, for an artifact, the nearest folder above that has the path, and the summary says so', async () => {
    const sync = toYaml(
      source('OCIRepository', { url: 'oci://registry.example.test/shop' }),
      kustomizationOf('OCIRepository'),
    );
    const { verdicts, summary } = await clone(within('k8s', { ...own, 'clusters/sync.yaml': sync })).run('check');
    expect(verdicts).toEqual(['shop/own refused']);
    expect(summary.warnings).toEqual([
      expect.stringContaining('registry.example.test/shop was taken to be published from the folder k8s'),
    ]);
  });
});

describe('an OCI artifact', () => {
  const layerOf = (name: string, type = 'application/vnd.cncf.flux.content.v1.tar+gzip') =>
    registry.store.putBlob('agent', type, tarball({ 'deploy/web.yaml': toYaml(workload(name)) }));
  const config = registry.store.putBlob('agent', 'application/json', {});
  const { digest } = registry.store.putManifest('agent', { config, layers: [layerOf('one')] }, '1.0.0');
  registry.store.putManifest('agent', { config, layers: [layerOf('two'), layerOf('other', 'x/other')] }, '1.2.0');
  registry.store.putManifest('agent', { config, layers: [layerOf('three')] }, 'latest');
  const tags = { body: JSON.stringify({ tags: ['1.0.0', '1.2.0', 'latest'] }) };
  registry.intercept(({ url }) => (url.includes('/tags/list') ? tags : undefined));

  test.each([
    [{}, 'three'],
    [{ ref: { semver: '1.x' } }, 'two'],
    [{ ref: { digest, tag: 'latest' } }, 'one'],
    [{ ref: { tag: '1.2.0' }, layerSelector: { mediaType: 'x/other' } }, 'other'],
  ])('is fetched, %#', async (spec, name) => {
    const artifact = source('OCIRepository', { url: `oci://${registry.host}/agent`, ...spec });
    const project = clone({ 'sync.yaml': toYaml(artifact, kustomizationOf('OCIRepository')) });
    expect((await project.check()).verdicts).toEqual([`shop/${name} admitted`]);
  });
});

describe('an artifact that is put together', () => {
  const sources = [
    { alias: 'here', kind: 'GitRepository', name: 'flux-system' },
    { alias: 'there', kind: 'GitRepository', name: 'vendor' },
  ];
  const generator = (copy: object[], more: object = {}, name = 'src') =>
    object('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', 'all', {
      spec: { sources, artifacts: [{ name, copy }], ...more },
    });
  const theirs = source('GitRepository', { url: vendor.url }, 'vendor');

  test('has its findings and fixes in the files that it is copied from', async () => {
    const copy = [
      { from: '@here/apps/base/**', to: '@artifact/base/', exclude: ['draft*'] },
      { from: '@here/apps/prod', to: '@artifact/envs/' },
    ];
    const project = clone({
      'apps/base/web.yaml': deployment(),
      'apps/base/draft.yaml': 'no: resource',
      'apps/prod/kustomization.yaml': { resources: ['../../base/web.yaml'] },
      'sync.yaml': toYaml(generator(copy), kustomizationOf('ExternalArtifact', 'envs/prod')),
    });
    expect(await project.check()).toMatchObject({
      verdicts: ['shop/web refused'],
      lines: ['apps/base/web.yaml: - name: web'],
    });
    expect(await project.fix()).toMatchObject({
      verdicts: ['shop/web admitted'],
      summary: { changed: ['apps/base/web.yaml'] },
    });
  });

  test("merges values into another repository's chart", async () => {
    const copy = [
      { from: '@there/chart/', to: '@artifact/' },
      { from: '@here/values.yaml', to: '@artifact/chart/values.yaml', strategy: 'Merge' },
    ];
    const release = helmRelease({ chart: undefined, chartRef: { kind: 'ExternalArtifact', name: 'src' } });
    const project = clone({
      'values.yaml': { ...HARDENED, debug: true },
      'sync.yaml': toYaml(theirs, generator(copy), release),
    });
    expect((await project.check()).findings).toMatchObject([{ rule: 'host-namespaces', path: 'sync.yaml' }]);
  });

  test('is one for each folder of a pathPattern', async () => {
    const each = generator(
      [{ from: '@here/apps/{app}/{env}/**', to: '@artifact/' }],
      { pathPattern: '@here/apps/{app}/{env}' },
      '{app}-{env}',
    );
    const project = clone({
      'apps/My-Web/prod/web.yaml': refused('web'),
      'sync.yaml': toYaml(each, kustomizationOf('ExternalArtifact', './', 'my-web-prod')),
    });
    expect((await project.check()).verdicts).toEqual(['shop/web refused']);
  });

  test('has what a GitRepository includes', async () => {
    const include = [{ repository: { name: 'vendor' }, fromPath: 'deploy', toPath: 'lib/web' }];
    const project = clone({
      'app/kustomization.yaml': { resources: ['../lib/web', 'own.yaml'] },
      'app/own.yaml': refused('own'),
      'sync.yaml': toYaml(theirs) + `---\n${fromGit({ url: GIT, include }, 'app')}`,
    });
    expect(await project.check()).toMatchObject({
      verdicts: ['shop/own refused', 'shop/two admitted'],
      lines: ['app/own.yaml: hostPID: true'],
    });
  });
});

test.each([
  [{ 'deploy/.sourceignore': 'web.yaml' }, {}, 'is left out by deploy/.sourceignore'],
  [{ '.sourceignore': '!/deploy/' }, { ignore: '/*\n!/other' }, "is left out by its source's ignore"],
])('a kustomization cannot name what its source leaves out, %#', async (files, spec, reason) => {
  const project = clone({
    ...files,
    'other/kustomization.yaml': { resources: ['../deploy/web.yaml'] },
    'deploy/web.yaml': workload('web'),
    'sync.yaml': fromGit({ url: GIT, ...spec }, 'other'),
  });
  expect((await project.check()).whyNotRendered).toEqual([expect.stringContaining(reason)]);
});

test.each([
  { generators: ['chart.yaml'] },
  {
    helmChartInflationGenerator: [{ chartName: 'web', releaseName: 'web', valuesLocal: { ...HARDENED, debug: true } }],
  },
])("Kustomize's other ways to name a chart are rendered as helmCharts is, %#", async (kustomization) => {
  const settings = { name: 'web', releaseName: 'web', valuesInline: { ...HARDENED, debug: true } };
  const project = gitopsProject({
    ...within('app/charts/web', webChart()),
    'app/chart.yaml': object('builtin', 'HelmChartInflationGenerator', 'web', settings),
    'app/kustomization.yaml': kustomization,
  });
  expect(await project.check()).toMatchObject({
    lines: [expect.stringMatching(/^app\/\w+\.yaml: debug: true$/)],
    code: 1,
  });
});
