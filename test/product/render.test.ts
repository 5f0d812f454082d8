// Charts and overlays on a machine without Helm or Kustomize.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { COMMAND, podmit } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, eventually } from '../support/lsp';
import { BARE_SPEC, MISSING_RULES, namespace, restrictedSpec, yaml } from '../support/manifests';
import { base, chart, contentsOf, overlay, patchOf, pathWithScript, runIn } from '../support/render';
import { isRunning, needs } from '../support/system';

const NO_PROGRAMS = { PATH: folder() };
const TEMPLATE = yaml`
  apiVersion: v1
  kind: Pod
  metadata:
    name: {{ .Release.Name }}
  spec:
    {{- if .Values.debug }}
    hostPID: true
    {{- end }}
    securityContext:
      {{- toYaml .Values.podSecurityContext | nindent 4 }}
    containers:
      - name: web
        image: {{ .Values.image }}
`;
const shop = (values: object) => chart('shop', { 'values.yaml': values, 'templates/pod.yaml': TEMPLATE });

/** Without the `not-rendered` notes. */
async function placesWithoutRendering(files: Record<string, unknown>) {
  const { places } = await runIn(folder(files), ['check', '--no-render']);
  return Object.fromEntries(Object.entries(places).filter(([, rules]) => rules.join() !== 'not-rendered'));
}

describe('what is not rendered is not a pass', () => {
  const files = { ...shop({ debug: false }), ...base(restrictedSpec()), ...overlay('prod') };

  test('without the programs', async () => {
    const cwd = folder(files);
    const run = await runIn(cwd, ['check'], NO_PROGRAMS);
    expect(run.findings).toMatchObject([
      {
        path: 'prod/kustomization.yaml',
        severity: 'info',
        message: expect.stringContaining('kustomize or kubectl was not found'),
      },
      { path: 'shop/Chart.yaml', severity: 'info', message: expect.stringContaining('helm was not found') },
    ]);
    expect(run.code).toBe(3);
    expect((await podmit(['check'], { cwd, env: NO_PROGRAMS })).stdout).toMatch(/^Not rendered/m);
  });

  test('unless --no-render asks for it, and then nothing runs', async () => {
    const witness = path.join(folder(), 'ran');
    const PATH = pathWithScript('helm', `require('fs').writeFileSync(${JSON.stringify(witness)}, '')`);
    const run = await runIn(folder(files), ['check', '--no-render'], { PATH });
    expect(run.whyNotRendered).toEqual([1, 2].map(() => expect.stringContaining('--no-render was given')));
    expect([run.code, fs.existsSync(witness)]).toEqual([0, false]);
    await runIn(folder(files), ['check'], { PATH });
    expect(fs.existsSync(witness)).toBe(true);
  });

  test('a program in the project is not run, although PATH has the working folder', async () => {
    const cwd = pathWithScript('helm', '');
    fs.cpSync(folder(shop({})), cwd, { recursive: true });
    expect((await runIn(cwd, ['check'], { PATH: '.' })).whyNotRendered).toEqual([
      expect.stringContaining('helm was not found'),
    ]);
  });

  test.each([
    ['a missing file', { resources: ['gone.yaml'] }, 'names gone.yaml, which does not exist'],
    [
      'a git address',
      { resources: ['git@127.0.0.1:shop/web'] },
      'the git repository 127.0.0.1:shop/web has not been fetched',
    ],
    ['an absolute path', { resources: [path.resolve('/web.yaml')] }, 'is an absolute path'],
    ['a field that is not known', { downloads: ['x'] }, 'has the unknown field downloads'],
    ['a cycle', { resources: ['.'] }, 'includes itself'],
  ])('an overlay with %s', async (_, kustomization, reason) => {
    const run = await runIn(folder({ 'prod/kustomization.yaml': kustomization }), ['check'], NO_PROGRAMS);
    expect(run).toMatchObject({ whyNotRendered: [expect.stringContaining(reason)], code: 3 });
  });

  test("Flux's resource of the same name is no overlay", async () => {
    const flux = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', spec: { path: './prod' } };
    expect(await runIn(folder({ 'kustomization.yaml': flux }), ['check'], NO_PROGRAMS)).toMatchObject({
      whyNotRendered: [expect.stringContaining('Kustomization was not checked, because it names no source')],
    });
  });
});

