// Policies as charts, overlays and releases deploy them, with real Helm and Kustomize.
import { expect, onTestFinished, test } from 'vitest';
import { startChartRepository } from '../support/chart-repository';
import { toYaml } from '../support/folder';
import { gitopsProject, helmRelease, object, source } from '../support/gitops';
import { deployment, pod } from '../support/manifests';
import { admissionPolicy, house, inContainers, READ_ONLY } from '../support/pod-policies';
import { chart } from '../support/render';
import { shop } from '../support/render-chart';
import { expectNeverStale } from '../support/staleness';

const APP = { 'app.yaml': deployment(undefined, { namespace: 'open' }) };
const TEMPLATE = toYaml(house(READ_ONLY, { validationFailureAction: 'ACTION' })).replace(
  'ACTION',
  '{{ .Values.action }}',
);
const rulesChart = (action: string) => chart('rules', { 'values.yaml': { action }, 'templates/house.yaml': TEMPLATE });
const settingAction = (value: string) => ({
  resources: ['../base'],
  patches: [
    {
      target: { kind: 'ClusterPolicy' },
      patch: JSON.stringify([{ op: 'replace', path: '/spec/validationFailureAction', value }]),
    },
  ],
});
const BASE = { 'base/kustomization.yaml': { resources: ['house.yaml'] }, 'base/house.yaml': house(READ_ONLY) };

test("a chart's policy judges a file that is checked alone, and the finding links to the template", async () => {
  const project = gitopsProject({ ...APP, ...rulesChart('Enforce') });
  const run = await project.check('app.yaml');
  expect(run.findings).toMatchObject([
    { rule: 'policy-violation', mode: 'enforce', related: { path: 'rules/templates/house.yaml' } },
  ]);
  expect(run.placeOf((run.findings[0] as unknown as { related: { path: string; line: number } }).related)).toContain(
    'name: rule-0',
  );
  expect((await project.check()).findings).toHaveLength(1);
});

test('a patched policy counts as it is patched, and not also as it is written', async () => {
  const run = await gitopsProject({ ...APP, ...BASE, 'prod/kustomization.yaml': settingAction('Audit') }).check(
    'app.yaml',
  );
  expect(run).toMatchObject({ code: 0, findings: [{ mode: 'audit' }] });
});

test('of two overlays that disagree, the stricter holds', async () => {
  const overlays = {
    'dev/kustomization.yaml': settingAction('Audit'),
    'prod/kustomization.yaml': settingAction('Enforce'),
  };
  expect(await gitopsProject({ ...APP, ...BASE, ...overlays }).check('app.yaml')).toMatchObject({
    code: 1,
    findings: [{ mode: 'enforce' }],
  });
});

test('parameters may come from the same overlay', async () => {
  const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };
  const project = gitopsProject({
    ...APP,
    'rules/policy.yaml': toYaml(
      ...admissionPolicy(
        "params.data.open == 'yes'",
        { paramKind },
        { paramRef: { name: 'gate', parameterNotFoundAction: 'Deny' } },
      ),
    ),
    'rules/kustomization.yaml': {
      resources: ['policy.yaml'],
      configMapGenerator: [{ name: 'gate', literals: ['open=no'], options: { disableNameSuffixHash: true } }],
    },
  });
  expect((await project.check('app.yaml')).workloads).toMatchObject([{ policies: [{ result: 'fail' }] }]);
});

test('a release of policies is named until its chart is fetched, and then judges', async () => {
  const files = {
    'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
    'values.yaml': 'action: Audit\n',
    'templates/house.yaml': TEMPLATE,
  };
  const repository = await startChartRepository([files]);
  onTestFinished(repository.close);
  const project = gitopsProject({
    ...APP,
    'release.yaml': helmRelease({ values: { action: 'Enforce' } }, 'house-policies'),
    'source.yaml': source('HelmRepository', { url: repository.url }),
  });
  const before = await project.run('check', 'app.yaml');
  expect(before).toMatchObject({
    code: 3,
    summary: { warnings: [expect.stringContaining('policies of release.yaml')] },
  });
  expect(await project.check('app.yaml')).toMatchObject({ code: 1, findings: [{ related: { path: 'release.yaml' } }] });
});

test("a finding leads to the chart's value, and so does its fix", async () => {
  const tagged = gitopsProject({
    ...shop({ image: { repository: 'web', tag: 'latest' } }),
    'house.yaml': house(inContainers({ image: '!*:latest' })),
  });
  expect((await tagged.check()).places).toEqual({ 'shop/values.yaml: tag: latest': ['policy-violation'] });

  const project = gitopsProject({ ...shop(), 'house.yaml': house(READ_ONLY) });
  expect(await project.fix()).toMatchObject({
    code: 0,
    summary: { changed: ['shop/values.yaml'], imagesAtRisk: ['web:v1'] },
  });
  expect(project.data('shop/values.yaml').securityContext.readOnlyRootFilesystem).toBe(true);
});

test('policies in test folders are not discovered', async () => {
  const files = Object.fromEntries(
    ['.kyverno-test', 'a/testdata'].map((name) => [`${name}/house.yaml`, house(READ_ONLY)]),
  );
  expect(await gitopsProject({ ...APP, ...files }).check('app.yaml')).toMatchObject({ code: 0, findings: [] });
});

test('the editor never shows the verdict of a policy that has changed', () =>
  expectNeverStale(
    {
      '.podmit.yaml': ['podSecurity: { level: privileged }\n'],
      'rules/Chart.yaml': ['apiVersion: v2\nname: rules\nversion: 1.0.0\n'],
      'rules/values.yaml': ['action: Audit\n', 'action: Enforce\n'],
      'rules/templates/house.yaml': [TEMPLATE, undefined],
      'gate.yaml': [undefined, ...['yes', 'no'].map((open) => object('v1', 'ConfigMap', 'gate', { data: { open } }))],
      'bound.yaml': [
        toYaml(
          ...admissionPolicy(
            "params.data.open == 'yes'",
            { paramKind: { kind: 'ConfigMap' } },
            { paramRef: { name: 'gate', namespace: 'shop', parameterNotFoundAction: 'Deny' } },
          ),
        ),
        undefined,
      ],
      'app/kustomization.yaml': [{ resources: ['web.yaml'] }, undefined],
      'app/web.yaml': [pod(), deployment()],
    },
    8,
  ));
