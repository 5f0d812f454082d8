// A verdict belongs to a workload in a cluster. With real Helm and Kustomize.
import { describe, expect, onTestFinished, test } from 'vitest';
import type { OverviewAnswer, OverviewRow } from '../../shared/messages';
import { startChartRepository, webChart } from '../support/chart-repository';
import { read, toYaml } from '../support/folder';
import {
  application,
  fluxKustomization,
  GIT,
  gitopsProject,
  helmRelease,
  object,
  source,
  within,
} from '../support/gitops';
import { connect, eventually } from '../support/lsp';
import { deployment, namespace, restrictedSpec } from '../support/manifests';
import { house, inContainers, READ_ONLY } from '../support/pod-policies';

type Run = Awaited<ReturnType<ReturnType<typeof gitopsProject>['check']>>;

const APPS = { 'apps/web.yaml': deployment(restrictedSpec(), { namespace: 'team' }) };
/** Each cluster syncs the folder `apps`. */
const syncing = (...names: string[]) =>
  Object.fromEntries(names.map((name) => [`clusters/${name}/apps.yaml`, fluxKustomization('apps', './apps')]));
const BOTH = { ...APPS, ...syncing('prod', 'staging') };

const found = ({ findings }: Run) => findings.map(({ rule, mode, clusters }) => `${rule} ${mode} ${clusters.join()}`);
const levels = ({ workloads }: Run) =>
  workloads.map(({ cluster, level, version }) => `${cluster} ${level}:${version}`).sort();

async function repositoryWith(...charts: Record<string, string>[]) {
  const repository = await startChartRepository(charts);
  onTestFinished(repository.close);
  return source('HelmRepository', { url: repository.url });
}

describe('clusters are told apart only on evidence', () => {
  const bootstrap = fluxKustomization('flux-system', './envs/edge');
  const toCluster = (name: string) =>
    application(
      { source: { repoURL: GIT, path: 'apps' }, destination: { name, namespace: 'team' } },
      'team',
      `web-${name}`,
    );
  test.each<[string, object, (string | null)[]]>([
    [
      'none, for folders that only have such names',
      { 'clusters/prod/notes.yaml': { a: 1 }, 'staging/a.yaml': { a: 1 } },
      [null],
    ],
    ['folders below clusters/ with Flux in them', syncing('prod', 'staging'), ['prod', 'staging']],
    [
      'the folder that a bootstrap syncs',
      { 'envs/edge/sync.yaml': bootstrap, 'envs/edge/apps.yaml': fluxKustomization('apps', './apps') },
      ['edge'],
    ],
    [
      'destinations of Argo CD',
      { 'argo/a.yaml': toCluster('east'), 'argo/b.yaml': toCluster('west') },
      ['east', 'west'],
    ],
    ['the config', { '.podmit.yaml': { clusters: { one: {}, two: {} } } }, ['one', 'two']],
    [
      'the config, for a destination that has another name there',
      { 'argo/a.yaml': toCluster('east'), '.podmit.yaml': { clusters: { prod: { destinations: ['east'] } } } },
      ['prod'],
    ],
  ])('%s', async (_, files, names) => {
    const { workloads } = await gitopsProject({ ...APPS, ...files }).check();
    expect(workloads.map(({ cluster }) => String(cluster)).sort()).toEqual(names.map(String));
  });
});

