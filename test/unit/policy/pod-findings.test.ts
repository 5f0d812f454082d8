// Where a policy's finding is shown, in which mode, and what is said when there is no answer.
import { describe, expect, test } from 'vitest';
import { analysed, rules, underlined } from '../../support/engine';
import { BARE_SPEC, deployment, namespace, pod, restrictedSpec } from '../../support/manifests';
import {
  admissionPolicy,
  denying,
  house,
  inContainers,
  inSpec,
  merging,
  patching,
  READ_ONLY,
  resultOf,
  under,
  validatingPolicy,
} from '../../support/pod-policies';
import { condition, cronJobOf, exception, pods, resources } from '../../support/policy-builders';

const V = 'policy-violation';
const THREE = {
  initContainers: [{ name: 'setup', image: 'other.test/setup:1' }],
  containers: [
    { name: 'proxy', image: 'other.test/proxy:1' },
    { name: 'web', image: 'corp.test/web:1' },
  ],
};
const ALL = '(object.spec.containers + object.spec.?initContainers.orValue([]))';
const OUTSIDE = [`${V}: other.test/setup:1`, `${V}: other.test/proxy:1`];
const LISTS = 'request.object.spec.[initContainers, containers][]';
const findingsOf = (...args: Parameters<typeof analysed>) => analysed(...args).findings;

describe('one token is underlined for each container at fault', () => {
  test.each([
    [
      'a pattern',
      house(inSpec({ initContainers: [{ image: 'corp.test/*' }], containers: [{ image: 'corp.test/*' }] })),
    ],
    ['a denial', house({ validate: denying(condition(`{{ ${LISTS}.image }}`, 'AnyNotIn', ['corp.test/*'])) })],
    [
      'a loop',
      house({
        validate: {
          foreach: [{ list: LISTS, ...denying(condition('{{ element.image }}', 'NotEquals', 'corp.test/*')) }],
        },
      }),
    ],
    [
      'a loop over texts',
      house({
        validate: {
          foreach: [{ list: `${LISTS}.image`, ...denying(condition('{{ element }}', 'NotEquals', 'corp.test/*')) }],
        },
      }),
    ],
    ['CEL that stops at the first', validatingPolicy(`${ALL}.all(c, c.image.startsWith('corp.test/'))`)],
    ['CEL that reads them all', admissionPolicy(`${ALL}.filter(c, !c.image.startsWith('corp.test/')).size() == 0`)],
  ])('by %s', (_, policy) => {
    for (const workload of [pod(THREE), deployment(THREE)])
      expect(underlined(workload, under(policy))).toEqual(OUTSIDE);
  });

  test('a missing field is shown on its nearest written parent', () => {
    expect(underlined(pod(), under(house(READ_ONLY)))).toEqual([`${V}: web`]);
    const policy = admissionPolicy('object.spec.containers.all(c, c.securityContext.readOnlyRootFilesystem)');
    expect(underlined(deployment(restrictedSpec()), under(policy))).toEqual([`${V}: securityContext`]);
  });

  test('a denial is shown on the condition that decided it', () => {
    const any = [
      condition('{{ request.object.spec.hostname }}', 'Equals', 'x'),
      condition('{{ request.object.kind }}', 'Equals', 'Job'),
    ];
    const policy = house({ validate: { deny: { conditions: { any } } } });
    expect(underlined(pod({ ...BARE_SPEC, hostname: 'x' }), under(policy))).toEqual([`${V}: x`]);
  });

  test('a comparison of whole probes is shown on a field that is written, and not on a default', () => {
    const probe = { httpGet: { port: 8080 } };
    const container = { ...BARE_SPEC.containers[0], livenessProbe: probe, readinessProbe: probe };
    const same = condition('{{ element.readinessProbe == element.livenessProbe }}', 'Equals', true);
    const policy = house({ validate: { foreach: [{ list: LISTS, ...denying(same) }] } });
    expect(underlined(pod({ containers: [container] }), under(policy))).toEqual([`${V}: 8080`]);
  });

  test('a container that a mutation has moved is still found', () => {
    const policy = house([
      merging({ containers: [{ name: 'first', image: 'corp.test/first:1' }] }),
      inContainers({ image: 'corp.test/*' }),
    ]);
    expect(underlined(pod(THREE), under(policy))).toEqual([OUTSIDE[1]]);
  });
});

