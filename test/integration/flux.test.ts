// Flux's resources through real Helm and Kustomize. Flux itself runs only in flux-oracle.test.ts.
import { afterAll, describe, expect, test } from 'vitest';
import { startChartRepository, webChart } from '../support/chart-repository';
import { podmit } from '../support/command';
import { read, toYaml, writeFiles } from '../support/folder';
import {
  chartOf,
  fluxKustomization,
  GIT,
  gitopsProject,
  HARDENED,
  helmRelease,
  object,
  source,
  within,
} from '../support/gitops';
import {
  CONTAINER_SETTINGS,
  deployment,
  MISSING_RULES,
  namespace,
  POD_SETTINGS,
  restrictedSpec,
  yaml,
} from '../support/manifests';
import { contentsOf, editorOn } from '../support/render';

const LIBRARY = {
  'charts/common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n',
  'charts/common/values.yaml': 'defaults:\n  securityContext: {}\n',
  'charts/common/templates/_pod.tpl': yaml`
    {{- define "common.pod" }}
    {{- $values := mergeOverwrite (deepCopy .Values.common) (deepCopy .Values) }}
    apiVersion: v1
    kind: Pod
    metadata: { name: web }
    spec:
      securityContext: {{ dig "securityContext" dict $values.defaults | toJson }}
      containers:
      {{- range $name, $container := $values.containers }}
        - name: {{ $name }}
          image: {{ $container.image.repository }}
          {{- with $container.securityContext }}
          securityContext: {{ toJson . }}
          {{- end }}
      {{- end }}
    {{- end }}
  `,
  'templates/deployment.yaml': '{{ include "common.pod" . }}',
  'values.yaml': '',
};
const SWITCHED = {
  'values.yaml': toYaml({ containerSecurityContext: { enabled: false, runAsUser: 1001, ...CONTAINER_SETTINGS } }),
  'templates/deployment.yaml': yaml`
    apiVersion: v1
    kind: Pod
    metadata: { name: web }
    spec:
      securityContext: ${JSON.stringify(POD_SETTINGS)}
      containers:
        - name: web
          image: web:1
          {{- if .Values.containerSecurityContext.enabled }}
          securityContext: {{- omit .Values.containerSecurityContext "enabled" | toYaml | nindent 8 }}
          {{- end }}
  `,
};
const repository = await startChartRepository([
  webChart(),
  webChart('2.0.0', LIBRARY),
  webChart('4.0.0', SWITCHED),
  webChart('3.0.0', {
    'values-safe.yaml': toYaml({ debug: false, image: { repository: 'web', tag: 'safe' }, ...HARDENED }),
  }),
]);
afterAll(repository.close);

const SOURCE = { 'app/source.yaml': source('HelmRepository', { url: repository.url }) };
const release = (spec: object = {}) => ({ ...SOURCE, 'app/release.yaml': helmRelease(spec) });
const listing = (folder: string, resources: string[], fields: object = {}) => ({
  [`${folder}/kustomization.yaml`]: { resources, ...fields },
});
const app = (spec?: object) => ({ 'app/web.yaml': deployment(spec) });
const configMap = (name: string, data: object) => object('v1', 'ConfigMap', name, { data });
const fromConfigMap = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] };
const DEBUGGING = { ...HARDENED, debug: true };

/** Takes the first fix of the file's first finding, as the editor would, and checks again. */
async function afterLightbulb(project: ReturnType<typeof gitopsProject>, file: string) {
  const editor = editorOn(project.cwd, undefined, project.env.PODMIT_CACHE_DIR);
  await editor.render(file);
  const { fixes, whyNone } = await editor.menu(file);
  expect(whyNone).toBeUndefined();
  editor.apply(fixes[0]!);
  writeFiles(project.cwd, { [file]: editor.text(file) });
  return project.check();
}

