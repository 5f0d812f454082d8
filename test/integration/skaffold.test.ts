// The expected values are model-labelled from Skaffold's source.
import { expect, test } from 'vitest';
import { startChartRepository, webChart } from '../support/chart-repository';
import { gitopsProject, HARDENED, within } from '../support/gitops';
import { deployment } from '../support/manifests';
import { base, overlay } from '../support/render';

const project = (config: object, files: object = within('web', webChart())) =>
  gitopsProject({
    'skaffold.yaml': { apiVersion: 'skaffold/v4beta11', kind: 'Config', ...config },
    'hard.yaml': HARDENED,
    ...files,
  });
const helm = (more: object = {}) => ({
  helm: { releases: [{ name: 'web', namespace: 'shop', chartPath: 'web', valuesFiles: ['hard.yaml'], ...more }] },
});

test('settings beat overrides, and a finding names the profiles that it holds for', async () => {
  const patch = { op: 'add', path: '/manifests/helm/releases/0/setValues', value: { debug: true } };
  const { run, text } = project({
    manifests: helm({ overrides: { debug: false } }),
    profiles: [
      { name: 'debug', patches: [patch] },
      { name: 'same', build: {} },
      { name: 'open', manifests: helm({ namespace: 'open' }) },
    ],
  });
  const { verdicts, places } = await run('check');
  expect(verdicts).toEqual(['open/web admitted', 'shop/web admitted', 'shop/web refused']);
  expect(places).toEqual({ 'skaffold.yaml: debug: true': ['host-namespaces'] });
  expect((await text('check')).stdout).toContain('SkaffoldRelease web (profile debug) in skaffold.yaml');
});

test('a value that a patch replaces within the overrides is found on the patch', async () => {
  const patches = [{ path: '/deploy/helm/releases/0/overrides/debug', value: true }];
  const { places } = await project({
    deploy: helm({ overrides: { debug: false } }),
    profiles: [{ name: 'a', patches }],
  }).run('check');
  expect(places).toEqual({ 'skaffold.yaml: value: true': ['host-namespaces'] });
});

test('a built image is no obstacle, and a variable that decides is no pass', async () => {
  const withTemplates = (setValueTemplates: object) => project({ deploy: helm({ setValueTemplates }) }).run('check');
  expect(
    (
      await withTemplates({
        image: { repository: '{{.IMAGE_REPO_web}}', tag: '{{.IMAGE_TAG_web}}@{{.IMAGE_DIGEST_web}}' },
      })
    ).code,
  ).toBe(0);
  expect((await withTemplates({ debug: '{{ default "true" .DEBUG }}' })).code).toBe(1);
  expect((await withTemplates({ debug: '{{.DEBUG}}' })).whyNotRendered).toEqual([
    expect.stringContaining('{{.DEBUG}} is known only'),
  ]);
});

test('a remote chart is fetched, and fixed in its values', async () => {
  const { url } = await startChartRepository([webChart()]);
  const release = { chartPath: undefined, remoteChart: 'web', repo: url, version: '1.0.0', valuesFiles: ['prod.yaml'] };
  const { check, fix, data } = project({ deploy: helm(release) }, { 'prod.yaml': { debug: false } });
  expect((await check()).verdicts).toEqual(['shop/web refused']);
  expect((await fix()).code).toBe(0);
  expect(data('prod.yaml')).toMatchObject(HARDENED);
});

test('overlays and plain files go to the default namespace, unless they name one', async () => {
  const { verdicts } = await project(
    {
      manifests: { kustomize: { paths: ['dev'] }, rawYaml: ['raw/*.yaml'] },
      deploy: { kubectl: { defaultNamespace: 'shop' } },
      profiles: [{ name: 'prod', manifests: { kustomize: { paths: ['prod'] } } }],
    },
    {
      ...base(),
      ...overlay('dev'),
      ...overlay('prod', { namespace: 'open' }),
      'raw/a.yaml': deployment(undefined, { name: 'raw' }),
    },
  ).run('check');
  expect(verdicts).toEqual(['open/web admitted', 'shop/raw refused', 'shop/web refused']);
});

test('a patch that does not apply gets a note on its path', async () => {
  const profiles = [{ name: 'a', patches: [{ path: '/deploy/helm/releases/3/name', value: 'x' }] }];
  const { places } = await project({ deploy: helm(), profiles }).run('check');
  expect(places).toEqual({ 'skaffold.yaml: - path: /deploy/helm/releases/3/name': ['not-rendered'] });
});

test('a release without values is fixed in its overrides', async () => {
  const { url } = await startChartRepository([webChart()]);
  const release = { chartPath: undefined, remoteChart: 'web', repo: url, valuesFiles: undefined };
  const { fix, data } = project({ deploy: helm(release) }, {});
  expect((await fix()).code).toBe(0);
  expect(data('skaffold.yaml').deploy.helm.releases[0].overrides).toEqual(HARDENED);
});
