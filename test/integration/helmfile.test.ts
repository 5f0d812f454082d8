import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startChartRepository, webChart } from '../support/chart-repository';
import { read, writeFiles } from '../support/folder';
import { gitopsProject, HARDENED, helmRelease, source, within, GIT } from '../support/gitops';
import { startGitServer } from '../support/git-server';
import { deployment } from '../support/manifests';
import { editorOn } from '../support/render';

const SECRET =
  'apiVersion: v1\nkind: Secret\nmetadata: { name: web }\ndata: { a: "{{ .Values.password | default "" | b64enc }}" }\n';
const project = (files: Record<string, unknown>) =>
  gitopsProject({
    ...within('web', webChart('1.0.0', { 'templates/secret.yaml': SECRET })),
    'hard.yaml': HARDENED,
    ...files,
  });
const WEB = 'releases:\n  - name: web\n    namespace: shop\n    chart: ./web\n    values:\n      - hard.yaml\n';
const ENVIRONMENTS =
  'environments:\n  dev: { values: [{ debug: false }] }\n  prod: { values: [envs/prod.yaml] }\n---\n';
const IN_PROD = {
  'helmfile.yaml.gotmpl': `${ENVIRONMENTS}${WEB}      - web.yaml.gotmpl\n`,
  'envs/prod.yaml': 'debug: true\n',
  'web.yaml.gotmpl': 'debug: {{ .Values.debug }}\n',
};

describe('a finding is on the line that the user wrote', () => {
  test.each<[string, Record<string, unknown>, string]>([
    ['a map of values', { 'helmfile.yaml': `${WEB}      - debug: true\n` }, 'helmfile.yaml: - debug: true'],
    [
      'a setting',
      { 'helmfile.yaml': `${WEB}    set:\n      - name: debug\n        value: true\n` },
      'helmfile.yaml: value: true',
    ],
    ["an environment's value", IN_PROD, 'envs/prod.yaml: debug: true'],
    [
      'an action that computes it',
      { ...IN_PROD, 'web.yaml.gotmpl': 'debug: {{ eq .Environment.Name "prod" }}\n' },
      'web.yaml.gotmpl: debug: {{ eq .Environment.Name "prod" }}',
    ],
    [
      'the branch that was taken',
      {
        ...IN_PROD,
        'web.yaml.gotmpl':
          '{{- if not .Values.debug }}\r\ndebug: false\r\n{{- else }}\r\ndebug: true\r\n{{- end }}\r\n',
      },
      'web.yaml.gotmpl: debug: true',
    ],
    [
      'a helmfile below, which is not also judged alone',
      {
        'helmfile.yaml': { helmfiles: [{ path: 'apps.gotmpl', values: [{ debug: true }] }] },
        'apps.gotmpl': `${WEB}      - debug: {{ .Values.debug }}\n`,
      },
      'helmfile.yaml: - debug: true',
    ],
    [
      'a patch',
      {
        'helmfile.yaml': `${WEB}    strategicMergePatches: [patch.yaml]\n`,
        'patch.yaml': { ...deployment(), spec: { template: { spec: { hostIPC: true } } } },
      },
      'patch.yaml: hostIPC: true',
    ],
  ])('%s', async (_, files, line) => {
    expect((await project(files).run('check')).places).toEqual({ [line]: ['host-namespaces'] });
  });

  test('it names its environment', async () => {
    const { stdout } = await project(IN_PROD).text('check');
    expect(stdout).toContain('rendered through HelmfileRelease web (environment prod) in helmfile.yaml.gotmpl');
  });

  test('a folder of manifests is judged in the namespace of its release', async () => {
    const files = {
      'helmfile.yaml': { releases: [{ name: 'raw', namespace: 'shop', chart: './raw' }] },
      'raw/a.yaml': deployment(),
    };
    expect((await gitopsProject(files).run('check')).verdicts).toEqual(['shop/web refused']);
  });
});

describe('a chart from a repository', () => {
  test.each<[string, string, string]>([
    ['a file of values', 'prod.yaml', 'replicas: 2\n'],
    ['a template of values', 'prod.yaml.gotmpl', '{{/* Kept. */}}\nreplicas: 2\nname: {{ .Release.Name }}\n'],
  ])('is fetched in its locked version, and fixed in %s', async (_, name, text) => {
    const { url } = await startChartRepository([webChart('1.0.0'), webChart('1.1.0')]);
    const release = { name: 'web', namespace: 'shop', chart: 'acme/web', version: '^1.0.0', values: [name] };
    const { run, check, fix, cwd } = gitopsProject({
      'clusters.yaml': { repositories: [{ name: 'acme', url }], releases: [release] },
      'clusters.lock': { dependencies: [{ name: 'web', version: '1.0.0' }] },
      [name]: text,
    });
    expect((await run('check')).whyNotRendered).toEqual([expect.stringMatching(/web 1.0.0 has not been fetched/)]);
    expect((await check()).verdicts).toEqual(['shop/web refused']);
    expect((await fix()).code).toBe(0);
    expect((await check()).verdicts).toEqual(['shop/web admitted']);
    expect(read(cwd, name).split('\n')).toEqual(expect.arrayContaining([...text.split('\n'), '  runAsNonRoot: true']));
  });
});