describe('a Kustomization', () => {
  const cluster = (name: string, to: string) => ({
    [`clusters/${name}/flux-system/sync.yaml`]: fluxKustomization('flux-system', `./clusters/${name}`),
    ...listing(`clusters/${name}/flux-system`, ['sync.yaml']),
    [`clusters/${name}/apps.yaml`]: fluxKustomization('apps', './apps'),
    [`clusters/${name}/vars.yaml`]: configMap('vars', { TO: to }),
  });

  test('is followed from a root that deploys itself, to any depth, and each workload is listed once', async () => {
    const project = gitopsProject({
      ...cluster('prod', 'open'),
      'apps/web.yaml': fluxKustomization('web', './app', { targetNamespace: 'open', namePrefix: 'my-' }),
      ...app(),
      ...listing('app', ['web.yaml'], { namespace: 'shop', namePrefix: 'own-' }),
    });
    for (const paths of [[], ['app/web.yaml'], ['app'], ['clusters/prod']]) {
      expect(await project.check(...paths)).toMatchObject({ verdicts: ['open/my-web admitted'], code: 0 });
    }
  });

  test('takes the variables of its own cluster, and passes them on to those that it declares', async () => {
    const withVariables = fluxKustomization('apps', './apps', {
      postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] },
    });
    const project = gitopsProject({
      ...cluster('prod', 'shop'),
      ...cluster('dev', 'open'),
      'clusters/prod/apps.yaml': withVariables,
      'clusters/dev/apps.yaml': withVariables,
      'apps/web.yaml': fluxKustomization('web', './app', { targetNamespace: '${TO}' }),
      ...app(),
    });
    expect((await project.check()).verdicts).toEqual(['open/web admitted', 'shop/web refused']);
    expect((await project.check('clusters/dev')).verdicts).toEqual(['open/web admitted']);
  });

  test("has a finding on the line of a patch within its parent's patch", async () => {
    const harm = {
      target: { kind: 'Deployment' },
      patch: toYaml([{ op: 'add', path: '/spec/template/spec/hostPID', value: true }]),
    };
    const patch = toYaml({ ...fluxKustomization('_', './app'), spec: { patches: [harm] } });
    const project = gitopsProject({
      'root.yaml': fluxKustomization('root', './apps', { patches: [{ target: { kind: 'Kustomization' }, patch }] }),
      'apps/web.yaml': fluxKustomization('web', './app', { targetNamespace: 'shop' }),
      ...app(restrictedSpec()),
    });
    expect((await project.check()).lines).toEqual(['root.yaml: value: true']);
  });

  test('applies components and images, and may name a file above its folder', async () => {
    const project = gitopsProject({
      'root.yaml': fluxKustomization('web', './app', {
        targetNamespace: 'shop',
        components: ['../harden'],
        images: [{ name: 'web', newTag: 'flux' }],
      }),
      'shared/web.yaml': deployment(restrictedSpec({ spec: { hostPID: true } })),
      ...listing('app', ['../shared/web.yaml'], { images: [{ name: 'web', newName: 'other' }] }),
      'harden/kustomization.yaml': {
        apiVersion: 'kustomize.config.k8s.io/v1alpha1',
        kind: 'Component',
        patches: [
          { target: { kind: 'Deployment' }, patch: toYaml([{ op: 'remove', path: '/spec/template/spec/hostPID' }]) },
        ],
      },
      '.podmit.yaml': { images: { ignore: ['*'] } },
    });
    const { verdicts, images, placeOf } = await project.run('check', '--images');
    expect(verdicts).toEqual(['shop/web admitted']);
    expect(images.map((image) => [image.image, placeOf(image)])).toEqual([['web:flux', 'root.yaml: newTag: flux']]);
  });

  test('that renames itself on each round is stopped', async () => {
    const { whyNotRendered, code } = await gitopsProject({
      'loop/a.yaml': fluxKustomization('a${MORE}', './loop', { postBuild: { substitute: { MORE: '${MORE}x' } } }),
    }).check();
    expect([whyNotRendered, code]).toEqual([[expect.stringContaining('deploys itself again and again')], 3]);
  });

  test('reads an artifact that is generated from folders of the repository', async () => {
    const generator = object('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', 'all', {
      spec: {
        sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
        artifacts: [{ name: 'apps', copy: [{ from: '@repo/app/**', to: '@artifact/web/' }] }],
      },
    });
    const root = fluxKustomization('web', './web', {
      sourceRef: { kind: 'ExternalArtifact', name: 'apps' },
      targetNamespace: 'open',
    });
    expect((await gitopsProject({ 'a.yaml': generator, 'b.yaml': root, ...app() }).check()).verdicts).toEqual([
      'open/web admitted',
    ]);
  });

  test.each([
    ['https://git.example.test/fork/Platform', ['open/web admitted'], []],
    [
      'git@git.example.test:acme/other.git',
      ['null/web refused'],
      [expect.stringContaining('acme/platform at master could not be fetched')],
    ],
  ])('in a clone of %s', async (url, verdicts, whyNotRendered) => {
    const project = gitopsProject({
      '.git/config': `[remote "origin"]\n\turl = ${url}\n`,
      'git.yaml': source('GitRepository', { url: GIT }, 'flux-system'),
      'root.yaml': fluxKustomization('web', './app', { targetNamespace: 'open' }),
      ...app(),
    });
    expect(await project.check()).toMatchObject({ verdicts, whyNotRendered });
  });
});

