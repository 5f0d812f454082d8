import { expect, test } from 'vitest';
import { analysed, rules } from '../../support/engine';

const custom = (apiVersion: string, kind: string, spec: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'x' },
  spec,
});
const privileged = [{ name: 'tune', securityContext: { privileged: true } }];
const enforced = { flags: { level: 'restricted' } } as const;

test.each([
  [
    'elasticsearch.k8s.elastic.co/v1',
    'Elasticsearch',
    { nodeSets: [{ name: 'hot', podTemplate: { spec: { initContainers: privileged } } }] },
    ['privileged'],
  ],
  [
    'example.com/v1',
    'Pager',
    { hostNetwork: true, securityContext: { runAsUser: 0 }, containers: privileged },
    ['host-namespaces', 'privileged', 'run-as-user'],
  ],
  [
    'example.com/v1',
    'Collector',
    {
      securityContext: { capabilities: { add: ['SYS_PTRACE'] } },
      podSecurityContext: { runAsUser: 0 },
      additionalContainers: privileged,
      volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }],
    },
    ['capabilities', 'privileged', 'run-as-user', 'volume-types'],
  ],
  [
    'example.com/v1',
    'Dashboard',
    { deployment: { spec: { template: { spec: { containers: privileged } } } } },
    ['privileged'],
  ],
  [
    'sparkoperator.k8s.io/v1beta2',
    'SparkApplication',
    { driver: { securityContext: { privileged: true } } },
    ['privileged'],
  ],
  ['example.com/v1', 'Agent', { node: { containerSecurityContext: { privileged: true } } }, ['privileged']],
])('%s %s has its bad values found, as assumptions', (apiVersion, kind, spec, expected) => {
  const { findings: all, workloads } = analysed(custom(apiVersion, kind, spec), enforced);
  const findings = all.filter(({ rule }) => rule !== 'operator-pod');
  expect(all).toHaveLength(findings.length + 1);
  expect(findings.map(({ rule }) => rule).sort()).toEqual(expected);
  expect(new Set(findings.map(({ mode }) => mode))).toEqual(new Set(['assumed']));
  expect(workloads).toMatchObject([{ complete: false }]);
});

test('nothing is missing, misplaced or invalid in an unknown kind, and its images are found', () => {
  const spec = { image: 'main:1', securityContext: { enabled: 'yes' }, containers: [{ name: 'c', image: 'side:1' }] };
  const { findings, images } = analysed(custom('example.com/v1', 'Cache', spec));
  expect(findings).toEqual([]);
  expect(images.map(({ use }) => use.text)).toEqual(['main:1', 'side:1']);
});

test.each([
  ['policy/v1beta1', 'PodSecurityPolicy', { hostNetwork: true }],
  ['constraints.gatekeeper.sh/v1beta1', 'K8sPSPHostNetworkingPorts', { parameters: { hostNetwork: true } }],
  ['chainsaw.kyverno.io/v1alpha1', 'Test', { steps: [{ resource: { spec: { containers: privileged } } }] }],
  ['admissionregistration.k8s.io/v1', 'Future', { patch: { containers: privileged } }],
  ['helm.toolkit.fluxcd.io/v2', 'HelmRelease', { values: { hostNetwork: true } }],
  ['example.com/v1', 'Scaler', { containers: [{ name: 'c', maxCpu: 2 }] }],
])('%s %s only describes pods', (apiVersion, kind, spec) => {
  expect(analysed(custom(apiVersion, kind, spec)).workloads).toEqual([]);
});

test('what aliases repeat is searched once', () => {
  const levels = Array.from({ length: 12 }, (_, n) => `  l${n + 1}: &l${n + 1} [*l${n}, *l${n}]\n`).join('');
  const text = `apiVersion: example.com/v1\nkind: Agent\nspec:\n  l0: &l0 { hostPID: true }\n${levels}`;
  expect(rules(text)).toEqual(['host-namespaces']);
});
