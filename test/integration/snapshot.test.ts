// Snapshots of a real kube-apiserver, taken through the real kubectl. The steps build on each other.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { isRecorded } from '../../server/src/kubernetes/recorded';
import { parseSnapshot } from '../../server/src/project/cluster/snapshot';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, expectRules } from '../support/lsp';
import { BARE_SPEC, deployment, MISSING_RULES, namespace, pod, restrictedSpec } from '../support/manifests';
import { admissionPolicy, denying, house, READ_ONLY, validatingPolicy } from '../support/pod-policies';
import { startApiServer, type ApiServer } from './cluster/api-server';

const FILE = '.podmit-cluster.yaml';
const SECRET = 'correct-horse';

let server: ApiServer;
let env: ReturnType<ApiServer['kubectlEnvironment']>;

const apply = (...objects: unknown[]) =>
  execFileSync('kubectl', ['apply', '-f', '-'], {
    input: toYaml(...objects),
    env: { ...process.env, ...env },
    stdio: 'pipe',
  });

/** Installs a kind that takes any fields. */
const definition = (group: string, kind: string, plural: string, scope = 'Cluster') => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope,
    names: { kind, plural },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

const configMap = (name: string, data: object, labels?: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'shop', labels },
  data,
});

const webhook = (name: string, resource: string) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name },
  webhooks: [
    {
      name: 'hook.example.test',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Ignore',
      clientConfig: { url: 'https://127.0.0.1:1' },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
    },
  ],
});

const object = (apiVersion: string, kind: string, path: string, fields: object = {}) => {
  const [name, inNamespace] = path.split('/').reverse();
  return { apiVersion, kind, metadata: { name, namespace: inNamespace, labels: { chart: 'shop-1.2.3' } }, ...fields };
};

const kinds = (...names: string[]) => ({ any: [{ resources: { kinds: names } }] });

beforeAll(async () => {
  server = await startApiServer();
  env = server.kubectlEnvironment();
  apply(
    namespace('shop', { enforce: 'restricted' }),
    namespace('agents', { enforce: 'privileged' }),
    definition('kyverno.io', 'ClusterPolicy', 'clusterpolicies'),
    definition('kyverno.io', 'Policy', 'policies', 'Namespaced'),
    definition('kyverno.io', 'PolicyException', 'policyexceptions', 'Namespaced'),
    definition('policies.kyverno.io', 'ValidatingPolicy', 'validatingpolicies'),
    configMap('banned', { name: 'outlaw', password: SECRET }),
    configMap('hosts', { hostname: 'localhost', password: SECRET }, { for: 'policy' }),
    configMap('unrelated', { note: SECRET }),
    webhook('injector', 'pods'),
    webhook('for-services', 'services'),
    ...admissionPolicy(
      '!has(object.spec.hostname) || object.spec.hostname != params.data.hostname',
      { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } },
      {
        paramRef: { namespace: 'shop', selector: { matchLabels: { for: 'policy' } }, parameterNotFoundAction: 'Deny' },
      },
      'hostnames',
    ),
  );
  const policies = [
    house([
      {
        context: [{ name: 'banned', configMap: { name: 'banned', namespace: 'shop' } }],
        validate: denying({
          key: "{{ request.object.metadata.name || 'none' }}",
          operator: 'Equals',
          value: '{{ banned.data.name }}',
        }),
      },
      {
        match: kinds('Namespace'),
        generate: { kind: 'Secret', name: 'login', data: { stringData: { password: SECRET } } },
      },
    ]),
    house({ match: kinds('Ingress'), validate: { pattern: { spec: { tls: '*' } } } }, {}, 'ingresses'),
    { ...house(READ_ONLY), kind: 'Policy', metadata: { name: 'read-only', namespace: 'shop' } },
    validatingPolicy('!has(object.spec.nodeName)', {}, 'no-node'),
    {
      apiVersion: 'kyverno.io/v1',
      kind: 'PolicyException',
      metadata: { name: 'excused', namespace: 'shop' },
      spec: {
        exceptions: [{ policyName: 'shop/read-only', ruleNames: ['rule-0'] }],
        match: { any: [{ resources: { kinds: ['Pod'], names: ['excused'] } }] },
      },
    },
  ];
  await vi.waitFor(() => apply(...policies), { timeout: 60_000, interval: 500 });
});

