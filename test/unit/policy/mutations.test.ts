// Mutating policies in CEL, Gatekeeper's mutators, the order of all mutations, and what is not evaluated.
import { describe, expect, test } from 'vitest';
import { analysed } from '../../support/engine';
import { BARE_SPEC, deployment, pod } from '../../support/manifests';
import { afterMutations, applying, mutatingAdmissionPolicy, mutatingPolicy } from '../../support/mutations';
import { house, inSpec, merging, resultOf, under } from '../../support/pod-policies';
import { exception, resourceRule } from '../../support/policy-builders';

const SPEC = {
  containers: [
    { name: 'app', image: 'corp.test/web:1', args: ['a', 'b'] },
    { name: 'proxy', image: 'proxy', securityContext: { runAsUser: 5 } },
  ],
};
const specUnder = (project: object) => afterMutations(pod(SPEC), project).pod.spec;
const blocking = (workload: object, project: object, level: 'baseline' | 'privileged' = 'privileged') =>
  analysed(workload, under(project, { config: { level } })).findings.filter(({ mode }) => mode === 'enforce');
const problemsIn = (policy: object) => analysed(policy, under(policy)).findings.map(({ rule }) => rule);

const mutator = (kind: string, location: string, parameters: object, name = 'a', spec: object = {}) => ({
  apiVersion: 'mutations.gatekeeper.sh/v1',
  kind,
  metadata: { name },
  spec: {
    ...(kind !== 'AssignMetadata' && { applyTo: [{ groups: [''], versions: ['v1'], kinds: ['Pod'] }] }),
    location,
    parameters,
    ...spec,
  },
});
const assign = (location: string, value: unknown, tests: Record<string, string> = {}, name?: string, spec?: object) => {
  const pathTests = Object.entries(tests).map(([subPath, condition]) => ({ subPath, condition }));
  return mutator('Assign', location, { assign: { value }, pathTests }, name, spec);
};

describe.each([
  ['MutatingPolicy', mutatingPolicy],
  ['MutatingAdmissionPolicy', mutatingAdmissionPolicy],
] as const)('a %s', (kind, policyOf) => {
  test('merges containers by name', () => {
    const policy = policyOf(applying('containers: [Object.spec.containers{name: "proxy", tty: true,}]'));
    expect(specUnder(policy).containers).toMatchObject([{ name: 'app' }, { image: 'proxy', tty: true }]);
  });

  test('leaves texts and comments that look like literals', () => {
    const policy = policyOf(applying('// Object{ it\'s\n hostname: true ? "Object{a: }" : {"a": "b"}.a'));
    expect(specUnder(policy).hostname).toBe('Object{a: }');
  });

  test('is named by a finding that it causes', () => {
    expect(blocking(deployment(), policyOf(applying('hostPID: true')), 'baseline')).toMatchObject([
      { rule: 'host-namespaces', message: expect.stringContaining(`${kind} "defaults"`) },
    ]);
  });

  test.each([
    applying('tolerations: [Object.spec.tolerations{operator: "Exists"}]'),
    '[JSONPatch{op: "add", path: "/spec/nodeSelector/disk", value: "ssd"}]',
    applying('hostname: object.spec.subdomain'),
  ])('refuses the pod for %s, unless it fails open', (expression) => {
    const judged = (failurePolicy: string) => resultOf(pod(), under(policyOf(expression, { failurePolicy })));
    expect([judged('Fail'), judged('Ignore')]).toEqual(['fail', 'pass']);
  });

  test('that needs the cluster is unknown only for what it matches', () => {
    const policy = policyOf(applying('hostname: request.userInfo.username'), {
      matchConditions: [{ name: 'backup', expression: "object.metadata.name == 'backup'" }],
    });
    const judged = (name: string) => resultOf(pod(BARE_SPEC, { name }), under(policy));
    expect([judged('backup'), judged('web')]).toEqual(['unknown', 'pass']);
  });

  test('shows a syntax error, and nothing otherwise', () => {
    expect(problemsIn(policyOf(applying('hostPID: true')))).toEqual([]);
    expect(problemsIn(policyOf(applying('hostPID: ')))).toEqual(['policy-invalid']);
  });
});

