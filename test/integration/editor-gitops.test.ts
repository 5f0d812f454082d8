// The language server on Flux's and Argo CD's resources, with real Helm and Kustomize.
import { expect, onTestFinished, test } from 'vitest';
import type { CodeAction, Hover, MarkupContent } from 'vscode-languageserver';
import { stringify } from 'yaml';
import { startChartRepository, webChart } from '../support/chart-repository';
import {
  application,
  fluxKustomization,
  GIT,
  HARDENED,
  helmRelease,
  NAMESPACES,
  object,
  source,
  within,
} from '../support/gitops';
import { connect, eventually, expectRules } from '../support/lsp';
import { deployment, MISSING_RULES, namespace } from '../support/manifests';
import { expectNeverStale } from '../support/staleness';

const FILE = 'release.yaml';

async function editorWith(fetch: string, options: object = {}, values: object = { ...HARDENED, debug: true }) {
  const repository = await startChartRepository([webChart()]);
  onTestFinished(repository.close);
  const files = {
    ...NAMESPACES,
    [FILE]: helmRelease({ values }),
    'source.yaml': source('HelmRepository', { url: repository.url }),
  };
  const client = await connect(files, { settings: { charts: { fetch }, images: { verify: 'off' } }, ...options });
  await client.open(FILE);
  return { client, repository };
}

test('with manual, only the lightbulb fetches, and the status says what is unchecked meanwhile', async () => {
  const { client, repository } = await editorWith('manual', { initializationOptions: { customMessages: true } });
  await expectRules(client, FILE, 'not-rendered');
  await eventually(() => expect(client.statuses.get(client.uriOf(FILE))?.state).toBe('not-rendered'));
  expect(await client.run('podmit.checkWorkspace')).toContain('releases that were not rendered: 1');
  expect(repository.requests).toEqual([]);

  const [{ command }] = await client.actions(FILE, 'name: web');
  expect(await client.run(command!.command, command!.arguments)).toBe('Fetched 1 chart.');
  await expectRules(client, FILE, 'host-namespaces');
});

test('with ask, it names the host first, and fetches after a yes', async () => {
  const { client, repository } = await editorWith('ask');
  const { message, answer } = await client.question();
  expect([message, repository.requests]).toEqual([expect.stringContaining(repository.host), []]);
  answer('Fetch Automatically');
  await expectRules(client, FILE, 'host-namespaces');
});

test('with auto, a failure is shown on the note, and is not tried again until the user asks', async () => {
  const { client, repository } = await editorWith('auto');
  await expectRules(client, FILE, 'host-namespaces');
  await client.replace(FILE, 'version: 1.0.0', 'version: 1.1.0');
  await eventually(() =>
    expect(client.diagnostics(FILE)?.[0]?.message).toContain('has no version of web that matches 1.1.0'),
  );
  repository.publish(webChart('1.1.0'));
  repository.requests.length = 0;
  await client.run('podmit.checkWorkspace');
  expect(repository.requests).toEqual([]);
  const [{ title, command }] = await client.actions(FILE, 'name: web');
  expect(title).toBe('Fetch charts for this project');
  await client.run(command!.command, command!.arguments);
  await expectRules(client, FILE, 'host-namespaces');
});

test('where an image shares the place of a finding, the menu says why there is no fix, and the hover has the verdict', async () => {
  const spec = { hostPID: true, containers: [{ name: 'app', image: 'registry.example.com/web:1' }] };
  const repository = await startChartRepository([
    webChart('1.0.0', {
      'templates/deployment.yaml': stringify(deployment(spec, { annotations: { 'helm.sh/hook': 'pre-install' } })),
    }),
  ]);
  onTestFinished(repository.close);
  const files = {
    ...NAMESPACES,
    [FILE]: helmRelease({ postRenderStrategy: 'nohooks' }),
    'source.yaml': source('HelmRepository', { url: repository.url }),
  };
  const client = await connect(files, { settings: { charts: { fetch: 'auto' }, images: { verify: 'manual' } } });
  await client.open(FILE);
  await expectRules(client, FILE, ...[...MISSING_RULES, 'host-namespaces'].sort());

  const { range } = client.diagnostics(FILE)!.find(({ code }) => code === 'host-namespaces')!;
  const actions = await client.about<CodeAction[]>('codeAction', FILE, { range, context: { diagnostics: [] } });
  const titles = actions.map(({ title }) => title);
  expect(titles).toContain('Verify image signatures');
  expect(titles).toContainEqual(expect.stringMatching(/^No fix for .*: \w/));
  const { contents } = await client.about<Hover>('hover', FILE, { position: range.start });
  expect((contents as MarkupContent).value).toMatch(/^\*\*Namespace shop refuses this pod[^]*example\.com\/web:1/);
});

