// The Podmit view and the lens above a policy, on charts and overlays, with real Helm and Kustomize.
import { expect, onTestFinished, test } from 'vitest';
import type { OverviewAnswer } from '../../shared/messages';
import { startChartRepository, webChart } from '../support/chart-repository';
import { podmit } from '../support/command';
import { gatedHelm } from '../support/editor/gated-helm';
import { toYaml } from '../support/folder';
import { chartOf, helmRelease, source } from '../support/gitops';
import { connect, eventually, expectRules, type Client } from '../support/lsp';
import { barePod, hardPod, namespace } from '../support/lsp-manifests';
import { house, inSpec, READ_ONLY } from '../support/pod-policies';
import { shop, VALUES } from '../support/render-chart';

const EXTENSION = { initializationOptions: { customMessages: true } };
const rowsOf = async (client: Client) => (await client.connection.sendRequest<OverviewAnswer>('podmit/overview')).rows;

test('the view gives no answer while a chart is being rendered, at first or after a change', async () => {
  const helm = await gatedHelm();
  const client = await connect(shop({ hostNetwork: true }), { ...EXTENSION, env: helm.env });
  const descriptionsAfterRendering = async () => {
    const first = rowsOf(client);
    await helm.isReached();
    const second = rowsOf(client);
    // The worker answers this after it has taken up the second request.
    await client.about('hover', 'shop/Chart.yaml', { position: { line: 0, character: 0 } });
    helm.release();
    return (await Promise.all([first, second])).flat().map(({ description }) => description.split(' · ')[0]);
  };
  helm.hold();
  expect(await descriptionsAfterRendering()).toEqual(['1 may be refused', '1 may be refused']);
  helm.hold();
  await client.touch('shop/values.yaml', VALUES);
  expect(await descriptionsAfterRendering()).toEqual(['1 admitted', '1 admitted']);
});

test('the view and the snapshot each say how far the rendering that they wait for has come', async () => {
  const helm = await gatedHelm();
  helm.hold();
  const files = { ...shop(), 'pod.yaml': barePod(), '.podmit.yaml': { clusters: { prod: {}, staging: {} } } };
  const capabilities = { window: { workDoneProgress: true } };
  const client = await connect(files, { ...EXTENSION, capabilities, env: helm.env });
  const steps: { kind: string; title?: string }[] = [];
  client.connection.onUnhandledProgress(({ value }) => steps.push(value));
  await client.open('pod.yaml');
  await helm.isReached();
  const params = { command: 'podmit.takeSnapshot', workDoneToken: 'own' };
  const snapshot = client.connection.sendRequest('workspace/executeCommand', params);
  const rows = rowsOf(client);
  await eventually(() => {
    expect(steps.flatMap(({ title }) => title ?? [])).toEqual(['Podmit is rendering, to find the clusters']);
    expect(steps).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/^0 of \d$/) }));
    expect(client.others).toContainEqual({
      method: 'podmit/overviewProgress',
      params: expect.objectContaining({ done: 0 }),
    });
  });

  helm.release();
  (await client.question()).answer();
  await Promise.all([rows, snapshot]);
  expect(steps.filter(({ kind }) => kind === 'end')).toHaveLength(1);
});

/** A plain file with findings, in a project whose chart is still being rendered. */
async function besideSlowChart(options: object) {
  const helm = await gatedHelm();
  helm.hold();
  const capabilities = { window: { workDoneProgress: true } };
  const client = await connect({ ...shop(), 'pod.yaml': barePod() }, { ...options, capabilities, env: helm.env });
  const progress: string[] = [];
  client.connection.onUnhandledProgress(({ value }) => progress.push(value.title));
  await client.open('pod.yaml');
  await helm.isReached();
  return { helm, client, progress };
}

test("while the project is rendered, VS Code's lightbulb has no untried fix, but a way to wait and the Ignore entries", async () => {
  const { helm, client, progress } = await besideSlowChart(EXTENSION);
  const [wait, ...others] = await client.actions('pod.yaml', 'app');
  expect(wait!.title).toBe('Show fixes, once the project has been rendered…');
  expect(new Set(others.map(({ title }) => title.split(' ')[0]))).toEqual(new Set(['Ignore']));

  const waiting = client.run(wait!.command!.command, wait!.command!.arguments);
  await eventually(() => expect(progress).toContain('Rendering charts and overlays'));
  helm.release();
  await waiting;
  expect((await client.actions('pod.yaml', 'app'))[0]!.title).toMatch(/^Make web restricted/);
});

