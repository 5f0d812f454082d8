// Charts and files from elsewhere, as dependencies, in kustomizations and in an OCI registry.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { pack, startChartRepository, webChart } from '../support/chart-repository';
import { folder, read, toYaml } from '../support/folder';
import { application, GIT, gitopsProject, HARDENED, helmRelease, source, within } from '../support/gitops';
import { deployment, pod, restrictedSpec } from '../support/manifests';
import { generateKey, startRegistry } from '../support/registry';
import { pathWith, pathWithScript } from '../support/render';
import { startDistribution } from './images/tools';

const repository = await startChartRepository([webChart(), webChart('1.1.0')]);
afterAll(repository.close);

const IGNORE_IMAGES = { '.podmit.yaml': { images: { ignore: ['*'] } } };
const imagesOf = async (files: object, env?: Record<string, string>) =>
  (await gitopsProject({ ...files, ...IGNORE_IMAGES }, env).run('verify', '--fetch')).images.map(({ image }) => image);
const top = (dependencies: object[], values: object = {}) => ({
  'top/Chart.yaml': { apiVersion: 'v2', name: 'top', version: '1.0.0', dependencies },
  'top/values.yaml': values,
});

describe.each(['helm', 'helm3'])('a dependency, with %s', (helm) => {
  const env = { PATH: pathWith({ helm }) };
  const web = { name: 'web', version: '1.x', repository: repository.url };

  test('has the version of Chart.lock, unless Chart.yaml has outgrown that', async () => {
    const lock = { 'top/Chart.lock': { dependencies: [{ ...web, version: '1.0.0' }] } };
    expect(await imagesOf({ ...top([web]), ...lock }, env)).toEqual(['web:v1.0.0']);
    expect(await imagesOf({ ...top([{ ...web, version: '^1.1' }]), ...lock }, env)).toEqual(['web:v1.1.0']);
  });

  test("is fixed in its parent's values, under its alias", async () => {
    const project = gitopsProject(top([{ ...web, alias: 'front' }]), env);
    expect((await project.check()).lines).toEqual(['top/Chart.yaml: - name: web']);
    expect(await project.fix()).toMatchObject({ code: 0 });
    expect(project.data('top/values.yaml')).toEqual({ front: HARDENED });
  });

  test('needs no fetch if it is turned off', async () => {
    const project = gitopsProject(top([{ ...web, condition: 'web.enabled' }], { web: { enabled: false } }), env);
    expect(await project.run('check')).toMatchObject({ findings: [], code: 0 });
  });

  test('of a file:// dependency is no less needed', async () => {
    const middle = { 'middle/Chart.yaml': { apiVersion: 'v2', name: 'middle', version: '1.0.0', dependencies: [web] } };
    const project = gitopsProject(
      { ...top([{ name: 'middle', version: '1.0.0', repository: 'file://../middle' }]), ...middle },
      env,
    );
    expect(await project.run('check')).toMatchObject({
      whyNotRendered: [expect.stringContaining('has not been fetched')],
      code: 3,
    });
    expect(await project.check()).toMatchObject({ workloads: { length: 1 }, code: 1 });
  });
});

describe("a dependency's template that reads no values", () => {
  const bare = webChart('2.0.0', { 'templates/deployment.yaml': toYaml(pod()) }, 'bare');
  const dependency = { name: 'bare', version: '2.0.0' };

  test('is fixed in its file:// folder', async () => {
    const project = gitopsProject({
      ...top([{ ...dependency, repository: 'file://../bare' }]),
      ...within('bare', bare),
    });
    expect(await project.fix()).toMatchObject({ findings: [], code: 0 });
    expect(read(project.cwd, 'bare/templates/deployment.yaml')).toContain('runAsNonRoot: true');
  });

  test('is left alone under charts/, and in the cache', async () => {
    const remote = await startChartRepository([bare]);
    onTestFinished(remote.close);
    const vendored = { ...top([dependency]), ...within('top/charts/bare', bare) };
    for (const files of [vendored, top([{ ...dependency, repository: remote.url }])]) {
      const { stdout, code } = await gitopsProject(files).text('fix', '--fetch');
      expect([stdout, code]).toEqual([expect.stringContaining('no line or value of the chart can take'), 1]);
    }
  });
});

describe('an upgrade', () => {
  const withTemplate = (template: string) =>
    gitopsProject(within('web', { ...webChart(), 'templates/deployment.yaml': template }));
  const either = (onUpgrade: object, onInstall: object) =>
    `{{- if .Release.IsUpgrade }}\n${toYaml(pod(restrictedSpec({ spec: onUpgrade })))}{{- else }}\n${toYaml(pod(restrictedSpec({ spec: onInstall })))}{{- end }}\n`;

  test.each([
    ['is no worse', {}, { hostPID: true }, ['hostPID: true']],
    ['is worse', { hostIPC: true }, {}, ['hostIPC: true']],
    ['has another fault', { hostIPC: true }, { hostPID: true }, ['hostIPC: true', 'hostPID: true']],
  ])('whose pod %s', async (_, onUpgrade, onInstall, expected) => {
    const { lines, workloads } = await withTemplate(either(onUpgrade, onInstall)).check();
    expect([lines, workloads.length]).toEqual([expected.map((line) => `web/templates/deployment.yaml: ${line}`), 1]);
  });

  test('is rendered although a helper wants a password that only the cluster has', async () => {
    const project = gitopsProject(
      within('web', {
        ...webChart(),
        'templates/_password.tpl':
          '{{ define "password" }}{{ if .Release.IsUpgrade }}{{ fail "no" }}{{ end }}{{ end }}',
        'templates/deployment.yaml': `{{ include "password" . }}\n${either({ hostIPC: true }, {})}`,
      }),
    );
    expect((await project.check()).lines).toEqual(['web/templates/deployment.yaml: hostIPC: true']);
  });

  test('that fails where a pod is at stake gets a note', async () => {
    const run = await withTemplate(
      `{{ if .Release.IsUpgrade }}{{ fail "no" }}{{ end }}\n${toYaml(pod(restrictedSpec()))}`,
    ).check();
    expect(run).toMatchObject({ whyNotRendered: [expect.stringContaining('as an upgrade')], code: 3 });
  });
});