afterAll(() => server?.stop());

const agent = (name: string, spec: object = {}) => pod({ ...BARE_SPEC, ...spec }, { name, namespace: 'agents' });
const namesIn = (cwd: string) =>
  parse(read(cwd, FILE)).resources.map(({ kind, metadata }: ReturnType<typeof pod>) => `${kind} ${metadata.name}`);

/** Takes a snapshot, and opens it as `check` would. */
async function take() {
  const cwd = folder();
  expect(await podmit(['snapshot'], { cwd, env })).toMatchObject({ code: 0 });
  const text = read(cwd, FILE);
  const snapshot = parseSnapshot(FILE, { text, encoding: 'utf-8' });
  const find = (kind: string, name: string) =>
    snapshot.resources.find((one) => one.kind === kind && one.name === name)?.value.toData();
  return { ...snapshot, cwd, text, find };
}

test('it names the context first, and keeps what judges pods and nothing secret or fleeting', async () => {
  const cwd = folder();
  const run = await podmit(['snapshot'], { cwd, env });
  expect(run).toMatchObject({ code: 0, stderr: `Reading the cluster of the context "admin", at ${server.host}.\n` });
  expect(run.stdout).toMatch(/Kubernetes v1\.34\.\d+, \d+ Namespaces, 1 ClusterPolicy, .*2 PriorityClasses/);
  expect(parse(read(cwd, FILE))).toMatchObject({
    version: 2,
    platform: 'kubernetes',
    unread: [],
    webhooks: ['MutatingWebhookConfiguration injector'],
  });
  expect(namesIn(cwd).filter((name: string) => !/^Namespace (?:kube-|default)/.test(name))).toEqual([
    'Namespace agents',
    'Namespace shop',
    'ClusterPolicy house',
    'Policy read-only',
    'PolicyException excused',
    'ValidatingAdmissionPolicy hostnames',
    'ValidatingAdmissionPolicyBinding hostnames',
    'ValidatingPolicy no-node',
    'ConfigMap banned',
    'ConfigMap hosts',
    'PriorityClass system-cluster-critical',
    'PriorityClass system-node-critical',
  ]);
  const text = read(cwd, FILE);
  const unwanted = [
    SECRET,
    server.tokens.admin,
    server.host,
    'last-applied',
    'managedFields',
    'Timestamp',
    'uid:',
    'status:',
  ];
  expect(unwanted.filter((word) => text.includes(word))).toEqual([]);

  apply({
    ...namespace('agents', { enforce: 'privileged' }),
    metadata: { ...namespace('agents', { enforce: 'privileged' }).metadata, annotations: { seen: 'today' } },
  });
  await podmit(['snapshot'], { cwd, env });
  expect(read(cwd, FILE)).toBe(text);
});

test("the cluster's labels and policies judge the project, and each finding links to its line of the snapshot", async () => {
  const cwd = folder({
    'bare.yaml': pod(BARE_SPEC, { name: 'excused', namespace: 'shop' }),
    'writable.yaml': pod(restrictedSpec(), { namespace: 'shop' }),
    'agents.yaml': toYaml(
      agent('fine'),
      agent('outlaw'),
      agent('placed', { nodeName: 'a' }),
      agent('named', { hostname: 'localhost' }),
    ),
  });
  await podmit(['snapshot'], { cwd, env });
  const { findings, summary } = await report(['check'], { cwd });
  const lines = read(cwd, FILE).split('\n');
  expect(
    findings.map(({ path: file, related }) => `${file} ${related!.path} ${lines[related!.line - 1]!.trim()}`),
  ).toEqual([
    expect.stringMatching(/^agents.yaml .podmit-cluster.yaml .*name: rule-0/),
    expect.stringMatching(/^agents.yaml .podmit-cluster.yaml .*nodeName/),
    expect.stringMatching(/^agents.yaml .podmit-cluster.yaml .*params.data.hostname/),
    ...Array(4).fill(`bare.yaml ${FILE} pod-security.kubernetes.io/enforce: restricted`),
    expect.stringMatching(/^writable.yaml .podmit-cluster.yaml .*name: rule-0/),
  ]);
  expect(summary.warnings).toEqual([expect.stringContaining('the webhooks of injector')]);
});

