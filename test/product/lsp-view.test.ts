// What the rows of the Podmit view say, its wrench, and the snapshot's questions.
import { expect, test } from 'vitest';
import type { OverviewAnswer } from '../../shared/messages';
import { connect, eventually, type Client } from '../support/lsp';
import { barePod, hardPod, MISSING, namespace } from '../support/lsp-manifests';
import { house, READ_ONLY } from '../support/pod-policies';

const EXTENSION = { initializationOptions: { customMessages: true } };
const rowsOf = async (client: Client) => (await client.connection.sendRequest<OverviewAnswer>('podmit/overview')).rows;
const workloadsOf = async (client: Client) => (await rowsOf(client)).flatMap(({ children = [] }) => children);

test('a workload only may be refused, until a label or a policy makes that certain', async () => {
  const client = await connect({ 'pod.yaml': barePod() }, EXTENSION);
  expect(await rowsOf(client)).toMatchObject([
    {
      state: 'may-be-refused',
      description: '1 may be refused · restricted (assumed)',
      children: [{ state: 'may-be-refused', description: 'may be refused · Pod' }],
    },
  ]);
  await client.touch('cluster.yaml', namespace('restricted'));
  expect(await workloadsOf(client)).toMatchObject([{ state: 'refused', description: 'refused · Pod' }]);
  await client.touch('cluster.yaml', house(READ_ONLY));
  expect(await rowsOf(client)).toMatchObject([{ state: 'refused', description: '1 refused · restricted (assumed)' }]);
});

test('a row leads to its own first finding, and without one to where it begins', async () => {
  const text = `${hardPod('web:1', 'a')}---\n${hardPod('web:1', 'b')}        privileged: true\n`;
  const client = await connect({ 'pods.yaml': text }, EXTENSION);
  await client.open('pods.yaml');
  await eventually(() => expect(client.diagnostics('pods.yaml')?.[0]).toBeDefined());
  const [b, a] = await workloadsOf(client);
  const uri = client.uriOf('pods.yaml');
  expect(b!.location).toEqual({ uri, ...client.diagnostics('pods.yaml')![0]!.range.start });
  expect(a!.location).toEqual({ uri, line: 0, character: 0 });
});

test('rows tell apart workloads that have no name, or the same one', async () => {
  const chart = (name: string) => ({
    [`charts/${name}/Chart.yaml`]: { apiVersion: 'v2', name, version: '1.0.0' },
    [`charts/${name}/templates/pod.yaml`]: barePod('web:1', '{{ .Release.Name }}'),
  });
  const files = {
    ...chart('cart'),
    ...chart('till'),
    'envs/prod/web.yaml': barePod(),
    'envs/dev/web.yaml': barePod(),
    'envs/canary/web.yaml': hardPod('web:1'),
  };
  const client = await connect(files, { initializationOptions: { customMessages: true, trusted: false } });
  const lines = (await workloadsOf(client)).flatMap(({ label, description, children = [] }) => [
    `${label}: ${description}`,
    ...children.map((child) => `  ${child.label}: ${child.description}`),
  ]);
  expect(lines).toEqual([
    'web: 2 may be refused, 1 admitted',
    '  dev: may be refused · Pod',
    '  prod: may be refused · Pod',
    '  canary: admitted · Pod',
    'cart/pod: partly checked · Pod',
    'till/pod: partly checked · Pod',
    'cart: not checked · charts',
    'till: not checked · charts',
  ]);
  const [shop] = await rowsOf(client);
  expect(shop!.fix!.uris).toEqual(['envs/dev/web.yaml', 'envs/prod/web.yaml'].map(client.uriOf));
});

test('a tooltip gives the verdict before the source, and each count once', async () => {
  const client = await connect({ 'pod.yaml': barePod() }, EXTENSION);
  const [shop] = await rowsOf(client);
  expect(shop!.details[0]).toBe('The namespace shop is not ready for restricted.');
  expect(shop!.children![0]!.details).toEqual([
    'Pod web is held to restricted (assumed).',
    expect.stringMatching(/^It may be refused for /),
    'The wrench makes it restricted, and it starts if the image is not root: web:1.',
    'It comes from pod.yaml.',
  ]);
});