describe('what a cluster deploys counts there alone', () => {
  const exception = object('kyverno.io/v2', 'PolicyException', 'web', {
    spec: {
      exceptions: [{ policyName: 'house', ruleNames: ['rule-0', 'autogen-rule-0'] }],
      match: { any: [{ resources: { namespaces: ['team'] } }] },
    },
  });

  test.each<[string, object, string[]]>([
    ['a policy', { 'clusters/prod/house.yaml': house(READ_ONLY) }, ['policy-violation enforce prod']],
    ['a policy that no cluster deploys', { 'house.yaml': house(READ_ONLY) }, ['policy-violation enforce prod,staging']],
    [
      'an exception',
      { 'house.yaml': house(READ_ONLY), 'clusters/staging/exception.yaml': exception },
      ['policy-violation enforce prod'],
    ],
    [
      'a policy that one enforces and the other audits',
      {
        'clusters/prod/house.yaml': house(READ_ONLY),
        'clusters/staging/house.yaml': house(READ_ONLY, { validationFailureAction: 'Audit' }),
      },
      ['policy-violation enforce prod', 'policy-violation audit staging'],
    ],
  ])('%s', async (_, files, expected) => {
    expect(found(await gitopsProject({ ...BOTH, ...files }).check())).toEqual(expected);
  });

  test('a Namespace', async () => {
    const run = await gitopsProject({
      ...BOTH,
      'clusters/prod/ns.yaml': namespace('team', { enforce: 'restricted' }),
      'clusters/staging/ns.yaml': namespace('team', { enforce: 'baseline' }),
    }).check();
    expect(levels(run)).toEqual(['prod restricted:latest', 'staging baseline:latest']);
  });

  test('a snapshot', async () => {
    const head = { version: 1, serverVersion: 'v1.31.0', platform: 'kubernetes', unread: [], webhooks: [] };
    const resources = [namespace('team', { enforce: 'baseline' }), house(READ_ONLY)];
    const run = await gitopsProject({ ...BOTH, 'prod.podmit-cluster.yaml': { ...head, resources } }).check();
    expect(levels(run)).toEqual(['prod baseline:v1.31', 'staging restricted:latest']);
    expect(found(run)).toEqual(['policy-violation enforce prod']);
  });

  test('the policies of a release, whatever its name, and those that only its upgrade has', async () => {
    const always = toYaml(house(READ_ONLY));
    const later = `{{ if .Release.IsUpgrade }}\n${toYaml(house(inContainers({ name: 'other' }), {}, 'later'))}{{ end }}`;
    const repository = await repositoryWith(
      webChart('1.0.0', { 'templates/deployment.yaml': always, 'templates/later.yaml': later }),
    );
    const run = await gitopsProject({
      ...BOTH,
      'clusters/prod/platform.yaml': [repository, helmRelease()].map(toYaml).join('---\n'),
    }).check('apps');
    expect(found(run)).toEqual(['policy-violation enforce prod', 'policy-violation enforce prod']);
  });

  test('of two versions in one cluster the strictest counts, and the summary suggests `clusters`', async () => {
    const run = await gitopsProject({
      ...APPS,
      'a/house.yaml': house(READ_ONLY),
      'b/house.yaml': house(READ_ONLY, { validationFailureAction: 'Audit' }),
    }).text('check');
    expect(run).toMatchObject({ code: 1, stdout: expect.stringMatching(/ClusterPolicy house.*clusters/) });
  });
});