test('a chart in git is fetched, and its finding is on the value', async () => {
  const server = await startGitServer();
  onTestFinished(server.close);
  const { url, commit } = server.repository('charts');
  commit(within('stable/web', webChart()), { tag: 'v1' });
  const helmfile = `${WEB.replace('./web', `git::${url}@stable/web?ref=v1`)}      - debug: true\n`;
  const { run, check } = gitopsProject({ 'helmfile.yaml': helmfile, 'hard.yaml': HARDENED });
  expect((await run('check')).whyNotRendered).toEqual([expect.stringContaining('has not been fetched')]);
  expect((await check()).places).toEqual({ 'helmfile.yaml: - debug: true': ['host-namespaces'] });
});

describe('what cannot be known', () => {
  const withValues = (text: string, more: object = {}) =>
    project({ 'helmfile.yaml': `${WEB}      - more.gotmpl\n`, 'more.gotmpl': `${text}\n`, ...more });

  test.each([
    ['debug: {{ exec "touch" (list "RAN") }}', 'exec runs a program'],
    ['debug: {{ requiredEnv "DEBUG" }}', 'requiredEnv "DEBUG" reads an environment variable'],
    ['switch: {{ env "ON" }}', 'env "ON" reads an environment variable'],
    ['{{ $at := env "AT" }}\npassword: {{ $at }}\ndebug: {{ eq $at "prod" }}', 'env "AT" reads'],
    ['{{ if requiredEnv "AT" | eq "prod" }}debug: true{{ end }}', 'requiredEnv "AT" reads'],
    ['{{ exec "cat" (list "a") }}', 'exec runs a program'],
    ['debug: ref+vault://web/debug', 'a reference to a secret store'],
    ['{{ if .Values.debug }}replicas: 1{{ end }}', 'no environment values have debug'],
    ['password: {{ readFile "../../outside" }}', 'is outside the project'],
    ['a: 1\nb: {{ nonsense 1 }}', 'a template fails: function "nonsense" not defined'],
  ])('%j is no pass', async (text, reason) => {
    const { run, cwd } = withValues(text);
    const { code, whyNotRendered, findings } = await run('check');
    expect([code, whyNotRendered]).toEqual([3, [expect.stringContaining(reason)]]);
    expect(JSON.stringify(findings)).toContain('more.gotmpl');
    expect(fs.existsSync(path.join(cwd, 'RAN'))).toBe(false);
  });

  test('a password, a tag or a branch that is not taken leaves nothing unchecked', async () => {
    const text =
      'password: {{ requiredEnv "A" }}\nimage: { tag: {{ exec "git" (list) }} }\n{{ if false }}debug: {{ env "B" }}{{ end }}';
    expect(await withValues(text).run('check')).toMatchObject({ code: 0, workloads: [{ complete: true }] });
  });

  test("an environment's unknown value is followed through a function that loses it", async () => {
    const { whyNotRendered } = await withValues('replicas: {{ .Values.count | int }}', {
      'helmfile.yaml': `values: [state.gotmpl]\n${WEB}      - more.gotmpl\n`,
      'state.gotmpl': 'count: {{ requiredEnv "COUNT" }}\nunused: {{ requiredEnv "OTHER" }}\n',
    }).run('check');
    expect(whyNotRendered).toEqual([expect.stringContaining('requiredEnv "COUNT"')]);
  });

  test('any name will do, and an unknown namespace gets a note', async () => {
    const check = (from: string) =>
      project({ 'helmfile.yaml.gotmpl': WEB.replace(from, `${from}-{{ requiredEnv "AT" }}`) }).run('check');
    expect(await check('name: web')).toMatchObject({ code: 0, verdicts: ['shop/web-unknown admitted'] });
    expect(await check('namespace: shop')).toMatchObject({ code: 3, workloads: [{ complete: false }] });
  });

  test('a template that has a workload in it is not taken for broken YAML', async () => {
    const patch = 'apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: "{{ get "name" .Values }}"\n';
    expect((await gitopsProject({ 'patch.yaml.gotmpl': patch }).run('check')).findings).not.toContainEqual(
      expect.objectContaining({ rule: 'unreadable' }),
    );
  });

  test('the rest of the release is still judged', async () => {
    const { findings } = await withValues('debug: true\nswitch: {{ env "ON" }}').run('check');
    expect(findings.map(({ rule }) => rule).sort()).toEqual(['host-namespaces', 'not-rendered']);
  });

  test('secrets leave a workload incomplete, and a missing setting unconfirmed', async () => {
    const helmfile = `${WEB}    secrets: [elsewhere/web.yaml]\n`;
    expect(await project({ 'helmfile.yaml': helmfile }).run('check')).toMatchObject({
      code: 0,
      workloads: [{ complete: false }],
    });
    const { code, whyNotRendered } = await project({ 'helmfile.yaml': helmfile, 'hard.yaml': {} }).run('check');
    expect([code, whyNotRendered]).toEqual([3, [expect.stringContaining('elsewhere/web.yaml cannot be read')]]);
  });

  test.each([true, false])(
    "an environment's secret that a choice depends on is no pass (it is there: %s)",
    async (isThere) => {
      const { code } = await withValues('debug: {{ .Values | get "debug" false }}', {
        'helmfile.yaml': `environments:\n  default: { secrets: [s.yaml] }\n---\n${WEB}      - more.gotmpl\n`,
        ...(isThere && { 's.yaml': { debug: 'ENC[data:AA==,type:bool]', sops: { version: '3.9.0' } } }),
      }).run('check');
      expect(code).toBe(3);
    },
  );

  test.each([
    [`${WEB}    postRenderer: ./run.sh\n`, 'does not apply its postRenderer'],
    [`${WEB}      - none.yaml\n`, 'it names none.yaml, which does not exist'],
    [`${WEB}    inherit: [{ template: none }]\n`, 'its template none is not defined'],
    [`helmfiles: [helmfile.yaml]\n${WEB}`, 'a helmfile includes itself'],
    [`helmfiles: ["git::https://git.example.test/a.git@helmfile.yaml"]\n${WEB}`, 'is an address'],
  ])('%j gets a note', async (helmfile, reason) => {
    const { whyNotRendered } = await project({ 'helmfile.yaml': helmfile }).run('check');
    expect(whyNotRendered).toEqual([expect.stringContaining(reason)]);
  });
});