test('what RBAC refuses is recorded as unread, and every later summary says so', async () => {
  const rbac = 'rbac.authorization.k8s.io';
  apply(
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRole',
      metadata: { name: 'developer' },
      rules: [
        { apiGroups: [''], resources: ['namespaces'], resourceNames: ['shop'], verbs: ['get'] },
        { apiGroups: ['kyverno.io'], resources: ['clusterpolicies'], verbs: ['list'] },
      ],
    },
    object('v1', 'ServiceAccount', 'shop/jobs'),
    object(`${rbac}/v1`, 'Role', 'shop/accounts', {
      rules: [{ apiGroups: [''], resources: ['serviceaccounts'], verbs: ['list'] }],
    }),
    object(`${rbac}/v1`, 'RoleBinding', 'shop/accounts', {
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'accounts' },
      subjects: [{ apiGroup: rbac, kind: 'User', name: 'developer' }],
    }),
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: 'developer' },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'developer' },
      subjects: [{ apiGroup: rbac, kind: 'User', name: 'developer' }],
    },
  );
  const cwd = folder({ 'web.yaml': pod(restrictedSpec(), { namespace: 'shop' }) });
  await vi.waitFor(async () => {
    expect(await podmit(['snapshot', '--context', 'developer'], { cwd, env })).toMatchObject({ code: 0 });
    expect(namesIn(cwd)).toEqual(['Namespace shop', 'ClusterPolicy house']);
  }, 60_000);
  expect(parse(read(cwd, FILE)).unread).toEqual(
    expect.arrayContaining(['namespaces', 'configmaps shop/banned', 'policies.kyverno.io']),
  );
  expect(parse(read(cwd, FILE))).toMatchObject({
    recorded: [{ kind: 'ServiceAccount', namespace: 'shop' }],
    serviceAccounts: { shop: 'jobs' },
  });
  for (const command of ['check', 'fix', 'namespaces']) {
    expect((await podmit([command], { cwd })).stdout).toMatch(/RBAC refused.*policies\.kyverno\.io/);
  }
});

test('it contacts no host that is not allowed, and replaces no other file', async () => {
  const cwd = folder({
    'web.yaml': pod(),
    'out/.podmit.yaml': { cluster: { snapshot: '../../elsewhere.yaml' } },
    '.git/HEAD': '',
  });
  const refusals = await Promise.all([
    podmit(['snapshot'], { cwd, env: { ...env, PODMIT_ALLOWED_HOSTS: '127.0.0.1:1' } }),
    podmit(['snapshot', '--context', 'absent'], { cwd, env }),
    podmit(['snapshot', '--output', 'web.yaml'], { cwd, env }),
    podmit(['snapshot'], { cwd: path.join(cwd, 'out'), env }),
    podmit(['snapshot'], { cwd, env: { ...env, PATH: folder() } }),
  ]);
  expect(refusals.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
    [
      'is not in PODMIT_ALLOWED_HOSTS',
      'absent',
      'is no cluster snapshot',
      'outside the project',
      'kubectl was not found',
    ].map((words) => expect.stringMatching(`^2 error: No snapshot was taken.*${words}`)),
  );
  expect(fs.readdirSync(cwd).sort()).toEqual(['.git', 'out', 'web.yaml']);
  expect(read(cwd, 'web.yaml')).toBe(toYaml(pod()));
});

