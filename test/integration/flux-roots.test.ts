// Where a cluster of Flux's begins, and what Flux Operator deploys. The operator does not run: this follows its source.
import { describe, expect, test } from 'vitest';
import { toYaml, writeFiles } from '../support/folder';
import { fluxKustomization, GIT, gitopsProject, helmRelease, object, source } from '../support/gitops';
import { deployment, namespace, restrictedSpec, yaml } from '../support/manifests';
import { chart, editorOn } from '../support/render';

const OPERATOR = 'fluxcd.controlplane.io/v1';
const inShop = (spec: object = {}, name = 'web') => deployment(restrictedSpec({ spec }), { name, namespace: 'shop' });
const adding = (kind: string, path: string, value: unknown) => ({
  target: { kind },
  patch: toYaml([{ op: 'add', path, value }]),
});
const HOST_PID = adding('Deployment', '/spec/template/spec/hostPID', true);

describe('a root', () => {
  const cluster = (name: string, isHost: boolean) => ({
    [`clusters/${name}/kustomization.yaml`]: {
      resources: ['../../sync/root.yaml', '../../sync/web.yaml'],
      patches: [{ path: `../../sync/${name}.yaml` }],
    },
    [`sync/${name}.yaml`]: {
      ...fluxKustomization('flux-system', ''),
      spec: { path: `./clusters/${name}`, postBuild: { substitute: { ENVIRONMENT: name } } },
    },
    [`apps/${name}/kustomization.yaml`]: { resources: ['../web.yaml'], patches: isHost ? [HOST_PID] : [] },
  });

  test('inside its own overlay names files above it, and gives the variables in the paths below', async () => {
    const { workloads, whyNotRendered } = await gitopsProject({
      ...cluster('dev', false),
      ...cluster('prod', true),
      'sync/root.yaml': fluxKustomization('flux-system', './clusters/${ENVIRONMENT}'),
      'sync/web.yaml': fluxKustomization('web', './apps/${ENVIRONMENT}'),
      'apps/web.yaml': inShop(),
    }).check();
    expect(whyNotRendered).toEqual([]);
    expect(workloads.map(({ cluster, checks }) => `${cluster} ${checks.join()}`).sort()).toEqual([
      'dev ',
      'prod hostNamespaces',
    ]);
  });

  test('with nothing of Flux in it may not name a file above it', async () => {
    const files = { 'web.yaml': inShop(), 'app/kustomization.yaml': { resources: ['../web.yaml'] } };
    expect((await gitopsProject(files).check()).whyNotRendered).toEqual([expect.stringContaining('kustomize failed')]);
  });

  test('with a variable in its path has a note there, whose cure works', async () => {
    const project = gitopsProject({ 'root.yaml': fluxKustomization('web', './${WHERE}'), 'app/web.yaml': inShop() });
    expect(await project.check()).toMatchObject({
      lines: ['root.yaml: path: ./${WHERE}'],
      whyNotRendered: [expect.stringMatching(/set WHERE in its path.*under variables/)],
    });
    writeFiles(project.cwd, { '.podmit.yaml': { clusters: { prod: { variables: { WHERE: 'app' } } } } });
    expect(await project.check()).toMatchObject({ verdicts: ['shop/web admitted'], code: 0 });
  });

  test('is known again with its keys in another order', async () => {
    const sourceRef = { name: 'flux-system', kind: 'GitRepository' };
    const files = { 'app/root.yaml': fluxKustomization('root', './app', { sourceRef }), 'app/web.yaml': inShop() };
    expect((await gitopsProject(files).check()).verdicts).toEqual(['shop/web admitted']);
  });

  test('is not taken for a Kustomization of the same name in another namespace', async () => {
    const other = fluxKustomization('apps', './apps', { patches: [HOST_PID] });
    const { verdicts } = await gitopsProject({
      'root.yaml': fluxKustomization('apps', './apps'),
      'apps/other.yaml': { ...other, metadata: { name: 'apps', namespace: 'open' } },
      'apps/web.yaml': inShop(),
    }).check();
    expect(verdicts).toEqual(['shop/web admitted', 'shop/web refused']);
  });

  test('is judged as a Kustomization further down changes it', async () => {
    const patches = [adding('Kustomization', '/spec/patches', [HOST_PID])];
    const { verdicts } = await gitopsProject({
      'entry/apps.yaml': fluxKustomization('apps', './apps'),
      'apps/sync.yaml': fluxKustomization('sync', './entry', { patches }),
      'apps/web.yaml': inShop(),
    }).check();
    expect(verdicts).toEqual(['shop/web refused']);
  });

  test('that two others keep applying is judged in both versions', async () => {
    const { verdicts } = await gitopsProject({
      'root.yaml': fluxKustomization('root', './entry'),
      'entry/apps.yaml': fluxKustomization('apps', './apps', { patches: [HOST_PID] }),
      'apps/more.yaml': fluxKustomization('more', './more'),
      'apps/web.yaml': inShop(),
      'more/apps.yaml': fluxKustomization('apps', './apps'),
    }).check();
    expect(verdicts).toEqual(['shop/web admitted', 'shop/web refused']);
  });
});

