// The language server on a release whose chart is in another git repository.
import { afterAll, expect, test } from 'vitest';
import { CancellationTokenSource } from 'vscode-languageserver';
import { webChart } from '../support/chart-repository';
import { startGitServer } from '../support/git-server';
import { helmRelease, NAMESPACES, source, within } from '../support/gitops';
import { connect, eventually, expectRules } from '../support/lsp';
import { MISSING_RULES } from '../support/manifests';

const server = await startGitServer();
afterAll(server.close);
const packages = server.repository('packages');
packages.commit(within('chart', webChart()), { tag: 'v1' });

async function editorWith(fetch: string) {
  const chart = { spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'src' } } };
  const files = {
    ...NAMESPACES,
    'release.yaml': helmRelease({ chart }),
    'source.yaml': source('GitRepository', { url: packages.url, ref: { tag: 'v1' } }),
  };
  const client = await connect(files, { settings: { charts: { fetch }, images: { verify: 'off' } } });
  await client.open('release.yaml');
  return client;
}

test('it names the git server before it fetches, and a change of the tag is fetched in turn', async () => {
  server.requests.length = 0;
  const client = await editorWith('ask');
  const { message, answer } = await client.question();
  expect([message, server.requests]).toEqual([expect.stringContaining(server.host), []]);
  answer('Fetch Automatically');
  await expectRules(client, 'release.yaml', ...MISSING_RULES);

  await client.touch('source.yaml', source('GitRepository', { url: packages.url, ref: { tag: 'v2' } }));
  await eventually(() => expect(client.diagnostics('release.yaml')?.[0]?.message).toContain('has no tag v2'));
});

test('a fetch that is cancelled ends git, and the next one works', async () => {
  const client = await editorWith('manual');
  await expectRules(client, 'release.yaml', 'not-rendered');
  server.requests.length = 0;
  server.intercept(() => new Promise(() => {}));
  const cancellation = new CancellationTokenSource();
  const params = { command: 'podmit.fetchCharts', arguments: [] };
  const running = client.connection.sendRequest('workspace/executeCommand', params, cancellation.token);
  await eventually(() => expect(server.requests).toHaveLength(1));
  cancellation.cancel();
  await running.catch(() => {});
  await eventually(async () => expect(await server.connections()).toBe(0));

  server.intercept();
  expect(await client.run('podmit.fetchCharts')).toBe('Fetched 1 git repository.');
  await expectRules(client, 'release.yaml', ...MISSING_RULES);
});