describe('a variable', () => {
  const withVariable = (postBuild: object, files: object = {}, metadata?: object) =>
    gitopsProject({
      'root.yaml': fluxKustomization('web', './app', { targetNamespace: 'shop', postBuild }),
      'app/web.yaml': deployment(
        restrictedSpec({ settings: { allowPrivilegeEscalation: '${ESCALATES:=true}' } }),
        metadata,
      ),
      ...files,
    });

  test('has the finding and the fix where it is set', async () => {
    const project = withVariable({ substitute: { ESCALATES: 'true' } });
    expect((await project.check()).lines).toEqual(['root.yaml: ESCALATES: "true"']);
    expect(await afterLightbulb(project, 'root.yaml')).toMatchObject({ verdicts: ['shop/web admitted'], code: 0 });
    expect(project.data('root.yaml').spec.postBuild.substitute).toEqual({ ESCALATES: 'false' });
  });

  test('is taken from the last of substituteFrom', async () => {
    const substituteFrom = ['first', 'second'].map((name) => ({ kind: 'ConfigMap', name }));
    const files = {
      'first.yaml': configMap('first', { ESCALATES: 'false' }),
      'second.yaml': configMap('second', { ESCALATES: 'true' }),
    };
    expect((await withVariable({ substituteFrom }, files).check()).lines).toEqual(['second.yaml: ESCALATES: "true"']);
  });

  test.each([
    ['no variable is set', {}, undefined, false],
    ['substitution is always on', { substituteStrategy: 'Always' }, undefined, true],
    ['a source is in no file', { substituteFrom: [{ kind: 'Secret', name: 'hidden' }] }, undefined, false],
    [
      'the resource opts out',
      { substitute: { A: 'a' } },
      { labels: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } },
      false,
    ],
  ])('where %s', async (_, postBuild, metadata, isKnown) => {
    const { workloads } = await withVariable(postBuild, {}, metadata).check();
    expect(workloads).toMatchObject([{ complete: isKnown, checks: isKnown ? ['allowPrivilegeEscalation'] : [] }]);
  });
});