describe('what makes Flux fail has a note on its line, and the rest is judged', () => {
  const root = (spec: object = {}) => ({
    'root.yaml': fluxKustomization('web', './app', spec),
    'app/web.yaml': inShop(),
  });
  const SUBSTITUTES = { postBuild: { substitute: { A: 'a' } } };

  test.each([
    [{ ...root(), 'app/values.yaml': { debug: false } }, 'root.yaml: path: ./app', 'fails on app/values.yaml'],
    [root({ postBuild: { substitute: { 'a-b': 'c' } } }), 'root.yaml: a-b: c', 'the variable a-b'],
  ])('%#', async (files, line, words) => {
    expect(await gitopsProject(files).check()).toMatchObject({
      lines: [line],
      whyNotRendered: [expect.stringContaining(words)],
      verdicts: ['shop/web admitted'],
      code: 3,
    });
  });

  test('without quoting a Secret', async () => {
    const secret = object('v1', 'Secret', 'login', { stringData: { password: 'hunter${2 x}' } });
    const { stdout, code } = await gitopsProject({ ...root(SUBSTITUTES), 'app/login.yaml': secret }).text('check');
    expect([stdout, code]).toEqual([expect.stringContaining('in Secret login that starts no variable'), 3]);
    expect(stdout).not.toContain('hunter');
  });

  test('a value that breaks the YAML is no pass', async () => {
    const files = {
      ...root({ postBuild: { substitute: { A: 'a: b: c' } } }),
      'app/web.yaml': inShop({ hostname: '${A}' }),
    };
    expect(await gitopsProject(files).check()).toMatchObject({ findings: [{ rule: 'unreadable' }], code: 1 });
  });
});

test('a beta Kustomization has its older kinds of patch', async () => {
  const spec = {
    patchesStrategicMerge: [{ ...inShop(), spec: { template: { spec: { hostPID: true } } } }],
    patchesJson6902: [
      {
        target: { kind: 'Deployment', name: 'web' },
        patch: [{ op: 'add', path: '/spec/template/spec/securityContext/runAsUser', value: 0 }],
      },
    ],
  };
  const root = { ...fluxKustomization('web', './app', spec), apiVersion: 'kustomize.toolkit.fluxcd.io/v1beta2' };
  const { workloads } = await gitopsProject({ 'root.yaml': root, 'app/web.yaml': inShop() }).check();
  expect(workloads).toMatchObject([{ checks: ['hostNamespaces', 'runAsUser'] }]);
});

test.each([
  ['edge-kubeconfig', {}, 'shop/edge'],
  ['cluster-kubeconfig', {}, 'shop'],
  ['edge-kubeconfig', { edge: {} }, 'edge'],
  ['login', { far: { destinations: ['shop/login'] } }, 'far'],
])('the kubeConfig %s leads to a cluster with Namespaces of its own, given %j', async (secret, clusters, name) => {
  const kubeConfig = { secretRef: { name: secret } };
  const { workloads } = await gitopsProject({
    '.podmit.yaml': { clusters },
    'clusters/hub/sync.yaml': fluxKustomization('flux-system', './clusters/hub'),
    'clusters/hub/namespace.yaml': namespace('agents', { enforce: 'privileged' }),
    'clusters/hub/edge.yaml': fluxKustomization('edge', './edge', { kubeConfig }),
    'edge/namespace.yaml': namespace('agents', { enforce: 'baseline' }),
    'edge/web.yaml': deployment(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'agents' }),
  }).check();
  expect(workloads).toMatchObject([{ cluster: name, checks: ['hostNamespaces'] }]);
});

