import { once } from 'node:events';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { FullDocumentDiagnosticReport } from 'vscode-languageserver';
import { connect, eventually, expectRules } from '../support/lsp';
import { barePod, CHART, hardPod, MISSING, namespace } from '../support/lsp-manifests';

const BASELINE = { podSecurity: { level: 'baseline' } };

describe('pushed diagnostics', () => {
  test('a finding has its rule, its range, a page and the version of the text', async () => {
    const client = await connect({ 'pod.yaml': barePod() });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
    const found = client.diagnostics('pod.yaml')!.find(({ code }) => code === 'capabilities')!;
    expect(found).toMatchObject({ source: 'podmit', severity: 2, range: client.rangeOf('pod.yaml', 'app') });
    expect(fs.readFileSync(new URL(found.codeDescription!.href), 'utf8')).toMatch(/^# capabilities/);
    expect(client.published[0]!.version).toBe(1);
  });

  test('the very first publish honours the config', async () => {
    const client = await connect({ '.podmit.yaml': BASELINE, 'pod.yaml': barePod() });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml');
    expect(client.published[0]!.diagnostics).toEqual([]);
  });

  test('findings follow edits, and go when the file closes', async () => {
    const client = await connect({ 'pod.yaml': hardPod('web:1').replaceAll('\n', '\r\n') });
    await client.open('pod.yaml');
    await client.replace('pod.yaml', 'runAsUser: 1000', '# 🚀\r\n        runAsUser: 0');
    await expectRules(client, 'pod.yaml', 'run-as-user');
    expect(client.diagnostics('pod.yaml')![0]!.range.end).toEqual(client.rangeOf('pod.yaml', 'runAsUser: 0').end);
    await client.close('pod.yaml');
    await expectRules(client, 'pod.yaml');
  });

  test('after a burst of keystrokes, the last version is what is shown', async () => {
    const client = await connect({ 'pod.yaml': barePod() });
    await client.open('pod.yaml');
    await Promise.all(Array.from({ length: 200 }, () => client.replace('pod.yaml', 'kind', '\nkind')));
    await eventually(() => expect(client.published.at(-1)?.version).toBe(201));
    expect(client.diagnostics('pod.yaml')!.at(-1)!.range).toEqual(client.rangeOf('pod.yaml', 'app'));
  });

  test('a half-typed document leaves the others their findings', async () => {
    const client = await connect({ 'pods.yaml': `${hardPod('web:1', 'first')}---\n${barePod()}` });
    await client.open('pods.yaml');
    await client.replace('pods.yaml', '[ALL] }', '[AL');
    await expectRules(client, 'pods.yaml', ...MISSING, 'unreadable');
  });

  test('other YAML gets nothing, and a text that is in no file is checked', async () => {
    const client = await connect({ 'compose.yaml': 'services:\n  web: { image: web, privileged: true }\n' });
    await client.open('compose.yaml');
    await client.open('untitled:Untitled-1', barePod());
    await expectRules(client, 'untitled:Untitled-1', ...MISSING);
    await expectRules(client, 'compose.yaml');
  });

  test('a client with no capabilities and no folder is served, and is asked nothing', async () => {
    const client = await connect({ 'pod.yaml': barePod() }, { capabilities: {}, folders: [] });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
    expect(await client.hover('pod.yaml', 'app')).toMatch(/^allow-privilege-escalation: /m);
    expect([client.others, client.statuses.size]).toEqual([[], 0]);
  });

  test('the server ends when told to', async () => {
    const { connection, child } = await connect();
    await connection.sendRequest('shutdown');
    await connection.sendNotification('exit');
    expect(await once(child, 'exit')).toEqual([0, null]);
  });
});

describe('pulled diagnostics', () => {
  const textDocument = { publishDiagnostics: {}, diagnostic: {} };
  const capabilities = { textDocument, workspace: { diagnostics: { refreshSupport: true } } };

  test('nothing is pushed for an open file, and a change elsewhere asks for a new pull', async () => {
    const client = await connect({ 'pod.yaml': barePod() }, { capabilities });
    const pull = async () => (await client.about<FullDocumentDiagnosticReport>('diagnostic', 'pod.yaml')).items;
    await client.open('pod.yaml');
    expect(await pull()).toHaveLength(4);
    client.others.length = 0;
    await client.touch('.podmit.yaml', BASELINE);
    await eventually(() => expect(client.others).toContainEqual({ method: 'workspace/diagnostic/refresh' }));
    expect([await pull(), client.published]).toEqual([[], []]);
  });

  test('what was pushed for a closed file is withdrawn while it is open', async () => {
    const client = await connect({ 'pod.yaml': barePod() }, { capabilities });
    await client.run('podmit.checkWorkspace');
    await expectRules(client, 'pod.yaml', ...MISSING);
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml');
    await client.close('pod.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
  });

  test('a client that cannot be asked to pull again gets pushes instead', async () => {
    const client = await connect({ 'pod.yaml': barePod() }, { capabilities: { textDocument } });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
    expect(client.capabilities.diagnosticProvider).toBeUndefined();
  });
});

describe('settings and config', () => {
  test.each([
    ['workspace/configuration', { settings: BASELINE }],
    ['initializationOptions', { capabilities: {}, initializationOptions: BASELINE }],
    ['initializationOptions, under podmit', { settings: null, initializationOptions: { podmit: BASELINE } }],
  ])('settings from %s hold from the first publish, and change without a restart', async (_, options) => {
    const client = await connect({ 'pod.yaml': barePod() }, options);
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml');
    expect(client.published[0]!.diagnostics).toEqual([]);
    await client.configure({ podSecurity: { level: 'restricted' } });
    await expectRules(client, 'pod.yaml', ...MISSING);
  });

  test('an invalid setting is named, and the default applies', async () => {
    const client = await connect({ 'pod.yaml': barePod() }, { settings: { podSecurity: { level: 'strict' } } });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
    expect(client.messages).toEqual([expect.stringContaining('podmit.podSecurity.level is invalid')]);
  });

  test('an unsaved config applies at once, and no longer once it is discarded', async () => {
    const client = await connect({ '.podmit.yaml': { podSecurity: { level: 'restricted' } }, 'pod.yaml': barePod() });
    await client.open('pod.yaml');
    await client.open('.podmit.yaml');
    await client.replace('.podmit.yaml', 'restricted', 'baseline');
    await expectRules(client, 'pod.yaml');
    await client.close('.podmit.yaml');
    await expectRules(client, 'pod.yaml', ...MISSING);
  });

  test('a broken config is shown on that file, although it is closed, until it is mended', async () => {
    const files = { '.podmit.yaml': 'podSecurity:\n  level: strict\n', 'pod.yaml': barePod() };
    const client = await connect(files, { initializationOptions: { customMessages: true } });
    await client.open('pod.yaml');
    await eventually(() =>
      expect(client.diagnostics('.podmit.yaml')).toMatchObject([{ severity: 1, range: { start: { line: 1 } } }]),
    );
    expect(client.statuses.get(client.uriOf('pod.yaml'))?.state).toBe('broken-config');
    await client.touch('.podmit.yaml', BASELINE);
    await expectRules(client, '.podmit.yaml');
    await expectRules(client, 'pod.yaml');
  });

  test('a file that the config excludes gets nothing', async () => {
    const client = await connect({ '.podmit.yaml': { exclude: ['vendor'] }, 'vendor/pod.yaml': barePod() });
    await client.open('vendor/pod.yaml');
    await expectRules(client, 'vendor/pod.yaml');
  });
});

describe('the project', () => {
  test("a Namespace's label applies across files, is linked, and is followed in buffers and on disk", async () => {
    const client = await connect({ 'ns/shop.yaml': namespace('baseline'), 'pod.yaml': barePod() });
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml');
    await client.open('ns/shop.yaml');
    await client.replace('ns/shop.yaml', 'baseline', 'restricted');
    await expectRules(client, 'pod.yaml', ...MISSING);
    const { location } = client.diagnostics('pod.yaml')![0]!.relatedInformation![0]!;
    expect(location).toMatchObject({ uri: client.uriOf('ns/shop.yaml'), range: { start: { line: 5 } } });
    await client.close('ns/shop.yaml');
    await expectRules(client, 'pod.yaml');
    await client.touch('ns');
    await expectRules(client, 'pod.yaml', ...MISSING);
  });

  test('each workspace folder is its own project, and folders may come and go', async () => {
    const files = { 'a/ns.yaml': namespace('baseline'), 'a/x/pod.yaml': barePod(), 'b/x/pod.yaml': barePod() };
    const client = await connect(files, { folders: ['b'] });
    await client.open('a/x/pod.yaml');
    await client.open('b/x/pod.yaml');
    await expectRules(client, 'a/x/pod.yaml', ...MISSING);
    const event = { added: [{ uri: client.uriOf('a'), name: 'a' }], removed: [] };
    await client.connection.sendNotification('workspace/didChangeWorkspaceFolders', { event });
    await expectRules(client, 'a/x/pod.yaml');
    await expectRules(client, 'b/x/pod.yaml', ...MISSING);

    await client.close('b/x/pod.yaml');
    await expectRules(client, 'b/x/pod.yaml');
    await client.run('podmit.checkWorkspace');
    await expectRules(client, 'b/x/pod.yaml', ...MISSING);
    const removed = [{ uri: client.uriOf('b'), name: 'b' }];
    await client.connection.sendNotification('workspace/didChangeWorkspaceFolders', { event: { added: [], removed } });
    await expectRules(client, 'b/x/pod.yaml');
  });

  test('Check Workspace lists closed files, but no ignored ones, and keeps them current', async () => {
    const pods = Object.fromEntries(['a.yaml', 'b.yaml', 'old/c.yaml', 'out/d.yaml'].map((name) => [name, barePod()]));
    const client = await connect({ ...pods, 'good.yaml': hardPod('web:1'), '.gitignore': 'out/\n' });
    expect(await client.run('podmit.checkWorkspace')).toBe('Checked 4 workloads: 12 problems in 3 files.');
    await expectRules(client, 'old/c.yaml', ...MISSING);
    await client.touch('a.yaml', hardPod('web:1'));
    await expectRules(client, 'a.yaml');
    await client.touch('old');
    await expectRules(client, 'old/c.yaml');
    await client.touch('ns.yaml', namespace('baseline'));
    await expectRules(client, 'b.yaml');
    expect(client.diagnostics('out/d.yaml')).toBeUndefined();
  });

  test.each([
    ['the workspace is not trusted', { initializationOptions: { customMessages: true, trusted: false } }],
    ['helm', { initializationOptions: { customMessages: true }, env: { PATH: '' } }],
  ])('a chart that is not rendered says why: %s', async (why, options) => {
    const client = await connect(CHART, options);
    await client.open('chart/templates/pod.yaml');
    await expectRules(client, 'chart/Chart.yaml', 'not-rendered');
    await eventually(() =>
      expect(client.statuses.get(client.uriOf('chart/templates/pod.yaml'))).toMatchObject({
        state: 'not-rendered',
        details: expect.arrayContaining([expect.stringContaining(why)]),
      }),
    );
    await client.close('chart/templates/pod.yaml');
    await expectRules(client, 'chart/Chart.yaml');
  });
});