describe('a HelmRelease', () => {
  const generated = (values: object) => ({
    ...release(fromConfigMap),
    'app/values.yaml': values,
    'app/names.yaml': {
      nameReference: [{ kind: 'ConfigMap', fieldSpecs: [{ kind: 'HelmRelease', path: 'spec/valuesFrom/name' }] }],
    },
    ...listing('app', ['source.yaml', 'release.yaml'], {
      namespace: 'shop',
      configurations: ['names.yaml'],
      configMapGenerator: [{ name: 'values', files: ['values.yaml'] }],
    }),
  });
  const patched = (values: object) => ({
    ...release({ values: HARDENED }),
    ...listing('app', ['source.yaml', 'release.yaml']),
    ...listing('prod', ['../app'], { patches: [{ patch: toYaml({ ...helmRelease(), spec: { values } }) }] }),
  });
  const atPath = (text: string) => ({
    ...release({
      values: HARDENED,
      valuesFrom: [{ kind: 'ConfigMap', name: 'values', valuesKey: 'flag', targetPath: 'debug' }],
    }),
    'app/values.yaml': configMap('values', { flag: text }),
  });

  test.each<[string, object, string, string]>([
    ['inline values', release({ values: DEBUGGING }), 'app/release.yaml', 'debug: true'],
    [
      'values as text',
      { ...release(fromConfigMap), 'other/values.yaml': configMap('values', { 'values.yaml': toYaml(DEBUGGING) }) },
      'other/values.yaml',
      'debug: true',
    ],
    ['a generated ConfigMap', generated(DEBUGGING), 'app/values.yaml', 'debug: true'],
    ["an overlay's inline patch", patched({ debug: true }), 'prod/kustomization.yaml', 'debug: true'],
    ['a targetPath', atPath('true'), 'app/values.yaml', 'flag: "true"'],
    [
      'a variable',
      {
        ...release({ values: { ...HARDENED, debug: '${DEBUG}' } }),
        'root.yaml': fluxKustomization('web', './app', { postBuild: { substitute: { DEBUG: 'true' } } }),
      },
      'root.yaml',
      'DEBUG: "true"',
    ],
    [
      "a post-renderer's patch",
      release({
        values: HARDENED,
        postRenderers: [
          {
            kustomize: {
              patches: [
                {
                  target: { kind: 'Deployment' },
                  patch: toYaml([{ op: 'add', path: '/spec/template/spec/hostIPC', value: true }]),
                },
              ],
            },
          },
        ],
      }),
      'app/release.yaml',
      'value: true',
    ],
  ])('has a bad value found and fixed in %s, also when only that file is checked', async (_, files, file, line) => {
    const project = gitopsProject({ ...files });
    expect((await project.check(file)).lines).toEqual([`${file}: ${line}`]);
    expect(await afterLightbulb(project, file)).toMatchObject({ verdicts: ['shop/web admitted'], code: 0 });
  });

  test.each<[string, object, string]>([
    ['no values', release(), 'app/release.yaml'],
    [
      'values as text',
      { ...release(fromConfigMap), 'app/values.yaml': configMap('values', { 'values.yaml': 'debug: false\n' }) },
      'app/values.yaml',
    ],
    ['a generated ConfigMap', generated({ debug: false }), 'app/values.yaml'],
    [
      'a post-renderer',
      release({ postRenderers: [{ kustomize: { images: [{ name: 'web', newTag: '2' }] } }] }),
      'app/release.yaml',
    ],
    [
      'a library chart',
      release({ ...chartOf('2.0.0'), values: { containers: { app: { image: { repository: 'web' } } } } }),
      'app/release.yaml',
    ],
  ])('with %s gets what is missing from the bulk fix', async (_, files, file) => {
    const project = gitopsProject({ ...files });
    expect((await project.check()).findings.map(({ rule }) => rule).sort()).toEqual(MISSING_RULES);
    expect(await project.fix()).toMatchObject({
      verdicts: ['shop/web admitted'],
      summary: { changed: [file] },
      code: 0,
    });
    expect(read(project.cwd, file)).not.toContain('common');
  });

  test("has a chart's security context turned on by the lightbulb, and never in bulk", async () => {
    const project = gitopsProject(release(chartOf('4.0.0')));
    expect((await project.fix()).summary.changed).toEqual([]);
    expect(await afterLightbulb(project, 'app/release.yaml')).toMatchObject({ code: 0 });
    expect(project.data('app/release.yaml').spec.values).toEqual({ containerSecurityContext: { enabled: true } });
  });

  test('is fixed alone when its file is named, and beside one that is not fetched', async () => {
    const project = gitopsProject({
      ...SOURCE,
      'app/two.yaml': toYaml(
        helmRelease(),
        helmRelease(chartOf('9.x'), 'unfetched'),
        deployment(undefined, { name: 'plain', namespace: 'shop' }),
      ),
      'app/sibling.yaml': helmRelease({}, 'sibling'),
      'root.yaml': fluxKustomization('all', './app'),
    });
    await project.check();
    const { summary } = await project.run('fix', 'app/two.yaml');
    expect([summary.changed, summary.fixed.sort()]).toEqual([['app/two.yaml'], ['Deployment plain', 'Deployment web']]);
  });

  test('is left alone where a release that was not rendered has the same values', async () => {
    const project = gitopsProject({
      ...release(),
      ...listing('app', ['source.yaml', 'release.yaml']),
      ...listing('staging', ['../app']),
      ...listing('prod', ['../app'], { patches: [{ patch: toYaml({ ...helmRelease(), spec: chartOf('9.x') }) }] }),
    });
    const before = contentsOf(project.cwd);
    expect((await project.fix('staging')).summary.skipped).toMatchObject([
      { reason: expect.stringContaining('which was not rendered') },
    ]);
    expect(contentsOf(project.cwd)).toEqual(before);
  });

  test('in a plain file leaves the findings of its neighbours as they are', async () => {
    const file = toYaml(helmRelease({ values: HARDENED }), deployment(undefined, { name: 'plain', namespace: 'shop' }));
    const project = gitopsProject({ ...SOURCE, 'app/both.yaml': file });
    expect(await project.check()).toMatchObject({
      verdicts: ['shop/plain refused', 'shop/web admitted'],
      findings: { length: 4 },
    });
    expect(await project.fix()).toMatchObject({ findings: [], code: 0 });
  });

  test('on standard input is rendered too', async () => {
    const { cwd, env } = gitopsProject(SOURCE);
    const { code, stdout } = await podmit(['check', '--fetch', '-'], {
      cwd,
      env,
      input: toYaml(helmRelease({ values: DEBUGGING })),
    });
    expect([code, stdout]).toEqual([1, expect.stringContaining('host-namespaces')]);
  });

  test("takes valuesFiles in place of the chart's defaults", async () => {
    const project = gitopsProject(release(chartOf('3.0.0', { valuesFiles: ['values-safe.yaml'] })));
    expect((await project.check()).verdicts).toEqual(['shop/web admitted']);
  });

  test("replaces its local chart's own rendering, also when only a template is checked", async () => {
    const spec = {
      chart: { spec: { chart: './charts/web', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } },
      values: HARDENED,
    };
    const project = gitopsProject({ ...within('charts/web', webChart()), 'release.yaml': helmRelease(spec) });
    expect(await project.check('charts/web/templates/deployment.yaml')).toMatchObject({
      verdicts: ['shop/web admitted'],
      code: 0,
    });
  });

  describe('with values that cannot be read', () => {
    const encrypted = {
      'app/secret.yaml': object('v1', 'Secret', 'hidden', { stringData: { 'values.yaml': 'ENC[AES256_GCM,data:x]' } }),
    };
    const hidden = (values: object, more: object = {}) =>
      release({ values, valuesFrom: [{ kind: 'Secret', name: 'hidden', ...more }] });

    test('gets a note that names them if a setting is unconfirmed', async () => {
      const run = await gitopsProject({ ...hidden({ podSecurityContext: POD_SETTINGS }), ...encrypted }).check();
      expect(run).toMatchObject({
        whyNotRendered: [expect.stringContaining('Secret hidden')],
        findings: { length: 1 },
        code: 3,
      });
    });

    test.each<[string, object, boolean]>([
      ['all settings are confirmed', { ...hidden(HARDENED), ...encrypted }, false],
      ['they only set one path', { ...hidden(HARDENED, { targetPath: 'password' }), ...encrypted }, true],
      ['they are optional, and nothing makes them', hidden(HARDENED, { optional: true }), true],
    ])('passes if %s', async (_, files, complete) => {
      expect(await gitopsProject({ ...files }).check()).toMatchObject({ workloads: [{ complete }], code: 0 });
    });
  });
});