test("the message is the policy's own, on one line with the container and its image, and the finding links to the rule", () => {
  const message = 'Pod {{ request.object.metadata.name }}\nmust be read-only';
  const policy = house({ validate: { ...READ_ONLY.validate, message } });
  expect(findingsOf(pod(), under(policy))).toMatchObject([
    {
      message: 'Container "web": Pod web must be read-only. Its image is web:1.',
      related: { file: '/project/policy.yaml', message: 'ClusterPolicy "house", rule "rule-0"' },
    },
  ]);
});

test.each([
  ['Audit', house(READ_ONLY, { validationFailureAction: 'Audit' }), 'audit'],
  ["the rule's own action", house({ validate: { ...READ_ONLY.validate, failureAction: 'Audit' } }), 'audit'],
  [
    "the policy's override",
    house(READ_ONLY, { validationFailureActionOverrides: [{ action: 'Audit', namespaces: ['sh*'] }] }),
    'audit',
  ],
  [
    "the rule's override",
    house({
      validate: {
        ...READ_ONLY.validate,
        failureAction: 'Audit',
        failureActionOverrides: [{ action: 'Enforce', namespaces: ['shop'] }],
      },
    }),
    'enforce',
  ],
  ['a variable', house(READ_ONLY, { validationFailureAction: '${ACTION}' }), 'assumed'],
  ['background scans alone', house(READ_ONLY, { admission: false }), 'audit'],
  ['Warn', admissionPolicy('false', {}, { validationActions: ['Warn'] }), 'audit'],
  ['Deny', validatingPolicy('false'), 'enforce'],
])('the mode follows from %s', (_, policy, mode) => {
  expect(findingsOf(pod(), under(policy)).map((finding) => finding.mode)).toEqual([mode]);
});

describe('an error in a rule', () => {
  const missing = { validate: denying(condition('{{ request.object.spec.absent }}', 'Equals', 1)) };

  test.each([
    [house(missing), 'fail'],
    [house(missing, { failurePolicy: 'Ignore' }), 'pass'],
    [house(patching({ op: 'replace', path: '/spec/absent', value: 1 }), { validationFailureAction: 'Audit' }), 'fail'],
    [admissionPolicy('object.spec.absent == 1'), 'fail'],
    [admissionPolicy('object.spec.absent == 1', { failurePolicy: 'Ignore' }), 'pass'],
    [admissionPolicy('true', { matchConditions: [{ name: 'a', expression: 'object.absent == 1' }] }), 'fail'],
    [
      house(
        { validate: { cel: { expressions: [{ expression: 'object.absent == 1' }] } } },
        { failurePolicy: 'Ignore' },
      ),
      'fail',
    ],
  ])('follows the failure policy %#', (policy, result) => {
    expect(resultOf(pod(), under(policy))).toBe(result);
  });
});

