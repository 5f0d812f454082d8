// Policies for pods, against the real Kyverno CLI.
import { beforeAll, expect, test } from 'vitest';
import { sendThrough } from '../../server/src/kubernetes/admission-request';
import { analysed } from '../support/engine';
import {
  denying,
  house,
  inContainers,
  inSpec,
  merging,
  objectsOf,
  patching,
  READ_ONLY,
  resultOf,
  under,
  validatingPolicy,
} from '../support/pod-policies';
import { condition, exception, pods, resources } from '../support/policy-builders';
import { PODS, WORKLOADS } from '../support/policy-workloads';
import { mutatedByKyverno, refusedByKyverno } from './cluster/kyverno';

const CONTAINERS = 'request.object.spec.containers';
const ALL_CONTAINERS = 'request.object.spec.[initContainers, containers][]';
const eachOf = (list: string, check: object) => ({ validate: { foreach: [{ list, ...check }] } });
const standard = (level: string, ...exclude: object[]) => ({
  validate: { podSecurity: { level, version: 'latest', exclude } },
});

const RULES: Record<string, object> = {
  plain: READ_ONLY,
  'quoted-boolean': inContainers({ '=(securityContext)': { '=(privileged)': 'false' } }),
  wildcard: inContainers({ image: 'corp.test/* | quay.io/*' }),
  'not-and': inContainers({ image: '*:* & !*:latest' }),
  quantity: inContainers({ resources: { limits: { memory: '<=1Gi' } } }),
  range: inContainers({ '=(ports)': [{ containerPort: '1024-65535' }] }),
  'outside-range': inContainers({ '=(ports)': [{ containerPort: '1!-1023' }] }),
  'absent-is-zero': inSpec({ securityContext: { runAsUser: '<500' } }),
  'null-pattern': inSpec({ hostPID: null }),
  negation: inSpec({ '=(volumes)': [{ 'X(hostPath)': 'null' }] }),
  existence: inSpec({ '^(containers)': [{ name: 'proxy' }] }),
  condition: inContainers({ '(image)': '*:latest', securityContext: { readOnlyRootFilesystem: true } }),
  'nested-condition': inSpec({ '=(volumes)': [{ '(hostPath)': { path: '/var/*' }, name: 'host-*' }] }),
  global: inSpec({ containers: [{ '<(image)': 'quay.io/*' }], securityContext: { runAsNonRoot: true } }),
  'list-of-scalars': inContainers({ securityContext: { capabilities: { drop: ['ALL'] } } }),
  'wildcard-key': { validate: { pattern: { metadata: { labels: { 'team.test/*': '?*' } } } } },
  'any-pattern': {
    validate: {
      anyPattern: [
        {
          spec: {
            securityContext: { runAsUser: '>0' },
            '=(initContainers)': [{ '=(securityContext)': { '=(runAsUser)': '>0' } }],
          },
        },
        { spec: { '(hostPID)': true, serviceAccountName: 'agent' } },
      ],
    },
  },
  variable: inContainers({ name: '{{ request.object.metadata.labels.app || `"app"` }}' }),
  deny: { validate: denying(condition(`{{ ${CONTAINERS}[].image }}`, 'AnyNotIn', ['corp.test/*'])) },
  'missing-key': { validate: denying(condition('{{ request.object.spec.hostPID }}', 'Equals', false)) },
  'stops-before-error': {
    validate: denying(
      condition(`{{ length(${CONTAINERS}) }}`, 'GreaterThan', 1),
      condition('{{ request.object.spec.absent }}', 'Equals', 1),
    ),
  },
  'template-has-no-name': { validate: denying(condition('{{ request.object.metadata.name }}', 'Equals', 'agent')) },
  precondition: {
    preconditions: { all: [condition('{{ request.object.metadata.labels.app || `""` }}', 'Equals', 'web')] },
    ...READ_ONLY,
  },
  context: {
    context: [{ name: 'count', variable: { jmesPath: `length(${ALL_CONTAINERS})` } }],
    validate: denying(condition('{{ count }}', 'GreaterThan', 2)),
  },
  images: { validate: denying(condition('{{ images.containers.*.registry }}', 'AnyIn', ['docker.io'])) },
  'loop-pattern': eachOf(ALL_CONTAINERS, { pattern: { image: '!*:latest' } }),
  'loop-over-nothing': eachOf('request.object.spec.initContainers', { deny: {} }),
  'loop-over-texts': eachOf(`${CONTAINERS}[].image`, denying(condition('{{ element }}', 'Equals', 'quay.io/*'))),
  'nested-loop': eachOf(CONTAINERS, {
    foreach: [
      {
        list: 'element.ports',
        ...denying(
          condition('{{ element.containerPort }}', 'LessThan', 1024),
          condition('{{ element0.name }}', 'Equals', 'proxy'),
        ),
      },
    ],
  }),
  'named-rule': { match: pods({ names: ['mixed*'] }), ...READ_ONLY },
  'for-controllers': {
    match: resources({ kinds: ['Deployment', 'Job'] }),
    ...inSpec({ template: { spec: { '=(hostPID)': false } } }),
  },
  excluded: { exclude: pods({ selector: { matchLabels: { app: 'agent' } } }), ...READ_ONLY },
  cel: {
    validate: {
      cel: { expressions: [{ expression: 'object.spec.containers.all(c, c.securityContext.readOnlyRootFilesystem)' }] },
    },
  },
  baseline: standard('baseline'),
  restricted: standard('restricted'),
  'pod-exclusion': standard(
    'baseline',
    { controlName: 'Host Namespaces' },
    { controlName: 'HostPath Volumes' },
    { controlName: 'Privileged Containers', images: ['corp.test/*'] },
  ),
  'value-exclusion': standard(
    'baseline',
    { controlName: 'Host Ports', images: ['*'] },
    {
      controlName: 'Capabilities',
      images: ['quay.io/*'],
      restrictedField: 'spec.containers[*].securityContext.capabilities.add',
      values: ['NET_*'],
    },
  ),
  'missing-exclusion': standard(
    'restricted',
    ...['Seccomp', 'Running as Non-root'].flatMap((controlName) => [{ controlName }, { controlName, images: ['*'] }]),
    ...['Capabilities', 'Privilege Escalation'].map((controlName) => ({
      controlName,
      images: ['nginx', 'quay.io/*:1'],
    })),
  ),
};

