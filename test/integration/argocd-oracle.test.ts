// Compares Podmit with the real Argo CD: the Applications of each ApplicationSet, and the objects of each Application.
import path from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { folder, toYaml, writeFiles } from '../support/folder';
import { object } from '../support/gitops';
import { deployment } from '../support/manifests';
import { chart, editorOn } from '../support/render';
import { commitAll, startArgoCd } from './cluster/argocd';

type Parsed = ReturnType<typeof JSON.parse>;

const root = folder();
const repoURL = `file://${root}`;
const server = 'https://kubernetes.default.svc';
const SAMPLES = Math.ceil((fc.readConfigureGlobal().numRuns ?? 200) / 12);

const clusterSecret = (name: string, labels: object) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: {
    name: name.toLowerCase().replace('_', '-'),
    namespace: 'argocd',
    labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels },
    annotations: { owner: `team-${name}` },
  },
  stringData: { name, server: `https://127.0.0.1:1/${name}` },
});
const SECRETS = [
  clusterSecret('Prod_EU', { env: 'prod', gpu: 'some' }),
  clusterSecret('prod', { env: 'prod' }),
  clusterSecret('dev', { env: 'dev' }),
];

const configMap = (name: string, data: object = {}, annotations: object = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations },
  data,
});
const hook = (name: string, own?: string, ofHelm?: string) =>
  configMap(name, {}, { 'argocd.argoproj.io/hook': own, 'helm.sh/hook': ofHelm });
const valuesChart = (name: string) =>
  chart(name, {
    'values.yaml': { a: 'default', b: 'default' },
    'templates/values.yaml': toYaml(configMap('values', { values: 'VALUES' })).replace(
      'VALUES',
      '{{ toJson .Values | quote }}',
    ),
  });

const FILES = {
  'envs/dev/config.yaml': {
    env: 'dev',
    size: 1_000_000,
    tls: { used: false, hosts: ['a', 'b'] },
    values: { own: 'x' },
  },
  'envs/eu/prod/config.yaml': { env: 'prod', size: 0.5, nothing: null },
  'envs/eu/prod/more.json': '[{"env": "one"}, {"env": "two"}]',
  'envs/My_App/config.yaml': '',
  'envs/.hidden/config.yaml': { env: 'hidden' },
  'plain/a.yaml': configMap('a'),
  'plain/b.json': JSON.stringify(configMap('b')),
  'plain/sub/a.yml': configMap('sub-a'),
  'plain/sub/deep/c.yaml': configMap('c'),
  'twice/a/z.yaml': configMap('a', { from: 'folder' }),
  'twice/a.yaml': toYaml(configMap('a', { from: 'first' }), configMap('a', { from: 'second' })),
  'hooks/all.yaml': toYaml(
    hook('none'),
    hook('skip', 'Skip'),
    hook('skip-helm', 'Skip', 'pre-install'),
    hook('test', undefined, 'test'),
    hook('rollback', undefined, 'pre-rollback'),
    hook('crd', undefined, 'crd-install'),
    hook('install', undefined, 'test, pre-install'),
    hook('test-after', 'PostSync', 'test'),
    hook('misspelt', 'Presync'),
    hook('misspelt-helm', 'Presync', 'post-upgrade'),
  ),
  'overlay/web.yaml': { ...deployment(), spec: { ...deployment().spec, replicas: 1 } },
  'overlay/patch.yaml': [{ op: 'add', path: '/spec/template/spec/hostPID', value: true }],
  'overlay/kustomization.yaml': {
    resources: ['web.yaml'],
    commonLabels: { team: 'own' },
    commonAnnotations: { own: 'kept' },
  },
  'component/kustomization.yaml': {
    apiVersion: 'kustomize.config.k8s.io/v1alpha1',
    kind: 'Component',
    resources: ['extra.yaml'],
  },
  'component/extra.yaml': configMap('extra'),
  ...valuesChart('both'),
  'both/a.yaml': configMap('a'),
  'both/kustomization.yaml': { resources: ['a.yaml'] },
  ...valuesChart('overridden'),
  'overridden/.argocd-source.yaml': {
    path: 'plain',
    helm: { parameters: [{ name: 'a', value: 'all' }], valuesObject: { c: 1, d: null } },
  },
  'overridden/.argocd-source-overrides.yaml': { helm: { parameters: [{ name: 'b', value: 'own' }] } },
};