test('the lightbulb of another editor says why it waits, and then has the fixes', async () => {
  const { helm, client, progress } = await besideSlowChart({});
  const actions = client.actions('pod.yaml', 'app');
  await eventually(() => expect(progress).toContain('Podmit is rendering, to find fixes'));
  helm.release();
  expect((await actions)[0]!.title).toMatch(/^Make web restricted/);
});

test('the status bar of a values file says that its chart is being checked', async () => {
  const { helm, client } = await besideSlowChart(EXTENSION);
  const state = () => client.statuses.get(client.uriOf('shop/values.yaml'))?.state;
  await client.open('shop/values.yaml');
  await eventually(() => expect(state()).toBe('checking'));
  helm.release();
  await eventually(() => expect(state()).toBe('images-unverified'));
});

test('a finding names only as many renderings as fit on a line, and values files from within their chart', async () => {
  const names = ['first', 'second', 'third'].map((name) => `shop/ci/the-${name}-of-several-tests-values.yaml`);
  const client = await connect({
    ...shop({ hostNetwork: true }),
    ...Object.fromEntries(names.map((name, replicas) => [name, { replicas }])),
  });
  await client.open('shop/values.yaml');
  await eventually(() =>
    expect(client.diagnostics('shop/values.yaml')?.[0]?.message).toContain(
      '(via shop, shop with ci/the-first-of-several-tests-values.yaml and 2 more)',
    ),
  );
});

test('a failed fetch of several charts names the commonest failure, and says "the charts" once', async () => {
  const releases = ['one', 'two'].map((chart) => helmRelease(chartOf('1.0.0', { chart }), chart));
  const repository = await startChartRepository([]);
  onTestFinished(repository.close);
  repository.files.delete('index.yaml');
  const sourceRef = { kind: 'HelmRepository', name: 'other' };
  const client = await connect({
    'releases.yaml': toYaml(...releases, source('HelmRepository', { url: repository.url })),
    'other.yaml': toYaml(
      helmRelease(chartOf('1.0.0', { chart: 'alone', sourceRef }), 'alone'),
      source('HelmRepository', { url: `${repository.url}/other` }, 'other'),
    ),
  });
  expect(await client.run('podmit.fetchCharts')).toMatch(/^Could not fetch the charts one 1.0.0, two 1.0.0\. /);
});

test('a finding names its chart or overlay only in a file outside it', async () => {
  const client = await connect({
    ...shop({ hostNetwork: true }),
    'base/pod.yaml': barePod(),
    'base/kustomization.yaml': { resources: ['pod.yaml'] },
    'prod/kustomization.yaml': { resources: ['../base'] },
  });
  await client.open('base/pod.yaml');
  await eventually(() => expect(client.diagnostics('base/pod.yaml')?.[0]?.message).toContain('(via prod)'));
  await client.open('shop/values.yaml');
  await expectRules(client, 'shop/values.yaml', 'host-namespaces');
  expect(client.diagnostics('shop/values.yaml')![0]!.message).not.toContain('via');
});

test('the view counts what a fetch may get, and a fetch that fails many times names only the first', async () => {
  const repository = await startChartRepository([webChart()]);
  onTestFinished(repository.close);
  const releases = ['one', 'two', 'three', 'four'].map((chart) => helmRelease(chartOf('1.0.0', { chart }), chart));
  const files = { 'releases.yaml': toYaml(...releases, source('HelmRepository', { url: repository.url })) };
  const client = await connect(files, EXTENSION);
  expect(await client.connection.sendRequest('podmit/overview')).toMatchObject({ unfetched: 4 });
  const message = (await client.run('podmit.fetchCharts'))!;
  expect(message.match(/has no chart/g)).toHaveLength(1);
  expect(message).toContain('other failures');
});

test("a chart's row leads to the value at fault", async () => {
  const client = await connect(shop({ hostNetwork: true }), EXTENSION);
  await client.open('shop/values.yaml');
  const [row] = (await rowsOf(client))[0]!.children!;
  const { line } = client.rangeOf('shop/values.yaml', 'hostNetwork').start;
  expect(row!.location).toMatchObject({ uri: client.uriOf('shop/values.yaml'), line });
});