describe('a MutatingAdmissionPolicy', () => {
  test('does nothing without a binding', () => {
    expect(specUnder(mutatingAdmissionPolicy(applying('hostname: "a"'))[0]!).hostname).toBeUndefined();
  });

  test('reads its parameters', () => {
    const params = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'p' }, data: { host: 'till' } };
    const policy = mutatingAdmissionPolicy(
      applying('hostname: params.data.host'),
      { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } },
      { paramRef: { name: 'p', parameterNotFoundAction: 'Deny' } },
    );
    expect(specUnder([params, ...policy]).hostname).toBe('till');
  });

  test.each([
    ['Never', 'n2'],
    ['IfNeeded', 'n3'],
  ])('with reinvocationPolicy %s, beside a webhook that adds a container', (reinvocationPolicy, hostname) => {
    const counting = applying('hostname: "n" + string(object.spec.containers.size())');
    const injecting = house(merging({ containers: [{ name: 'new', image: 'new:1' }] }));
    expect(specUnder([injecting, ...mutatingAdmissionPolicy(counting, { reinvocationPolicy })]).hostname).toBe(
      hostname,
    );
  });
});

describe('a MutatingPolicy', () => {
  test('is copied to a controller, whose validation then passes', () => {
    const project = [mutatingPolicy(applying('hostname: "a"')), house(inSpec({ hostname: 'a' }))];
    expect(resultOf(deployment(), under(project))).toBe('pass');
  });

  test('whose copy fails on a controller says how to turn that off', () => {
    const LABEL = 'Object{metadata: Object.metadata{labels: {"team": "till"}}}';
    expect(blocking(deployment(), mutatingPolicy(LABEL))).toMatchObject([
      { message: expect.stringContaining('autogen') },
    ]);
    expect(blocking(deployment(), mutatingPolicy(LABEL, { autogen: { podControllers: { controllers: [] } } }))).toEqual(
      [],
    );
  });

  test('passes over what an exception names', () => {
    const excusing = exception(
      { policyRefs: [{ kind: 'MutatingPolicy', name: 'defaults' }] },
      'policies.kyverno.io/v1',
    );
    expect(specUnder([mutatingPolicy(applying('hostname: "a"')), excusing]).hostname).toBeUndefined();
  });

  test('for other objects changes no request', () => {
    const targetMatchConstraints = { resourceRules: [resourceRule('configmaps')] };
    expect(specUnder(mutatingPolicy(applying('hostname: "a"'), { targetMatchConstraints })).hostname).toBeUndefined();
  });
});

