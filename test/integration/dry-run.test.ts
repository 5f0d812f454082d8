// Dry runs in a real kube-apiserver with its controllers and with webhooks, through the real kubectl.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CancellationTokenSource } from 'vscode-languageserver/node';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { BARE_SPEC, type Extras, MISSING_RULES, namespace, pod, restrictedSpec } from '../support/manifests';
import { type Cluster, type Manifest, startCluster } from './cluster/controllers';
import { startWebhooks } from './cluster/webhooks';

let cluster: Cluster;
let hooks: Awaited<ReturnType<typeof startWebhooks>>;
let env: ReturnType<Cluster['kubectlEnvironment']>;

interface Options extends Extras {
  in?: string;
  hook?: string;
  refuse?: string;
  kind?: string;
  more?: object;
  podSpec?: object;
}

function workload(name: string, options: Options = {}): Manifest {
  const { kind = 'Deployment', hook, refuse, more, podSpec = restrictedSpec(options) } = options;
  const isJob = kind === 'Job';
  const metadata = { labels: { app: 'web', hook }, annotations: refuse && { refuse } };
  const template = { metadata, spec: isJob ? { ...podSpec, restartPolicy: 'Never' } : podSpec };
  return {
    apiVersion: isJob ? 'batch/v1' : 'apps/v1',
    kind,
    metadata: { name, namespace: options.in ?? 'shop' },
    spec: { selector: isJob ? undefined : { matchLabels: { app: 'web' } }, template, ...more },
  };
}

const object = (apiVersion: string, kind: string, name: string, where?: string, rest: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: where },
  ...rest,
});
const quota = (where: string, hard: object) => object('v1', 'ResourceQuota', 'budget', where, { spec: { hard } });
const using = (memory: string): Options => ({ in: 'counted', container: { resources: { requests: { memory } } } });
const RBAC = 'rbac.authorization.k8s.io';

/** Each object that could have been stored, with its version. */
async function stored() {
  const kinds = [
    '/api/v1/namespaces',
    '/api/v1/pods',
    '/api/v1/secrets',
    '/apis/apps/v1/deployments',
    '/apis/apps/v1/statefulsets',
    '/apis/batch/v1/jobs',
  ];
  const all = (await Promise.all(kinds.map((url) => cluster.list(url)))).flat();
  return all.map(({ metadata: { uid, generation, labels } }) => JSON.stringify([uid, generation, labels])).sort();
}

beforeAll(async () => {
  cluster = await startCluster();
  env = cluster.kubectlEnvironment();
  const rules = [{ apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'create'] }];
  const podRules = [{ apiGroups: [''], resources: ['pods'], verbs: ['create'] }];
  const grant = (where: string, granted: object[]) => [
    object(`${RBAC}/v1`, 'Role', 'try', where, { rules: granted }),
    object(`${RBAC}/v1`, 'RoleBinding', 'try', where, {
      roleRef: { apiGroup: RBAC, kind: 'Role', name: 'try' },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: 'developer' }],
    }),
  ];
  await cluster.deploy([
    namespace('shop', { enforce: 'restricted' }),
    ...['open', 'full', 'counted'].map((name) => namespace(name)),
    quota('full', { pods: '0' }),
    quota('counted', { pods: '3', 'requests.memory': '300Mi', 'count/deployments.apps': '4' }),
    ...grant('shop', rules),
    ...grant('open', [...rules, ...podRules]),
    ...['same', 'larger', 'huge'].map((name) => workload(name, using('100Mi'))),
    workload('stuck', { in: 'full' }),
    workload('store', { kind: 'StatefulSet', more: { serviceName: 'store' } }),
    workload('done', { kind: 'Job' }),
    workload('changed', { kind: 'Job' }),
    workload('hook', { kind: 'Job' }),
    pod(restrictedSpec(), { name: 'bare', namespace: 'shop' }),
  ]);
  hooks = await startWebhooks(cluster);
}, 240_000);

afterAll(async () => {
  hooks?.close();
  await cluster?.stop();
});

const OTHER_IMAGE = { container: { image: 'web:2' } };
const withMetadata = (one: Manifest, metadata: object) => ({ ...one, metadata: { ...one.metadata, ...metadata } });