test('a hub with no name does not get the Namespaces of the cluster behind a kubeConfig', async () => {
  const agent = deployment(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'agents' });
  const { workloads } = await gitopsProject({
    'sync/edge.yaml': fluxKustomization('edge', './edge', { kubeConfig: { secretRef: { name: 'edge' } } }),
    'sync/hub.yaml': fluxKustomization('hub', './hub'),
    'edge/namespace.yaml': namespace('agents', { enforce: 'privileged' }),
    'hub/web.yaml': agent,
  }).check();
  expect(workloads).toMatchObject([{ cluster: null, checks: ['hostNamespaces'] }]);
});

describe('a FluxInstance', () => {
  const spec = {
    sync: { kind: 'GitRepository', url: GIT, ref: 'refs/heads/main', path: 'fleet/prod' },
    kustomize: {
      patches: [
        adding('Deployment', '/spec/template/spec/containers/0/args/-', '--concurrent=10'),
        { patch: toYaml({ ...deployment(), metadata: { name: 'source-controller' } }) },
        adding('Kustomization', '/spec/postBuild', { substitute: { IS_HOST: 'true' } }),
      ],
    },
  };
  const WEB = { 'fleet/prod/web.yaml': inShop({ hostPID: '${IS_HOST}' }) };

  test('syncs its folder, with the patches that reach the root Kustomization', async () => {
    const project = gitopsProject({
      ...WEB,
      'fleet/prod/flux.yaml': object(OPERATOR, 'FluxInstance', 'flux', { spec }),
    });
    expect(await project.check()).toMatchObject({
      workloads: [{ cluster: 'prod', checks: ['hostNamespaces'] }],
      lines: ['fleet/prod/flux.yaml: IS_HOST: "true"'],
    });
  });

  test.each([
    ['values', { values: { instance: spec } }],
    ['a ConfigMap', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }],
  ])('counts once where its chart is rendered with %s', async (_, values) => {
    const template = { ...object(OPERATOR, 'FluxInstance', 'flux', {}), spec: 'SPEC' };
    const from = { spec: { chart: 'flux-instance', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } };
    const { workloads, whyNotRendered, summary } = await gitopsProject({
      ...WEB,
      ...chart('flux-instance', {
        'templates/all.yaml': toYaml(template).replace('SPEC', '{{ toJson .Values.instance }}'),
      }),
      'fleet/prod/apps.yaml': fluxKustomization('apps', './apps'),
      'apps/release.yaml': helmRelease({ chart: from, ...values }),
      'apps/values.yaml': object('v1', 'ConfigMap', 'values', { data: { 'values.yaml': toYaml({ instance: spec }) } }),
    }).check();
    expect([workloads, whyNotRendered]).toMatchObject([[{ checks: ['hostNamespaces'] }], []]);
    expect(summary.declared.filter(({ kind }: { kind: string }) => kind === 'FluxInstance')).toHaveLength(1);
  });

  test('is read from the values of its chart before that is fetched, wherever the release is', async () => {
    const release = helmRelease({ values: { instance: spec } }, 'flux-instance');
    const { workloads, whyNotRendered, summary } = await gitopsProject({
      ...WEB,
      'fleet/prod/apps.yaml': fluxKustomization('apps', './apps', { targetNamespace: 'shop' }),
      'apps/kustomization.yaml': { resources: ['release.yaml', 'source.yaml'] },
      'apps/release.yaml': { ...release, metadata: { name: 'flux-instance' } },
      'apps/source.yaml': source('HelmRepository', { url: 'https://charts.example.test' }),
    }).run('check');
    expect(workloads).toMatchObject([{ cluster: 'prod', checks: ['hostNamespaces'] }]);
    expect(whyNotRendered).toEqual([expect.stringMatching(/^HelmRelease flux-instance.*not been fetched/)]);
    expect(summary.declared.filter(({ kind }: { kind: string }) => kind === 'FluxInstance')).toHaveLength(1);
  });
});

