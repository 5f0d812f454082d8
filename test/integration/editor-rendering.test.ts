// The language server on charts and overlays, with real Helm and Kustomize.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { SendHttpRequest } from '../../shared/messages';
import { folder, read } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { expectHints, shop as registryOfShop, verify } from '../support/lsp-images';
import { barePod, CHART, hardPod, MISSING, namespace } from '../support/lsp-manifests';
import { POD_SETTINGS } from '../support/manifests';
import { shop, TEMPLATE, VALUES } from '../support/render-chart';
import { expectNeverStale } from '../support/staleness';

const EXTENSION = { initializationOptions: { customMessages: true } };
const [values, template] = ['shop/values.yaml', 'shop/templates/pod.yaml'];

test('an edit on a marked line of the values keeps its findings, until a rendering of the unsaved text has none', async () => {
  const client = await connect(shop({ hostNetwork: true }), EXTENSION);
  await client.open(values);
  await expectRules(client, values, 'host-namespaces');
  const from = client.published.length;
  await client.replace(values, 'hostNetwork: true', 'hostNetwork: true # on purpose');
  await client.run('podmit.checkWorkspace');
  const shown = client.published.slice(from).filter(({ uri }) => uri === client.uriOf(values));
  expect(shown.map(({ diagnostics }) => diagnostics.length)).not.toContain(0);
  await client.replace(values, 'hostNetwork: true', 'hostNetwork: false');
  await expectRules(client, values);
  await eventually(() => expect(client.statuses.get(client.uriOf(values))?.state).toBe('images-unverified'));
});

test('Helm is not run until the workspace is trusted', async () => {
  const bin = folder({ calls: '' });
  const script = `#!/bin/sh\necho "$1" >> '${bin}/calls'\nexec '${await which('helm')}' "$@"\n`;
  fs.writeFileSync(path.join(bin, 'helm'), script, { mode: 0o755 });
  const env = { PATH: bin + path.delimiter + process.env.PATH };
  const client = await connect(CHART, { env, initializationOptions: { trusted: false } });
  await client.open('chart/values.yaml');
  await expectRules(client, 'chart/Chart.yaml', 'not-rendered');
  await client.run('podmit.makeRestricted', [client.uriOf('chart/values.yaml')]);
  expect(read(bin, 'calls')).toBe('');

  await client.connection.sendNotification('podmit/trust');
  await expectRules(client, 'chart/values.yaml', 'allow-privilege-escalation');
  await expectRules(client, 'chart/Chart.yaml');
  expect(read(bin, 'calls')).toContain('template');
});

test('a chart with CRLF is fixed where its folder and the temporary one are links, as on macOS', async () => {
  const real = folder(
    Object.fromEntries(Object.entries(CHART).map(([name, text]) => [name, text.replaceAll('\n', '\r\n')])),
  );
  const temporary = path.join(folder(), 'tmp');
  fs.symlinkSync(folder(), temporary);
  const linked = 'José @ work (2)';
  const client = await connect({}, { folders: [linked], env: { TMPDIR: temporary } });
  fs.symlinkSync(real, path.join(client.root, linked));
  const file = `${linked}/chart/values.yaml`;
  await client.open(file);
  await expectRules(client, file, 'allow-privilege-escalation');
  await client.run('podmit.makeRestricted', [client.uriOf(file)]);
  await expectRules(client, file);
  expect(client.text(file)).toContain('  allowPrivilegeEscalation: false\r\n');
  expect(client.text(file)).not.toMatch(/[^\r]\n/);
});

test('an unsaved Namespace label reaches an overlay', async () => {
  const client = await connect({
    'ns.yaml': namespace('baseline'),
    'o/pod.yaml': barePod().replace('shop', 'other'),
    'o/kustomization.yaml': { namespace: 'shop', resources: ['pod.yaml'] },
  });
  await client.open('o/pod.yaml');
  await client.open('ns.yaml');
  await expectRules(client, 'o/pod.yaml');
  await client.replace('ns.yaml', 'baseline', 'restricted');
  await expectRules(client, 'o/pod.yaml', ...MISSING);
});

