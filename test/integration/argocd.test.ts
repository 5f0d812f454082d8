// Argo CD's resources through real Helm and Kustomize. argocd-oracle.test.ts compares the renderings with Argo CD's own.
import { afterAll, describe, expect, test } from 'vitest';
import { pack, startChartRepository, tarball, webChart } from '../support/chart-repository';
import { read, toYaml } from '../support/folder';
import { application, GIT, gitopsProject, HARDENED, object, within } from '../support/gitops';
import { deployment, namespace, restrictedSpec } from '../support/manifests';
import { startRegistry } from '../support/registry';
import { editorOn } from '../support/render';

const repository = await startChartRepository([webChart()]);
const registry = await startRegistry();
afterAll(() => Promise.all([repository.close(), registry.close()]));

const remote = (helm: object) => ({ repoURL: repository.url, chart: 'web', targetRevision: '1.*', helm });
const inGit = (path: string, more: object = {}) => ({ repoURL: GIT, path, ...more });
const named = (name: string) => deployment(undefined, { name });
const verdictsOf = async (files: object) => (await gitopsProject({ ...files }).check()).verdicts;

describe('a folder', () => {
  const files = { 'app/a.yaml': named('a'), 'app/b.json': JSON.stringify(named('b')), 'app/sub/c.yaml': named('c') };

  test.each([
    [{}, ['null/c refused', 'open/a admitted', 'open/b admitted']],
    [{ recurse: true, include: '*.yaml' }, ['null/b refused', 'open/a admitted', 'open/c admitted']],
    [{ recurse: true, exclude: '{sub/*,b.json}' }, ['null/b refused', 'null/c refused', 'open/a admitted']],
  ])('with %j, and what it leaves out is judged as it stands', async (directory, expected) => {
    expect(
      await verdictsOf({ ...files, 'argo.yaml': application({ source: inGit('app', { directory }) }, 'open') }),
    ).toEqual(expected);
  });

  test('is fixed file by file, and a comment in one file silences no other', async () => {
    const project = gitopsProject({
      ...files,
      'app/a.yaml': `# podmit-ignore-file: capabilities\n${toYaml(named('a'))}`,
      'argo.yaml': application({ source: inGit('app', { directory: { recurse: true } }) }),
    });
    const { findings } = await project.check();
    expect(findings.filter(({ rule }) => rule === 'capabilities').map(({ path }) => path)).toEqual([
      'app/b.json',
      'app/sub/c.yaml',
    ]);
    expect((await project.fix()).summary.changed).toEqual(['app/b.json', 'app/sub/c.yaml']);
  });

  test('with Jsonnet is checked in part, and says so', async () => {
    const run = await gitopsProject({
      ...files,
      'app/d.jsonnet': '{}',
      'argo.yaml': application({ source: inGit('app') }, 'open'),
    }).check('argo.yaml');
    expect(run).toMatchObject({
      whyNotRendered: [expect.stringContaining('app/d.jsonnet is Jsonnet')],
      workloads: { length: 2 },
      code: 3,
    });
  });
});

