// A fix to a chart or an overlay changes what it says and nothing else. Where that cannot be had, it says why.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import {
  BARE_SPEC,
  CONTAINER_SETTINGS,
  deployment,
  namespace,
  POD_SETTINGS,
  restrictedSpec,
} from '../support/manifests';
import { signedImage } from '../support/registry/inspect';
import { trusting } from '../support/registry/project';
import { base, chart, contentsOf, editorOn, overlay, patchOf, runIn } from '../support/render';
import { shop, TEMPLATE } from '../support/render-chart';

async function fix(files: Record<string, unknown>, args = ['fix'], prepare?: (cwd: string) => void) {
  const cwd = folder(files);
  prepare?.(cwd);
  const before = contentsOf(cwd);
  const run = await runIn(cwd, args);
  const changed = Object.entries(contentsOf(cwd)).flatMap(([name, text]) => (text === before[name] ? [] : name));
  const reasons: string[] = run.summary.skipped?.map(({ reason }: { reason: string }) => reason) ?? [];
  return { ...run, cwd, changed, reasons };
}

const LACKING = { securityContext: {} };
const CLOSED = JSON.stringify({ properties: { securityContext: { type: 'object', additionalProperties: false } } });
const reading = (kind: string, apiVersion: string, body: string) => ({
  'shop/templates/other.yaml': `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: other }\n${body}\n`,
});

describe('a chart is left alone', () => {
  test.each([
    [
      'its schema forbids the setting',
      { 'shop/values.schema.json': CLOSED },
      /values\.schema\.json would refuse securityContext/,
    ],
    [
      'an unknown custom resource reads the same value',
      reading('Cache', 'acme.test/v1', 'spec: { securityContext: {{ toJson .Values.securityContext }} }'),
      /Cache other/,
    ],
    [
      'a known one does',
      reading(
        'Prometheus',
        'monitoring.coreos.com/v1',
        'spec: { containers: [{ name: a, securityContext: {{ toJson .Values.securityContext }} }] }',
      ),
      /Prometheus other/,
    ],
    [
      'a ConfigMap holds the value as text',
      reading('ConfigMap', 'v1', 'data: { agent: {{ toJson .Values.securityContext | quote }} }'),
      /data\.agent in ConfigMap other/,
    ],
  ])('where %s, in bulk and in the lightbulb', async (_, more, reason) => {
    const run = await fix({ ...shop(LACKING), ...more });
    expect(run).toMatchObject({ changed: [], code: 1, reasons: [expect.stringMatching(reason)] });
    const editor = editorOn(run.cwd);
    await editor.render('shop/values.yaml');
    expect(await editor.menu('shop/values.yaml')).toEqual({ fixes: [], whyNone: expect.stringMatching(reason) });
  });

  test('where the schema of a packed subchart forbids the setting', async () => {
    const sources = folder({ ...shop(LACKING), 'shop/values.schema.json': CLOSED });
    const pack = (cwd: string) =>
      execFileSync('helm', ['package', 'shop', '-d', path.join(cwd, 'top/charts')], { cwd: sources });
    const run = await fix(chart('top', { 'values.yaml': { shop: LACKING } }), ['fix'], pack);
    expect(run).toMatchObject({ changed: [], reasons: [expect.stringContaining('would refuse shop/securityContext')] });
  });

  test('where one of the files that it needs is read-only', async () => {
    const template = TEMPLATE.replace(/ {6}\{\{- with \.Values\.securityContext[^]*?end \}\}\n/, '');
    const lock = (cwd: string) => fs.chmodSync(path.join(cwd, 'shop/templates/pod.yaml'), 0o444);
    const run = await fix(shop({ podSecurityContext: {} }, template), ['fix'], lock);
    expect(run).toMatchObject({ changed: [], reasons: [expect.stringContaining('read-only')] });
  });
});

test('what a chart makes up anew in each rendering is no reason to decline', async () => {
  const secret = reading('Secret', 'v1', 'stringData: { password: {{ randAlphaNum 12 | quote }} }');
  const template = TEMPLATE.replace(
    'metadata:\n',
    'metadata:\n  annotations: { checksum: {{ toJson .Values | sha256sum | quote }} }\n',
  );
  expect(await fix({ ...shop(LACKING, template), ...secret })).toMatchObject({
    changed: ['shop/values.yaml'],
    code: 0,
  });
});

test('a fallback is fixed where it is read from', async () => {
  const template = TEMPLATE.replace(
    'with .Values.securityContext',
    'with .Values.securityContext | default .Values.global.securityContext',
  );
  const { code, cwd } = await fix(shop({ ...LACKING, global: { securityContext: { runAsUser: 7 } } }, template));
  const values = parse(read(cwd, 'shop/values.yaml'));
  expect([code, values.securityContext, values.global.securityContext]).toEqual([
    0,
    {},
    { runAsUser: 7, ...CONTAINER_SETTINGS },
  ]);
});

test('--run-as-user goes into the values', async () => {
  const { code, cwd } = await fix(shop(), ['fix', '--run-as-user', '7']);
  expect([code, parse(read(cwd, 'shop/values.yaml')).podSecurityContext]).toEqual([
    0,
    { ...POD_SETTINGS, runAsUser: 7 },
  ]);
});