describe('a template', () => {
  const found = { 'shop/templates/pod.yaml: hostPID: true': ['host-namespaces'] };

  test.each([
    ['turn on', { debug: true }, found],
    ['say nothing of', {}, found],
    ['turn off', { debug: false }, {}],
  ])('with a bad line that the values %s', async (_, values, places) => {
    expect(await placesWithoutRendering(shop(values))).toEqual(places);
  });

  test('with a bad line that one release turns on', async () => {
    const helm = [{ chart: 'shop' }, { chart: 'shop', values: ['dev.yaml'] }];
    expect(
      await placesWithoutRendering({
        ...shop({ debug: false }),
        '.podmit.yaml': { helm },
        'dev.yaml': { debug: true },
      }),
    ).toEqual(found);
  });

  test('is never edited', async () => {
    const cwd = folder(shop({ debug: true }));
    const before = contentsOf(cwd);
    expect(await runIn(cwd, ['fix', '--no-render'])).toMatchObject({ workloads: [{ complete: false }], code: 1 });
    expect(contentsOf(cwd)).toEqual(before);
  });
});

describe('an overlay', () => {
  const patched = (patch: unknown, spec?: object) => ({
    ...base(spec),
    ...overlay('prod', { patches: [{ patch: toYaml(patch), target: { kind: 'Deployment' } }] }),
  });

  test('lacks nothing that a patch may supply', async () => {
    expect(await placesWithoutRendering(patched(patchOf({ securityContext: { runAsNonRoot: true } })))).toEqual({});
  });

  test('lacks what no patch could', async () => {
    const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { a: 'b' } };
    const files = { ...base(), ...overlay('prod', { patches: [{ patch: JSON.stringify(settings) }] }) };
    expect(await placesWithoutRendering(files)).toEqual({ 'base/web.yaml: - name: web': MISSING_RULES });
  });

  test.each([
    ['hostPID: true', patchOf({ hostPID: true })],
    ['value: true', [{ op: 'add', path: '/spec/template/spec/hostPID', value: true }]],
  ])('has the bad value "%s" in an inline patch', async (line, patch) => {
    expect(await placesWithoutRendering(patched(patch))).toEqual({
      [`prod/kustomization.yaml: ${line}`]: ['host-namespaces'],
    });
  });

  test('gives its namespace to the base', async () => {
    const files = {
      ...base({ ...BARE_SPEC, hostPID: true }),
      ...overlay('prod', { namespace: 'system' }),
      'namespace.yaml': namespace('system', { enforce: 'privileged' }),
    };
    expect(await placesWithoutRendering(files)).toEqual({});
  });
});

describe('nothing outlives Podmit', () => {
  /** A Helm that never ends, and an empty temporary folder. */
  function hangingHelm() {
    const [pidFile, TMPDIR] = [path.join(folder(), 'pid'), folder()];
    const PATH = pathWithScript(
      'helm',
      `require('fs').writeFileSync(${JSON.stringify(pidFile)}, String(process.pid)); setTimeout(() => {}, 60_000)`,
    );
    const started = () => eventually(() => Number(read(pidFile)) || Promise.reject(new Error('It has not started.')));
    const expectNothingLeft = (pid: number) =>
      eventually(() => expect([isRunning(pid), fs.readdirSync(TMPDIR)]).toEqual([false, []]));
    return { env: { PATH, TMPDIR, TEMP: TMPDIR }, started, expectNothingLeft };
  }

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'] as const)('after %s', async (signal) => {
    needs('signals');
    const { env, started, expectNothingLeft } = hangingHelm();
    const child = spawn(process.execPath, [COMMAND, 'check'], {
      cwd: folder(shop({})),
      env: { ...process.env, ...env },
    });
    const pid = await started();
    child.kill(signal);
    await expectNothingLeft(pid);
  });

  test('after the editor has gone', async () => {
    const { env, started, expectNothingLeft } = hangingHelm();
    const client = await connect(shop({}), { env });
    await client.open('shop/values.yaml');
    const pid = await started();
    client.child.stdin!.end();
    await expectNothingLeft(pid);
  });
});