/** The workload, its result, and of its `dry-run` finding the words and the text that is underlined. */
const CASES: Record<string, [content: unknown, result: string, words?: RegExp, underlined?: string]> = {
  fine: [workload('fine'), 'admitted'],
  daemon: [workload('daemon', { kind: 'DaemonSet' }), 'admitted'],
  cron: [
    object('batch/v1', 'CronJob', 'cron', 'shop', {
      spec: { schedule: '@daily', jobTemplate: { spec: workload('', { kind: 'Job', refuse: 'no way' }).spec } },
    }),
    'refused',
    /denied the request: no/,
    'apiVersion',
  ],
  banned: [
    workload('banned', { refuse: 'the desk\nsays no' }),
    'refused',
    /desk\.example\.test.*the desk says no/,
    'apiVersion',
  ],
  container: [workload('container', { refuse: 'container <web> has no owner' }), 'refused', /no owner/, 'web'],
  image: [workload('image', { refuse: 'web:1 has a known flaw' }), 'refused', /flaw/, 'web:1'],
  path: [
    workload('path', { refuse: 'failed at path /spec/securityContext/seccompProfile/type/' }),
    'refused',
    /failed/,
    'RuntimeDefault',
  ],
  posing: [
    workload('posing', { refuse: 'pods is forbidden: User "a" cannot create resource' }),
    'refused',
    /denied/,
    'apiVersion',
  ],
  injected: [workload('injected', { hook: 'inject' }), 'refused', /PodSecurity.*"tracer"/, 'apiVersion'],
  down: [workload('down', { hook: 'down' }), 'refused', /failed calling webhook "down/, 'apiVersion'],
  unquoted: [
    toYaml(workload('unquoted', { hook: 'yes', refuse: 'no way' })),
    'refused',
    /unmarshal bool.*in quotes.*no way/,
    'yes',
  ],
  'unknown-field': [
    workload('unknown-field', { more: { replica: 2 } }),
    'refused',
    /unknown field "spec\.replica"/,
    '2',
  ],
  'old-api': [{ ...workload('old-api'), apiVersion: 'apps/v1beta7' }, 'refused', /no matches for kind/, 'apiVersion'],
  quota: [workload('quota', { in: 'full' }), 'refused', /exceeded quota: budget/, 'apiVersion'],
  lost: [workload('lost', { spec: { serviceAccountName: 'absent' } }), 'refused', /"absent" not found/, 'absent'],
  priority: [workload('priority', { spec: { priorityClassName: 'absent' } }), 'refused', /no PriorityClass/, 'absent'],
  runtime: [
    workload('runtime', { spec: { runtimeClassName: 'absent' } }),
    'refused',
    /RuntimeClass "absent"/,
    'absent',
  ],
  nowhere: [workload('nowhere', { in: 'nowhere' }), 'refused', /namespaces "nowhere" not found/, 'nowhere'],

  own: [workload('own', { spec: { serviceAccountName: 'own' } }), 'unknown', /ServiceAccount own has not been applied/],
  planned: [workload('planned', { in: 'planned' }), 'unknown', /Namespace planned has not been applied/],
  variable: [workload('variable', { container: { image: 'web:${TAG}' } }), 'unknown', /image is filled in/],
  script: [workload('script', { container: { args: ['echo ${HOME}'] } }), 'admitted'],
  rollout: [
    { ...workload('rollout'), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' },
    'unknown',
    /not installed yet/,
  ],
  'rollout-pod': [
    { ...workload('rollout-pod', { refuse: 'no way' }), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' },
    'refused',
    /denied/,
  ],

  same: [workload('same', using('100Mi')), 'admitted'],
  larger: [workload('larger', using('101Mi')), 'unknown', /more than before/],
  huge: [workload('huge', using('1Gi')), 'refused', /exceeded quota/, '1Gi'],
  stuck: [workload('stuck', { in: 'full' }), 'refused', /exceeded quota/],
  store: [workload('store', { kind: 'StatefulSet', more: { serviceName: 'store' }, ...OTHER_IMAGE }), 'admitted'],
  done: [workload('done', { kind: 'Job' }), 'admitted'],
  changed: [
    workload('changed', { kind: 'Job', ...OTHER_IMAGE }),
    'refused',
    /Invalid value: \{…\}: field is immutable/,
    'template',
  ],
  hook: [
    withMetadata(workload('hook', { kind: 'Job', ...OTHER_IMAGE }), { annotations: { 'helm.sh/hook': 'pre-upgrade' } }),
    'admitted',
  ],
  bare: [pod(restrictedSpec(OTHER_IMAGE), { name: 'bare', namespace: 'shop' }), 'admitted'],
  altered: [
    pod(restrictedSpec({ container: { workingDir: '/new' } }), { name: 'bare', namespace: 'shop' }),
    'refused',
    /may not change fields(?!.*\/new)/,
  ],
  exported: [withMetadata(workload('exported'), { resourceVersion: '7', uid: 'old' }), 'admitted'],

  'odd-name': [workload('same?dryRun=#', using('1Mi')), 'refused', /metadata\.name: Invalid value/],
  'odd-flag': [workload('--dry-run=none'), 'refused', /metadata\.name: Invalid value/],
  'odd-namespace': [workload('odd-namespace', { in: 'shop/pods?x=' }), 'unknown', /no valid name/],
  'odd-version': [{ ...workload('odd-version'), apiVersion: 'apps/v1?x=' }, 'refused', /no matches/],
  'odd-kind': [
    object('example.test/v1', 'Order', 'odd-kind', 'shop', { spec: workload('').spec }),
    'unknown',
    /only its pod was tried/,
  ],
};

const FILES = {
  ...Object.fromEntries(Object.entries(CASES).map(([name, [content]]) => [`${name}.yaml`, content])),
  '.podmit.yaml': { kinds: [{ group: 'example.test', kind: 'Order', podSpecs: ['spec.template.spec'] }] },
  'rest.yaml': toYaml(
    namespace('planned'),
    object('v1', 'ServiceAccount', 'own', 'shop'),
    object('v1', 'ConfigMap', 'map', 'shop'),
  ),
};

describe.each([
  ['one kubectl for all requests', () => ({})],
  // No socket can have so long a path. Windows has none at all.
  [
    'one kubectl for each request',
    () => ({ TMPDIR: path.join(folder({ [`${'long'.repeat(30)}/file`]: '' }), 'long'.repeat(30)) }),
  ],
])('with %s', (_, moreEnv) => {
  let run: Awaited<ReturnType<typeof report>>;
  let cwd: string;
  let before: string[];
  beforeAll(async () => {
    [cwd, before] = [folder(FILES), await stored()];
    hooks.seen.length = 0;
    run = await report(['dry-run'], { cwd, env: { ...env, ...moreEnv() } });
  }, 240_000);

  test.each(Object.entries(CASES))('%s', (name, [, result, words, underlined]) => {
    const file = `${name}.yaml`;
    const found = run.findings.filter(({ path: own, rule }) => own === file && rule === 'dry-run');
    const shown = found.map(({ message, severity, line, column, endColumn }) => {
      const text = read(cwd, file).split('\n')[line - 1]!;
      return { message, severity, underlined: underlined && text.slice(column - 1, endColumn - 1) };
    });
    const expected = {
      message: expect.stringMatching(words ?? ''),
      severity: result === 'refused' ? 'error' : 'info',
      underlined,
    };
    expect(shown).toEqual(words ? [expected] : []);
    expect(run.workloads.find((one) => one.path === file)).toMatchObject({ dryRun: result });
  });

  test('only dry runs of workloads are sent, and nothing is stored', async () => {
    // The controller of the stuck Deployment goes on trying.
    const ofUser = hooks.seen.filter(({ userInfo }) => userInfo.username === 'test');
    expect(new Set(ofUser.map(({ dryRun, object: { kind } }) => `${kind} ${dryRun}`))).toEqual(
      new Set(['Pod true', 'Deployment true', 'Job true']),
    );
    expect(hooks.seen.filter(({ name }) => name === 'same').map(({ operation }) => operation)).toEqual(['UPDATE']);
    expect(await stored()).toEqual(before);
    expect(run.code).toBe(1);
    expect(run.stderr).toContain(`the context "admin", at ${cluster.host}`);
  });
});

const dryRun = (files: Record<string, unknown>, ...flags: string[]) =>
  report(['dry-run', ...flags], { cwd: folder(files), env });
const rulesOf = ({ findings }: Awaited<ReturnType<typeof report>>) =>
  findings.map(({ rule, severity, mode }) => `${rule} ${severity} ${mode}`).sort();

test('a refusal that Podmit has findings for is shown as those, which are now certain', async () => {
  const own = MISSING_RULES.map((rule) => `${rule} error enforce`);
  expect(rulesOf(await dryRun({ 'a.yaml': workload('a', { podSpec: BARE_SPEC }) }))).toEqual(own);
  const injected = await dryRun({ 'a.yaml': workload('a', { podSpec: BARE_SPEC, hook: 'inject' }) });
  expect(rulesOf(injected)).toEqual([...own, 'dry-run error enforce'].sort());
});

test.each(['text', 'markdown'])("the %s format gives the cluster's word with the workload, once", async (format) => {
  const cwd = folder({ 'a.yaml': workload('a', { podSpec: BARE_SPEC, hook: 'inject' }) });
  const { stdout } = await podmit(['dry-run', '--format', format], { cwd, env });
  expect(stdout.match(/Deployment `?a\b.*"admin" refuses this pod/g)).toHaveLength(1);
  expect(stdout).toMatch(/dry-run`?: /);
  expect(stdout).not.toContain('may refuse');
});

test("what the project's own LimitRange refuses in the cluster too is said once", async () => {
  const limits = object('v1', 'LimitRange', 'sizes', 'bounded', {
    spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] },
  });
  await cluster.deploy([namespace('bounded'), limits]);
  const large = workload('a', { in: 'bounded', container: { resources: { limits: { cpu: '2' } } } });
  const run = await dryRun({ 'a.yaml': large, 'limits.yaml': limits });
  expect([rulesOf(run), run.workloads]).toMatchObject([['limit-range error enforce'], [{ dryRun: 'refused' }]]);
});

test('where the cluster admits a pod, an assumption no longer blocks, and what the project enforces still does', async () => {
  const files = { 'a.yaml': workload('a', { in: 'open', podSpec: BARE_SPEC }) };
  const assumed = await dryRun(files);
  expect(rulesOf(assumed)).toEqual(
    [...MISSING_RULES.map((rule) => `${rule} warning audit`), 'dry-run info audit'].sort(),
  );
  const labelled = await dryRun({ ...files, 'ns.yaml': namespace('open', { enforce: 'restricted' }) });
  expect([assumed.code, labelled.code]).toEqual([0, 1]);
  expect(labelled.summary.warnings).toContain("The cluster disagrees with Podmit's own check: it admits Deployment a.");
});

test("the pod is made from what the cluster's mutations leave of the workload", async () => {
  const bare = workload('a', { spec: { securityContext: undefined } });
  const { workloads } = await dryRun({ 'a.yaml': withMetadata(bare, { labels: { hook: 'harden' } }) });
  expect(workloads).toMatchObject([{ dryRun: 'admitted' }]);
});

test("what is denied to this user is unknown, and a workload with no namespace goes to the context's", async () => {
  const run = await dryRun(
    { 'a.yaml': withMetadata(workload('a'), { namespace: undefined }) },
    '--context',
    'developer',
  );
  expect(run.findings).toMatchObject([
    { message: expect.stringContaining('not allowed'), explanation: expect.stringMatching(/"pods".*namespace "shop"/) },
  ]);
  expect(run.code).toBe(3);
});

const CHART = {
  'Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
  'values.yaml': 'replicas: 1\naccount: absent\n',
  'templates/web.yaml': toYaml(workload('charted', { spec: { serviceAccountName: 'ACCOUNT' } })).replace(
    'ACCOUNT',
    '{{ .Values.account }}',
  ),
};

test('through a chart or an overlay, a refusal is on the line that is responsible', async () => {
  expect((await dryRun(CHART)).findings).toMatchObject([{ rule: 'dry-run', path: 'values.yaml', line: 2 }]);
  const overlay = await dryRun({
    'base/kustomization.yaml': { resources: ['a.yaml', 'b.yaml'] },
    'base/a.yaml': workload('a'),
    'base/b.yaml': workload('b'),
    'prod/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'patch.yaml' }] },
    'prod/patch.yaml': object('apps/v1', 'Deployment', 'a', 'shop', {
      spec: { template: { spec: { priorityClassName: 'absent' } } },
    }),
  });
  expect(overlay.findings).toMatchObject([{ rule: 'dry-run', path: 'prod/patch.yaml', line: 9, via: ['prod'] }]);
  expect(overlay.workloads).toMatchObject([{ dryRun: 'refused' }, { dryRun: 'admitted' }]);
  const unrendered = await dryRun(CHART, '--no-render');
  expect([unrendered.code, unrendered.workloads]).toMatchObject([3, [{ dryRun: 'unknown' }]]);
});

test("the server's words show nothing that came from a Secret", async () => {
  const run = await dryRun({
    'chart/Chart.yaml': CHART['Chart.yaml'],
    'chart/values.yaml': CHART['values.yaml'],
    'chart/templates/web.yaml': CHART['templates/web.yaml'],
    'secret.yaml': object('v1', 'Secret', 'values', 'shop', {
      stringData: { 'values.yaml': 'account: correct-horse' },
    }),
    'source.yaml': object('source.toolkit.fluxcd.io/v1', 'GitRepository', 'own', 'shop', {
      spec: { url: 'https://127.0.0.1/own.git' },
    }),
    'release.yaml': object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', 'shop', {
      spec: {
        chart: { spec: { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'own' } } },
        valuesFrom: [{ kind: 'Secret', name: 'values' }],
      },
    }),
  });
  expect(run.findings).toMatchObject([{ message: expect.stringContaining('serviceaccount "***" not found') }]);
  expect(run.stdout + run.stderr).not.toContain('horse');
});

