// What Helm does under Flux and Argo CD: parameters, hooks, values files and the cluster's APIs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { application, GIT, gitopsProject, helmRelease, object, within } from '../support/gitops';
import { editorOn } from '../support/render';

/** A Pod that is refused wherever it is judged. Its name tells what the chart saw. */
const pod = (name: string, annotations = '{}') => `
---
apiVersion: v1
kind: Pod
metadata:
  name: ${name}
  annotations: ${annotations}
spec:
  containers:
    - name: web
      image: example.test/web:1
`;

const chart = (template: string, more: object = {}, name = 'web') =>
  within(name, { 'Chart.yaml': { apiVersion: 'v2', name, version: '1.0.0' }, 'templates/all.yaml': template, ...more });

const release = (spec: object = {}, chartSpec: object = {}, name = 'web') =>
  helmRelease(
    {
      chart: { spec: { chart: name, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...chartSpec } },
      ...spec,
    },
    name,
  );

const app = (helm: object) => application({ project: 'blue', source: { repoURL: GIT, path: 'web', helm } });

async function namesOf(files: Record<string, unknown>) {
  const { workloads, lines } = await gitopsProject(files).run('check');
  expect(lines.filter((line) => line.includes('not-rendered'))).toEqual([]);
  return workloads.map(({ name }) => name).sort();
}

describe('an Application', () => {
  const SHOWS = chart(pod('{{ kindOf .Values.a }}-{{ toString .Values.a | replace "," "." | trimAll "[]" }}x'));

  test.each([
    [{ value: '20260115' }, 'int64-20260115x'],
    [{ value: '20260115', forceString: true }, 'string-20260115x'],
    [{ value: '{}' }, 'slice-x'],
    [{ value: 'b,c' }, 'string-b.cx'],
    [{ value: '$ARGOCD_APP_PROJECT_NAME$OTHER-${ARGOCD_APP_SOURCE_PATH}' }, 'string-blue-webx'],
  ])('gives Helm the parameter %j', async (parameter, name) => {
    expect(await namesOf({ ...SHOWS, 'app.yaml': app({ parameters: [{ name: 'a', ...parameter }] }) })).toEqual([name]);
  });

  test('gives a file parameter, which beats the others', async () => {
    const helm = { fileParameters: [{ name: 'a', path: '../a.txt' }], parameters: [{ name: 'a', value: '1' }] };
    expect(await namesOf({ ...SHOWS, 'a.txt': 'true', 'app.yaml': app(helm) })).toEqual(['string-truex']);
  });

  test('lets the name of a file parameter name no file', async () => {
    const helm = { fileParameters: [{ name: 'a=../chart/Chart.yaml,b', path: '../a.txt' }] };
    const { stdout } = await gitopsProject({ ...SHOWS, 'a.txt': 'x', 'app.yaml': app(helm) }).text('check');
    expect(stdout).toContain('is not the name of a value');
  });

  test('keeps a repeated values file in its first place', async () => {
    const files = { 'web/blue.yaml': { a: 'first' }, 'web/other.yaml': { a: 'second' } };
    const valueFiles = ['$ARGOCD_APP_PROJECT_NAME.yaml', 'other.yaml', 'blue.yaml'];
    expect(await namesOf({ ...SHOWS, ...files, 'app.yaml': app({ valueFiles }) })).toEqual(['string-secondx']);
  });
});

