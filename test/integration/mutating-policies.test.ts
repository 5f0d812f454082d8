// Mutations in CEL, against a real API server and the real Kyverno CLI.
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { deployment, namespace, pod } from '../support/manifests';
import { afterMutations, applying, type Mutated, mutatingAdmissionPolicy, mutatingPolicy } from '../support/mutations';
import { objectsOf } from '../support/pod-policies';
import { cronJobOf } from '../support/policy-builders';
import { dryRun } from './cluster/admission-policies';
import { type ApiServer, startApiServer } from './cluster/api-server';
import { mutatedByKyverno } from './cluster/kyverno';

const SPEC = {
  containers: [
    { name: 'app', image: 'web:1', ports: [{ containerPort: 53 }], env: [{ name: 'A', value: '1' }] },
    { name: 'proxy', image: 'proxy:1', args: ['a'] },
  ],
};
const container = (name: string, fields: string) => `Object.spec.containers{name: "${name}", ${fields}}`;
const inContainers = (...items: string[]) => applying(`containers: [${items.join()}]`);
const patch = (op: string, path: string, more = '') => `JSONPatch{op: "${op}", path: "${path}", ${more}}`;
const HOSTNAME = patch('add', '/spec/hostname', 'value: "a"');
const LABEL = 'Object{metadata: Object.metadata{labels: {"team": "till"}}}';
const EACH = applying(
  'containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: "corp.test/" + c.image})',
);
const COUNT = applying('hostname: "n" + string(variables.count)');

const CASES: [name: string, expressions: string | string[], spec?: object][] = [
  ['label', LABEL],
  ['each', EACH],
  ['added', inContainers(container('new', 'image: "new:1"'))],
  ['added-before', inContainers(container('new', 'image: "new:1"'), container('proxy', 'tty: true'))],
  ['reordered', inContainers(container('proxy', 'tty: true'), container('app', 'tty: true'))],
  ['env', inContainers(container('app', 'env: [Object.spec.containers.env{name: "B", value: "2"}]'))],
  ['port', inContainers(container('app', 'ports: [Object.spec.containers.ports{containerPort: 53, protocol: "UDP"}]'))],
  ['atomic-list', inContainers(container('proxy', 'args: ["b"]'))],
  ['atomic-map', applying('nodeSelector: {"disk": "ssd"}')],
  ['no-key', inContainers('Object.spec.containers{image: "a"}')],
  ['wrong-type', 'Object{spec: Object.status{hostname: "a"}}'],
  ['optional', applying('?hostname: object.spec.?subdomain, ?subdomain: optional.of("b")')],
  ['append', `[${patch('add', '/spec/containers/-', 'value: Object.spec.containers{name: "new", image: "n:1"}')}]`],
  ['escaped', '[JSONPatch{op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a.test/b"), value: "c"}]'],
  ['no-parent', `[${patch('add', '/spec/nodeSelector/disk', 'value: "ssd"')}]`],
  ['past-the-end', `[${patch('add', '/spec/containers/1/args/5', 'value: "b"')}]`],
  ['remove-absent', `[${patch('remove', '/spec/hostname')}]`],
  ['replace-absent', `[${patch('replace', '/spec/hostname', 'value: "a"')}]`],
  ['copy', `[${patch('copy', '/spec/hostname', 'from: "/spec/containers/0/name"')}]`],
  ['test-met', `[${patch('test', '/spec/containers/0/name', 'value: "app"')}, ${HOSTNAME}]`],
  ['test-unmet', `[${HOSTNAME}, ${patch('test', '/spec/subdomain', 'value: "b"')}]`],
  ['test-no-parent', `[${patch('test', '/spec/nodeSelector/disk', 'value: "b"')}, ${HOSTNAME}]`],
  ['error', applying('hostname: object.spec.subdomain')],
  ['ignored', [LABEL, applying('hostname: object.spec.subdomain'), EACH], { failurePolicy: 'Ignore' }],
  ['unmet', LABEL, { matchConditions: [{ name: 'c', expression: 'has(object.spec.hostname)' }] }],
  [
    'variable',
    [COUNT, inContainers(container('new', 'image: "new:1"')), COUNT],
    { variables: [{ name: 'count', expression: 'object.spec.containers.size()' }] },
  ],
];