test('its counts are those of `podmit namespaces`', async () => {
  const client = await connect(
    {
      ...shop(),
      '.gitignore': 'scratch.yaml\n',
      'scratch.yaml': barePod('web:1', 'scratch'),
      'ns.yaml': namespace('restricted'),
      'fine.yaml': hardPod('web:1', 'fine'),
      'partly.yaml': `${barePod('web:1', 'partly')}  hostPID: \${HOST}\n`,
      'release.yaml': helmRelease({}, 'chart'),
      'base/pod.yaml': barePod(),
      'base/kustomization.yaml': { resources: ['pod.yaml'] },
      'dev/kustomization.yaml': { resources: ['../base'] },
      'prod/kustomization.yaml': { resources: ['../base'] },
    },
    EXTENSION,
  );
  await client.open('scratch.yaml');
  const rows = await rowsOf(client);
  const { stdout } = await podmit(['namespaces', '--format', 'json'], { cwd: client.root });
  const listed: { workloads: number; unchecked: number; blockers: unknown[] }[] = JSON.parse(stdout).namespaces;
  expect(rows.map(({ details }) => details.at(-1))).toEqual(
    listed.map(
      ({ workloads, unchecked, blockers }) =>
        `Workloads: ${workloads}. Unchecked: ${unchecked}. In the way of restricted: ${blockers.length}.`,
    ),
  );
  expect(listed[0]).toMatchObject({ workloads: 4, unchecked: 2, blockers: { length: 3 } });
  expect(rows[0]!.description).toBe('3 refused, 2 not checked, 1 admitted · restricted');
  expect(rows[0]!.children!.map(({ description }) => description)).toContain('refused ×2 · Pod');
});

test("a policy's lens says that it is counting until the last chart is rendered", async () => {
  const helm = await gatedHelm();
  helm.hold();
  const files = { ...shop(), 'pod.yaml': barePod(), 'policy.yaml': house(READ_ONLY) };
  const capabilities = { workspace: { codeLens: { refreshSupport: true } } };
  const client = await connect(files, { capabilities, env: helm.env });
  await client.open('policy.yaml');
  expect(await client.lenses('policy.yaml')).toEqual(['1 Counting the workloads that it refuses…']);
  helm.release();
  await eventually(() => expect(client.others.map(({ method }) => method)).toContain('workspace/codeLens/refresh'));
  await eventually(async () => expect(await client.lenses('policy.yaml')).toEqual(['1 Refuses 2 of 2 workloads']));
});

test('a policy is counted through the overlay that renames it, its patch, and the template that makes it', async () => {
  const templated = toYaml(house(inSpec({ hostname: '?*' }), {}, 'NAME')).replace('NAME', '{{ .Chart.Name }}-hosts');
  const { apiVersion, kind, metadata } = house([], {}, 'patched');
  const client = await connect({
    'pod.yaml': barePod(),
    'base/policy.yaml': house(READ_ONLY),
    'base/kustomization.yaml': { resources: ['policy.yaml'] },
    'prod/kustomization.yaml': { resources: ['../base'], namePrefix: 'prod-' },
    'mild/policy.yaml': house(READ_ONLY, {}, 'patched'),
    'mild/patch.yaml': { apiVersion, kind, metadata, spec: { validationFailureAction: 'Audit' } },
    'mild/kustomization.yaml': { resources: ['policy.yaml'], patches: [{ path: 'patch.yaml' }] },
    'rules/Chart.yaml': { apiVersion: 'v2', name: 'rules', version: '1.0.0' },
    'rules/templates/policy.yaml': templated,
  });
  const lensesOf = (name: string) => client.open(name).then(() => client.lenses(name));
  expect(await lensesOf('base/policy.yaml')).toEqual(['1 Refuses 1 of 1 workload']);
  expect(await lensesOf('mild/patch.yaml')).toEqual(['1 Refuses 0 of 1 workload · only reports 1']);
  expect(await lensesOf('rules/templates/policy.yaml')).toEqual(['1 Refuses 1 of 1 workload']);
});
