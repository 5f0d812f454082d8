// How a stored cluster snapshot is read. Taking one needs a cluster, and is tested in the integration suite.
import { expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { BARE_SPEC, namespace, pod, restrictedSpec, yaml } from '../support/manifests';
import { applying, mutatingAdmissionPolicy } from '../support/mutations';
import { admissionPolicy, house, inSpec, READ_ONLY } from '../support/pod-policies';

const FILE = '.podmit-cluster.yaml';

/** Format version 1, as it was released. This text must stay readable. */
const VERSION_1 = yaml`
  # Written by "podmit snapshot". To update it, take the snapshot again.
  version: 1
  serverVersion: v1.33.2-eks-1552ad0
  platform: kubernetes
  unread: []
  webhooks: []
  resources:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: shop
        labels:
          pod-security.kubernetes.io/enforce: baseline
`;

const snapshot = (resources: object[], head: object = {}) =>
  toYaml({
    version: 1,
    serverVersion: 'v1.34.0',
    platform: 'kubernetes',
    unread: [],
    webhooks: [],
    ...head,
    resources,
  });
const WEB = { 'web.yaml': pod(BARE_SPEC, { namespace: 'shop' }) };

test.each([
  ['the snapshot', {}, [], 'baseline:v1.33'],
  ["the project's label", { 'ns.yaml': namespace('shop', { enforce: 'privileged' }) }, [], 'privileged:v1.33'],
  [
    'the snapshot, where the project gives no label',
    { 'ns.yaml': namespace('shop', { warn: 'baseline' }) },
    [],
    'baseline:v1.33',
  ],
  [
    'the snapshot, before the config',
    { '.podmit.yaml': { podSecurity: { namespaces: { shop: 'privileged' } } } },
    [],
    'baseline:v1.33',
  ],
  ["the config's version", { '.podmit.yaml': { cluster: { version: 'v1.30' } } }, [], 'baseline:v1.30'],
  ['the flags', {}, ['--level', 'restricted', '--kube-version', 'v1.35'], 'restricted:v1.35'],
])('the standard comes from %s', async (_, files, flags, expected) => {
  const { workloads } = await report(['check', ...flags], { cwd: folder({ [FILE]: VERSION_1, ...WEB, ...files }) });
  expect(workloads.map(({ level, version }) => `${level}:${version}`)).toEqual([expected]);
});

test('a snapshot that the release of format 1 took from a real cluster keeps all its verdicts', async () => {
  const agent = (name: string, spec: object = {}) => pod({ ...BARE_SPEC, ...spec }, { name, namespace: 'agents' });
  const cwd = folder({
    [FILE]: read(import.meta.dirname, 'fixtures/snapshot-format-1.yaml'),
    'pods.yaml': toYaml(
      agent('fine', { serviceAccountName: 'unseen', priorityClassName: 'unseen' }),
      agent('outlaw'),
      agent('placed', { nodeName: 'a' }),
      agent('named', { hostname: 'localhost' }),
      pod(restrictedSpec(), { name: 'writable', namespace: 'shop' }),
      pod(restrictedSpec(), { name: 'excused', namespace: 'shop' }),
    ),
  });
  const { workloads, findings, summary } = await report(['check'], { cwd });
  expect(
    workloads.map(({ name, level, policies }) => [name, level, ...policies.map((one) => one.name)].join(' ')),
  ).toEqual([
    'fine privileged',
    'outlaw privileged house',
    'placed privileged no-node',
    'named privileged hostnames',
    'writable restricted read-only',
    'excused restricted',
  ]);
  expect(findings.map(({ rule }) => rule)).toEqual(Array(4).fill('policy-violation'));
  expect(summary.warnings).toEqual([expect.stringContaining('the webhooks of injector')]);
});

test("a label of the cluster's Namespace outlasts the project's definition, unless that sets it", async () => {
  const shop = (labels: object) => ({ ...namespace('shop'), metadata: { name: 'shop', labels } });
  const inProd = { matchResources: { namespaceSelector: { matchLabels: { tier: 'prod' } } } };
  const files = {
    [FILE]: snapshot([shop({ tier: 'prod' }), ...admissionPolicy('false', {}, inProd)]),
    'web.yaml': pod(restrictedSpec(), { namespace: 'shop' }),
  };
  const codeWith = async (labels: object) =>
    (await podmit(['check'], { cwd: folder({ ...files, 'ns.yaml': shop(labels) }) })).code;
  expect([await codeWith({ team: 'a' }), await codeWith({ tier: 'lab' })]).toEqual([1, 0]);
});

/** The result of the policy for a pod in `shop`. */
async function resultUnder(policy: object[], head: object, annotations?: object) {
  const shop = { ...namespace('shop'), metadata: { name: 'shop', labels: {}, annotations } };
  const files = { [FILE]: snapshot([shop, ...policy], head), 'web.yaml': pod(restrictedSpec(), { namespace: 'shop' }) };
  return (await report(['check'], { cwd: folder(files) })).workloads[0]!.policies[0]?.result ?? 'pass';
}

test.each([
  ["namespaceObject.metadata.?annotations[?'frozen'].orValue('') != 'true'", ['unknown', 'pass', 'fail']],
  ["!('frozen' in namespaceObject.metadata.annotations)", ['unknown', 'pass', 'fail']],
  ['!has(namespaceObject.metadata.annotations.frozen)', ['unknown', 'pass', 'fail']],
  ["namespaceObject.metadata.annotations.all(key, key != 'other')", ['unknown', 'unknown', 'unknown']],
  ["namespaceObject.metadata.annotations.all(key, value, value != 'x')", ['unknown', 'unknown', 'unknown']],
  ['size(namespaceObject.metadata.annotations) < 2', ['unknown', 'unknown', 'unknown']],
  ["namespaceObject.metadata.name == 'shop'", ['pass', 'pass', 'pass']],
])('%s has a result only if the snapshot looked for what it reads', async (expression, results) => {
  const policy = admissionPolicy(expression);
  const head = { version: 2, namespaceAnnotations: ['frozen'] };
  const all = [resultUnder(policy, {}), resultUnder(policy, head), resultUnder(policy, head, { frozen: 'true' })];
  expect(await Promise.all(all)).toEqual(results);
});

test.each([
  ['Deny', 'Fail', 'fail'],
  ['Deny', 'Ignore', 'pass'],
  ['Allow', 'Fail', 'pass'],
])('absent parameters under %s and %s give %s, once they were looked for', async (action, failurePolicy, result) => {
  const paramRef = { name: 'limits', parameterNotFoundAction: action };
  const policy = admissionPolicy(
    'false',
    { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' }, failurePolicy },
    { paramRef },
  );
  const head = { version: 2, recorded: [{ kind: 'ConfigMap', name: 'limits' }] };
  expect(await Promise.all([resultUnder(policy, {}), resultUnder(policy, head)])).toEqual(['unknown', result]);
});

test('absent parameters under Deny refuse for a mutating policy too', async () => {
  const policy = mutatingAdmissionPolicy(
    applying("hostname: 'a'"),
    { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } },
    { paramRef: { name: 'limits', parameterNotFoundAction: 'Deny' } },
  );
  expect(await resultUnder(policy, { version: 2, recorded: [{ kind: 'ConfigMap', name: 'limits' }] })).toBe('fail');
});

test('each config may name a snapshot of its own, and the one at the root serves the rest', async () => {
  const cwd = folder({
    '.git/HEAD': '',
    [FILE]: VERSION_1,
    'clusters/lab.yaml': snapshot([namespace('shop', { enforce: 'privileged' })]),
    'lab/.podmit.yaml': { cluster: { snapshot: '../clusters/lab.yaml' } },
    'lab/web.yaml': WEB['web.yaml'],
    'prod/web.yaml': WEB['web.yaml'],
  });
  const { workloads, summary } = await report(['check'], { cwd });
  expect(workloads.map(({ path, level }) => `${path} ${level}`)).toEqual([
    'lab/web.yaml privileged',
    'prod/web.yaml baseline',
  ]);
  expect(summary.snapshots.toSorted()).toEqual([`${FILE} (v1.33.2-eks-1552ad0)`, 'clusters/lab.yaml (v1.34.0)']);
});

test("the project's own policy replaces the cluster's of the same name, and no other", async () => {
  const files = {
    [FILE]: snapshot([house(READ_ONLY), house(inSpec({ hostname: '?*' }), {}, 'named')]),
    'web.yaml': pod(restrictedSpec(), { namespace: 'shop' }),
  };
  const failed = async (more: object) =>
    (await report(['check'], { cwd: folder({ ...files, ...more }) })).findings
      .map(({ related }) => related!.message)
      .sort();
  expect(await failed({})).toEqual([expect.stringContaining('house'), expect.stringContaining('named')]);
  expect(await failed({ 'house.yaml': house(inSpec({ containers: [{ name: 'web' }] })) })).toEqual([
    expect.stringContaining('named'),
  ]);
});

test.each([
  ['a newer one', { [FILE]: 'version: 3\nclusters: []\n' }, /:1:10: .*format version 3.*Upgrade Podmit/],
  ['one with a merge conflict', { [FILE]: VERSION_1.replace('unread', '<<<<<<< HEAD\nunread') }, /cannot be used/],
  ['one that is cut short', { [FILE]: VERSION_1.slice(0, VERSION_1.indexOf('resources')) }, /resources is missing/],
  [
    'one that is cut within an object',
    { [FILE]: VERSION_1.slice(0, VERSION_1.indexOf('kind')) },
    /no Kubernetes object/,
  ],
  ['one that is cut before a name', { [FILE]: VERSION_1.slice(0, VERSION_1.indexOf('name:')) }, /with a name/],
  ['one with a second document', { [FILE]: `${VERSION_1}---\n${VERSION_1}` }, /second YAML document/],
  ['an empty one', { [FILE]: '' }, /version is missing/],
  [
    'a missing one that the config names',
    { '.podmit.yaml': { cluster: { snapshot: 'gone.yaml' } } },
    /gone\.yaml.*no such file/,
  ],
])('%s stops the command', async (_, files, message) => {
  const run = await podmit(['check'], { cwd: folder({ ...WEB, ...files }) });
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

test('the editor follows the snapshot, and is never clean beside one that is partial or unusable', async () => {
  const client = await connect(
    { ...WEB, [FILE]: VERSION_1 },
    { settings: { images: { verify: 'off' } }, initializationOptions: { customMessages: true } },
  );
  const expectState = (state: string) =>
    eventually(() => expect(client.statuses.get(client.uriOf('web.yaml'))?.state).toBe(state));
  await client.open('web.yaml');
  await expectState('clean');
  await client.touch(FILE, VERSION_1.replace('unread: []', 'unread: [clusterpolicies.kyverno.io]'));
  await expectState('partly-checked');
  await client.touch(FILE, VERSION_1.replace('version: 1', 'version: 3'));
  await expectState('broken-config');
  await eventually(() =>
    expect(client.diagnostics(FILE)).toMatchObject([{ message: expect.stringContaining('Upgrade') }]),
  );
  await client.touch(FILE, VERSION_1);
  await expectRules(client, FILE);
  await expectState('clean');
});

test('a snapshot is taken only for a cluster that the project has', async () => {
  const files = { '.podmit.yaml': { clusters: { prod: {}, staging: {} } } };
  const run = await podmit(['snapshot', '--cluster', 'prd'], { cwd: folder(files), env: { PATH: folder() } });
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no cluster prd') });

  const client = await connect(files, { env: { PATH: folder() } });
  const outcome = client.run('podmit.takeSnapshot');
  const question = await client.question();
  expect(question.message).toContain('Which cluster');
  question.answer('staging');
  expect(await outcome).toContain('kubectl');
});

test.each([true, false])('a question of the snapshot has no progress beside it (VS Code: %s)', async (isVsCode) => {
  const files = { '.podmit.yaml': { clusters: { prod: {}, staging: {} } } };
  const client = await connect(files, { initializationOptions: { customMessages: isVsCode } });
  const steps: unknown[] = [];
  client.connection.onUnhandledProgress((step) => steps.push(step));
  const params = { command: 'podmit.takeSnapshot', workDoneToken: 'own' };
  const outcome = client.connection.sendRequest('workspace/executeCommand', params);
  const question = await client.question();
  expect(question.isModal ?? false).toBe(isVsCode);
  question.answer('Cancel');
  expect(await outcome).toBeNull();
  expect(steps).toEqual([]);
});
