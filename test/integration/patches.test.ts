// What no value or line of the project can say about a fetched chart or base, a patch in the user's own file says.
import { execFileSync } from 'node:child_process';
import { afterAll, describe, expect, test } from 'vitest';
import type { CodeAction } from 'vscode-languageserver';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { startChartRepository, webChart } from '../support/chart-repository';
import { folder, read, toYaml } from '../support/folder';
import { asCloneOf, startGitServer } from '../support/git-server';
import {
  application,
  chartOf,
  fluxKustomization,
  GIT,
  gitopsProject,
  HARDENED,
  helmRelease,
  NAMESPACES,
  object,
  source,
  within,
} from '../support/gitops';
import { connect, expectRules } from '../support/lsp';
import { CONTAINER_SETTINGS, deployment, MISSING_RULES, POD_SETTINGS, restrictedSpec } from '../support/manifests';

const containers = (...names: string[]) => names.map((name) => ({ name, image: `${name}:1` }));
const job = (name: string, annotations = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, annotations },
  spec: { template: { spec: { restartPolicy: 'Never', containers: containers('run') } } },
});
const CRON = {
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name: 'sweep' },
  spec: { schedule: '@daily', jobTemplate: { spec: job('').spec } },
};
const ROLLOUT = { ...deployment(), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
const HOOK = { 'helm.sh/hook': 'pre-install' };
const [FIRST, SECOND] = containers('wait', 'migrate');
const IN_TURN = deployment(
  restrictedSpec({ spec: { initContainers: [{ ...FIRST, securityContext: CONTAINER_SETTINGS }, SECOND] } }),
);
const EXPLICIT = deployment(
  restrictedSpec({
    spec: { hostPID: true, volumes: [{ name: 'host', hostPath: { path: '/' } }] },
    container: { volumeMounts: [{ name: 'host', mountPath: '/host' }] },
    settings: { capabilities: { drop: ['ALL'], add: ['NET_ADMIN', 'NET_BIND_SERVICE'] } },
  }),
);

/** Each version of the chart has just these objects. */
const closed = (version: string, ...objects: object[]) =>
  webChart(version, { 'templates/deployment.yaml': toYaml(...objects) });
const UMBRELLA = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: inner }
spec:
  chart: ${JSON.stringify(chartOf('1.0.0').chart)}
  {{- if or .Values.web.own .Values.web.postRenderers }}
  postRenderers:
    {{- if .Values.web.own }}
    - kustomize: { images: [{ name: other, newTag: v2 }] }
    {{- end }}
    {{- with .Values.web.postRenderers }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
`;
const charts = await startChartRepository([
  closed('1.0.0', deployment(undefined, { name: '{{ .Release.Name }}' })),
  webChart('2.0.0', { 'templates/more.yaml': toYaml(CRON, job('setup-{{ .Release.Revision }}', HOOK)) }),
  closed('3.0.0', job('setup-{{ randAlpha 8 | lower }}', HOOK)),
  closed('4.0.0', ROLLOUT),
  closed('5.0.0', EXPLICIT),
  webChart('6.0.0', { 'templates/deployment.yaml': UMBRELLA, 'values.yaml': 'web: {postRenderers: []}' }),
  webChart('7.0.0'),
  closed('8.0.0', deployment(undefined, { name: '{{ .Values.customer }}' })),
]);
const server = await startGitServer();
afterAll(() => Promise.all([charts.close(), server.close()]));

const REMOTE = {
  ...within('web', { 'kustomization.yaml': { namePrefix: 'up-', resources: ['web.yaml'] }, 'web.yaml': deployment() }),
  'turns/web.yaml': IN_TURN,
  'twins/web.yaml': toYaml(
    deployment(undefined, { namespace: 'shop' }),
    deployment({ hostPID: true, containers: containers('agent') }, { namespace: 'open' }),
  ),
  'release/web.yaml': toYaml(source('HelmRepository', { url: charts.url }), helmRelease(chartOf('7.0.0'))),
};
const upstream = server.repository('upstream');
upstream.commit(REMOTE, { tag: 'v1' });
const BASE = `${upstream.url}//web?ref=v1`;
const CHARTS = { 'source.yaml': source('HelmRepository', { url: charts.url }) };
const UPSTREAM = { 'source.yaml': source('GitRepository', { url: upstream.url, ref: { tag: 'v1' } }) };
const fromUpstream = (path: string, spec = {}) =>
  fluxKustomization('web', path, { sourceRef: { kind: 'GitRepository', name: 'src' }, ...spec });

function projectOf(files: Record<string, unknown>) {
  const project = gitopsProject(files);
  asCloneOf(project.cwd, GIT);
  return project;
}

/** Fixes the project, and sees that all is then admitted and that nothing is left to do. */
async function fixed(files: Record<string, unknown>) {
  const project = projectOf(files);
  const texts = () => Object.keys(files).map((file) => read(project.cwd, file));
  const { code, stdout } = await project.text('fix', '--fetch');
  expect(code, stdout).toBe(0);
  const once = texts();
  expect((await project.text('fix')).code).toBe(0);
  expect(texts()).toEqual(once);
  return project;
}

type Entry = { target: { kind: string; name: string }; patch: string };
const targetsOf = (entries: Entry[]) => entries.map(({ target }) => Object.values(target).join(' ')).sort();
const targetsIn = ({ kustomize }: { kustomize: { patches: Entry[] } }) => targetsOf(kustomize.patches);
const podOf = (text: string) => parseAllDocuments(text)[0]!.toJS().spec.template.spec;
const HARDENED_POD = { securityContext: POD_SETTINGS, containers: [{ securityContext: CONTAINER_SETTINGS }] };
const REPLICAS =
  '# Two are enough.\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: 2\n';

describe('a HelmRelease', () => {
  test('gets one post-renderer, as a person would write it', async () => {
    const release = helmRelease({ targetNamespace: 'shop' });
    const project = await fixed({ ...CHARTS, 'release.yaml': release });
    expect(read(project.cwd, 'release.yaml')).toBe(`${stringify(release)}  postRenderers:
    - kustomize:
        patches:
          - target:
              kind: Deployment
              name: shop-web
            patch: |-
              apiVersion: apps/v1
              kind: Deployment
              metadata:
                name: shop-web
              spec:
                template:
                  spec:
                    containers:
                      - name: web
                        securityContext:
                          allowPrivilegeEscalation: false
                          capabilities:
                            drop:
                              - ALL
                    securityContext:
                      runAsNonRoot: true
                      seccompProfile:
                        type: RuntimeDefault
`);
  });

  test('has values where the chart takes them, and patches for a CronJob and a hook of any revision', async () => {
    const project = await fixed({ ...CHARTS, 'release.yaml': helmRelease(chartOf('2.0.0')) });
    const { values, postRenderers } = project.data('release.yaml').spec;
    expect(values).toEqual(HARDENED);
    expect(postRenderers).toHaveLength(1);
    expect(targetsOf(postRenderers[0].kustomize.patches)).toEqual(['CronJob sweep', 'Job setup-[0-9]+']);
  });

  test('has the patch extended that is there for the workload', async () => {
    const postRenderers = [{ kustomize: { patches: [{ patch: REPLICAS }] } }, { kustomize: { images: [] } }];
    const project = await fixed({ ...CHARTS, 'release.yaml': helmRelease({ postRenderers }) });
    const [{ kustomize }, second] = project.data('release.yaml').spec.postRenderers;
    expect([kustomize.patches.length, second]).toEqual([1, postRenderers[1]]);
    expect(kustomize.patches[0].patch).toContain(REPLICAS);
    expect(podOf(kustomize.patches[0].patch)).toMatchObject(HARDENED_POD);
  });

  test('that several clusters get is patched once, and again where an overlay replaces its post-renderers', async () => {
    const own = helmRelease({ postRenderers: [{ kustomize: { images: [{ name: 'web', newTag: '2' }] } }] });
    const overlay = { resources: ['../../base'] };
    const project = await fixed({
      ...within('base', { ...CHARTS, 'release.yaml': helmRelease() }),
      'base/kustomization.yaml': { resources: ['source.yaml', 'release.yaml'] },
      'clusters/dev/kustomization.yaml': overlay,
      'clusters/test/kustomization.yaml': overlay,
      'clusters/prod/kustomization.yaml': { ...overlay, patches: [{ path: 'release.yaml' }] },
      'clusters/prod/release.yaml': own,
    });
    for (const file of ['base/release.yaml', 'clusters/prod/release.yaml']) {
      const { postRenderers } = project.data(file).spec;
      expect(postRenderers.map(targetsIn)).toEqual([['Deployment web']]);
    }
  });

  const target = { kind: 'Deployment', name: 'inner' };
  test.each([
    ['no post-renderer', {}],
    ["a post-renderer of the chart's", { own: true }],
    ["a post-renderer of the user's", { own: true, postRenderers: [{ kustomize: { images: [] } }] }],
    ['a patch', { own: true, postRenderers: [{ kustomize: { patches: [{ target, patch: REPLICAS }] } }] }],
  ])('that an umbrella chart writes with %s is patched from the values of that', async (_, web) => {
    const project = await fixed({ ...CHARTS, 'release.yaml': helmRelease({ ...chartOf('6.0.0'), values: { web } }) });
    const { values, postRenderers } = project.data('release.yaml').spec;
    expect(postRenderers).toBeUndefined();
    expect(values.web.postRenderers.map(targetsIn)).toEqual([['Deployment inner']]);
  });

  test('in another repository gets its values from a patch', async () => {
    const project = await fixed({ ...UPSTREAM, 'web.yaml': fromUpstream('release') });
    const { patches } = project.data('web.yaml').spec;
    expect(targetsOf(patches)).toEqual(['HelmRelease web']);
    expect(parse(patches[0].patch).spec).toEqual({ values: HARDENED });
  });
});

describe('a kustomization', () => {
  test('that names a remote base gets the patch, and Kustomize applies it under any prefix', async () => {
    const overlay = (namePrefix: string) => ({ namespace: 'shop', namePrefix, resources: ['../base'] });
    const overlays = { 'a/kustomization.yaml': overlay('a-'), 'b/kustomization.yaml': overlay('b-') };
    const project = await fixed({ ...overlays, 'base/kustomization.yaml': { nameSuffix: '-v1', resources: [BASE] } });
    const base = project.data('base/kustomization.yaml');
    expect(targetsOf(base.patches)).toEqual(['Deployment web']);
    const cwd = folder({ ...REMOTE, ...overlays, 'base/kustomization.yaml': { ...base, resources: ['../web'] } });
    expect(podOf(execFileSync('kustomize', ['build', 'a'], { cwd, encoding: 'utf8' }))).toMatchObject(HARDENED_POD);
  });

  test('has its patch file extended', async () => {
    const kustomization = { namespace: 'shop', resources: [BASE], patches: [{ path: 'web.yaml' }] };
    const project = await fixed({ 'app/kustomization.yaml': kustomization, 'app/web.yaml': REPLICAS });
    expect(project.data('app/kustomization.yaml')).toEqual(kustomization);
    expect(podOf(read(project.cwd, 'app/web.yaml'))).toMatchObject(HARDENED_POD);
  });

  test('patches a fetched entry of helmCharts', async () => {
    const helmCharts = [{ name: 'web', version: '1.0.0', repo: charts.url, releaseName: 'front' }];
    const project = await fixed({
      'app/kustomization.yaml': { namePrefix: 'x-', helmCharts },
    });
    expect(targetsOf(project.data('app/kustomization.yaml').patches)).toEqual(['Deployment front']);
  });

  test('of Flux patches another repository, and Flux keeps the init containers in their order', async () => {
    const web = fromUpstream('turns', { targetNamespace: 'shop', namePrefix: 'x-' });
    const project = await fixed({ ...UPSTREAM, 'web.yaml': web });
    const args = ['build', 'kustomization', 'web', '-n', 'shop', '--path', `${folder(REMOTE)}/turns`, '--dry-run'];
    const built = execFileSync('unshare', ['-n', 'flux', ...args, '--kustomization-file', 'web.yaml'], {
      cwd: project.cwd,
      encoding: 'utf8',
    });
    expect(podOf(built).initContainers).toEqual(
      [FIRST, SECOND].map((one) => ({ ...one, securityContext: CONTAINER_SETTINGS })),
    );
  });

  test('names the namespace of a workload that has a namesake', async () => {
    const project = await fixed({ ...UPSTREAM, 'web.yaml': fromUpstream('twins') });
    expect(targetsOf(project.data('web.yaml').spec.patches)).toEqual(['Deployment web shop']);
  });

  test('keeps the patch of a base free of the sidecar that one overlay adds', async () => {
    const sidecar = deployment({ containers: containers('proxy') });
    const project = await fixed({
      'base/kustomization.yaml': { resources: [BASE] },
      'a/kustomization.yaml': { resources: ['../base'] },
      'b/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'sidecar.yaml' }] },
      'b/sidecar.yaml': sidecar,
    });
    expect(podOf(project.data('base/kustomization.yaml').patches[0].patch)).toMatchObject(HARDENED_POD);
    expect(podOf(read(project.cwd, 'b/sidecar.yaml')).containers).toMatchObject(HARDENED_POD.containers);
  });

  test('of Argo CD patches another repository', async () => {
    const app = application({ source: { repoURL: upstream.url, targetRevision: 'v1', path: 'web' } });
    const project = await fixed({ 'app.yaml': app });
    expect(targetsOf(project.data('app.yaml').spec.source.kustomize.patches)).toEqual(['Deployment web']);
  });
});

const release = (version: string, spec = {}) => ({
  ...CHARTS,
  'release.yaml': helmRelease({ ...chartOf(version), ...spec }),
});
test.each([
  ['a hook that post-renderers skip', release('2.0.0', { postRenderStrategy: 'nohooks', values: HARDENED }), 'nohooks'],
  ['a random name', release('3.0.0'), 'with a random name'],
  [
    'a name from a Secret',
    {
      ...release('8.0.0', { valuesFrom: [{ kind: 'Secret', name: 'mine' }] }),
      'secret.yaml': object('v1', 'Secret', 'mine', { stringData: { 'values.yaml': 'customer: k7q2-zebra-91x4' } }),
    },
    'a name that comes from a Secret',
  ],
  ['a custom resource', release('4.0.0'), 'would replace the whole list of containers in this Rollout'],
  [
    'a chart of Argo CD',
    { 'app.yaml': application({ source: { repoURL: charts.url, chart: 'web', targetRevision: '1.0.0' } }) },
    'Argo CD has no patches or post-renderer for a chart',
  ],
  [
    'a release of Helmfile',
    {
      'helmfile.yaml': {
        repositories: [{ name: 'src', url: charts.url }],
        releases: [{ name: 'web', namespace: 'shop', chart: 'src/web', version: '1.0.0' }],
      },
    },
    'strategicMergePatches',
  ],
  [
    'a release of Skaffold',
    {
      'skaffold.yaml': {
        apiVersion: 'skaffold/v4beta11',
        kind: 'Config',
        deploy: {
          helm: {
            releases: [{ name: 'web', namespace: 'shop', repo: charts.url, remoteChart: 'web', version: '1.0.0' }],
          },
        },
      },
    },
    'no patch for Skaffold',
  ],
])('%s is left alone, with the reason', async (_, files, reason) => {
  const project = projectOf(files);
  const { code, stdout, stderr } = await project.text('fix', '--fetch');
  expect([code, (stdout + stderr).replace(/\s+/g, ' ')]).toEqual([1, expect.stringContaining(reason)]);
  expect(
    Object.keys(files)
      .map((file) => read(project.cwd, file))
      .join(),
  ).not.toMatch(/kind: (?:Job|Rollout|Deployment)/);
});

describe('the lightbulb', () => {
  async function editorOn(version: string, ...rules: string[]) {
    const settings = { charts: { fetch: 'auto' }, images: { verify: 'off' } };
    const client = await connect({ ...NAMESPACES, ...release(version) }, { settings });
    await client.open('release.yaml');
    await expectRules(client, 'release.yaml', ...rules);
    const choose = async (title: RegExp, ...left: string[]) => {
      const { range } = client.diagnostics('release.yaml')![0]!;
      const params = { range, context: { diagnostics: [], only: ['quickfix'] } };
      const actions = await client.about<CodeAction[]>('codeAction', 'release.yaml', params);
      const action = actions.find((one) => title.test(one.title));
      expect(action?.edit, actions.map((one) => one.title).join('\n')).toBeDefined();
      await client.apply(action!.edit!);
      await client.save('release.yaml');
      await expectRules(client, 'release.yaml', ...left);
    };
    const patches = (): Entry[] => parse(client.text('release.yaml')).spec.postRenderers[0].kustomize.patches;
    return { choose, patches };
  }

  test('writes a patch for one setting, and then extends it', async () => {
    const { choose, patches } = await editorOn('1.0.0', ...MISSING_RULES);
    await choose(/allowPrivilegeEscalation/, ...MISSING_RULES.slice(1));
    await choose(/^Make web restricted/);
    expect(patches().map(({ patch }) => podOf(patch))).toMatchObject([HARDENED_POD]);
  });

  test('takes away what the chart spells out', async () => {
    const { choose, patches } = await editorOn('5.0.0', 'capabilities', 'host-namespaces', 'volume-types');
    await choose(/hostPID/, 'capabilities', 'volume-types');
    await choose(/NET_ADMIN/, 'volume-types');
    await choose(/emptyDir/);
    expect(patches().map(({ patch }) => podOf(patch))).toEqual([
      {
        hostPID: null,
        containers: [{ name: 'web', securityContext: { capabilities: { add: ['NET_BIND_SERVICE'] } } }],
        volumes: [{ name: 'host', emptyDir: {}, hostPath: null }],
      },
    ]);
  });
});
