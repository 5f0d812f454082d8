// Fetching needs no Helm, so these run anywhere. What is made of a fetched chart is in the integration suite.
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { pack, startChartRepository, tarball, webChart } from '../support/chart-repository';
import { folder, toYaml } from '../support/folder';
import { chartOf, gitopsProject, helmRelease, source } from '../support/gitops';
import { serve } from '../support/registry';
import { contentsOf } from '../support/render';

async function repositoryWith(charts = [webChart()], authorization?: string) {
  const repository = await startChartRepository(charts, authorization);
  onTestFinished(repository.close);
  return { ...repository, urls: () => repository.requests.splice(0).map(({ url }) => url) };
}

function releases(url: string, versions = ['1.0.0'], env?: Record<string, string>) {
  const files = versions.map((version, index) => [`web-${index}.yaml`, helmRelease(chartOf(version), `web-${index}`)]);
  return gitopsProject(
    { 'source.yaml': source('HelmRepository', { url }), ...Object.fromEntries(files) },
    { PATH: folder(), ...env },
  );
}

test('check contacts nothing, exits 3, and tells many notes with one cause once', async () => {
  const repository = await repositoryWith();
  const project = releases(repository.url, ['1.0.0', '1.x', '2.x', '3.x']);
  const { code, stdout } = await project.text('check');
  expect([code, repository.requests]).toEqual([3, []]);
  expect(stdout.match(/note\[not-rendered\]/g)).toHaveLength(1);
  expect(stdout).toContain('4 HelmReleases were not checked, each because it waits for a fetch.');
  expect(stdout).toContain('Rendered 0 of 4 HelmReleases.');
  expect((await project.run('check')).whyNotRendered).toHaveLength(4);
});

test('an ignore comment clears the exit code, and the summary still counts the release', async () => {
  const project = gitopsProject({ 'web.yaml': `# podmit-ignore: not-rendered\n${toYaml(helmRelease())}` });
  const { code, stdout } = await project.text('check');
  expect(code).toBe(0);
  expect(stdout).toContain('Comments ignore 1 of the not-rendered notes.');
});

test('a chart is downloaded once, however many name it, and nothing is written into the project', async () => {
  const repository = await repositoryWith();
  const project = releases(repository.url, ['1.0.0', '1.0.0', '1.x', '^1']);
  const before = contentsOf(project.cwd);
  expect(await project.text('fetch')).toMatchObject({ code: 0 });
  expect(repository.urls()).toEqual(['/index.yaml', '/web-1.0.0.tgz']);
  expect(contentsOf(project.cwd)).toEqual(before);
  expect((await project.run('check')).whyNotRendered[0]).toContain('helm was not found');
});

test('a second fetch resolves a range again, and asks nothing for an exact version', async () => {
  const repository = await repositoryWith();
  const [exact, range] = [releases(repository.url), releases(repository.url, ['1.x'])];
  await Promise.all([exact.text('fetch'), range.text('fetch')]);
  repository.publish(webChart('1.1.0'));
  repository.urls();
  await exact.text('fetch');
  expect(repository.urls()).toEqual([]);
  await range.text('fetch');
  expect(repository.urls()).toEqual(['/index.yaml', '/web-1.1.0.tgz']);
});

test('a damaged cache is not read, and is mended by the next fetch', async () => {
  const repository = await repositoryWith();
  const project = releases(repository.url);
  await project.text('fetch');
  const cache = project.env.PODMIT_CACHE_DIR;
  for (const name of Object.keys(contentsOf(cache))) fs.appendFileSync(`${cache}/${name}`, 'x');
  expect((await project.run('check')).whyNotRendered[0]).toContain('has not been fetched');
  await project.text('fetch');
  expect((await project.run('check')).whyNotRendered[0]).toContain('helm was not found');
});