test("a release's comment silences one policy, and its pod is then not made restricted", async () => {
  const { client } = await editorWith('auto', {}, { debug: false });
  const validate = { failureAction: 'Enforce', pattern: { spec: { containers: [{ workingDir: '?*' }] } } };
  const rules = [{ name: 'r', match: { any: [{ resources: { kinds: ['Pod'] } }] }, validate }];
  for (const name of ['one', 'two'])
    await client.touch(`${name}.yaml`, {
      apiVersion: 'kyverno.io/v1',
      kind: 'ClusterPolicy',
      metadata: { name },
      spec: { rules },
    });

  await expectRules(client, FILE, ...[...MISSING_RULES, 'policy-violation', 'policy-violation'].sort());
  const actions = await client.actions(FILE, client.text(FILE));
  await client.apply(actions.find(({ title }) => title === 'Ignore policy-violation/one here')!.edit!);
  await expectRules(client, FILE, ...[...MISSING_RULES, 'policy-violation'].sort());
  expect(client.diagnostics(FILE)!.find(({ code }) => code === 'policy-violation')!.message).toMatch(
    /^Deployment \S+: Container "\w+": ClusterPolicy "two".* Its image is web:v1\.0\.0\./,
  );
  expect((await client.actions(FILE, client.text(FILE))).filter(({ title }) => title.startsWith('Make'))).toEqual([]);
});

test.each([
  ['in an untrusted workspace', { initializationOptions: { trusted: false } }, 'the workspace is not trusted'],
  [
    'while the allowed hosts cannot be read',
    { settings: { charts: { fetch: 'auto' }, images: { allowedHosts: 'x' } } },
    'is invalid',
  ],
])('nothing is fetched %s', async (_, options, reason) => {
  const { client, repository } = await editorWith('auto', options);
  await expectRules(client, FILE, 'not-rendered');
  expect(await client.run('podmit.fetchCharts')).toContain(reason);
  expect(repository.requests).toEqual([]);
});

test('findings stay while the release is half typed, and follow its unsaved values', async () => {
  const { client } = await editorWith('auto', {}, { debug: false });
  await expectRules(client, FILE, ...MISSING_RULES);
  const from = client.published.length;
  await client.replace(FILE, 'debug: false', 'debug: "tr');
  await eventually(() => expect(client.diagnostics(FILE)?.map(({ code }) => code)).toContain('unreadable'));
  await client.replace(FILE, 'debug: "tr', 'debug: true');
  await expectRules(client, FILE, ...[...MISSING_RULES, 'host-namespaces'].sort());
  const shown = client.published.slice(from).filter(({ uri }) => uri === client.uriOf(FILE));
  expect(Math.min(...shown.map(({ diagnostics }) => diagnostics.length))).toBeGreaterThanOrEqual(MISSING_RULES.length);
});

test('after any series of edits and file events, the server says what a fresh check says', () => {
  const chart = { spec: { chart: './charts/web', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } };
  const valuesFrom = [{ kind: 'ConfigMap', name: 'values', optional: true }];
  const values = (text: string) => object('v1', 'ConfigMap', 'values', { data: { 'values.yaml': text } });
  const renamed = (name: string) => ({ namespace: name, resources: ['namespace.yaml'] });
  return expectNeverStale(
    {
      ...Object.fromEntries(Object.entries(within('charts/web', webChart())).map(([name, text]) => [name, [text]])),
      'cluster/root.yaml': [fluxKustomization('root', './cluster')],
      'cluster/apps.yaml': ['open', 'shop'].map((targetNamespace) =>
        fluxKustomization('apps', './apps', { targetNamespace }),
      ),
      'apps/release.yaml': [helmRelease({ chart, valuesFrom }), helmRelease({ chart, valuesFrom, values: HARDENED })],
      'apps/values.yaml': [undefined, values('debug: true\n'), values('debug: false\n')],
      'plain/web.yaml': [deployment(), deployment(undefined, { namespace: 'open' })],
      'argo/app.yaml': [
        undefined,
        ...['open', 'shop'].map((to) => application({ source: { repoURL: GIT, path: 'plain' } }, to)),
      ],
      'made/namespace.yaml': ['baseline', 'restricted'].map((enforce) => namespace('placeholder', { enforce })),
      'made/kustomization.yaml': [renamed('open'), renamed('shop')],
    },
    8,
  );
});

test('a release that each cluster gets through an overlay is named once on its values, and not on its own name', async () => {
  const repository = await startChartRepository([webChart()]);
  onTestFinished(repository.close);
  const cluster = (name: string) => ({
    [`clusters/${name}/apps.yaml`]: fluxKustomization('apps', `./apps/${name}`),
    [`apps/${name}/kustomization.yaml`]: { resources: ['../base'] },
  });
  const files = {
    ...cluster('prod'),
    ...cluster('staging'),
    ...within('apps/base', {
      'kustomization.yaml': { resources: [FILE, 'source.yaml'] },
      [FILE]: helmRelease({ values: { ...HARDENED, debug: true } }),
      'source.yaml': source('HelmRepository', { url: repository.url }),
    }),
  };
  const client = await connect(files, { settings: { charts: { fetch: 'auto' }, images: { verify: 'off' } } });
  await client.open(`apps/base/${FILE}`);
  await expectRules(client, `apps/base/${FILE}`, 'host-namespaces');
  expect(client.diagnostics(`apps/base/${FILE}`)![0]!.message).toMatch(/\. \(via HelmRelease web\)$/);
  await client.replace(`apps/base/${FILE}`, client.text(`apps/base/${FILE}`), stringify(helmRelease()));
  await expectRules(client, `apps/base/${FILE}`, ...MISSING_RULES);
  expect(JSON.stringify(client.diagnostics(`apps/base/${FILE}`))).not.toContain('(via');
});
