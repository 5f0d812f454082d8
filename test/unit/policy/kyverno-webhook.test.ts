import { describe, expect, it } from 'vitest';
import { analysed } from '../../support/engine';
import { house, READ_ONLY, resultOf, under, validatingPolicy } from '../../support/pod-policies';
import { deploymentOf, exception, podOf, pods, resources } from '../../support/policy-builders';

const IMAGE = 'corp.test/web:1';
const podIn = (namespace: string, labels?: object) => podOf(IMAGE, { namespace, labels });
const config = (data: object, name = 'kyverno') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'guard' },
  data,
});
const controller = (...args: string[]) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'admission', namespace: 'guard' },
  spec: {
    template: { spec: { containers: [{ name: 'kyverno', args, env: [{ name: 'INIT_CONFIG', value: 'settings' }] }] } },
  },
});
const reportOn = (project: object[]) => analysed(podIn('shop'), under(project)).workloads[0]!;
const modesUnder = (policy: object) => reportOn([policy]).policies.map(({ result, mode }) => `${result} ${mode}`);

describe('the requests that reach a policy', () => {
  const notIn = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['shop'] }] };
  const unlabelled = { matchExpressions: [{ key: 'spared', operator: 'DoesNotExist' }] };

  it.each([
    ['its own namespace, by default', [], podIn('kyverno'), 'unknown'],
    ['the namespace of its Deployment', [controller()], podIn('guard'), 'unknown'],
    ['no other then', [controller()], podIn('kyverno'), 'fail'],
    ['a filtered namespace', [config({ resourceFilters: '[Event,*,*] [*/*,sh*,*]' })], podIn('shop'), 'pass'],
    ['one that is not filtered', [config({ resourceFilters: '[Event,*,*]' })], podIn('kube-system'), 'fail'],
    [
      'a filter for subresources',
      [config({ resourceFilters: '[Pod/binding,*,*][Pod/?*,*,*]' })],
      podIn('shop'),
      'fail',
    ],
    ['a filtered name', [config({ resourceFilters: '[Pod,shop,web]' })], podIn('shop'), 'pass'],
    [
      'the Pod of a filtered controller',
      [config({ resourceFilters: '[Deployment,*,*]' })],
      deploymentOf(IMAGE),
      'fail',
    ],
    ['a variable', [config({ resourceFilters: '[*,${SPARED},*]' })], podIn('shop'), 'fail'],
    [
      'a namespace selector',
      [config({ webhooks: JSON.stringify({ namespaceSelector: notIn }) })],
      podIn('shop'),
      'pass',
    ],
    [
      'an object selector',
      [config({ webhooks: JSON.stringify([{ objectSelector: unlabelled }]) })],
      podIn('shop', { spared: 'always' }),
      'pass',
    ],
    [
      'the ConfigMap that it names',
      [controller(), config({ resourceFilters: '[*,shop,*]' }, 'settings')],
      podIn('shop'),
      'pass',
    ],
    ['no other ConfigMap', [controller(), config({ resourceFilters: '[*,shop,*]' })], podIn('shop'), 'fail'],
    [
      'two versions',
      [config({ resourceFilters: '[*,shop,*]' }), config({ resourceFilters: '[*,till,*]' })],
      podIn('shop'),
      'unknown',
    ],
  ])('%s', (_, settings, workload, expected) => {
    expect(resultOf(workload, under([house(READ_ONLY), ...settings]))).toBe(expected);
  });

  it("judges a Deployment's ReplicaSet only if that is seen not to be filtered", () => {
    const policy = house({ match: resources({ kinds: ['ReplicaSet'] }), validate: { deny: {} } });
    const resultWith = (...settings: object[]) => resultOf(deploymentOf(IMAGE), under([policy, ...settings]));
    expect(resultWith()).toBe('pass');
    expect(resultWith(config({ resourceFilters: '[ReplicaSet,*,*]' }))).toBe('pass');
    expect(resultWith(config({ resourceFilters: '[Event,*,*]' }))).toBe('fail');
  });
});

describe('exceptions', () => {
  const waiver = exception({ exceptions: [{ policyName: 'house', ruleNames: ['*'] }], match: pods() });
  const ON = '--enablePolicyException=true';

  it.each([
    [[], 'fail'],
    [['--enablePolicyException=false', '--exceptionNamespace=*'], 'fail'],
    [[ON], 'fail'],
    [[ON, '--exceptionNamespace=guard'], 'fail'],
    [[ON, '--exceptionNamespace=*'], 'pass'],
    [['--enablePolicyException', '--exceptionNamespace', 'kyverno'], 'pass'],
    [[ON, '--exceptionNamespace=$(OWN)'], 'unknown'],
  ])('under %j', (args, expected) => {
    expect(resultOf(podIn('shop'), under([house(READ_ONLY), waiver, controller(...args)]))).toBe(expected);
  });

  it('names the one that a pass depends on', () => {
    const project = [house(READ_ONLY), waiver];
    expect(reportOn(project).exceptions).toEqual([
      'PolicyException kyverno/waiver (if Kyverno has exceptions turned on)',
    ]);
    const seen = [...project, controller(ON, '--exceptionNamespace=*')];
    expect(reportOn(seen).exceptions).toEqual(['PolicyException kyverno/waiver']);
  });
});

describe('errors in a ValidatingPolicy', () => {
  const BROKEN = "object.metadata.labels.team != ''";
  const matchConditions = [{ name: 'team', expression: BROKEN }];

  it.each([
    [BROKEN, { failurePolicy: 'Ignore' }, ['fail enforce']],
    [BROKEN, { validationActions: ['Audit'] }, ['fail audit']],
    ['false', { failurePolicy: 'Ignore', matchConditions }, []],
    ['true', { validationActions: ['Audit'], matchConditions }, ['fail enforce']],
  ])('%s under %j', (expression, spec, expected) => {
    expect(modesUnder(validatingPolicy(expression, spec))).toEqual(expected);
  });
});

describe("a policy's override of a rule's action", () => {
  it.each([
    ['Enforce', 'Audit', 'shop', 'audit'],
    ['Enforce', 'Audit', 'till', 'enforce'],
    ['Audit', 'Enforce', 'shop', 'audit'],
  ])('%s with %s for %s', (failureAction, action, namespace, mode) => {
    const rule = { validate: { ...READ_ONLY.validate, failureAction } };
    const policy = house(rule, { validationFailureActionOverrides: [{ action, namespaces: [namespace] }] });
    expect(modesUnder(policy)).toEqual([`fail ${mode}`]);
  });
});