test.each<[string, (repository: Awaited<ReturnType<typeof repositoryWith>>) => unknown, string]>([
  [
    'another archive than the listed one',
    ({ files }) => files.set('web-1.0.0.tgz', pack(webChart('6.6.6'))),
    'does not have the digest',
  ],
  ['no archive', ({ files }) => files.delete('web-1.0.0.tgz'), 'does not exist'],
  [
    'a web page for an index',
    ({ files }) => files.set('index.yaml', '<html>'),
    'is not the index of a chart repository',
  ],
  ['no such chart', ({ files }) => files.set('index.yaml', 'entries: {}'), 'has no chart web'],
  [
    'an archive that leads outside',
    ({ publish }) => publish(webChart('1.0.1'), tarball({ 'web/../../x': '' })),
    'outside its folder',
  ],
])('a repository with %s gives exit code 3, and the reason on the note', async (_, spoil, reason) => {
  const repository = await repositoryWith();
  spoil(repository);
  const project = releases(repository.url, ['1.x']);
  expect(await project.text('fetch')).toMatchObject({ code: 3, stdout: expect.stringContaining(reason) });
  expect(await project.check()).toMatchObject({ code: 3, whyNotRendered: [expect.stringContaining(reason)] });
});

test('PODMIT_ALLOWED_HOSTS limits the host that an index points to', async () => {
  const [repository, other] = [await repositoryWith(), await repositoryWith()];
  repository.files.set(
    'index.yaml',
    toYaml({ entries: { web: [{ version: '1.0.0', urls: [`${other.url}/web-1.0.0.tgz`] }] } }),
  );
  const { stdout } = await releases(repository.url, ['1.0.0'], { PODMIT_ALLOWED_HOSTS: repository.host }).text('fetch');
  expect([stdout, other.requests]).toEqual([expect.stringContaining('is not in PODMIT_ALLOWED_HOSTS'), []]);
});

test('the login of helm repo add goes to its repository, and to no other host that the index names', async () => {
  const repository = await repositoryWith([webChart()], `Basic ${btoa('me:secret')}`);
  expect((await releases(repository.url).text('fetch')).stdout).toContain('denied access (HTTP 401)');

  const repositories = [{ name: 'acme', url: `${repository.url}/`, username: 'me', password: 'secret' }];
  const env = { HELM_CONFIG_HOME: folder({ 'repositories.yaml': { repositories } }) };
  expect(await releases(repository.url, ['1.0.0'], env).text('fetch')).toMatchObject({ code: 0 });
  const dependencies = [{ name: 'web', version: '1.0.0', repository: '@acme' }];
  const byName = gitopsProject({ 'top/Chart.yaml': { name: 'top', version: '1.0.0', dependencies } }, env);
  expect(await byName.text('fetch')).toMatchObject({ code: 0, stdout: 'Fetched 1 chart.\n' });

  const other = await serve(() => ({ body: pack(webChart()) }));
  onTestFinished(other.close);
  repository.files.set(
    'index.yaml',
    toYaml({ entries: { web: [{ version: '1.0.0', urls: [`http://${other.host}/web.tgz`] }] } }),
  );
  await releases(repository.url, ['1.0.0'], env).text('fetch');
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('one note counts the releases of an overlay that cannot be rendered, whichever file or namespace is asked about', async () => {
  const project = gitopsProject(
    {
      'app/web.yaml': toYaml(helmRelease(), helmRelease({}, 'api')),
      'app/kustomization.yaml': { namespace: 'other', resources: ['web.yaml'] },
    },
    { PATH: folder() },
  );
  for (const args of [[], ['app/web.yaml'], ['--only-namespace', 'shop']]) {
    expect(await project.run('check', ...args)).toMatchObject({
      lines: ['app/kustomization.yaml: namespace: other'],
      whyNotRendered: [expect.stringMatching(/because kustomize .* That leaves 2 HelmReleases in it unchecked too\.$/)],
      code: 3,
    });
  }
  expect((await project.text('check')).stdout).toContain('Rendered 0 of 2 HelmReleases.');
});