describe('a Namespace that another target renders', () => {
  const team = (name: string, level: string) =>
    listing(`teams/${name}`, ['../../shared'], {
      namespace: name,
      patches: [{ target: { kind: 'Namespace' }, patch: toYaml(namespace('_', { enforce: level })) }],
    });
  const shared = { 'shared/namespace.yaml': namespace('placeholder'), ...listing('shared', ['namespace.yaml']) };

  test('sets the level of a single plain file, and its label is the related line', async () => {
    const project = gitopsProject({
      ...shared,
      ...team('a', 'baseline'),
      ...team('b', 'privileged'),
      'web.yaml': deployment(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'a' }),
    });
    const { findings, placeOf } = await project.check('web.yaml');
    expect(findings).toMatchObject([{ mode: 'enforce' }]);
    expect(placeOf(findings[0]!.related!)).toBe(
      'teams/a/kustomization.yaml: pod-security.kubernetes.io/enforce: baseline',
    );
  });

  test('reaches a release when its label is edited', async () => {
    const project = gitopsProject({ ...shared, ...team('a', 'privileged'), ...release({ targetNamespace: 'a' }) });
    await project.check();
    const editor = editorOn(project.cwd, undefined, project.env.PODMIT_CACHE_DIR);
    await editor.render('app/release.yaml');
    expect(await editor.findings('app/release.yaml')).toEqual([]);
    editor.type(
      'teams/a/kustomization.yaml',
      editor.text('teams/a/kustomization.yaml').replace('privileged', 'restricted'),
    );
    await editor.render('app/release.yaml');
    expect(await editor.findings('app/release.yaml')).toHaveLength(4);
  });
});

describe("a file of Podmit's in a folder that Flux scans", () => {
  const files = {
    'root.yaml': fluxKustomization('root', './prod'),
    'prod/web.yaml': deployment(),
    'prod/team/.podmit.yaml': { podSecurity: { level: 'baseline' } },
    'prod/cluster.yaml': { version: 1, serverVersion: 'v1.34.3', resources: [] },
  };
  const misplaced = async (more: object) => {
    const { findings, workloads } = await gitopsProject({ ...files, ...more }).check();
    expect(workloads).toHaveLength(1);
    return findings.filter(({ rule }) => rule === 'misplaced-file').map(({ path, severity }) => `${severity} ${path}`);
  };

  test('is an error, and the rest is judged', async () => {
    expect(await misplaced({})).toEqual(['error prod/cluster.yaml', 'error prod/team/.podmit.yaml']);
  });

  test.each([
    { '.sourceignore': '.podmit.yaml\ncluster.yaml\n' },
    { 'prod/kustomization.yaml': { resources: ['web.yaml'] } },
  ])('is none where Flux does not read it: %j', async (more) => {
    expect(await misplaced(more)).toEqual([]);
  });
});