test('a values file beside a chart is rendered alone only if nothing uses it', async () => {
  const chart = {
    spec: {
      chart: './web',
      sourceRef: { kind: 'GitRepository', name: 'src' },
      valuesFiles: ['web/values.yaml', 'web/values-used.yaml'],
    },
  };
  const { workloads } = await project({
    'web/values-used.yaml': HARDENED,
    'web/values-unused.yaml': HARDENED,
    'source.yaml': source('GitRepository', { url: GIT }),
    'release.yaml': helmRelease({ chart }),
  }).run('check');
  expect(workloads).toMatchObject([{ valuesFiles: ['web/values-unused.yaml'] }, { namespace: 'shop' }]);
});

test('the editor follows edits to the files of a helmfile, and fixes an environment', async () => {
  const { cwd } = project({ ...IN_PROD, 'envs/prod.yaml': 'debug: false\n' });
  const editor = editorOn(cwd);
  const shown = async (name: string) => editor.render(name).then(() => editor.underlined(name));
  expect(await shown('envs/prod.yaml')).toEqual([]);
  editor.type('envs/prod.yaml', 'debug: true\n');
  expect(await shown('envs/prod.yaml')).toEqual(['host-namespaces: true']);
  editor.apply((await editor.menu('envs/prod.yaml')).fixes[0]!);
  expect(editor.text('envs/prod.yaml')).toBe('debug: false\n');

  writeFiles(cwd, { 'web.yaml.gotmpl': 'debug: {{ not .Values.debug }}\n' });
  editor.workspace.changedOnDisk(path.join(cwd, 'web.yaml.gotmpl'));
  expect(await shown('web.yaml.gotmpl')).toEqual(['host-namespaces: {{ not .Values.debug }}']);
});

test('a fix gives a release its first values', async () => {
  const { url } = await startChartRepository([webChart()]);
  const helmfile = `repositories: [{ name: acme, url: "${url}" }]\nreleases:\n  - name: web\n    namespace: shop\n    chart: acme/web\n`;
  const { check, fix, cwd } = gitopsProject({ 'helmfile.yaml': helmfile });
  expect((await fix()).code).toBe(0);
  expect(read(cwd, 'helmfile.yaml')).toContain(`${helmfile}    values:\n`);
  expect((await check()).verdicts).toEqual(['shop/web admitted']);
});
