// ValidatingAdmissionPolicies and the API server's defaults, against a real API server.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { pluralOf } from '../../server/src/kubernetes/kinds';
import { analysed } from '../support/engine';
import { namespace, pod } from '../support/manifests';
import { admissionPolicy, objectsOf, resultOf, under } from '../support/pod-policies';
import { resourceRule } from '../support/policy-builders';
import { ACCEPTED, REFUSED } from '../support/policy-mistakes';
import { PODS, WORKLOADS } from '../support/policy-workloads';
import { dryRun, install } from './cluster/admission-policies';
import { startApiServer, type ApiServer } from './cluster/api-server';

const each = (check: string) => `object.spec.containers.all(c, ${check})`;
const NAMES = 'object.spec.containers.map(c, c.name)';
const LABELS = 'object.metadata.?labels.orValue({})';

const EXPRESSIONS = [
  each('c.securityContext.readOnlyRootFilesystem'),
  each("c.imagePullPolicy == 'IfNotPresent'"),
  each("c.resources.?limits.?memory.orValue('512Mi') == '512Mi'"),
  each("quantity(c.resources.requests.memory).add(quantity('512Mi')).compareTo(quantity('1Gi')) == 0"),
  each("quantity(c.resources.?limits.?cpu.orValue('1')) == quantity('500m')"),
  each("semver(c.image.split(':')[1], true).isGreaterThan(semver('1.2.0'))"),
  each("url('https://' + c.image).getHost() == 'corp.test' && url('/' + c.name).getEscapedPath() != '/agent'"),
  each("c.image.findAll('[0-9]+').size() == 3 || c.image.replace('/', '-', 1).charAt(0) == 'n'"),
  each("'%s:%d'.format([c.name, 1]) == 'app:1'"),
  each('has(c.ports[0].name)'),
  each('c.?ports.optMap(ports, ports[0].containerPort).orValue(0) > 1024'),
  each('c.?securityContext.optFlatMap(context, context.?privileged).hasValue()'),
  each("dyn(c.name) > 1 || c.name == 'app'"),
  `${NAMES}.isSorted() && ${NAMES}.indexOf('app') == 0`,
  `${NAMES}.max() == 'proxy' && sets.intersects(${NAMES}, ['app'])`,
  "object.spec.containers.exists(i, c, i == 1 && c.name == 'proxy')",
  `${LABELS}.transformList(key, value, key != 'app', value) == ['shop']`,
  `${LABELS}.transformMap(key, value, value + '!').exists_one(key, value, value == 'web!')`,
  `${LABELS}.transformMapEntry(key, value, { value: key }).?web.hasValue()`,
  'has(object.spec.volumes) && has(object.spec.volumes[0].emptyDir)',
  'has(object.spec.hostNetwork) || has(object.spec.hostPID)',
  each('c.image.startsWith(params.data.registry)'),
];

const PARAMS = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'limits', namespace: 'shop' },
  data: { registry: 'corp.test/' },
};

/** Each binding only warns, so that one request gets the verdicts of all. */
const POLICIES = EXPRESSIONS.map((expression, index) =>
  admissionPolicy(
    expression,
    { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' }, matchConstraints: { resourceRules: [resourceRule('pods')] } },
    { validationActions: ['Warn'], paramRef: { name: 'limits', parameterNotFoundAction: 'Deny' } },
    `policy-${index}`,
  ),
);

let server: ApiServer;
const warningsByPod = new Map<string, string>();

const create = (object: { apiVersion: string; kind: string }) => dryRun(server, object);

beforeAll(async () => {
  server = await startApiServer();
  await server.succeed('/api/v1/namespaces', JSON.stringify(namespace('shop')));
  await server.succeed('/api/v1/namespaces/shop/configmaps', JSON.stringify(PARAMS));
  await install(server, POLICIES);
  for (const one of PODS) warningsByPod.set(one.metadata.name, (await create(one)).warnings);
});
afterAll(() => server?.stop());

test.each(EXPRESSIONS.map((expression, index) => [expression, index] as const))(
  'the verdicts agree on %s',
  (_, index) => {
    const context = under([...POLICIES[index]!, PARAMS]);
    const real = PODS.map((one) =>
      warningsByPod.get(one.metadata.name)!.includes(`'policy-${index}'`) ? 'fail' : 'pass',
    );
    expect(PODS.map((one) => resultOf(one, context))).toEqual(real);
    expect(new Set(real)).toEqual(new Set(['pass', 'fail']));
  },
);

test.each(WORKLOADS.map((workload) => [workload.metadata.name, workload] as const))(
  '%s gets the same defaults',
  async (_, workload) => {
    const [{ spec }] = objectsOf(workload) as unknown as [{ spec: Record<string, unknown> }];
    const { spec: stored } = JSON.parse((await create(workload)).body);
    // These come from admission plugins, or from the registry after admission. This server gives no account.
    const { priority: _a, preemptionPolicy: _b, tolerations: _c, ...real } = stored;
    if (workload.kind === 'Pod')
      Object.assign(real, { serviceAccount: spec.serviceAccount, serviceAccountName: spec.serviceAccountName });
    if (workload.kind === 'Job') {
      delete real.selector;
      real.template.metadata.labels = (spec as typeof real).template.metadata.labels;
    }
    expect(spec).toEqual(real);
  },
);

async function refusalsOf(resources: object[]) {
  const answers = resources.map((resource) => {
    const plural = pluralOf((resource as { kind: string }).kind);
    const url = `/apis/admissionregistration.k8s.io/v1/${plural}?dryRun=All&fieldValidation=Strict`;
    return server.request(url, JSON.stringify(resource));
  });
  return (await Promise.all(answers)).filter(({ status }) => status !== 201).map(({ body }) => body);
}

test.each(ACCEPTED)('the server takes a policy with %s', async (_, resources) => {
  expect(await refusalsOf(resources)).toEqual([]);
});

test.each(REFUSED)('the server refuses a policy with %s', async (_, resources) => {
  expect(await refusalsOf(resources)).toHaveLength(1);
});

test('an error in an audit annotation denies, even under a binding that only warns', async () => {
  const auditAnnotations = [{ key: 'team', valueExpression: 'string(object.metadata.labels.team)' }];
  const matchConditions = [{ name: 'own', expression: "object.metadata.name == 'annotated'" }];
  const policy = admissionPolicy(
    'true',
    { auditAnnotations, matchConditions },
    { validationActions: ['Warn'] },
    'team',
  );
  const annotated = pod(undefined, { name: 'annotated' });
  await server.succeed('/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies', JSON.stringify(policy[0]));
  await server.succeed(
    '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings',
    JSON.stringify(policy[1]),
  );
  await expect.poll(async () => (await create(annotated)).body, { timeout: 30_000 }).toContain('denied request');
  expect(analysed(annotated, under(policy)).findings).toMatchObject([{ rule: 'policy-violation', mode: 'enforce' }]);
});