describe("a cluster's settings", () => {
  test('reach the charts of its releases', async () => {
    const hostPID =
      '{{ and (semverCompare "<1.30-0" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "old.test/v1") }}';
    const template = toYaml(deployment(restrictedSpec({ spec: { hostPID: 'PID' } }))).replace(/\bPID\b/, hostPID);
    const repository = await repositoryWith(webChart('1.0.0', { 'templates/deployment.yaml': template }));
    const run = await gitopsProject({
      ...syncing('prod', 'staging'),
      'apps/source.yaml': repository,
      'apps/release.yaml': helmRelease(),
      '.podmit.yaml': {
        clusters: { prod: { version: 'v1.29', apiVersions: ['old.test/v1'] }, staging: { version: 'v1.33' } },
      },
    }).check();
    expect(levels(run)).toEqual(['prod restricted:v1.29', 'staging restricted:v1.33']);
    expect(found(run)).toEqual(['host-namespaces enforce prod']);
  });

  test("fill in the variables in a Kustomization's path", async () => {
    const run = await gitopsProject({
      'clusters/prod/all.yaml': fluxKustomization('all', './common', {
        postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'outside' }] },
      }),
      'clusters/staging/all.yaml': fluxKustomization('all', './common', {
        postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'outside' }] },
      }),
      'common/apps.yaml': fluxKustomization('apps', './apps/${SIZE}'),
      'apps/large/web.yaml': deployment(restrictedSpec({ spec: { hostPID: true } })),
      'apps/small/web.yaml': deployment(restrictedSpec()),
      '.podmit.yaml': {
        clusters: { prod: { variables: { SIZE: 'large' } }, staging: { variables: { SIZE: 'small' } } },
      },
    }).check();
    expect(run.workloads.map(({ cluster, path }) => `${cluster} ${path}`)).toEqual([
      'prod apps/large/web.yaml',
      'staging apps/small/web.yaml',
    ]);
    expect(found(run)).toEqual(['host-namespaces assumed prod']);
  });

  test('in its folder hold for what it deploys, but Flux fails on that file', async () => {
    const run = await gitopsProject({
      ...BOTH,
      'clusters/prod/sync.yaml': fluxKustomization('flux-system', './clusters/prod'),
      'clusters/prod/.podmit.yaml': { podSecurity: { level: 'baseline' } },
    }).check();
    expect(levels(run)).toEqual(['prod baseline:latest', 'staging restricted:latest']);
    expect(run.findings.map(({ rule }) => rule)).toEqual(['misplaced-file']);
  });
});

describe('one cluster can be asked about', () => {
  const project = () => gitopsProject({ ...BOTH, 'clusters/prod/house.yaml': house(READ_ONLY) });

  test.each([
    [['--cluster', 'staging'], 0, 'staging'],
    [['--cluster', 'prod'], 1, 'prod'],
    [['clusters/staging'], 0, 'staging'],
  ])('with %s', async (args, code, cluster) => {
    expect(await project().check(...args)).toMatchObject({ code, workloads: [{ cluster }] });
  });

  test('and an unknown name is an error that lists the others', async () => {
    expect(await project().text('check', '--cluster', 'prd')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/prod.*staging/),
    });
  });
});

test('a fix that one cluster would refuse is not made for another', async () => {
  const bare = { 'apps/web.yaml': deployment(undefined, { namespace: 'team' }) };
  const forbidding = house({
    validate: { pattern: { spec: { '=(securityContext)': { 'X(seccompProfile)': 'null' } } } },
  });
  const project = gitopsProject({
    ...bare,
    ...syncing('prod', 'staging'),
    'clusters/staging/house.yaml': forbidding,
    'clusters/staging/ns.yaml': namespace('team', { enforce: 'baseline' }),
  });
  const before = read(project.cwd, 'apps/web.yaml');
  expect(await project.fix('--cluster', 'prod')).toMatchObject({ code: 1, summary: { changed: [] } });
  expect(read(project.cwd, 'apps/web.yaml')).toBe(before);
  expect(await gitopsProject({ ...bare, ...syncing('prod', 'staging') }).fix('--cluster', 'prod')).toMatchObject({
    code: 0,
  });
});

test.each([
  ['kyverno-policies', 3],
  ['dashboards', 0],
])('a release %s that is not fetched, outside the paths asked for, gives exit code %i', async (name, code) => {
  const files = {
    'infra/source.yaml': source('HelmRepository', { url: 'https://charts.example.test' }),
    'infra/release.yaml': helmRelease({}, name),
  };
  const run = await gitopsProject({ ...APPS, ...files }).run('check', 'apps');
  expect([run.code, run.summary.warnings.length]).toEqual([code, 1]);
});