const inClusters = (first: string) => ({
  '.podmit.yaml': { clusters: { [first]: { paths: ['one'] }, prod: { paths: ['prod'] } } },
  'one/a.yaml': workload('a'),
  'prod/b.yaml': workload('b', { refuse: 'no way' }),
});

test('of several clusters, only the one that is meant gets its workloads sent', async () => {
  const names = async (first: string, ...flags: string[]) => {
    hooks.seen.length = 0;
    const { workloads } = await dryRun(inClusters(first), ...flags);
    const sent = hooks.seen.filter(({ kind }) => kind.kind === 'Deployment').map(({ name }) => name);
    expect(sent).toEqual(workloads.map(({ name }) => name));
    return sent;
  };
  expect([await names('admin'), await names('lab', '--cluster', 'prod'), await names('lab', 'one')]).toEqual([
    ['a'],
    ['b'],
    ['a'],
  ]);
  const unclear = await podmit(['dry-run'], { cwd: folder(inClusters('lab')), env });
  const wrong = await podmit(['dry-run', 'prod'], { cwd: folder(inClusters('admin')), env });
  expect(unclear).toMatchObject({ code: 2, stderr: expect.stringContaining('clusters lab, prod. Say with --cluster') });
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('is the cluster admin, which gets none') });
});