const list = (...elements: object[]) => ({ list: { elements } });
const git = (key: string, patterns: string[], more: object = {}) => ({
  git: {
    repoURL,
    revision: 'HEAD',
    [key]: patterns.map((one) => ({ path: one.replace(/^!/, ''), exclude: one.startsWith('!') })),
    ...more,
  },
});
const source = (name: string, more: object = {}) => ({ repoURL, targetRevision: 'HEAD', path: name, ...more });
const template = (annotations: object, helm: object = {}) => ({
  metadata: { name: 'generated', annotations },
  spec: {
    project: 'default',
    destination: { server, namespace: 'shop' },
    source: source('both', { helm: { releaseName: 'web', ...helm } }),
  },
});

/** Each shows nearly all the parameters. */
const SHOWN = [
  'env',
  'size',
  'nothing',
  'tls.used',
  'tls.hosts.1',
  'values.own',
  'values.v',
  'name',
  'nameNormalized',
  'server',
  'project',
  'metadata.labels.env',
  'metadata.annotations.owner',
  'path',
  'path[1]',
  'path.basenameNormalized',
  'path.filename',
  'at.path',
];
const plainSet = (...generators: object[]) => ({
  generators,
  template: template({ all: SHOWN.map((name) => `{{ ${name} }}`).join('|') }),
});
const goSet = (...generators: object[]) => ({
  goTemplate: true,
  generators,
  template: template({ all: '{{ toJson . }}' }),
});

const WRITTEN_SETS: Record<string, object> = {
  'clusters with values': goSet({ clusters: { values: { v: '{{ .name }}-{{ .metadata.labels.env }}' } } }),
  'a label that a cluster lacks': goSet({
    clusters: { selector: { matchLabels: { env: 'prod' } }, values: { v: '{{ index .metadata.labels "gpu" }}' } },
  }),
  'clusters by label': plainSet({
    clusters: { selector: { matchLabels: { env: 'prod' } }, values: { v: '{{name}}' } },
  }),
  'clusters as one list': {
    ...goSet({ clusters: { flatList: true } }),
    template: template({ count: '{{ len .clusters }}' }),
  },
  'a merge that overrides values by name': plainSet({
    merge: {
      mergeKeys: ['nameNormalized'],
      generators: [
        { clusters: { values: { v: 'base' } } },
        list({ nameNormalized: 'prod-eu', 'values.v': 'own' }, { nameNormalized: 'gone' }),
      ],
    },
  }),
  'a merge with a key twice': plainSet({
    merge: { mergeKeys: ['env'], generators: [list({ env: 'a' }, { env: 'a' }), list({ env: 'a' })] },
  }),
  'values in a list': plainSet(list({ values: { v: 'own' } })),
  'a number in the older syntax': plainSet(list({ env: 1 })),
  'files in the older syntax': plainSet(git('files', ['envs/*'], { values: { v: '{{env}}' } })),
  'values in a matrix': goSet({
    matrix: {
      generators: [
        list({ env: 'dev' }),
        git('directories', ['envs/{{ .env }}'], { values: { own: '{{ .path.basename }}' } }),
      ],
    },
  }),
  'keys that are missing': {
    ...goSet(list({ a: { b: 'x.y' } }, { z: 1 })),
    template: template({
      one: '{{ .a.b | default ".c.d" }}',
      two: '{{ $x := . }}{{ $x.c.d }} {{ if $.a.b }}{{ normalize .a.b }}{{ end }}',
    }),
  },
  "a generator's template": {
    generators: [
      {
        list: {
          elements: [{ env: 'a' }],
          template: {
            ...template({ own: '{{env}}', both: '' }, { releaseName: '', valuesObject: { b: 1 }, valueFiles: ['b'] }),
          },
        },
      },
    ],
    template: template({ both: 'common' }, { valuesObject: { a: 1 }, valueFiles: ['a'], skipCrds: true }),
  },
  'a templatePatch': {
    ...goSet(list({ env: 'a' })),
    template: template({ gone: 'x', kept: 'z' }, { valuesObject: { a: 1, b: 1 }, valueFiles: ['a'] }),
    templatePatch: toYaml({
      metadata: { annotations: { gone: null } },
      spec: { source: { helm: { valuesObject: { b: 2, map: { c: 1 } }, valueFiles: ['{{ .env }}.yaml'] } } },
    }),
  },
};