describe("Gatekeeper's mutators", () => {
  const USER = 'spec.containers[name: *].securityContext.runAsUser';
  const usersUnder = (policy: object) => specUnder(policy).containers.map((one) => one.securityContext?.runAsUser);

  test.each([
    ['no test', assign(USER, 9), [9, 9]],
    ['MustNotExist', assign(USER, 9, { [USER]: 'MustNotExist' }), [9, 5]],
    ['MustExist', assign(USER, 9, { 'spec.containers[name:*].securityContext': 'MustExist' }), [undefined, 9]],
    ['a name', assign(USER.replace('*', '"app"'), 9), [9, 5]],
    ['a new name', assign(USER.replace('*', 'new'), 9), [undefined, 5, 9]],
    ['a whole item', assign('spec.containers[name: proxy]', { name: 'proxy', image: 'a' }), [undefined, undefined]],
    ['another namespace', assign(USER, 9, {}, 'a', { match: { namespaces: ['other'] } }), [undefined, 5]],
  ])('Assign with %s', (_, policy, users) => {
    expect(usersUnder(policy)).toEqual(users);
  });

  test('a glob makes no list', () => {
    expect(specUnder(assign('spec.initContainers[name: *].tty', true))).not.toHaveProperty('initContainers');
  });

  test('AssignMetadata adds a label, and replaces none', () => {
    const labelling = (key: string) =>
      mutator('AssignMetadata', `metadata.labels."${key}"`, { assign: { fromMetadata: { field: 'namespace' } } }, key);
    const written = pod(SPEC, { name: 'web', labels: { team: 'till' } });
    const { labels } = afterMutations(written, [labelling('team'), labelling('a.test')]).pod.metadata;
    expect(labels).toEqual({ team: 'till', 'a.test': 'shop' });
  });

  test.each([
    [{ assignDomain: 'mirror.test' }, ['mirror.test/web:1', 'mirror.test/proxy']],
    [{ assignPath: 'a/b', assignTag: ':2' }, ['corp.test/a/b:2', 'a/b:2']],
  ])('AssignImage with %j', (parameters, images) => {
    const { containers } = specUnder(mutator('AssignImage', 'spec.containers[name:*].image', parameters));
    expect(containers.map(({ image }) => image)).toEqual(images);
  });

  test.each([
    [
      'merge',
      [
        ['a', 'b', 'c'],
        ['b', 'c'],
      ],
    ],
    ['prune', [['a'], undefined]],
  ])('ModifySet can %s', (operation, lists) => {
    const policy = mutator('ModifySet', 'spec.containers[name: *].args', {
      operation,
      values: { fromList: ['b', 'c'] },
    });
    expect(specUnder(policy).containers.map(({ args }) => args)).toEqual(lists);
  });

  test('run by name, and until nothing changes', () => {
    expect(usersUnder([assign(USER, 2, {}, 'b'), assign(USER, 1, {}, 'a')])).toEqual([2, 2]);
    const injecting = assign('spec.containers[name: new].image', 'new:1', {}, 'b');
    expect(usersUnder([assign(USER, 1, {}, 'a'), injecting])).toEqual([1, 1, 1]);
  });

  test.each([
    assign('spec.containers[name].image', 'a'),
    assign('metadata.labels.a', 'b'),
    assign('spec.containers[name: a]', { name: 'b' }),
    assign(USER, 1, { 'spec.volumes': 'MustExist' }),
    assign(USER, 1, { spec: 'MustBe' }),
    mutator('AssignImage', 'spec.containers[name:*].image', { assignTag: 'latest' }),
  ])('a mistake is shown on the mutator %#', (policy) => {
    expect(problemsIn(policy)).toEqual(['policy-invalid']);
  });
});

describe('policies that mutate in no fixed order', () => {
  const defaulting = (...names: string[]) =>
    names.map((name, index) => house(merging({ '+(hostname)': name }), {}, `policy-${index}`));
  const NOT_BAD = house(inSpec({ hostname: '!bad' }));

  test.each([
    ['good bad', 'unknown'],
    ['bad good', 'unknown'],
    ['good bad good', 'unknown'],
    ['good fine', 'pass'],
    ['bad bad', 'fail'],
  ])('with the defaults %s give %s', (names, result) => {
    for (const workload of [pod(), deployment()]) {
      expect(resultOf(workload, under([...defaulting(...names.split(' ')), NOT_BAD]))).toBe(result);
    }
  });

  test('leave Pod Security unknown too', () => {
    const project = [true, false].map((hostPID, index) => house(merging({ hostPID }), {}, `policy-${index}`));
    expect(blocking(pod(), project, 'baseline')).toMatchObject([
      { rule: 'policy-unsupported', message: expect.stringContaining('order') },
    ]);
  });
});

describe('a policy of Kubewarden', () => {
  const kubewarden = (spec: object, kind = 'ClusterAdmissionPolicy') => ({
    apiVersion: 'policies.kubewarden.io/v1',
    kind,
    metadata: { name: 'p', namespace: 'other' },
    spec: { module: 'registry://policies.test/p:1', rules: [resourceRule('pods')], ...spec },
  });

  test.each([
    ['all pods', kubewarden({}), 'unknown'],
    ['another kind', kubewarden({ rules: [resourceRule('services')] }), 'pass'],
    ['other labels', kubewarden({ objectSelector: { matchLabels: { app: 'backup' } } }), 'pass'],
    ['other names', kubewarden({ matchConditions: [{ expression: "object.metadata.name == 'backup'" }] }), 'pass'],
    ['another namespace', kubewarden({}, 'AdmissionPolicy'), 'pass'],
  ])('for %s', (_, policy, result) => {
    expect(resultOf(deployment(), under(policy))).toBe(result);
  });

  test('that only monitors holds nothing up', () => {
    expect(blocking(pod(), kubewarden({}))).toMatchObject([{ rule: 'policy-unsupported' }]);
    expect(blocking(pod(), kubewarden({ mode: 'monitor' }))).toEqual([]);
  });
});