describe('a ResourceSet', () => {
  const set = (spec: object) => ({ 'set.yaml': object(OPERATOR, 'ResourceSet', 'all', { spec }) });
  const provider = (name: string, defaultValues: object, type = 'Static') => ({
    [`providers/${name}.yaml`]: {
      ...object(OPERATOR, 'ResourceSetInputProvider', name, { spec: { type, defaultValues } }),
      metadata: { name, namespace: 'shop', labels: { tier: name === 'other' ? 'other' : 'web' } },
    },
  });
  const TEMPLATE = inShop({ hostPID: '<< inputs.host >>' }, '<< inputs.name >>');
  const INPUTS = [
    { name: 'a', host: false },
    { name: 'b', host: 'true' },
  ];

  test.each([
    ['resources', { resources: [TEMPLATE] }],
    ['resourcesTemplate', { resourcesTemplate: toYaml(TEMPLATE) }],
    ['steps', { steps: [{ name: 'one', resources: [TEMPLATE] }] }],
  ])('fills its %s with each input, and has the finding on that line', async (_, templates) => {
    expect(await gitopsProject(set({ inputs: INPUTS, ...templates })).check()).toMatchObject({
      verdicts: ['shop/a admitted', 'shop/b refused'],
      lines: ['set.yaml: hostPID: << inputs.host >>'],
    });
  });

  test('is fixed in its template', async () => {
    const bare = deployment(undefined, { name: '<< inputs.name >>', namespace: 'shop' });
    for (const templates of [{ resources: [bare] }, { resourcesTemplate: toYaml(bare) }]) {
      const inputsFrom = [{ selector: { matchLabels: { tier: 'web' } } }];
      const project = gitopsProject({ ...set({ inputsFrom, ...templates }), ...provider('a', { name: 'a' }) });
      await project.fix();
      expect(await project.check()).toMatchObject({ verdicts: ['shop/a admitted'], code: 0 });
    }
  });

  test('takes the first object of a name, and none that is switched off', async () => {
    const annotations = { 'fluxcd.controlplane.io/reconcile': '<< get inputs "state" >>' };
    const resources = [{ ...TEMPLATE, metadata: { ...TEMPLATE.metadata, annotations } }];
    const inputs = [...INPUTS, { name: 'a', host: true }, { name: 'c', host: true, state: 'disabled' }];
    expect((await gitopsProject(set({ inputs, resources })).check()).verdicts).toEqual([
      'shop/a admitted',
      'shop/b refused',
    ]);
  });

  test('has the functions and loops of Go, and leaves other braces alone', async () => {
    const resourcesTemplate = yaml`
      <<- define "place" >>open<< end >>
      <<- range $name := inputs.names >>
      ---
      apiVersion: v1
      kind: Pod
      metadata:
        name: << $name | slugify >>-<< inputs.provider.name >>
        namespace: << template "place" >>
        annotations: { text: "{{ .Inputs }} {<< "inputs.none >>" >>" }
      spec: << inputs.spec | toYaml | nindent 2 >>
      <<- end >>
    `;
    const inputs = [{ names: ['Feature/One', 'two'], spec: restrictedSpec() }];
    expect(await gitopsProject(set({ inputs, resourcesTemplate })).check()).toMatchObject({
      verdicts: ['open/feature-one-all admitted', 'open/two-all admitted'],
      code: 0,
    });
  });

  test('takes the inputs of static providers, by name and by label', async () => {
    const inputsFrom = [{ name: 'a' }, { selector: { matchLabels: { tier: 'web' } } }];
    const { verdicts, code } = await gitopsProject({
      ...set({ inputsFrom, resources: [TEMPLATE] }),
      ...provider('a', INPUTS[0]!),
      ...provider('b', INPUTS[1]!),
      ...provider('other', { name: 'other', host: true }),
    }).check();
    expect([verdicts, code]).toEqual([['shop/a admitted', 'shop/b refused'], 1]);
  });

  test('permutes the inputs of its providers', async () => {
    const resources = [inShop({ hostPID: '<< inputs.my_hosts.host >>' }, '<< inputs.all.name >>-<< inputs.id >>')];
    const { verdicts } = await gitopsProject({
      ...set({ inputStrategy: { name: 'Permute' }, inputs: INPUTS, inputsFrom: [{ name: 'my-hosts' }], resources }),
      ...provider('my-hosts', { host: true }),
    }).check();
    // The Adler-32 sums of "all=0/my_hosts=0" and "all=1/my_hosts=0".
    expect(verdicts).toEqual(['shop/a-817431993 refused', 'shop/b-818218426 refused']);
  });

  test('gives its common metadata to what it makes, and may declare more', async () => {
    const resources = [namespace('team', {}), fluxKustomization('web', './app', { targetNamespace: 'team' })];
    const commonMetadata = { labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
    const project = gitopsProject({ ...set({ commonMetadata, resources }), 'app/web.yaml': deployment() });
    expect(await project.check()).toMatchObject({ verdicts: ['team/web admitted'], code: 0 });
  });

  test('does not take a ConfigMap that is copied in the cluster for empty', async () => {
    const annotations = { 'fluxcd.controlplane.io/copyFrom': 'flux-system/vars' };
    const resources = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'vars', namespace: 'shop', annotations } },
      fluxKustomization('web', './app', {
        postBuild: { substitute: { A: 'a' }, substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] },
      }),
    ];
    const project = gitopsProject({ ...set({ resources }), 'app/web.yaml': inShop({ hostPID: '${IS_HOST:=false}' }) });
    expect((await project.check()).workloads).toMatchObject([{ complete: false }]);
  });

  test.each([
    [{ inputsFrom: [{ name: 'pulls' }] }, 'only the cluster knows the inputs', []],
    [{ inputs: [INPUTS[0]], inputsFrom: [{ name: 'none' }] }, 'no ResourceSetInputProvider none', ['shop/a admitted']],
    [{ inputsFrom: [{ selector: { matchLabels: { a: 'b' } } }] }, 'that its selector matches', []],
    [{ inputs: [{ name: 'a' }] }, 'lacks inputs.host', []],
    [{ inputs: [{ name: 'a: b', host: false }] }, 'not valid YAML once it is filled', []],
    [{ inputs: INPUTS, resourcesTemplate: '<< unheard >>' }, 'function "unheard" not defined', []],
  ])('says what it cannot know: %j', async (spec, words, verdicts) => {
    const files = { ...set({ resources: [TEMPLATE], ...spec }), ...provider('pulls', {}, 'GitHubPullRequest') };
    const whyNotRendered = [expect.stringContaining(words)];
    expect(await gitopsProject(files).check()).toMatchObject({ whyNotRendered, verdicts, code: 3 });
  });

  test('finds what is wrong for any pull request', async () => {
    const resources = [inShop({ hostPID: true, hostname: '<< inputs.branch >>' }, 'pr-<< inputs.id >>')];
    const files = {
      ...set({ inputsFrom: [{ name: 'pulls' }], resources }),
      ...provider('pulls', {}, 'GitHubPullRequest'),
    };
    const { findings } = await gitopsProject(files).check();
    expect(findings.map(({ rule }) => rule).sort()).toEqual(['host-namespaces', 'not-rendered']);
  });

  test('follows a provider that is added while the editor runs', async () => {
    const inputsFrom = [{ selector: { matchLabels: { tier: 'web' } } }];
    const project = gitopsProject({ ...set({ inputsFrom, resources: [TEMPLATE] }), ...provider('a', INPUTS[0]!) });
    const editor = editorOn(project.cwd, undefined, project.env.PODMIT_CACHE_DIR);
    await editor.render('set.yaml');
    expect(await editor.findings('set.yaml')).toEqual([]);
    editor.type(
      'providers/a.yaml',
      editor.text('providers/a.yaml') + '---\n' + toYaml(...Object.values(provider('b', INPUTS[1]!))),
    );
    await editor.render('set.yaml');
    expect(await editor.findings('set.yaml')).toMatchObject([{ rule: 'host-namespaces' }]);
  });
});