describe('helmCharts', () => {
  const local = (entry: object) => ({
    ...within('k/charts/web', webChart()),
    'k/kustomization.yaml': { namespace: 'shop', helmCharts: [{ name: 'web', releaseName: 'web', ...entry }] },
  });

  test('in the project need no fetch, and get the namespace that Kustomize itself would give them', async () => {
    const project = gitopsProject({
      ...local({}),
      'argo.yaml': application({ source: { repoURL: GIT, path: 'k' } }, 'open'),
    });
    const { stdout } = await promisify(execFile)('kustomize', ['build', '--enable-helm', 'k'], { cwd: project.cwd });
    const { workloads } = await project.run('check');
    expect(workloads.map(({ namespace }) => namespace)).toEqual([/namespace: (.*)/.exec(stdout)?.[1] ?? 'open']);
  });

  test('are patched by their kustomization, and fixed in their values file', async () => {
    const patches = [
      { target: { kind: 'Deployment' }, patch: toYaml([{ op: 'remove', path: '/spec/template/spec/hostPID' }]) },
    ];
    const helmCharts = [{ name: 'web', repo: repository.url, version: '1.0.0', valuesFile: 'values.yaml' }];
    const project = gitopsProject({
      'k/kustomization.yaml': { helmCharts, patches },
      'k/values.yaml': { debug: true },
    });
    expect(await project.fix('k/values.yaml')).toMatchObject({ summary: { changed: ['k/values.yaml'] }, code: 0 });
  });
});

test('a file that a kustomization names by its address has its findings on that address', async () => {
  repository.files.set('install.yaml', toYaml(deployment()));
  const url = `${repository.url}/install.yaml`;
  const project = gitopsProject({ 'k/kustomization.yaml': { namespace: 'shop', resources: [url] } });
  expect(await project.check()).toMatchObject({
    lines: [`k/kustomization.yaml: - ${url}`],
    verdicts: ['shop/web refused'],
  });
  expect(await project.fix()).toMatchObject({ summary: { changed: ['k/kustomization.yaml'] }, code: 0 });
});

describe('an OCI registry', async () => {
  const registry = await startDistribution();
  const archives = folder({
    'a.tgz': pack(webChart()),
    'b.tgz': pack(webChart('1.1.0+build')),
    'c.tgz': pack(webChart('2.0.0-rc.1')),
  });
  for (const name of ['a', 'b', 'c']) {
    await promisify(execFile)('helm', [
      'push',
      path.join(archives, `${name}.tgz`),
      `oci://${registry.host}/charts`,
      '--plain-http',
    ]);
  }
  const byReference = (ref: object) => ({
    'source.yaml': source('OCIRepository', { url: `oci://${registry.host}/charts/web`, ref }),
    'release.yaml': helmRelease({ chart: undefined, chartRef: { kind: 'OCIRepository', name: 'src' } }),
  });

  test.each([
    [{ tag: '1.0.0' }, 'web:v1.0.0'],
    [{ semver: '1.x' }, 'web:v1.1.0+build'],
    [{ semver: '>=1.0.0-0', semverFilter: '-rc' }, 'web:v2.0.0-rc.1'],
  ])('serves an OCIRepository with %j', async (ref, image) => {
    expect(await imagesOf(byReference(ref))).toEqual([image]);
  });

  test('serves an Application, whose address has no scheme', async () => {
    const argo = application({ source: { repoURL: `${registry.host}/charts`, chart: 'web', targetRevision: '1.0.0' } });
    expect(await imagesOf({ 'argo.yaml': argo })).toEqual(['web:v1.0.0']);
  });
});

test.each<[string, (image: string) => object]>([
  [
    'its values',
    (image) => ({ 'app/release.yaml': helmRelease({ values: { image: { repository: image, tag: 'v1' } } }) }),
  ],
  [
    'a post-renderer',
    (image) => ({
      'app/release.yaml': helmRelease({
        postRenderers: [{ kustomize: { images: [{ name: 'web', newName: image, newTag: 'v1' }] } }],
      }),
    }),
  ],
])("a release's image is verified and pinned in %s", async (_, filesFor) => {
  const [registry, key] = [await startRegistry(), generateKey()];
  onTestFinished(registry.close);
  const image = registry.push('shop/web:v1');
  await registry.sign(image, key);
  const project = gitopsProject({
    ...filesFor(`${registry.host}/shop/web`),
    'app/source.yaml': source('HelmRepository', { url: repository.url }),
    '.podmit.yaml': { images: { trust: [{ images: ['*'], key: key.pem, requireLog: false }] } },
  });
  const { images } = await project.run('verify', '--fetch', '--pin');
  expect(images).toMatchObject([{ image: image.pinned, status: 'verified', path: 'app/release.yaml' }]);
  expect(read(project.cwd, 'app/release.yaml')).toContain(image.digest);
});

test("a version manager's shim that finds no version is named, with the cure", async () => {
  const shims = path.join(folder(), 'shims');
  fs.renameSync(pathWithScript('helm', 'console.error("No version is set for shim: helm"); process.exit(1)'), shims);
  const { whyNotRendered } = await gitopsProject(within('web', webChart()), { PATH: shims }).run('check');
  expect(whyNotRendered).toEqual([expect.stringMatching(/version manager's shim.*Give it a global version/)]);
});