describe('a policy that blocks although it only audits is reported', () => {
  const rule = {
    verifyImages: [
      {
        imageReferences: ['*'],
        attestors: [{ entries: [{ keyless: { issuer: 'https://a.test', subject: 'b' } }] }],
        mutateDigest: false,
      },
    ],
  };
  const policy = house(rule, { validationFailureAction: 'Audit' });
  const placesOf = ({ findings }: Run) =>
    findings.filter(({ rule: id }) => id === 'policy-audit-blocks').map(({ path }) => path);

  test('in a snapshot', async () => {
    const head = { version: 1, serverVersion: 'v1.34.0', platform: 'kubernetes', unread: [], webhooks: [] };
    const project = gitopsProject({ ...APPS, '.podmit-cluster.yaml': { ...head, resources: [policy] } });
    expect(placesOf(await project.check())).toEqual(['.podmit-cluster.yaml']);
  });

  test('under --policy', async () => {
    const project = gitopsProject({ ...APPS, 'testdata/house.yaml': policy });
    expect(placesOf(await project.check('apps', '--policy', 'testdata'))).toEqual(['testdata/house.yaml']);
  });

  test('in a fetched chart', async () => {
    const repository = await repositoryWith(webChart('1.0.0', { 'templates/deployment.yaml': toYaml(policy) }));
    const project = gitopsProject({ 'source.yaml': repository, 'release.yaml': helmRelease() });
    expect(placesOf(await project.check())).toEqual(['release.yaml']);
  });
});

describe('clusters are named', () => {
  const files = { ...BOTH, 'clusters/prod/house.yaml': house(READ_ONLY) };

  test.each([
    [['check'], /in the cluster prod/],
    [['check', '--format', 'concise'], /in the cluster prod/],
    [['namespaces'], /prod[^]*team[^]*staging[^]*team/],
  ])('by %s', async (args, expected) => {
    expect((await gitopsProject(files).text(...args)).stdout).toMatch(expected);
  });

  test('in diagnostics, hovers and the view', async () => {
    const client = await connect(files);
    await client.open('apps/web.yaml');
    await eventually(() =>
      expect(client.diagnostics('apps/web.yaml')).toMatchObject([
        { message: expect.stringContaining('in the cluster prod') },
      ]),
    );
    const [{ range }] = client.diagnostics('apps/web.yaml') as [{ range: { start: object } }];
    expect(JSON.stringify(await client.about('hover', 'apps/web.yaml', { position: range.start }))).toContain('prod');
    const { rows } = await client.connection.sendRequest<OverviewAnswer>('podmit/overview');
    const outline = ({ label, state, children = [] }: OverviewRow): string[] => [
      `${label} ${state}`,
      ...children.slice(0, 1).flatMap(outline),
    ];
    expect(rows.map((row) => outline(row).slice(0, 2))).toEqual([
      ['prod refused', expect.stringMatching(/^team refused/)],
      ['staging admitted', expect.any(String)],
    ]);
  });
});

describe('the work grows with the project', () => {
  const LEVELS = 30;
  const last = { [`level-${LEVELS}/web.yaml`]: deployment(restrictedSpec()) };
  const eachLevel = (make: (next: string) => Record<string, object>) =>
    Object.assign({}, ...Array.from({ length: LEVELS }, (_, n) => within(`level-${n}`, make(`level-${n + 1}`))));
  const toFolder = (name: string, path: string) => application({ source: { repoURL: GIT, path } }, 'shop', name);

  test.each([
    ['a chain of Kustomizations', eachLevel((next) => ({ 'next.yaml': fluxKustomization(next, `./${next}`) }))],
    [
      'a diamond of Applications',
      eachLevel((next) => ({ 'a.yaml': toFolder(`a-${next}`, next), 'b.yaml': toFolder(`b-${next}`, next) })),
    ],
  ])('%s', async (_, files) => {
    const run = await gitopsProject({ ...files, ...last }).check();
    expect(run.code).toBe(0);
    expect(run.workloads.length).toBeGreaterThan(0);
    expect(run.workloads.length).toBeLessThan(3);
  });
});