describe('a pin', () => {
  async function pin(template: string, image: object, more: object = {}) {
    const signed = await signedImage();
    const values = {
      image: { repository: `${signed.registry.host}/shop/web`, ...image },
      podSecurityContext: { ...POD_SETTINGS, runAsUser: 7 },
    };
    return fix({ ...trusting(signed.key), ...shop(values, template), ...more }, ['verify', '--pin']);
  }
  const labelled = TEMPLATE.replace(
    'metadata:\n',
    'metadata:\n  labels: { version: {{ .Values.image.tag | quote }} }\n',
  );

  test('does not put the digest into a label', async () => {
    const { changed, summary } = await pin(labelled, { tag: 'v1' });
    expect([changed, summary.warnings]).toEqual([[], [expect.stringContaining('labels.version')]]);
  });

  test('takes the value for a digest where the chart has one', async () => {
    const template = labelled.replace(':{{ .Values.image.tag }}', '$&{{ with .Values.image.digest }}@{{ . }}{{ end }}');
    expect((await pin(template, { tag: 'v1', digest: '' })).changed).toEqual(['shop/values.yaml']);
  });
});

describe('overlays', () => {
  const patched = (name: string, spec: object, fields: object = {}) => ({
    ...overlay(name, { patches: [{ path: 'patch.yaml' }], ...fields }),
    [`${name}/patch.yaml`]: patchOf(spec),
  });

  test('a setting that `$patch: replace` took away goes back into the patch', async () => {
    const { seccompProfile } = POD_SETTINGS;
    const spec = restrictedSpec({ podSettings: { seccompProfile: undefined }, settings: { seccompProfile } });
    const containers = [{ name: 'web', securityContext: { $patch: 'replace', ...CONTAINER_SETTINGS } }];
    expect(await fix({ ...base(spec), ...patched('prod', { containers }) })).toMatchObject({
      changed: ['prod/patch.yaml'],
      code: 0,
    });
  });

  test('two that each add a container are fixed together, and each workload counts', async () => {
    const sidecar = { containers: [{ name: 'proxy', image: 'proxy:1' }] };
    const run = await fix({
      ...base(),
      ...patched('a', sidecar),
      ...patched('b', sidecar),
      ...overlay('c'),
      ...overlay('d', { namespace: 'd' }),
    });
    expect([run.code, run.summary.fixed.length, run.summary.imagesAtRisk]).toEqual([0, 4, ['proxy:1', 'web:1']]);
  });

  test('a base is left alone if a lenient namespace runs it with a capability', async () => {
    const containers = [{ name: 'web', securityContext: { capabilities: { add: ['NET_ADMIN'] } } }];
    const files = {
      ...base(),
      ...overlay('prod'),
      ...patched('lab', { containers }, { namespace: 'lab' }),
      'ns.yaml': namespace('lab', { enforce: 'privileged' }),
    };
    expect(await fix(files)).toMatchObject({
      changed: [],
      reasons: [expect.stringMatching(/Deployment web in lab.*capabilities/)],
    });
  });

  test('an excluded or generated base stops no other fix', async () => {
    const own = {
      'own/pod.yaml': base(BARE_SPEC)['base/web.yaml'],
      'own/kustomization.yaml': { resources: ['pod.yaml'] },
    };
    const generated = { 'base/web.yaml': `# DO NOT EDIT\n${toYaml(base()['base/web.yaml'])}` };
    for (const more of [{ '.podmit.yaml': { exclude: ['base'] } }, generated]) {
      expect((await fix({ ...base(), ...overlay('prod'), ...own, ...more })).changed).toEqual(['own/pod.yaml']);
    }
  });
});

test.runIf(process.platform === 'linux')(
  'a chart that would use up the memory is stopped, and named as not rendered',
  async () => {
    const greedy = '{{ $text := "x" }}{{ range until 40 }}{{ $text = print $text $text }}{{ end }}';
    const run = await runIn(folder(chart('shop', { 'templates/a.yaml': greedy })));
    expect(run).toMatchObject({
      code: 3,
      whyNotRendered: [expect.stringContaining('needed more than 1024 MB of memory')],
    });
  },
);

test('--only-namespace edits no base that another namespace shares', async () => {
  const into = (name: string) => ({ [`${name}/kustomization.yaml`]: { namespace: name, resources: ['../base'] } });
  const cwd = folder({
    'base/kustomization.yaml': { resources: ['web.yaml'] },
    'base/web.yaml': deployment(),
    ...into('lab'),
    ...into('shop'),
  });
  const fix = async (...names: string[]) =>
    (await report(['fix', ...names.flatMap((name) => ['--only-namespace', name])], { cwd })).summary;
  expect(await fix('shop')).toMatchObject({
    changed: [],
    skipped: [{ via: 'shop', reason: expect.stringContaining('lab') }],
  });
  expect(await fix('shop', 'lab')).toMatchObject({ changed: ['base/web.yaml'], skipped: [] });
});
