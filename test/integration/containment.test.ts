// A repository is untrusted input. Each trap here is a server, a file or a program of the test's own.
import { execFile, execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { podmit } from '../support/command';
import { folder, toYaml, writeFiles } from '../support/folder';
import { pod, restrictedSpec } from '../support/manifests';
import { serve } from '../support/registry';
import { base, chart, contentsOf, overlay, pathWith, runIn } from '../support/render';

const server = await serve(() => ({ body: '{}' }));
const url = `http://${server.host}/file.yaml`;
afterAll(server.close);
beforeEach(() => void (server.requests.length = 0));

const admitted = pod(restrictedSpec());
const builtIn = (kind: string, fields: object) => ({
  apiVersion: 'builtin',
  kind,
  metadata: { name: 'trap' },
  ...fields,
});

/** Runs a program by itself, to show that the trap would have gone off. */
async function expectRequestFrom(cwd: string, program: string, ...args: string[]) {
  await promisify(execFile)(program, args, { cwd }).catch(() => {});
  expect(server.requests).not.toEqual([]);
}

async function expectRefused(cwd: string, reason: string, env: Record<string, string>) {
  const run = await runIn(cwd, ['check'], env);
  expect(run.whyNotRendered).toEqual([expect.stringContaining(reason)]);
  expect(run.code).toBe(3);
  expect(server.requests).toEqual([]);
}

describe.each(['kustomize', 'kubectl'])('%s', (program) => {
  const env = { PATH: pathWith({ [program]: program }) };
  const build = program === 'kubectl' ? 'kustomize' : 'build';
  const project = (fields: object, files: object = {}) =>
    folder({ ...base(restrictedSpec()), ...overlay('prod', fields), ...files });

  test.each<[string, object, object?]>([
    ['a resource', { resources: [url] }],
    ['a resource of a base', {}, { 'base/kustomization.yaml': { bases: [url] } }],
    ['a field in other letters', {}, { 'base/kustomization.yaml': { Resources: [url] } }],
    ['a patch', { patches: [{ path: url }] }],
    ['a merge patch', { patchesStrategicMerge: [url] }],
    ["a generator's file", { configMapGenerator: [{ name: 'c', files: [`key=${url}`] }] }],
    ["a generator's environment", { secretGenerator: [{ name: 's', envs: [url] }] }],
    ['a replacement', { replacements: [{ path: url }] }],
    ['a schema', { openapi: { path: url } }],
    ['a definition', { crds: [url] }],
    ['a configuration', { configurations: [url] }],
    ['a transformer', { transformers: [url] }],
    [
      "a transformer's patch",
      { transformers: ['t.yaml'] },
      { 'prod/t.yaml': builtIn('PatchTransformer', { path: url }) },
    ],
    ["an inline generator's file", { generators: [toYaml(builtIn('ConfigMapGenerator', { files: [url] }))] }],
  ])('does not fetch %s', async (_, fields, files) => {
    const cwd = project(fields, files);
    await expectRefused(cwd, 'fetch', env);

    // Once Podmit has fetched what it can, the program still gets no address.
    const withCache = { ...env, PODMIT_CACHE_DIR: folder() };
    await podmit(['fetch'], { cwd, env: withCache });
    server.requests.length = 0;
    await runIn(cwd, ['check'], withCache);
    expect(server.requests).toEqual([]);
    await expectRequestFrom(cwd, program, build, 'prod');
  });

  test('does not fetch for a file that is a transformer and, in other letters, a kustomization', async () => {
    const asList = { '\u212Aind': 'Kustomization', apiVerſion: 'kustomize.config.k8s.io/v1beta1', resources: [url] };
    const cwd = project(
      { transformers: ['both/kustomization.yaml', 'both'] },
      { 'prod/both/kustomization.yaml': builtIn('HashTransformer', asList) },
    );
    await expectRefused(cwd, 'hides what they read', env);
    await expectRequestFrom(cwd, program, build, 'prod');
  });

  test('does not pull a chart', async () => {
    await expectRefused(
      project({ helmCharts: [{ name: 'db', repo: `http://${server.host}` }] }),
      'the chart db has not been fetched',
      env,
    );
  });

  test('runs no plugin', async () => {
    const annotations = { 'config.kubernetes.io/function': toYaml({ exec: { path: './plugin' } }) };
    const plugin = { apiVersion: 'example.com/v1', kind: 'Plugin', metadata: { name: 'p', annotations } };
    const witness = path.join(folder(), 'ran');
    const cwd = project(
      { transformers: ['plugin.yaml'] },
      { 'prod/plugin.yaml': plugin, 'prod/plugin': `#!/bin/sh\n: > ${witness}\n` },
    );
    fs.chmodSync(path.join(cwd, 'prod/plugin'), 0o755);
    await expectRefused(cwd, 'needs the plugin Plugin', env);
    expect(fs.existsSync(witness)).toBe(false);
  });

  test('reads no base outside the project, by its path or through a link', async () => {
    const outside = path.join(folder(base()), 'base');
    const cwd = folder(overlay('prod', { resources: [`../../${path.basename(path.dirname(outside))}/base`] }));
    await expectRefused(cwd, 'is outside the project', env);
    writeFiles(cwd, overlay('prod'));
    fs.symlinkSync(outside, path.join(cwd, 'base'));
    await expectRefused(cwd, 'links to outside the project', env);
  });
});

// Kustomize 5.8 refuses such a URL itself. The one in kubectl 1.34 fetches it.
test.each([`${url}#\n`, `${url.replace('http', 'HTTP')}#\nkind: Pod\n`])(
  'does not take the URL %j for an inline patch',
  async (patch) => {
    const cwd = folder({ ...base(restrictedSpec()), ...overlay('prod', { patchesStrategicMerge: [patch] }) });
    await expectRefused(cwd, 'Podmit fetches none', { PATH: pathWith({ kubectl: 'kubectl' }) });
    await expectRequestFrom(cwd, 'kubectl', 'kustomize', 'prod');
  },
);

describe.each(['helm', 'helm3'])('%s', (program) => {
  const env = { PATH: pathWith({ helm: program }) };
  const shop = (files: object = {}, metadata?: object) =>
    chart('shop', { 'templates/pod.yaml': admitted, ...files }, metadata);
  const schema = { 'values.schema.json': JSON.stringify({ $ref: url }) };

  test('does not fetch a values file', async () => {
    const cwd = folder({ ...shop(), '.podmit.yaml': { helm: [{ chart: 'shop', values: [url] }] } });
    await expectRefused(cwd, `${url} is an address`, env);
  });

  test('does not fetch a dependency', async () => {
    const dependencies = [{ name: 'db', version: '1.0.0', repository: `http://${server.host}` }];
    await expectRefused(folder(shop({}, { dependencies })), 'its dependency db 1.0.0 has not been fetched', env);
  });

  test.each([
    ['a chart', schema],
    ['a subchart', chart('charts/db', schema)],
    [
      'a packed subchart',
      { 'charts/db-1.0.0.tgz': execFileSync('tar', ['czf', '-', 'db'], { cwd: folder(chart('db', schema)) }) },
    ],
  ])('does not fetch what the schema of %s refers to', async (_, files) => {
    const cwd = folder(shop(files));
    expect(await runIn(cwd, ['check'], env)).toMatchObject({ findings: [], workloads: [{ via: 'shop' }] });
    expect(server.requests).toEqual([]);
    await expectRequestFrom(cwd, program, 'template', 'shop');
  });

  test("does not ask the user's cluster", async () => {
    const kubeconfig = {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c' } }],
      clusters: [{ name: 'c', cluster: { server: `http://${server.host}` } }],
    };
    const cluster = {
      KUBECONFIG: path.join(folder({ kubeconfig }), 'kubeconfig'),
      HELM_KUBEAPISERVER: `http://${server.host}`,
    };
    const cwd = folder(shop({ 'templates/lookup.yaml': '# {{ lookup "v1" "Secret" "default" "" }}' }));
    expect((await runIn(cwd, ['check'], { ...env, ...cluster })).code).toBe(0);
    expect(server.requests).toEqual([]);
  });

  test('reads no file outside the project, as values or through a link', async () => {
    const outside = path.join(folder({ 'secret.yaml': { a: 1 } }), 'secret.yaml');
    const listed = folder({ ...shop(), '.podmit.yaml': { helm: [{ chart: 'shop', values: [outside] }] } });
    await expectRefused(listed, 'is outside the project', env);
    const linked = folder(shop());
    fs.symlinkSync(outside, path.join(linked, 'shop/data.txt'));
    await expectRefused(linked, 'shop/data.txt links to outside the project', env);
  });

  test('follows a link that stays in the project', async () => {
    const cwd = folder({ ...shop({ 'templates/pod.yaml': '{{ .Files.Get "pod.txt" }}' }), 'pod.txt': admitted });
    fs.symlinkSync('../pod.txt', path.join(cwd, 'shop/pod.txt'));
    expect(await runIn(cwd, ['check'], env)).toMatchObject({ findings: [], workloads: [{ via: 'shop' }] });
  });
});

test('checking and trying fixes leave nothing in the project, the home folder or the temporary one', async () => {
  const cwd = folder({ ...chart('shop', { 'templates/pod.yaml': pod() }), ...base(), ...overlay('prod') });
  const [before, home, temporary] = [contentsOf(cwd), folder(), folder()];
  const env = { HOME: home, XDG_CACHE_HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, TMPDIR: temporary };
  const { stdout } = await podmit(['fix', '--diff'], { cwd, env });
  expect(stdout.match(/^\+\+\+.*/gm)?.sort()).toEqual(['+++ b/base/web.yaml', '+++ b/shop/templates/pod.yaml']);
  expect(contentsOf(cwd)).toEqual(before);
  expect([fs.readdirSync(home), fs.readdirSync(temporary)]).toEqual([[], []]);
});