describe('what only the cluster knows', () => {
  const calling = (rule: object) => ({ context: [{ name: 'nodes', apiCall: { urlPath: '/api/v1/nodes' } }], ...rule });
  const fewNodes = calling({ validate: denying(condition('{{ length(nodes.items) }}', 'LessThan', 3)) });
  const byAdmins = { exclude: { any: [{ clusterRoles: ['admin'] }] } };

  test.each([
    ['an API call', house(fewNodes)],
    ['the sender', house({ ...byAdmins, ...READ_ONLY })],
    ['the authorizer', admissionPolicy("authorizer.group('').resource('pods').check('create').allowed()")],
    ['a function that Podmit lacks', validatingPolicy('math.ceil(1.5) == 2.0')],
    [
      'parameters that are not in the project',
      admissionPolicy(
        'params.ok == true',
        { paramKind: { apiVersion: 'acme.test/v1', kind: 'Limits' } },
        { paramRef: { name: 'a', parameterNotFoundAction: 'Deny' } },
      ),
    ],
    [
      'the labels of an unseen Namespace',
      house({ match: pods({ namespaceSelector: { matchLabels: { a: 'b' } } }), ...READ_ONLY }),
    ],
    ['an unset variable', house(inContainers({ image: '${REGISTRY}/*' }))],
    ['a reference', house(inSpec({ hostname: '$(./../subdomain)' }))],
    [
      'an expression that runs too long',
      admissionPolicy('lists.range(9000).all(a, lists.range(9000).all(b, a + b >= 0))'),
    ],
  ])('%s gives unknown, and a note that counts', (_, policy) => {
    expect(resultOf(pod(), under(policy))).toBe('unknown');
    expect(findingsOf(pod(), under(policy))).toMatchObject([
      { rule: 'policy-unsupported', severity: 'info', mode: 'enforce' },
    ]);
  });

  test('it does not matter where the pod passes either way, and spoils no other rule', () => {
    expect(resultOf(pod(), under(house({ ...byAdmins, ...inContainers({ image: 'web:*' }) })))).toBe('pass');
    expect(analysed(pod(), under(house([fewNodes, READ_ONLY]))).workloads[0]!.policies).toMatchObject([
      { rule: 'rule-1', result: 'fail' },
      { rule: 'rule-0', result: 'unknown' },
    ]);
  });

  test('a variable in the workload is neither a pass nor a failure', () => {
    const unfinished = pod({ containers: [{ name: 'web', image: '${IMAGE}' }] });
    for (const image of ['!*:latest', 'corp.test/*'])
      expect(resultOf(unfinished, under(house(inContainers({ image }))))).toBe('unknown');
  });

  test('in a patch, only what is spelled out is a finding', () => {
    const patch = deployment({ containers: [{ name: 'web', securityContext: { privileged: true } }] });
    const policy = house([READ_ONLY, inContainers({ securityContext: { privileged: false } })]);
    expect(underlined(patch, under(policy))).toEqual([`${V}: true`]);
  });

  test('without a namespace, a rule that depends on one is an assumption', () => {
    const judged = (match: object) =>
      findingsOf(pod(), under(house({ ...match, ...READ_ONLY }), { defaultNamespace: undefined }));
    expect(judged({})).toMatchObject([{ rule: V, mode: 'enforce' }]);
    expect(judged({ exclude: resources({ namespaces: ['kube-system'] }) })).toMatchObject([
      { rule: V, mode: 'assumed' },
    ]);
    expect(judged({ match: pods({ namespaces: ['prod'] }) })).toMatchObject([{ rule: 'policy-unsupported' }]);
  });
});

describe('mutation comes before Pod Security', () => {
  const restricted = (project: object) => under(project, { config: { level: 'restricted' } });
  const NON_ROOT = merging({ securityContext: { '+(runAsNonRoot)': true } });

  test('what it supplies is not missing', () => {
    expect(rules(deployment(), restricted(house(NON_ROOT)))).toEqual([
      'allow-privilege-escalation',
      'capabilities',
      'seccomp-profile',
    ]);
  });

  test('what it causes names the policy, and has no fix', () => {
    const injecting = house(
      merging({ containers: [{ name: 'agent', image: 'agent:1', securityContext: { privileged: true } }] }),
    );
    const found = findingsOf(deployment(restrictedSpec()), restricted(injecting));
    expect(found.map(({ rule }) => rule).sort()).toEqual(['allow-privilege-escalation', 'capabilities', 'privileged']);
    for (const finding of found)
      expect(finding).toMatchObject({ message: expect.stringContaining('"house"'), proposals: [] });
  });

  test('a validation that it breaks names it too', () => {
    const project = [house(merging({ hostname: 'x' }), {}, 'renamer'), house(inSpec({ 'X(hostname)': 'null' }))];
    expect(findingsOf(deployment(), under(project))).toMatchObject([{ message: expect.stringContaining('"renamer"') }]);
  });

  test('a setting that an unevaluated one mentions is only assumed to be missing', () => {
    const assign = {
      apiVersion: 'mutations.gatekeeper.sh/v1',
      kind: 'Assign',
      metadata: { name: 'a' },
      spec: {
        applyTo: [{ groups: [''], versions: ['v1'], kinds: ['Pod'] }],
        location: 'spec.securityContext.runAsNonRoot',
        parameters: { assign: { externalData: { provider: 'users' } } },
      },
    };
    const modes = findingsOf(pod(), restricted(assign)).map(({ rule, mode }) => `${rule} ${mode}`);
    expect(modes).toContain('policy-unsupported enforce');
    expect(modes.filter((one) => !one.endsWith('enforce'))).toEqual(['run-as-non-root assumed']);
  });
});

test('podSecurity gives the findings of Pod Security, once, in the stricter mode', () => {
  const policy = house({ validate: { podSecurity: { level: 'baseline' } } });
  const project = [policy, namespace('shop', { warn: 'baseline', enforce: 'privileged' })];
  const { findings, workloads } = analysed(deployment({ ...BARE_SPEC, hostPID: true }), under(project));
  expect(findings).toMatchObject([
    { rule: 'host-namespaces', mode: 'enforce', explanation: { outcome: expect.stringContaining('"house"') } },
  ]);
  expect(workloads).toMatchObject([{ checks: [], policies: [{ name: 'house', result: 'fail' }] }]);
});