test('rows of one name and of several kinds go by their kind', async () => {
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'web', namespace: 'shop' } };
  const spec = { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'web:1' }] } } };
  const client = await connect({ 'a.yaml': barePod(), 'b.yaml': { ...job, spec } }, EXTENSION);
  expect(await workloadsOf(client)).toMatchObject([{ label: 'web', children: [{ label: 'Job' }, { label: 'Pod' }] }]);
});

test('the status bar does not say "refused" of a level that is only assumed', async () => {
  const client = await connect({ 'pod.yaml': `# podmit-ignore-file: ${MISSING.join(', ')}\n${barePod()}` }, EXTENSION);
  const state = () => client.statuses.get(client.uriOf('pod.yaml'))?.state;
  const details = () => client.statuses.get(client.uriOf('pod.yaml'))?.details.join();
  await client.open('pod.yaml');
  await eventually(() => expect(details()).toContain('A workload may be refused.'));
  await eventually(() => expect(state()).toBe('warnings-ignored'));
  await client.touch('cluster.yaml', namespace('restricted'));
  await eventually(() => expect(details()).toContain('A workload is refused.'));
  await eventually(() => expect(state()).toBe('findings-ignored'));
});

test('in a long view, only a lone cluster and the namespaces that may refuse something start out open', async () => {
  const fine = Array.from({ length: 40 }, (_, index) => hardPod('web:1', `web-${index}`).replace('shop', 'fine'));
  const files = { '.podmit.yaml': { clusters: { prod: {} } }, 'fine.yaml': fine.join('---\n'), 'pod.yaml': barePod() };
  const client = await connect(files, EXTENSION);
  const children = [
    { label: 'fine', startsClosed: true },
    { label: 'shop', startsClosed: false },
  ];
  expect(await rowsOf(client)).toMatchObject([{ label: 'prod', startsClosed: false, children }]);
  await client.touch('pod.yaml');
  expect(await rowsOf(client)).toMatchObject([{ label: 'prod', startsClosed: false }]);
});

test('long names lose the words that they share or else their middle, and stay whole where they would no longer differ', async () => {
  const exporters = ['json', 'mysql', 'sql'].map((name) => `release-prometheus-${name}-exporter`);
  const endings = ['a', 'b'].map((end) => `${'y'.repeat(30)}${end}`);
  const alike = ['a', 'b'].map((middle) => `${'z'.repeat(30)}${middle}${'z'.repeat(30)}`);
  const names = [...exporters, 'x'.repeat(60), ...endings, ...alike];
  const client = await connect({ 'pods.yaml': names.map((name) => barePod('web:1', name)).join('---\n') }, EXTENSION);
  const rows = await workloadsOf(client);
  expect(rows.map(({ label }) => label)).toEqual([
    'release…json…',
    'release…mysql…',
    'release…sql…',
    `${'x'.repeat(21)}…`,
    'yyyyyyyyyyy…yyyyyyyyya',
    'yyyyyyyyyyy…yyyyyyyyyb',
    ...alike,
  ]);
  expect(rows.map(({ name }) => name)).toEqual(names);
});

test('the wrench says in short what it left unsaved, and logs the rest', async () => {
  const names = Array.from({ length: 9 }, (_, index) => `service-${index}`);
  const files = Object.fromEntries(names.map((name) => [`apps/${name}/pod.yaml`, barePod(`${name}:1`, name)]));
  const agent = `${hardPod('agent:1', 'agent')}        privileged: true\n`;
  const client = await connect({ ...files, 'apps/service-0/pod.yaml': `${barePod()}---\n${agent}` }, EXTENSION);
  const [shop] = await rowsOf(client);
  const message = 'Fixed 9 workloads. 9 images may no longer start. Left 1 workload alone. Not saved yet: 9 files.';
  expect(await client.run('podmit.fixWorkloads', [shop!.fix])).toBe(message);
  expect(client.others).toContainEqual({
    method: 'podmit/edited',
    params: { message, unsaved: Object.keys(files).map(client.uriOf), hasDetails: true },
  });
  const log = client.log.join('\n');
  for (const detail of [...Object.keys(files), 'service-8:1', 'Left Pod agent alone']) expect(log).toContain(detail);
});