const EXPRESSIONS: Record<string, string> = {
  optional: 'object.spec.containers.all(c, c.?securityContext.?readOnlyRootFilesystem.orValue(false))',
  error: "object.metadata.labels.app == 'web'",
  'not-rewritten': "object.?metadata.?labels.?app.orValue('') == 'web'",
  sorted: "['sixth', string(object.spec.containers[0].image)].sortBy(text, size(text) * -1)[0] == 'sixth'",
  'plain-or-value': "object.spec.containers.all(c, c.name.orValue('') == 'app')",
  image: "object.spec.containers.all(c, image(c.image).registry() == 'corp.test')",
};

const POLICIES = [
  ...Object.entries(RULES).map(([name, rule]) => house(rule, {}, name)),
  ...Object.entries(EXPRESSIONS).map(([name, expression]) => validatingPolicy(expression, {}, `cel-${name}`)),
  house(READ_ONLY, {}, 'excepted'),
];
const EXCEPTION = exception({
  exceptions: [{ policyName: 'excepted', ruleNames: ['rule-0', 'autogen-rule-0'] }],
  match: resources({ kinds: ['Pod', 'Deployment', 'CronJob'], names: ['bare*'] }),
});

let refusedBy: (policy: string) => string[];
beforeAll(async () => {
  // The CLI neither makes a controller's Pod nor fills in defaults.
  refusedBy = await refusedByKyverno([...POLICIES, EXCEPTION], WORKLOADS.flatMap(objectsOf));
});

test.each(POLICIES.map((policy) => [policy.metadata.name, policy] as const))(
  'the verdicts agree on %s',
  (name, policy) => {
    const context = under([policy, EXCEPTION]);
    const refused = new Set(refusedBy(name));
    const verdicts = (judge: (workload: object) => string) =>
      Object.fromEntries(WORKLOADS.map((workload) => [workload.metadata.name, judge(workload)]));
    const real = verdicts((workload) =>
      objectsOf(workload).some(({ metadata }) => refused.has(metadata.name)) ? 'fail' : 'pass',
    );
    expect(verdicts((workload) => resultOf(workload, context))).toEqual(real);
    expect(new Set(Object.values(real))).toEqual(new Set(['pass', 'fail']));
  },
);