describe('a chart', () => {
  test('takes its values files in order, with a named one after a pattern that also matches it', async () => {
    const project = gitopsProject({
      ...within('web', webChart()),
      'envs/a.yaml': { debug: true },
      'envs/b.yaml': { ...HARDENED, debug: false },
      'argo.yaml': application({
        source: inGit('web', {
          helm: { valueFiles: ['/envs/*.yaml', '../envs/a.yaml', 'gone.yaml'], ignoreMissingValueFiles: true },
        }),
      }),
    });
    expect((await project.check()).lines).toEqual(['envs/a.yaml: debug: true']);
  });

  test('has a finding on the parameter that causes it, and ignores values beside a valuesObject', async () => {
    const helm = {
      values: 'securityContext: { privileged: true }',
      valuesObject: HARDENED,
      parameters: [{ name: 'debug', value: 'true' }],
    };
    expect((await gitopsProject({ 'argo.yaml': application({ source: remote(helm) }) }).check()).lines).toEqual([
      'argo.yaml: value: "true"',
    ]);
  });

  test.each([
    ['values as text', { values: '# Ours.\ndebug: false\n' }, /# Ours.\s+debug: false[^]*runAsNonRoot/],
    [
      'a parameter in the same map',
      { parameters: [{ name: 'securityContext.runAsUser', value: '1000' }] },
      /valuesObject:[^]*drop/,
    ],
  ])('with %s is fixed in the Application', async (_, helm, expected) => {
    const project = gitopsProject({ 'argo.yaml': application({ source: remote(helm) }) });
    expect(await project.fix()).toMatchObject({ verdicts: ['shop/web admitted'], code: 0 });
    expect(read(project.cwd, 'argo.yaml')).toMatch(expected);
  });

  test("is fixed in another source's values file, beside a source that cannot be rendered", async () => {
    const sources = [
      remote({ valueFiles: ['$values/envs/prod.yaml'] }),
      { repoURL: GIT, ref: 'values' },
      inGit('.', { plugin: { name: 'x' } }),
    ];
    const run = await gitopsProject({
      'envs/prod.yaml': { debug: false },
      'argo.yaml': application({ sources }),
    }).fix();
    expect(run).toMatchObject({
      summary: { changed: ['envs/prod.yaml'] },
      whyNotRendered: [expect.stringContaining('plugin')],
      code: 3,
    });
  });

  test('that makes Applications leads on to theirs, and a fix goes into its values', async () => {
    const template = toYaml(application({ source: remote({ valuesObject: 'VALUES' }) })).replace(
      'VALUES',
      '{{ toJson .Values.web }}',
    );
    const project = gitopsProject({
      'apps/Chart.yaml': { apiVersion: 'v2', name: 'apps', version: '1.0.0' },
      'apps/values.yaml': { web: { ...HARDENED, debug: true } },
      'apps/templates/web.yaml': template,
    });
    expect((await project.check()).lines).toEqual(['apps/values.yaml: debug: true']);
  });
});

test("a kustomization gets the Application's namespace, patches and images", async () => {
  const patches = [
    {
      target: { kind: 'Deployment' },
      patch: toYaml([{ op: 'add', path: '/spec/template/spec/hostPID', value: true }]),
    },
  ];
  const project = gitopsProject({
    'app/web.yaml': deployment(restrictedSpec()),
    'app/kustomization.yaml': { resources: ['web.yaml'] },
    'argo.yaml': application(
      { source: inGit('app', { kustomize: { namespace: 'shop', patches, images: ['web=other:2'] } }) },
      'open',
    ),
    '.podmit.yaml': { images: { ignore: ['*'] } },
  });
  const { lines, images, placeOf } = await project.run('check', '--images');
  expect([lines, images.map(placeOf)]).toEqual([['argo.yaml: value: true'], ['argo.yaml: - web=other:2']]);
});

test('a source file overrides the source, and gets the finding and its fix', async () => {
  const project = gitopsProject({
    ...within('web', webChart()),
    'web/.argocd-source.yaml': { helm: { valuesObject: { debug: false } } },
    'web/.argocd-source-web.yaml': { helm: { valuesObject: { debug: true } } },
    'argo.yaml': application({ source: inGit('web', { helm: { valuesObject: HARDENED } }) }),
  });
  expect((await project.check()).lines).toEqual(['web/.argocd-source-web.yaml: debug: true']);

  const editor = editorOn(project.cwd);
  await editor.render('web/.argocd-source-web.yaml');
  editor.apply((await editor.menu('web/.argocd-source-web.yaml')).fixes[0]!);
  expect(editor.text('web/.argocd-source-web.yaml')).not.toContain('debug: true');
});

test("the hydrator's dry source is what gets deployed", async () => {
  const sourceHydrator = {
    drySource: inGit('web', { helm: { valuesObject: { ...HARDENED, debug: true } } }),
    syncSource: { targetBranch: 'env/prod', path: 'hydrated' },
  };
  const run = await gitopsProject({
    ...within('web', webChart()),
    'argo.yaml': application({ sourceHydrator }),
  }).check();
  expect(run.lines).toEqual(['argo.yaml: debug: true']);
});

test('a source with settings for two tools has a note on the second', async () => {
  const source = inGit('app', { helm: { releaseName: 'a' }, directory: { recurse: true } });
  const run = await gitopsProject({ 'app/a.yaml': named('a'), 'argo.yaml': application({ source }) }).check(
    'argo.yaml',
  );
  expect(run.places).toEqual({ 'argo.yaml: directory:': ['not-rendered'] });
});

describe('an oci:// address', () => {
  const push = (name: string, type: string, archive: Buffer) => {
    const config = registry.store.putBlob(name, 'application/json', {});
    registry.store.putManifest(name, { config, layers: [registry.store.putBlob(name, type, archive)] }, 'stable');
  };
  push('charts/web', 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', pack(webChart()));
  push(
    'plain',
    'application/vnd.oci.image.layer.v1.tar+gzip',
    tarball({ 'a.yaml': toYaml(named('a')), 'sub/b.yaml': toYaml(named('b')) }),
  );
  registry.intercept(({ url }) => (url.includes('/tags/list') ? { body: '{"tags": ["stable"]}' } : undefined));
  const projectWith = (name: string, more: object) =>
    gitopsProject({
      'argo.yaml': application({
        source: { repoURL: `oci://${registry.host}/${name}`, targetRevision: 'stable', ...more },
      }),
    });

  test.each([{ path: '.' }, { chart: 'ignored' }])('of a chart is fixed in the Application, with %j', async (more) => {
    expect(await projectWith('charts/web', more).fix()).toMatchObject({ verdicts: ['shop/web admitted'], code: 0 });
  });

  test.each([
    ['.', 'shop/a refused'],
    ['sub', 'shop/b refused'],
  ])('of other files has the folder %s', async (path, verdict) => {
    expect((await projectWith('plain', { path }).check()).verdicts).toEqual([verdict]);
  });
});

describe('a plugin', () => {
  const generate = { command: ['sh', '-c'], args: ['kustomize build --enable-helm'] };
  const inValues = (plugin: object) => ({ configs: { cmp: { plugins: { 'with-helm': plugin } } } });
  const inConfigMap = (data: object) => object('v1', 'ConfigMap', 'plugins', { data });
  const definition = {
    kind: 'ConfigManagementPlugin',
    metadata: { name: 'with' },
    spec: { version: 'helm', generate },
  };
  const check = (defining: object) =>
    gitopsProject({
      'app/a.yaml': named('a'),
      'app/kustomization.yaml': { resources: ['a.yaml'] },
      'argocd/plugin.yaml': defining,
      'argo.yaml': application({ source: inGit('app', { plugin: { name: 'with-helm' } }) }, 'open'),
    }).check('argo.yaml');

  test.each([
    ["the values of Argo CD's chart", inValues({ generate })],
    ['a ConfigMap, with a version', inConfigMap({ 'plugin.yaml': toYaml(definition) })],
    ['argocd-cm', inConfigMap({ configManagementPlugins: toYaml([{ name: 'with-helm', generate }]) })],
  ])('that only builds is Kustomize, if it is defined in %s', async (_, defining) => {
    expect(await check(defining)).toMatchObject({ verdicts: ['open/a admitted'], code: 0 });
  });

  test.each([
    ['does more than', inValues({ generate: { ...generate, args: ['kustomize build . | envsubst'] } })],
    ['does more than', inValues({ generate, init: { command: ['./prepare'] } })],
    ['does not define', { configs: { cmp: { plugins: { other: { generate } } } } }],
  ])('gets a note that has "%s"', async (reason, defining) => {
    expect(await check(defining)).toMatchObject({ whyNotRendered: [expect.stringContaining(reason)], code: 3 });
  });
});

describe('managed labels', () => {
  const managedNamespaceMetadata = { labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
  const creating = (syncOptions: string[]) => ({
    'app/a.yaml': named('a'),
    'argo.yaml': application({ source: inGit('app'), syncPolicy: { syncOptions, managedNamespaceMetadata } }, 'new'),
  });

  test('reach a plain file in the same namespace', async () => {
    const project = gitopsProject({
      ...creating(['CreateNamespace=true']),
      'b.yaml': deployment(undefined, { namespace: 'new' }),
    });
    expect(await project.check('b.yaml')).toMatchObject({ verdicts: ['new/web admitted'], code: 0 });
  });

  test('need CreateNamespace, and give way to a manifest of the Namespace', async () => {
    expect(await verdictsOf(creating([]))).toEqual(['new/a refused']);
    const own = { 'app/namespace.yaml': namespace('new', { enforce: 'restricted' }) };
    expect(await verdictsOf({ ...creating(['CreateNamespace=true']), ...own })).toEqual(['new/a refused']);
  });
});

describe('an ApplicationSet', () => {
  const set = (generators: object[], path: string, to: string, more: object = {}) => ({
    'set.yaml': object('argoproj.io/v1alpha1', 'ApplicationSet', 'set', {
      spec: {
        generators,
        template: { metadata: { name: to }, spec: application({ source: inGit(path) }, to).spec },
        ...more,
      },
    }),
  });
  const folders = { 'apps/Open/web.yaml': named('a'), 'apps/shop/web.yaml': named('b') };
  const directories = { git: { repoURL: GIT, directories: [{ path: 'apps/*' }] } };
  const both = ['open/a admitted', 'shop/b refused'];
  const go = { goTemplate: true };

  test.each<[string, object, string[]]>([
    ['the older syntax', set([directories], '{{path}}', '{{ path.basenameNormalized }}'), both],
    [
      'segments in the older syntax',
      set([directories], '{{path[0]}}/{{path[1]}}', 'open'),
      ['open/a admitted', 'open/b admitted'],
    ],
    ['Go templates', set([directories], '{{ .path.path }}', '{{ index .path.segments 1 | normalize }}', go), both],
    [
      'an excluded folder',
      set(
        [{ git: { repoURL: GIT, directories: [{ path: 'apps/*' }, { path: 'apps/shop', exclude: true }] } }],
        '{{path}}',
        'open',
      ),
      ['null/b refused', 'open/a admitted'],
    ],
    [
      'files',
      {
        ...set(
          [{ git: { repoURL: GIT, files: [{ path: 'apps/**/config.json' }] } }],
          '{{ .path.path }}',
          '{{ .to.name }}',
          go,
        ),
        'apps/shop/config.json': '{"to": {"name": "open"}}',
      },
      ['null/a refused', 'open/b admitted'],
    ],
    [
      "a matrix whose second generator uses the first's parameters",
      set(
        [
          {
            matrix: {
              generators: [
                {
                  list: {
                    elements: [
                      { in: 'Open', to: 'open' },
                      { in: 'shop', to: 'shop' },
                    ],
                  },
                },
                { git: { repoURL: GIT, directories: [{ path: 'apps/{{.in}}' }] } },
              ],
            },
          },
        ],
        '{{ .path.path }}',
        '{{ .to }}',
        go,
      ),
      both,
    ],
    [
      'a selector and a templatePatch',
      set(
        [{ list: { elements: [{ env: 'prod' }, { env: 'dev' }] }, selector: { matchLabels: { env: 'prod' } } }],
        'apps/shop',
        'shop',
        {
          ...go,
          templatePatch: '{{ if .env }}spec: { destination: { namespace: open } }{{ end }}',
        },
      ),
      ['null/a refused', 'open/b admitted'],
    ],
  ])('with %s', async (_, files, expected) => {
    expect(await verdictsOf({ ...folders, ...files })).toEqual(expected);
  });

  test('expands the generators that it can, and names the others', async () => {
    const run = await gitopsProject({
      ...folders,
      ...set([directories, { pullRequest: {} }], '{{path}}', 'open'),
    }).check();
    expect(run).toMatchObject({
      whyNotRendered: [expect.stringContaining('its pullRequest generator')],
      workloads: { length: 2 },
      code: 3,
    });
  });

  test('is fixed in its template, once for all its Applications', async () => {
    const template = {
      metadata: { name: '{{name}}' },
      spec: application({ source: remote({ valuesObject: { debug: false } }) }).spec,
    };
    const generators = [{ list: { elements: [{ name: 'a' }, { name: 'b' }] } }];
    const project = gitopsProject({
      'set.yaml': object('argoproj.io/v1alpha1', 'ApplicationSet', 'set', { spec: { generators, template } }),
    });
    expect(await project.fix()).toMatchObject({ verdicts: ['shop/a admitted', 'shop/b admitted'], code: 0 });
    expect(project.data('set.yaml').spec.template.spec.source.helm.valuesObject).toEqual({ debug: false, ...HARDENED });
  });
});