const patternOf = (...segments: string[]) =>
  fc.array(fc.constantFrom(...segments), { minLength: 1, maxLength: 3 }).map((some) => ['envs', ...some].join('/'));
const patterns = (all: string, ...segments: string[]) =>
  fc
    .tuple(patternOf(...segments), patternOf(...segments), fc.boolean())
    .map(([one, other, excludes]) => (excludes ? [all, `!${one}`] : ['envs/dev', one, other]));
const SEGMENTS = ['*', '**', 'eu', 'd?v', '[a-e]*', '[^d]*', '{dev,eu}'];
const leaf = fc.oneof(
  fc
    .subarray(
      [
        { env: 'dev', size: '1' },
        { env: 'prod', 'values.v': 'list' },
        { env: 'qa', name: 'prod' },
      ],
      { minLength: 1 },
    )
    .map((some) => list(...some)),
  fc
    .tuple(patterns('envs/*', ...SEGMENTS), fc.constantFrom({}, { pathParamPrefix: 'at' }))
    .map(([some, more]) => git('directories', some, more)),
  fc
    .tuple(patterns('envs/**', ...SEGMENTS, '*.yaml'), fc.constantFrom({}, { values: { v: 'git' } }))
    .map(([some, more]) => git('files', some, more)),
  fc
    .constantFrom(
      {},
      { matchLabels: { env: 'prod' } },
      { matchExpressions: [{ key: 'gpu', operator: 'DoesNotExist' }] },
    )
    .map((selector) => ({ clusters: { selector } })),
);
const generator = fc.oneof(
  leaf,
  fc.tuple(leaf, leaf).map((generators) => ({ matrix: { generators } })),
  fc
    .tuple(fc.constantFrom('env', 'name'), leaf, leaf)
    .map(([key, ...generators]) => ({ merge: { mergeKeys: [key], generators } })),
);
const selector = fc.constantFrom(
  {},
  {},
  { selector: { matchExpressions: [{ key: 'env', operator: 'NotIn', values: ['dev'] }] } },
);
const generatedSet = fc
  .tuple(fc.constantFrom(plainSet, goSet), generator, selector)
  .map(([set, one, more]) => set({ ...one, ...more }));

const WRITTEN_APPLICATIONS: Record<string, object> = {
  hooks: { source: source('hooks') },
  twice: { source: source('twice', { directory: { recurse: true } }) },
  'last-source': { sources: [source('twice'), source('plain')] },
  'chart-and-kustomization': { source: source('both', { helm: {} }) },
  'chart-by-settings': { source: source('both', { helm: { valuesObject: { a: false } } }) },
  overrides: { source: source('overridden', { helm: { valuesObject: { d: 1, e: 1 } } }) },
};
const filePattern = fc.constantFrom(
  '*.yaml',
  '{*.yaml}',
  '{a,b}.*',
  'sub/*',
  '**/*.y{a,}ml',
  '?.*',
  '[!a]*',
  'sub',
  '*/c.yaml',
);
const kustomize = fc
  .record(
    {
      namePrefix: fc.constant('pre-'),
      commonLabels: fc.constant({ tier: '$ARGOCD_APP_NAME' }),
      commonAnnotations: fc.constant({ owner: '$ARGOCD_APP_NAMESPACE' }),
      commonAnnotationsEnvsubst: fc.boolean(),
      replicas: fc.constantFrom([{ name: 'web', count: 3 }], [{ name: 'web', count: '0' }]),
      images: fc.constantFrom(['web:2'], ['web=other'], ['web=other:$ARGOCD_APP_NAME']),
      patches: fc.constant([{ path: 'patch.yaml', target: { kind: 'Deployment' } }]),
      components: fc.constant(['../component']),
    },
    { requiredKeys: [] },
  )
  .chain((options) =>
    fc
      .constantFrom(
        {},
        { labelWithoutSelector: true },
        { labelWithoutSelector: true, labelIncludeTemplates: true },
        { commonLabels: { team: 'new' }, forceCommonLabels: true },
      )
      .map((more) => ({ ...options, ...more })),
  );