describe('a HelmRelease', () => {
  const HOOKS = { install: 'pre-install', upgrade: 'post-upgrade', both: 'test, Post-Install', test: 'test' };
  const HOOKED = chart(
    pod('plain') +
      Object.entries(HOOKS)
        .map(([name, events]) => pod(name, `{helm.sh/hook: "${events}"}`))
        .join(''),
  );
  const OFF = { disableHooks: true };

  test.each([
    [{}, ['both', 'install', 'plain', 'upgrade']],
    [{ install: OFF }, ['plain', 'upgrade']],
    [{ install: OFF, upgrade: OFF, test: { enable: true } }, ['both', 'plain', 'test']],
    [
      { install: OFF, test: { enable: true, filters: [{ name: 'both', exclude: true }] } },
      ['plain', 'test', 'upgrade'],
    ],
  ])('with %j has only the hooks that run', async (spec, names) => {
    expect(await namesOf({ ...HOOKED, 'release.yaml': release(spec) })).toEqual(names);
  });

  test.each([
    ['nohooks', ['open/plain', 'shop/upgrade']],
    ['separate', ['open/plain', 'open/upgrade']],
    [undefined, ['open/plain', 'open/upgrade']],
  ])('post-renders with the strategy %s', async (postRenderStrategy, expected) => {
    const patch = JSON.stringify([{ op: 'add', path: '/metadata/namespace', value: 'open' }]);
    const postRenderers = [{ kustomize: { patches: [{ target: { kind: 'Pod' }, patch }] } }];
    const files = { ...HOOKED, 'release.yaml': release({ install: OFF, postRenderers, postRenderStrategy }) };
    const { verdicts } = await gitopsProject(files).run('check');
    expect(verdicts.map((verdict) => verdict.split(' ')[0])).toEqual(expected);
  });

  test('puts its common metadata on each object, and not into pod templates', async () => {
    const deployment = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inner}
spec:
  template:
    spec:
      containers: [{name: web, image: example.test/web:1}]`;
    const annotations = { 'container.apparmor.security.beta.kubernetes.io/web': 'unconfined' };
    const files = { ...chart(pod('bare') + deployment), 'release.yaml': release({ commonMetadata: { annotations } }) };
    const { workloads } = await gitopsProject(files).run('check');
    const unconfined = workloads.map(({ name, checks }) => [name, checks.includes('appArmorProfile')]);
    expect(Object.fromEntries(unconfined)).toEqual({ bare: true, inner: false });
  });

  const NAMED = chart(pod('{{ .Values.name | default "none" }}'), { 'values.yaml': { name: 'default' } });

  test('has no defaults if all its values files are missing', async () => {
    const spec = { valuesFiles: ['missing.yaml'], ignoreMissingValuesFiles: true };
    expect(await namesOf({ ...NAMED, 'release.yaml': release({}, spec) })).toEqual(['none']);
  });

  test('takes a packed chart from git', async () => {
    const project = gitopsProject({
      ...NAMED,
      'prod.yaml': { name: 'prod' },
      'release.yaml': release({}, { chart: './web-1.0.0.tgz', valuesFiles: ['prod.yaml'] }),
    });
    execFileSync('helm', ['package', 'web'], { cwd: project.cwd });
    fs.rmSync(`${project.cwd}/web`, { recursive: true });
    expect((await project.run('check')).verdicts).toEqual(['shop/prod refused']);
  });
});

describe("a cluster's APIs", () => {
  const ifHas = (api: string, text: string, not = '') =>
    `{{ if ${not} (.Capabilities.APIVersions.Has "${api}") }}${text}{{ end }}`;
  const DEFINITION = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: probes.watch.example.test
spec:
  group: watch.example.test
  versions:
  - schema:
      openAPIV3Schema:
        type: object

        description: A probe.
    name: v1
  - {name: v2, served: false}
  names: {kind: Probe}
`;
  const ASKS = {
    ...chart(
      ifHas('batch/v1/Job', pod('job')) +
        ifHas('route.openshift.io/v1/Route', pod('route')) +
        ifHas('watch.example.test/v1/Probe', pod('probe')) +
        ifHas('watch.example.test/v2', pod('unserved')),
    ),
    'release.yaml': release(),
  };
  const provider = (name: string, template: string, more = {}) => ({
    ...chart(template, more, name),
    [`${name}.yaml`]: release({}, {}, name),
  });
  const UNLESS_THERE = ifHas('watch.example.test/v1', DEFINITION, 'not');

  test.each([
    ['built in', {}, ['job']],
    ['of its platform', { '.podmit.yaml': { cluster: { platform: 'openshift' } } }, ['job', 'route']],
    ["of the chart's own crds", { 'web/crds/probe.yaml': DEFINITION }, ['job', 'probe']],
    ['of a plain file', { 'crd.yaml': DEFINITION }, ['job', 'probe']],
    ["of another release's templates", provider('a', DEFINITION), ['job', 'probe']],
    ["of another release's crds", provider('a', '', { 'crds/probe.yaml': DEFINITION }), ['job', 'probe']],
    [
      'that two add if they lack it',
      { ...provider('a', UNLESS_THERE), ...provider('b', UNLESS_THERE) },
      ['job', 'probe'],
    ],
  ])('have those %s', async (_, files, names) => {
    expect(await namesOf({ ...ASKS, ...files })).toEqual(names);
  });

  test('follow an edit to a definition', async () => {
    const root = gitopsProject({ ...ASKS, 'crd.yaml': DEFINITION }).cwd;
    const editor = editorOn(root);
    const count = async () => {
      await editor.render('web/templates/all.yaml');
      return (await editor.workspace.check(path.join(root, 'web/templates/all.yaml'))).report.workloads.length;
    };
    expect(await count()).toBe(2);
    editor.type('crd.yaml', DEFINITION.replace('served: false', 'served: true'));
    expect(await count()).toBe(3);
    editor.type('crd.yaml', DEFINITION.replace('group: watch', 'group: other'));
    expect(await count()).toBe(1);
  });

  test('lack those of another cluster', async () => {
    const other = object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'crds', {
      spec: { path: 'crds', sourceRef: { kind: 'GitRepository', name: 'flux-system' } },
    });
    const { 'release.yaml': asking, ...files } = ASKS;
    const clusters = { 'clusters/a/web.yaml': asking, 'clusters/b/crds.yaml': other, 'crds/crd.yaml': DEFINITION };
    expect(await namesOf({ ...files, ...clusters })).toEqual(['job']);
  });

  test("give way to an Application's own list", async () => {
    const files = { ...ASKS, 'release.yaml': app({ apiVersions: ['route.openshift.io/v1/Route'] }) };
    expect(await namesOf(files)).toEqual(['route']);
  });
});