test('the editor asks first, and open files then follow the cluster', async () => {
  const client = await connect({ 'agent.yaml': agent('fine') }, { env });
  await client.open('agent.yaml');
  await expectRules(client, 'agent.yaml', ...MISSING_RULES);
  const declined = client.run('podmit.takeSnapshot');
  (await client.question()).answer('Cancel');
  expect(await declined).toBeNull();
  expect(fs.readdirSync(client.root)).toEqual(['agent.yaml']);

  const taken = client.run('podmit.takeSnapshot');
  const question = await client.question();
  expect(question.message).toContain(`"admin", at ${server.host}`);
  question.answer('Take Snapshot');
  expect(await taken).toContain(`Wrote ${FILE}`);
  await expectRules(client, 'agent.yaml');
});

test('VS Code asks modally, and shows progress only after a yes', async () => {
  const client = await connect({}, { env, initializationOptions: { customMessages: true } });
  const steps: string[] = [];
  client.connection.onUnhandledProgress(({ value }) => steps.push(value.kind));
  const params = { command: 'podmit.takeSnapshot', workDoneToken: 'own' };
  const taken = client.connection.sendRequest('workspace/executeCommand', params);
  const question = await client.question();
  expect(question.isModal).toBe(true);
  expect(steps).toEqual([]);
  question.answer('Take Snapshot');
  expect(await taken).toContain(`Wrote ${FILE}`);
  expect(steps).toEqual(['begin', 'end']);
});

test('without a current context, it says how to choose one', async () => {
  const KUBECONFIG = path.join(folder({ config: { apiVersion: 'v1', kind: 'Config' } }), 'config');
  const client = await connect({}, { env: { KUBECONFIG } });
  expect(await client.run('podmit.takeSnapshot')).toContain('kubectl has no current context. Choose one');
});

test('an untrusted workspace starts no kubectl', async () => {
  const client = await connect({}, { env, initializationOptions: { trusted: false } });
  expect(await client.run('podmit.takeSnapshot')).toContain('not trusted');
  expect(client.questions).toEqual([]);
});

test("a cluster with security context constraints is OpenShift, and its Namespaces' ranges count", async () => {
  const { metadata } = namespace('agents', { enforce: 'privileged' });
  apply(definition('security.openshift.io', 'SecurityContextConstraints', 'securitycontextconstraints'), {
    ...namespace('agents'),
    metadata: { ...metadata, annotations: { 'openshift.io/sa.scc.uid-range': '1000700000/10000' } },
  });
  const cwd = folder({
    'namespace.yaml': namespace('agents', { enforce: 'restricted' }),
    'web.yaml': deployment({ ...BARE_SPEC, securityContext: { runAsUser: 1000 } }, { namespace: 'agents' }),
  });
  await vi.waitFor(
    async () => expect((await podmit(['snapshot'], { cwd, env })).stdout).toContain('OpenShift'),
    60_000,
  );
  expect((await report(['check'], { cwd })).findings).toMatchObject([
    { rule: 'scc', mode: 'enforce', related: { path: FILE } },
  ]);
});