const generatedApplication = fc.oneof(
  fc
    .record({ recurse: fc.boolean(), include: filePattern, exclude: filePattern }, { requiredKeys: ['recurse'] })
    .map((directory) => ({ source: source('plain', { directory }) })),
  kustomize.map((options) => ({ source: source('overlay', { kustomize: options }) })),
);

const resource = (kind: string, name: string, spec: object) =>
  object('argoproj.io/v1alpha1', kind, name, { spec }, 'argocd');
const samplesOf = (arbitrary: fc.Arbitrary<object>) =>
  fc.sample(arbitrary, SAMPLES).map((spec, index) => [`generated-${index}`, spec] as const);
const sets = [...Object.entries(WRITTEN_SETS), ...samplesOf(generatedSet)].map(([title, spec], index) => ({
  title,
  set: resource('ApplicationSet', `set-${index}`, spec),
}));
const applications = [...Object.entries(WRITTEN_APPLICATIONS), ...samplesOf(generatedApplication)].map(
  ([name, spec]) => ({
    name,
    application: resource('Application', name, {
      project: 'default',
      destination: { server, namespace: name },
      ...spec,
    }),
  }),
);

writeFiles(root, {
  ...FILES,
  'argocd/secrets.yaml': toYaml(...SECRETS),
  'argocd/all.yaml': toYaml(...sets.map(({ set }) => set), ...applications.map(({ application }) => application)),
});
commitAll(root);
const { workspace } = editorOn(root);
const [argo] = await Promise.all([startArgoCd(SECRETS), workspace.render([path.join(root, 'argocd/all.yaml')])]);
afterAll(argo.stop);

/** What Podmit renders for a declaration. Nothing if it renders none of it. */
function renderedFor(kind: string, name: string) {
  const outputs = workspace.projectIn(root).admissions!.renderer.outputs.cache.values;
  const { rendering } = outputs.find(({ target }) => target.via?.name === `${kind} ${name}`)!;
  return rendering && parseAllDocuments(rendering.text).flatMap((document) => document.toJS() ?? []);
}

/** Go leaves out what is empty, and its maps have no order. */
function canonical(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(canonical);
  if (typeof data !== 'object' || data === null) return data;
  const entries = Object.entries(data).map(([key, value]) => [key, canonical(value)] as const);
  const kept = entries.filter(([, value]) => !['{}', '[]', '""', undefined].includes(JSON.stringify(value)));
  return Object.fromEntries(kept.sort(([a], [b]) => a.localeCompare(b)));
}
const sorted = (items?: unknown[]) =>
  items?.map(canonical).sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

describe.concurrent('the Applications of an ApplicationSet', () => {
  const essenceOf = ({ metadata, spec }: Parsed) => ({ name: metadata.name, annotations: metadata.annotations, spec });

  test.each(sets)('$title', async ({ set }) => {
    const ours = renderedFor('ApplicationSet', set.metadata.name);
    const theirs = await argo.generate(set);
    expect(sorted(ours?.map(essenceOf)), toYaml(set)).toEqual(sorted(theirs?.map(essenceOf)));
  });
});

describe.concurrent('the objects of an Application', () => {
  const ADDED = /^(?:argocd\.argoproj\.io\/tracking-id|kubectl\.kubernetes\.io\/)/;
  const essenceOf = ({ kind, metadata, data, spec }: Parsed) => ({
    name: `${kind} ${metadata.name}`,
    labels: metadata.labels,
    annotations: Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([key]) => !ADDED.test(key))),
    data,
    replicas: spec?.replicas,
    selector: spec?.selector,
    pod: [spec?.template.metadata, spec?.template.spec.hostPID, spec?.template.spec.containers[0].image],
  });

  test.each(applications)('$name', async ({ name, application }) => {
    const ours = renderedFor('Application', name);
    const theirs = await argo.sync(application);
    expect(sorted(ours?.map(essenceOf)), toYaml(application)).toEqual(sorted(theirs.map(essenceOf)));
  });
});