const podFor = (name: string) => pod(SPEC, { name, namespace: 'shop', labels: { case: name } });
/** Each policy is for the workloads of its own name, so that all can be in force at once. */
const onlyFor = (name: string, spec: { matchConditions?: object[] } = {}) => ({
  ...spec,
  matchConditions: [{ name: 'own', expression: `object.metadata.name == '${name}'` }, ...(spec.matchConditions ?? [])],
});
/** The fields that the server's built-in plugins set. */
const FROM_PLUGINS = ['tolerations', 'priority', 'preemptionPolicy', 'serviceAccount', 'serviceAccountName'];
const essenceOf = ({ metadata, spec }: Mutated) => ({
  labels: metadata.labels,
  spec: Object.fromEntries(Object.entries(spec).filter(([key]) => !FROM_PLUGINS.includes(key))),
});

describe('a MutatingAdmissionPolicy', () => {
  const BASE = '/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolic';
  const policyFor = (...[name, expressions, spec]: (typeof CASES)[number]) =>
    mutatingAdmissionPolicy(expressions, onlyFor(name, spec), {}, name);
  let server: ApiServer;

  beforeAll(async () => {
    server = await startApiServer({
      'feature-gates': 'MutatingAdmissionPolicy=true',
      'runtime-config': 'admissionregistration.k8s.io/v1beta1=true',
    });
    await server.succeed('/api/v1/namespaces', JSON.stringify(namespace('shop')));
    for (const [policy, binding] of [...CASES.map((one) => policyFor(...one)), policyFor('probe', LABEL)]) {
      await server.succeed(`${BASE}ies`, JSON.stringify(policy));
      await server.succeed(`${BASE}ybindings`, JSON.stringify(binding));
    }
    // The server loads policies in the background. Once the last one works, all do.
    const isLoaded = async () => (await dryRun(server, podFor('probe'))).body.includes('till');
    await vi.waitUntil(isLoaded, { timeout: 60_000, interval: 250 });
  });
  afterAll(() => server?.stop());

  test.each(CASES)('%s', async (name, expressions, spec) => {
    const { status, body } = await dryRun(server, podFor(name));
    const { object, result } = afterMutations(podFor(name), policyFor(name, expressions, spec));
    expect(result === 'pass' ? essenceOf(object) : result, body).toEqual(
      status === 201 ? essenceOf(JSON.parse(body)) : 'fail',
    );
  });
});

describe('a MutatingPolicy', () => {
  // An item with no key is refused only later, by the API server. Before 1.19, each mutation computed the variables anew.
  const NOT_COMPARED = ['no-key', 'variable'];
  const COPIED = CASES.filter(([name]) => ['label', 'each', 'append'].includes(name));
  const named = (workload: object, name: string) => ({
    ...workload,
    metadata: { name, namespace: 'shop', labels: { a: 'b' } },
  });
  const ALL = [
    ...CASES.filter(([name]) => !NOT_COMPARED.includes(name)).map(([name, expressions, spec]) => ({
      name,
      expressions,
      spec,
      workload: podFor(name),
    })),
    ...Object.entries({ deployment: deployment(SPEC), cronjob: cronJobOf('web:1') }).flatMap(([kind, workload]) =>
      COPIED.map(([own, expressions, spec]) => {
        const name = `${kind}-${own}`;
        return { name, expressions, spec, workload: named(workload, name) };
      }),
    ),
  ].map(({ name, expressions, spec, workload }) => ({
    name,
    policy: mutatingPolicy(expressions, onlyFor(name, spec), name),
    // The CLI applies no defaults.
    given: objectsOf(workload)[0]!,
  }));
  let mutated: Awaited<ReturnType<typeof mutatedByKyverno>>;

  beforeAll(async () => {
    mutated = await mutatedByKyverno(
      ALL.map(({ policy }) => policy),
      ALL.map(({ given }) => given),
    );
  });

  test.each(ALL)('$name', ({ name, policy, given }) => {
    const real = objectsOf(mutated(name) ?? given)[0];
    expect(afterMutations(given, policy).object).toEqual(real);
  });
});