test("it keeps what the API server's own plugins read, and says what it looked for", async () => {
  const limits = [{ type: 'Container', max: { cpu: '2' }, default: { cpu: '1' }, defaultRequest: { cpu: '500m' } }];
  const quota = { hard: { 'limits.cpu': '4' }, scopes: ['NotTerminating'] };
  const runtime = {
    handler: 'runsc',
    overhead: { podFixed: { cpu: '100m' } },
    scheduling: { nodeSelector: { a: 'b' } },
  };
  const account = {
    imagePullSecrets: [{ name: 'registry' }, { name: 'odd name' }],
    automountServiceAccountToken: false,
  };
  const missing = (name: string, paramKind: object, paramRef: object) =>
    admissionPolicy('true', { paramKind }, { paramRef: { parameterNotFoundAction: 'Allow', ...paramRef } }, name);
  apply(
    object('v1', 'LimitRange', 'default/limits', { spec: { limits } }),
    object('v1', 'ResourceQuota', 'default/quota', { spec: quota }),
    object('scheduling.k8s.io/v1', 'PriorityClass', 'usual', { value: 10, globalDefault: true, description: SECRET }),
    object('node.k8s.io/v1', 'RuntimeClass', 'sandbox', runtime),
    object('v1', 'ServiceAccount', 'shop/web', { ...account, secrets: [{ name: SECRET }] }),
    ...missing('no-map', { apiVersion: 'v1', kind: 'ConfigMap' }, { namespace: 'shop', name: 'gone' }),
    ...missing('no-class', { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' }, { name: 'gone' }),
    ...missing('no-job', { apiVersion: 'batch/v1', kind: 'Job' }, { name: 'gone' }),
    ...missing('no-secret', { apiVersion: 'v1', kind: 'Secret' }, { namespace: 'shop', name: 'gone' }),
  );
  const { find, recorded, text } = await take();
  expect(find('LimitRange', 'limits')).toMatchObject({ metadata: { namespace: 'default' }, spec: { limits } });
  expect(find('ResourceQuota', 'quota')).toMatchObject({ spec: quota });
  expect(find('PriorityClass', 'usual')).toMatchObject({ value: 10, globalDefault: true });
  expect(find('RuntimeClass', 'sandbox')).toMatchObject(runtime);
  expect(find('ServiceAccount', 'web')).toMatchObject({ metadata: { namespace: 'shop' }, ...account });
  expect([SECRET, 'shop-1.2.3', 'status:'].filter((word) => text.includes(word))).toEqual([]);
  const knows = (kind: string, name: string) => isRecorded(recorded, { kind, namespace: 'shop', name });
  expect([knows('ServiceAccount', 'any'), knows('ConfigMap', 'gone'), knows('Job', 'gone')]).toEqual([
    true,
    true,
    true,
  ]);
  expect([knows('ConfigMap', 'unrelated'), knows('Secret', 'gone')]).toEqual([false, false]);
});

test("it keeps the Namespace annotations that a policy names, and the engines' settings", async () => {
  const frozen = "namespaceObject.metadata.?annotations[?'example.test/frozen'].orValue('') != 'true'";
  const template = (kind: string, rego: string) =>
    object('templates.gatekeeper.sh/v1', 'ConstraintTemplate', kind.toLowerCase(), {
      spec: { crd: { spec: { names: { kind } } }, targets: [{ rego }] },
    });
  const constraint = (kind: string, parameters: object) =>
    object('constraints.gatekeeper.sh/v1', kind, 'all', { spec: { enforcementAction: 'warn', parameters } });
  const container = {
    name: 'kyverno',
    image: 'kyverno',
    args: ['--enablePolicyException=true', '--exceptionNamespace', 'shop', `--token=${SECRET}`],
    env: [
      { name: 'INIT_CONFIG', value: 'filters' },
      { name: 'TOKEN', value: SECRET },
    ],
  };
  const inNamespace = (name: string, one: { metadata: object }) => ({
    ...one,
    metadata: { ...one.metadata, namespace: name },
  });
  const hook = webhook('kyverno-policy-validating-webhook-cfg', 'services');
  const authorities = [
    { key: { data: 'public' }, attestations: [{ policy: { remote: { url: `https://a.test/${SECRET}` } } }] },
  ];
  const definitions = [
    definition('templates.gatekeeper.sh', 'ConstraintTemplate', 'constrainttemplates'),
    definition('config.gatekeeper.sh', 'Config', 'configs', 'Namespaced'),
    definition('constraints.gatekeeper.sh', 'Repos', 'repos'),
    definition('constraints.gatekeeper.sh', 'Scan', 'scan'),
    definition('policy.sigstore.dev', 'ClusterImagePolicy', 'clusterimagepolicies'),
  ];
  apply(
    ...definitions,
    ...admissionPolicy(frozen, {}, {}, 'frozen'),
    {
      ...namespace('engines'),
      metadata: { name: 'engines', annotations: { 'example.test/frozen': 'true', note: SECRET } },
    },
    namespace('cosign-system'),
    {
      ...hook,
      webhooks: [{ ...hook.webhooks[0], clientConfig: { service: { namespace: 'agents', name: 'kyverno' } } }],
    },
    deployment({ containers: [container] }, { name: 'admission', namespace: 'agents' }),
    inNamespace('agents', configMap('filters', { resourceFilters: '[ReplicaSet,*,*]', webhookAnnotations: SECRET })),
    inNamespace(
      'cosign-system',
      configMap('config-policy-controller', { 'no-match-policy': 'warn', _example: SECRET }),
    ),
  );
  const objects = [
    template('Repos', 'package repos'),
    template('Scan', `package scan\nanswer := http.send({"headers": {"token": "${SECRET}"}})`),
    template('Unused', 'package unused'),
    constraint('Repos', { repos: ['a.test/'] }),
    constraint('Scan', { token: SECRET }),
    object('config.gatekeeper.sh/v1', 'Config', 'agents/config', {
      spec: { match: [{ excludedNamespaces: ['lab'] }] },
    }),
    object('policy.sigstore.dev/v1', 'ClusterImagePolicy', 'signed', {
      spec: { images: [{ glob: '**' }], authorities },
    }),
  ];
  await vi.waitFor(() => apply(...objects), { timeout: 60_000, interval: 500 });

  const { find, namespaces, text } = await take();
  expect(text).not.toContain(SECRET);
  expect([...namespaces.get('engines')!.annotations.keys()]).toEqual(['example.test/frozen']);
  expect(namespaces.get('shop')!.onlyAnnotations).toEqual(['example.test/frozen']);
  expect(find('Deployment', 'admission')).toMatchObject({
    spec: { template: { spec: { containers: [{ args: container.args.slice(0, 3) }] } } },
  });
  expect(find('ConfigMap', 'filters')).toMatchObject({ data: { resourceFilters: '[ReplicaSet,*,*]' } });
  expect(find('ConfigMap', 'config-policy-controller')).toMatchObject({ data: { 'no-match-policy': 'warn' } });
  expect(find('ConstraintTemplate', 'repos')).toMatchObject({ spec: { targets: [{ rego: 'package repos' }] } });
  expect(find('ConstraintTemplate', 'unused')).toBeUndefined();
  expect(find('Repos', 'all')).toMatchObject({
    spec: { enforcementAction: 'warn', parameters: { repos: ['a.test/'] } },
  });
  expect(find('Config', 'config')).toMatchObject({ spec: { match: [{ excludedNamespaces: ['lab'] }] } });
  expect(find('ClusterImagePolicy', 'signed')).toMatchObject({ spec: { authorities: [{ key: { data: 'public' } }] } });
});

test('a chart sees the APIs that the cluster serves, even beside an add-on that is down', async () => {
  const spec = { group: 'down.example.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 };
  const service = { namespace: 'shop', name: 'absent' };
  apply(object('apiregistration.k8s.io/v1', 'APIService', 'v1.down.example.test', { spec: { ...spec, service } }));
  const podIf = (api: string, name: string) =>
    `{{ if .Capabilities.APIVersions.Has "${api}" }}\n---\n${toYaml(agent(name))}{{ end }}\n`;
  const cwd = folder({
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
    'chart/templates/pods.yaml': [
      podIf('v1/Pod', 'always'),
      podIf('kyverno.io/v1', 'version'),
      podIf('kyverno.io/v1/ClusterPolicy', 'kind'),
      podIf('kyverno.io/v1/Absent', 'never'),
    ].join(''),
  });
  const rendered = async () => (await report(['check'], { cwd })).workloads.map(({ name }) => name).sort();
  expect(await rendered()).toEqual(['always']);
  expect(await podmit(['snapshot'], { cwd, env })).toMatchObject({ code: 0 });
  expect(await rendered()).toEqual(['always', 'kind', 'version']);
});

test('a cluster that is down leaves the old file whole', async () => {
  const cwd = folder();
  await podmit(['snapshot'], { cwd, env });
  const before = read(cwd, FILE);
  await server.stop();
  expect(await podmit(['snapshot'], { cwd, env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('refused'),
  });
  expect(read(cwd, FILE)).toBe(before);
  expect(fs.readdirSync(cwd)).toEqual([FILE]);
});