const forEach = (list: string, mutation: object) => ({ mutate: { foreach: [{ list, ...mutation }] } });

test.each<[string, object]>([
  [
    'additions',
    merging({
      '+(hostUsers)': false,
      securityContext: { '+(runAsUser)': 5, '+(seccompProfile)': { type: 'Unconfined' } },
    }),
  ],
  [
    'an addition to each container',
    merging({ containers: [{ '(name)': '*', securityContext: { '+(allowPrivilegeEscalation)': false } }] }),
  ],
  ['a condition in a list', merging({ containers: [{ '(image)': 'quay.io/*', imagePullPolicy: 'Never' }] })],
  ['a condition in a map', merging({ '(hostPID)': true, priorityClassName: 'node' })],
  ['a global condition', merging({ containers: [{ '<(image)': 'quay.io/*' }], imagePullSecrets: [{ name: 'quay' }] })],
  ['a list that is not there', merging({ initContainers: [{ '(name)': '*', securityContext: { runAsUser: 7 } }] })],
  [
    'a new item',
    merging({
      containers: [{ name: 'sidecar', image: 'corp.test/sidecar:1' }],
      volumes: [{ name: 'scratch', emptyDir: { medium: 'Memory' } }],
    }),
  ],
  [
    'a list of scalars',
    merging({ containers: [{ '(name)': 'proxy', securityContext: { capabilities: { add: ['CHOWN'] } } }] }),
  ],
  ['a null', merging({ hostPID: null })],
  [
    'a variable in a key',
    { mutate: { patchStrategicMerge: { metadata: { labels: { 'of-{{request.object.metadata.name}}': 'shop' } } } } },
  ],
  [
    'a JSON patch',
    patching(
      { op: 'add', path: '/spec/tolerations/-', value: { key: 'spot' } },
      { op: 'add', path: '/metadata/annotations/a.test~1b', value: 'c' },
      { op: 'remove', path: '/spec/hostPID' },
      { op: 'replace', path: '/spec/containers/-1/imagePullPolicy', value: 'Never' },
    ),
  ],
  [
    'a loop of merges',
    forEach(CONTAINERS, {
      preconditions: { all: [condition('{{ element.image }}', 'NotEquals', 'corp.test/*')] },
      patchStrategicMerge: {
        spec: {
          containers: [
            { name: '{{ element.name }}', image: 'mirror.test/{{ images.containers."{{ element.name }}".path }}' },
          ],
        },
      },
    }),
  ],
  [
    'a loop of additions',
    forEach(`${CONTAINERS}[]`, {
      patchStrategicMerge: {
        spec: {
          containers: [{ '(name)': '{{ element.name }}', securityContext: { '+(allowPrivilegeEscalation)': false } }],
        },
      },
    }),
  ],
  [
    'a loop of patches',
    forEach(CONTAINERS, {
      patchesJson6902:
        '- op: add\n  path: /spec/containers/{{ elementIndex }}/workingDir\n  value: /{{ element.name }}',
    }),
  ],
])('the mutated pods agree for %s', async (_, rule) => {
  const policy = house(rule);
  const before = PODS.flatMap(objectsOf);
  const changed = await mutatedByKyverno(policy, before);
  // The API server fills in the defaults again after a mutation.
  const real = before.map((pod) => objectsOf(changed(pod.metadata.name) ?? pod)[0]);

  const { policies } = under(policy);
  const ours = before.map((pod) => {
    const { workload } = analysed(pod).workloads[0]!;
    const applied = { resource: workload.resource, namespace: 'shop', definitions: [] };
    const { mutate, report } = policies!.pluginsFor(workload, applied)!;
    sendThrough([mutate], workload, applied);
    return report().mutatedPod?.spec.parent!.toData() ?? pod;
  });
  expect(ours).toEqual(real);
  expect(real).not.toEqual(before);
});