describe('an exception', () => {
  const excepting = (kinds: string[], more: object = {}) =>
    exception({ exceptions: [{ policyName: 'house', ruleNames: ['*'] }], match: resources({ kinds }), ...more });

  test('must cover the Job between a CronJob and its Pod', () => {
    const judged = (kinds: string[]) => resultOf(cronJobOf('web:1'), under([house(READ_ONLY), excepting(kinds)]));
    expect([judged(['CronJob', 'Pod']), judged(['CronJob', 'Job', 'Pod'])]).toEqual(['fail', 'pass']);
  });

  test('with podSecurity excuses only those controls', () => {
    const project = [
      house({ validate: { podSecurity: { level: 'baseline' } } }),
      excepting(['Pod'], { podSecurity: [{ controlName: 'Sysctls' }] }),
    ];
    const spec = { ...BARE_SPEC, hostPID: true, securityContext: { sysctls: [{ name: 'vm.swappiness', value: '1' }] } };
    expect(
      analysed(pod(spec), under(project))
        .findings.map(({ rule, severity }) => `${rule} ${severity}`)
        .sort(),
    ).toEqual(['host-namespaces error', 'sysctls info']);
  });

  test('with images gives them to the expressions of a ValidatingPolicy', () => {
    const policy = validatingPolicy('object.spec.containers.all(c, c.image in exceptions.allowedImages)');
    const allowing = (image: string) =>
      exception(
        { policyRefs: [{ kind: 'ValidatingPolicy', name: 'house' }], images: [image] },
        'policies.kyverno.io/v1',
      );
    expect(['web:1', 'db:1'].map((image) => resultOf(pod(), under([policy, allowing(image)])))).toEqual([
      'pass',
      'fail',
    ]);
  });
});

test('a binding narrows its policy, and selects its parameters by label', () => {
  const limits = (name: string, most: number) => ({
    apiVersion: 'acme.test/v1',
    kind: 'Limits',
    metadata: { name, labels: { set: name } },
    most,
  });
  const judged = (binding: object) =>
    resultOf(
      pod(),
      under([
        ...admissionPolicy(
          'size(object.spec.containers) <= params.most',
          { paramKind: { apiVersion: 'acme.test/v1', kind: 'Limits' } },
          binding,
        ),
        limits('none', 0),
        limits('one', 1),
      ]),
    );
  const paramRef = (set: string) => ({ selector: { matchLabels: { set } }, parameterNotFoundAction: 'Deny' });
  expect(judged({ paramRef: paramRef('one') })).toBe('pass');
  expect(judged({ paramRef: paramRef('none') })).toBe('fail');
  expect(judged({ paramRef: paramRef('none'), matchResources: { objectSelector: { matchLabels: { a: 'b' } } } })).toBe(
    'pass',
  );
});

test.each([
  ['CEL', admissionPolicy('object.spec.containers.all(c,'), ['policy-invalid']],
  ['CEL in a rule', house({ validate: { cel: { expressions: [{ expression: '1 +' }] } } }), ['policy-invalid']],
  ['JMESPath', house({ validate: denying(condition('{{ request.object.spec.[ }}', 'Equals', 1)) }), ['policy-invalid']],
  [
    'a control',
    house({ validate: { podSecurity: { level: 'baseline', exclude: [{ controlName: 'Ports' }] } } }),
    ['policy-invalid'],
  ],
  ['a binding without its policy', admissionPolicy('true')[1]!, ['policy-unsupported']],
  [
    'another engine',
    { apiVersion: 'policies.kubewarden.io/v1', kind: 'AdmissionPolicy', metadata: { name: 'a' } },
    ['policy-unsupported'],
  ],
  [
    'a sender in a rule for another kind',
    house({ match: { any: [{ resources: { kinds: ['Secret'] }, roles: ['a'] }] }, validate: { deny: {} } }),
    [],
  ],
  [
    'an Audit rule that calls out',
    house(
      {
        context: [{ name: 'data', imageRegistry: { reference: 'a' } }],
        ...inSpec({ hostname: '{{ data.registry }}' }),
      },
      { validationFailureAction: 'Audit' },
    ),
    ['policy-audit-blocks', 'policy-unsupported'],
  ],
])('the policy itself is told about %s', (_, policy, expected) => {
  expect(rules(policy, under(policy))).toEqual(expected);
});