test("an image's result is on the value that decided it, names its values file, and goes when the tag changes", async () => {
  const { registry, files } = await registryOfShop();
  const config = { ...files['.podmit.yaml'], helm: [{ chart: 'shop', values: ['prod.yaml'] }] };
  const chart = shop({
    image: { repository: `${registry.host}/shop/web`, tag: 'dev' },
    podSecurityContext: { ...POD_SETTINGS, runAsUser: 7 },
  });
  const client = await connect({ ...chart, '.podmit.yaml': config, 'prod.yaml': 'image:\n  tag: v1\n' }, EXTENSION);
  client.connection.onRequest(SendHttpRequest, () => ({ failure: { message: 'no TLS', code: 'EPROTO' } }));
  await client.open(template);
  await eventually(() => expect(client.statuses.get(client.uriOf(template))?.state).toBe('partly-checked'));
  expect(await verify(client, template)).toBe('Images: 1 verified.');

  await client.open('prod.yaml');
  expect(await verify(client, 'prod.yaml')).toBe('Images: 1 verified.');
  await expectHints(client, 'prod.yaml', '2 ✓ verified');
  expect(await client.hover('prod.yaml', 'v1')).toContain('Rendered through: shop with prod.yaml');
  await client.replace('prod.yaml', 'v1', 'v2');
  expect(await client.hints('prod.yaml')).toEqual([]);
});

test("Make File Restricted fixes only the file's own workloads, and names another file that it changes", async () => {
  const overlay = {
    'o/a.yaml': barePod('web:1', 'a'),
    'o/b.yaml': barePod('web:1', 'b'),
    'o/kustomization.yaml': { resources: ['a.yaml', 'b.yaml'] },
  };
  const client = await connect({ ...overlay, ...shop({ securityContext: {} }) });
  await client.open('o/a.yaml');
  expect(await client.run('podmit.makeRestricted', [client.uriOf('o/a.yaml')])).toMatch(
    /^Fixed Pod a\. These images .*: web:1/,
  );
  expect(() => client.text('o/b.yaml')).toThrow(TypeError);
  await client.open(template);
  expect(await client.run('podmit.makeRestricted', [client.uriOf(template)])).toContain(`Not saved yet: ${values}.`);
});

test('after any series of edits and file events, the server says what a fresh check says', () => {
  const chart = shop();
  const patch = { patch: '[{"op":"add","path":"/spec/hostIPC","value":true}]', target: { kind: 'Pod' } };
  return expectNeverStale(
    {
      'ns.yaml': [namespace('restricted'), namespace('baseline')],
      'base/pod.yaml': [barePod(), hardPod('web:1')],
      'base/kustomization.yaml': [{ resources: ['pod.yaml'] }, { resources: ['pod.yaml', 'more.yaml'] }],
      'base/more.yaml': [undefined, barePod('web:1', 'more')],
      'prod/kustomization.yaml': [{ resources: ['../base'] }, { resources: ['../base'], patches: [patch] }],
      'shop/Chart.yaml': [chart['shop/Chart.yaml']],
      [values]: [VALUES, { ...VALUES, hostNetwork: true }, { ...VALUES, securityContext: {} }],
      [template]: [TEMPLATE.replace('  containers:', '  {{ .Files.Get "files/spec.txt" }}\n$&'), TEMPLATE],
      'shop/files/spec.txt': [undefined, 'hostIPC: true', 'hostIPC: false'],
    },
    10,
  );
});

test('a row whose workload shares a patch with others is fixed together with them, once the user agrees', async () => {
  const sidecar = [{ op: 'add', path: '/spec/containers/-', value: { name: 'proxy', image: 'proxy:1' } }];
  const app = (name: string) => ({
    [`${name}/pod.yaml`]: barePod('web:1', name),
    [`${name}/kustomization.yaml`]: { resources: ['pod.yaml'], components: ['../proxy'] },
  });
  const client = await connect({
    ...app('a'),
    ...app('b'),
    'alone.yaml': barePod('web:1', 'alone'),
    'proxy/kustomization.yaml': { kind: 'Component', patches: [{ path: 'add.yaml', target: { kind: 'Pod' } }] },
    'proxy/add.yaml': sidecar,
  });
  const selection = { uris: [client.uriOf('a/pod.yaml')], namespace: 'shop', workload: { kind: 'Pod', name: 'a' } };
  const outcome = client.run('podmit.fixWorkloads', [selection]);
  const question = await client.question();
  expect(question.message).toContain('Fix them too? That changes Pod b, in shop.');
  question.answer('Fix Them All');
  expect(await outcome).toMatch(/^Fixed Pod a, Pod b\. Not saved yet/);
});
