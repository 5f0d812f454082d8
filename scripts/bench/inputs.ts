// Generated inputs, so that the benchmark needs nothing from elsewhere.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { pack, startChartRepository, webChart } from '../../test/support/chart-repository';

export const SCRATCH = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-bench-')));
process.on('exit', () => fs.rmSync(SCRATCH, { recursive: true, force: true }));

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function folderOf(files: Iterable<readonly [name: string, text: string]>): string {
  const folder = fs.mkdtempSync(path.join(SCRATCH, 'input-'));
  for (const [name, text] of files) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  return folder;
}

export interface Shape {
  readonly containers?: number;
  readonly annotations?: number;
  readonly image?: string;
}

/** A Deployment of about 50 lines that lacks the restricted settings. */
export function deployment(name: string, { containers = 1, annotations = 1, image = 'web:1' }: Shape = {}): string {
  const container = (index: number): object => ({
    name: `app-${index}`,
    image,
    ports: [{ name: 'http', containerPort: 8080 }],
    env: times(4, (n) => ({ name: `SETTING_${n}`, value: `value ${n}` })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/healthz', port: 'http' } },
  });
  const metadata = {
    labels: { app: name },
    annotations: Object.fromEntries(times(annotations, (n) => [`note-${n}`, 'x'])),
  };
  return stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'shop' },
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata, spec: { containers: times(containers, container) } },
    },
  });
}

/** A Pod that lacks the four restricted settings. */
export function pod(name: string): string {
  return stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: { containers: [{ name: 'app', image: 'web:1' }] },
  });
}

/** About 1.9 MB, shaped like an operator's install file: large CustomResourceDefinitions and a few workloads. */
export function installFile(): string {
  const schema = (depth: number): object => ({
    description: 'What this field holds, and what the controller does when it is left out.',
    type: depth > 0 ? 'object' : 'string',
    properties: depth > 0 ? Object.fromEntries(times(7, (n) => [`field${n}`, schema(depth - 1)])) : undefined,
  });
  const definition = (index: number): string =>
    stringify({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `kind${index}.example.com` },
      spec: { versions: [{ name: 'v1', schema: { openAPIV3Schema: schema(4) } }] },
    });
  return [...times(3, definition), ...times(7, (n) => deployment(`part-${n}`, { containers: 3 }))].join('---\n');
}

export function repository(files: number): string {
  return folderOf(times(files, (n) => [`team-${n % 20}/app-${n}.yaml`, deployment(`app-${n}`)]));
}

/** One base that needs fixing, and overlays that each give it a namespace and an image tag. */
export function overlays(count: number): string {
  const overlay = (n: number): string =>
    stringify({ resources: ['../../base'], namespace: `team-${n}`, images: [{ name: 'web', newTag: `v${n}` }] });
  return folderOf([
    ['base/web.yaml', deployment('web')],
    ['base/kustomization.yaml', stringify({ resources: ['web.yaml'] })],
    ...times(count, (n) => [`overlays/team-${n}/kustomization.yaml`, overlay(n)] as const),
  ]);
}

/** One HelmRelease of the chart `web`, whose pod lacks the restricted settings. */
export function helmRelease(name: string): string {
  const chart = { spec: { chart: 'web', version: '1.0.0', sourceRef: { kind: 'HelmRepository', name: 'charts' } } };
  return stringify({
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { name, namespace: 'shop' },
    spec: { chart, values: { image: { tag: name } } },
  });
}

/** Releases of one chart in one kustomization, with the chart fetched already, and packed as `web.tgz`. */
export async function releases(count: number): Promise<string> {
  const repository = await startChartRepository([webChart()]);
  const source = {
    apiVersion: 'source.toolkit.fluxcd.io/v1',
    kind: 'HelmRepository',
    metadata: { name: 'charts', namespace: 'shop' },
    spec: { url: repository.url },
  };
  const names = times(count, (n) => `app-${n}`);
  const cwd = folderOf([
    ['apps/source.yaml', stringify(source)],
    ['apps/kustomization.yaml', stringify({ resources: ['source', ...names].map((name) => `${name}.yaml`) })],
    ...names.map((name) => [`apps/${name}.yaml`, helmRelease(name)] as const),
  ]);
  fs.writeFileSync(path.join(cwd, 'web.tgz'), pack(webChart()));
  await promisify(execFile)(process.execPath, [path.resolve('dist/podmit.js'), 'fetch'], { cwd }).finally(
    repository.close,
  );
  return cwd;
}

/** A folder of ClusterPolicies, of which every third demands a setting that the generated workloads lack. */
export function patternPolicies(count: number): string {
  const policy = (n: number): string => {
    const container = n % 3 === 0 ? { securityContext: { readOnlyRootFilesystem: true } } : { image: `!*:${n}-beta` };
    const pattern = { spec: { containers: [container], '=(initContainers)': [container] } };
    const rule = { name: 'rule', match: { any: [{ resources: { kinds: ['Pod'] } }] }, validate: { pattern } };
    return stringify(
      {
        apiVersion: 'kyverno.io/v1',
        kind: 'ClusterPolicy',
        metadata: { name: `policy-${n}` },
        spec: { rules: [rule] },
      },
      { aliasDuplicateObjects: false },
    );
  };
  return folderOf(times(count, (n) => [`policy-${n}.yaml`, policy(n)]));
}

/** Fetched charts stay. */
export function forgetRenderings(): void {
  const cache = path.join(SCRATCH, 'cache');
  for (const name of fs.existsSync(cache) ? fs.readdirSync(cache) : [])
    if (name.startsWith('renderings')) fs.rmSync(path.join(cache, name), { recursive: true });
}