test('a host that is not allowed, or a login that is refused, gives exit code 2 and leaves nothing behind', async () => {
  const [cwd, TMPDIR] = [folder({ 'a.yaml': workload('a') }), folder()];
  const barred = await podmit(['dry-run'], { cwd, env: { ...env, PODMIT_ALLOWED_HOSTS: '127.0.0.1:1' } });
  expect(barred).toMatchObject({ code: 2, stderr: expect.stringContaining('PODMIT_ALLOWED_HOSTS') });
  const KUBECONFIG = path.join(
    folder({ config: read(env.KUBECONFIG).replace(cluster.tokens.admin, 'expired') }),
    'config',
  );
  expect(await podmit(['dry-run'], { cwd, env: { ...env, KUBECONFIG, TMPDIR } })).toMatchObject({
    code: 2,
    stdout: '',
  });
  expect(fs.readdirSync(TMPDIR)).toEqual([]);
});

describe('in the editor', () => {
  async function run(client: Awaited<ReturnType<typeof connect>>, name: string, ...answers: string[]) {
    const outcome = client.run('podmit.dryRun', [client.uriOf(name)]);
    for (const answer of answers) (await client.question()).answer(answer);
    return outcome;
  }

  test('nothing is sent before the user agrees, and a result stays until its own workload is edited', async () => {
    const client = await connect(
      { 'web.yaml': toYaml(workload('first'), workload('second', { refuse: 'web:1 is old' })) },
      { env },
    );
    await client.open('web.yaml');
    hooks.seen.length = 0;
    expect(await run(client, 'web.yaml', 'Cancel')).toBeNull();
    expect(hooks.seen.filter((request) => request.dryRun)).toEqual([]);

    expect(await run(client, 'web.yaml', 'Dry Run')).toContain(
      'Dry run in the context "admin": 1 admitted, 1 refused.',
    );
    await expectRules(client, 'web.yaml', 'dry-run');
    await client.replace('web.yaml', 'image: web:1', 'image: web:2\n          workingDir: /');
    await client.save('web.yaml');
    const { end } = client.rangeOf('web.yaml', 'image: web:1');
    const start = { ...end, character: end.character - 'web:1'.length };
    const moved = { range: { start, end }, message: expect.stringContaining('(dry run in "admin")') };
    await eventually(() => expect(client.diagnostics('web.yaml')).toMatchObject([moved]));
    const hover = await client.about<{ contents: { value: string } }>('hover', 'web.yaml', { position: start });
    expect(hover.contents.value.replaceAll('\\', '')).toContain('context "admin" refuses the pod (dry run, just now)');

    expect((await client.actions('web.yaml', 'image: web:1')).map(({ title }) => title).join()).toContain(
      'Ignore dry-run',
    );

    await client.replace('web.yaml', 'is old', 'is older');
    await expectRules(client, 'web.yaml');
  });

  test('a finding that the cluster bears out becomes an error, and keeps its fix', async () => {
    const client = await connect({ 'web.yaml': workload('bare', { podSpec: BARE_SPEC }) }, { env });
    await client.open('web.yaml');
    await run(client, 'web.yaml', 'Dry Run');
    await eventually(() =>
      expect(client.diagnostics('web.yaml')!.map(({ severity }) => severity)).toEqual([1, 1, 1, 1]),
    );
    const actions = await client.actions('web.yaml', 'name: web');
    await client.apply(actions.find(({ title }) => title.startsWith('Make bare restricted'))!.edit!);
    await expectRules(client, 'web.yaml');
  });

  test("a chart's result is on its value, and goes when that changes the workload", async () => {
    const client = await connect(CHART, { env });
    await client.open('values.yaml');
    await run(client, 'values.yaml', 'Dry Run');
    await expectRules(client, 'values.yaml', 'dry-run');
    await client.replace('values.yaml', 'absent', 'default');
    await expectRules(client, 'values.yaml');
  });

  test('it asks which cluster is meant, and does nothing in a workspace that is not trusted', async () => {
    const files = { ...inClusters('lab'), 'both.yaml': workload('both', { refuse: 'no way' }) };
    const client = await connect(files, { env });
    await client.open('both.yaml');
    await run(client, 'both.yaml', 'prod', 'Dry Run');
    await eventually(() =>
      expect(client.diagnostics('both.yaml')).toMatchObject([
        { message: expect.stringContaining('in the cluster prod,') },
      ]),
    );
    const untrusted = await connect(files, { env, initializationOptions: { trusted: false } });
    await untrusted.open('both.yaml');
    expect(await run(untrusted, 'both.yaml')).toContain('not trusted');
  });

  test('it can be cancelled while a webhook keeps it waiting', async () => {
    const TMPDIR = folder();
    const client = await connect({ 'web.yaml': workload('slow', { hook: 'stall' }) }, { env: { ...env, TMPDIR } });
    await client.open('web.yaml');
    const source = new CancellationTokenSource();
    const params = { command: 'podmit.dryRun', arguments: [client.uriOf('web.yaml')] };
    const outcome = client.connection.sendRequest('workspace/executeCommand', params, source.token);
    (await client.question()).answer('Dry Run');
    await eventually(() =>
      expect(hooks.seen.some(({ object: { metadata } }) => metadata.labels?.hook === 'stall')).toBe(true),
    );
    expect(fs.readdirSync(TMPDIR).map((name) => fs.statSync(path.join(TMPDIR, name)).mode & 0o777)).toEqual([0o700]);
    source.cancel();
    expect(await outcome).toBeNull();
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
  });
});

