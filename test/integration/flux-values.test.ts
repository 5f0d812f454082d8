// A release gets the values that the real Flux puts together, and charts see the APIs that the real server has.
import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { builtInApis } from '../../server/src/kubernetes/apis';
import { gitopsProject, helmRelease, object } from '../support/gitops';
import { type ApiServer, startApiServer } from './cluster/api-server';
import { relayTo } from './cluster/relay-to';

let server: ApiServer;
let relay: Awaited<ReturnType<typeof relayTo>>;
beforeAll(async () => {
  server = await startApiServer();
  relay = await relayTo(server.host);
});
afterAll(async () => {
  relay?.server.close();
  await server?.stop();
});

const scalar = fc.constantFrom('text', 7, true, false);
const inner = fc.record({ x: scalar, y: scalar }, { requiredKeys: [] });
const list = fc.array(inner, { minLength: 1, maxLength: 2 });
const middle = fc.record({ x: scalar, m: inner, l: list }, { requiredKeys: [] });
const values = fc.record({ x: scalar, m: middle, l: list }, { requiredKeys: [] });
const PATHS = ['x', 'm', 'm.x', 'm.x', 'm.m.x', 'm.m.y', 'l[0].x', 'l[1].y', 'm.l[0].y', 'm.l[2].x', 'x.x', 'm.a\\.b'];
const TEXTS = [
  'set',
  'set',
  'TRUE',
  '20260115',
  '007',
  '"5"',
  "'true'",
  '{a,1}',
  '{}',
  'a\\,b',
  'a,b',
  'a,m.z=1',
  'ok\n',
  '',
];
const entry = fc.oneof(
  { weight: 2, arbitrary: values.map((data) => ({ text: stringify(data) })) },
  { weight: 4, arbitrary: fc.record({ targetPath: fc.constantFrom(...PATHS), text: fc.constantFrom(...TEXTS) }) },
  {
    weight: 1,
    arbitrary: fc.record({ valuesKey: fc.constant('missing'), optional: fc.constant(true), text: fc.constant('') }),
  },
);
const combination = fc.record({ values, entries: fc.array(entry, { minLength: 1, maxLength: 4 }) });

/** Its one Pod has the values in its name. */
const CHART = {
  'web/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
  'web/templates/pod.yaml': `
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}.{{ toJson .Values | b64enc }}
spec:
  containers: [{name: web, image: example.test/web:1}]`,
};

const DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'helmreleases.helm.toolkit.fluxcd.io' },
  spec: {
    group: 'helm.toolkit.fluxcd.io',
    scope: 'Namespaced',
    names: { kind: 'HelmRelease', plural: 'helmreleases' },
    versions: [
      {
        name: 'v2',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

test('the built-in APIs are those of the real server', async () => {
  const get = async (url: string) => JSON.parse((await server.request(url)).body);
  const { groups }: { groups: { versions: { groupVersion: string }[] }[] } = await get('/apis');
  const apis = groups.flatMap(({ versions }) => versions.map((one) => one.groupVersion));
  const real = new Set<string>();
  for (const api of ['v1', ...apis]) {
    const { resources } = await get(api === 'v1' ? '/api/v1' : `/apis/${api}`);
    real.add(api);
    for (const { name, kind } of resources) if (!name.includes('/')) real.add(`${api}/${kind}`);
  }
  const [, minor] = execFileSync('kube-apiserver', ['--version']).toString().split('.');
  expect(new Set(builtInApis(Number(minor)))).toEqual(real);
});

test('valuesFrom, targetPath and values come together as in Flux', async () => {
  const post = (url: string, resource: object) => server.succeed(url, JSON.stringify(resource));
  const RELEASES = '/apis/helm.toolkit.fluxcd.io/v2/namespaces/shop/helmreleases';
  await post('/api/v1/namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } });
  await post('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', DEFINITION);
  await vi.waitFor(() => server.succeed(RELEASES), { timeout: 30_000 });

  const files: Record<string, unknown> = { ...CHART };
  const expected: Record<string, unknown> = {};
  const env = { ...process.env, ...server.kubectlEnvironment() };
  const samples = fc.sample(combination, { numRuns: Number(process.env.PODMIT_TEST_RUNS ?? 40) });
  for (const [index, sample] of samples.entries()) {
    const name = `r${index}`;
    const valuesFrom = [];
    for (const [position, { text, ...reference }] of sample.entries.entries()) {
      const holder = object('v1', 'ConfigMap', `${name}-${position}`, { data: { 'values.yaml': text } });
      await post('/api/v1/namespaces/shop/configmaps', holder);
      files[`${holder.metadata.name}.yaml`] = JSON.stringify(holder);
      valuesFrom.push({ kind: 'ConfigMap', name: holder.metadata.name, ...reference });
    }
    const chart = { spec: { chart: 'web', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } };
    const release = helmRelease({ chart, valuesFrom, values: sample.values }, name);
    await post(RELEASES, release);
    files[`${name}.yaml`] = JSON.stringify(release);
    const debug = ['flux', 'debug', 'helmrelease', name, '--show-values', '--namespace=shop'];
    await promisify(execFile)('unshare', ['-n', ...relay.command, ...debug], { env }).then(
      ({ stdout }) => (expected[name] = parse(stdout, { version: '1.2' })),
      // Podmit must then have no workload for it either.
      (error) => expect(error.stderr).toMatch(/could not resolve ConfigMap chart values reference/),
    );
  }

  const { workloads } = await gitopsProject(files).run('check');
  const found = workloads.map(({ name }) => name.split('.'));
  const decoded = found.map(([name, encoded = '']) => [name, JSON.parse(Buffer.from(encoded, 'base64').toString())]);
  expect(Object.keys(expected).length).toBeGreaterThan(samples.length / 2);
  expect(Object.fromEntries(decoded)).toEqual(expected);
});