// This comes last, since the cluster then counts as OpenShift.
test('on OpenShift the pod is sent as its controller, and otherwise the summary says so', async () => {
  const [group, plural] = ['security.openshift.io', 'securitycontextconstraints'];
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const spec = { group, scope: 'Cluster', names: { kind: 'SecurityContextConstraints', plural }, versions };
  await cluster.create(
    object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, undefined, { spec }),
  );
  await eventually(() => cluster.succeed(`/apis/${group}/v1`));

  hooks.seen.length = 0;
  const files = { 'a.yaml': workload('a', { in: 'open' }) };
  const asAdmin = await dryRun({
    ...files,
    'b.yaml': workload('b', { kind: 'Job' }),
    'c.yaml': workload('c', { kind: 'DaemonSet' }),
  });
  const asDeveloper = await dryRun(files, '--context', 'developer');
  const senders = hooks.seen
    .filter(({ kind, dryRun: isTried }) => isTried && kind.kind === 'Pod')
    .map(({ userInfo }) => String(userInfo.username).split(':').at(-1)!);
  expect(senders.sort()).toEqual(['daemon-set-controller', 'developer', 'job-controller', 'replicaset-controller']);
  expect([asAdmin, asDeveloper].map(({ code, stdout }) => [code, stdout.includes('were sent as you')])).toEqual([
    [0, false],
    [0, true],
  ]);
});
