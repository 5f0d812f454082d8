import { describe, expect, test } from 'vitest';
import { treatment } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  cronJobOf,
  deploymentOf,
  exception,
  keyEntry,
  pods,
  resources,
  type PolicyParts,
} from '../../support/policy-builders';
import { house, unsigned } from '../../support/policy-images';

const policy = (parts: PolicyParts) => clusterPolicy(by(keyEntry(house.pem)), parts);
const image = unsigned.reference;

describe('controllers', () => {
  const noAutogen = { annotations: { 'pod-policies.kyverno.io/autogen-controllers': 'none' } };

  test.each([
    ['Deployment', deploymentOf(image)],
    ['CronJob', cronJobOf(image)],
  ])('a rule for Pods covers a %s', async (_, resource) => {
    expect(await treatment(policy({}), resource)).toBe('enforce');
  });

  test('without autogen, the Pods are still refused', async () => {
    expect(await treatment(policy({ metadata: noAutogen }), deploymentOf(image))).toBe('enforce');
  });

  test("a selector for Pods is held to the template's labels", async () => {
    const project = policy({ rule: { match: pods({ selector: { matchLabels: { app: 'web' } } }) } });
    expect(await treatment(project, deploymentOf(image))).toBe('enforce');
    expect(await treatment(project, deploymentOf(image, { app: 'db' }))).toBe('not covered');
  });

  test('a rule for Deployments leaves a Pod alone', async () => {
    const project = policy({ rule: { match: resources({ kinds: ['Deployment'] }) } });
    expect([await treatment(project, deploymentOf(image)), await treatment(project, image)]).toEqual([
      'enforce',
      'not covered',
    ]);
  });

  test.each([
    ['only the rule', ['release'], {}, 'enforce'],
    ['only its copy', ['autogen-release'], {}, 'enforce'],
    ['both', ['release', 'autogen-*'], {}, 'not covered'],
    ['the rule, which has no copy', ['release'], noAutogen, 'not covered'],
  ])('an exception for a Deployment that names %s', async (_, ruleNames, metadata, expected) => {
    const match = resources({ kinds: ['Pod', 'Deployment'], names: ['web*'] });
    const waiver = exception({ exceptions: [{ policyName: 'signed', ruleNames }], match });
    expect(await treatment([policy({ metadata }), waiver], deploymentOf(image))).toBe(expected);
  });
});

describe('PolicyException', () => {
  const waiver = (policyName: string, more: object = {}) =>
    exception({ exceptions: [{ policyName, ruleNames: ['rel*'] }], match: pods(), ...more });
  const named = (name: string) => ({
    conditions: { all: [condition('{{ request.object.metadata.name }}', 'Equals', name)] },
  });

  test.each([
    ['fits', waiver('signed'), 'not covered'],
    ['is for another policy', waiver('other'), 'enforce'],
    ['is for another namespace', waiver('signed', { match: pods({ namespaces: ['bank'] }) }), 'enforce'],
    ['has a condition that holds', waiver('signed', named('web')), 'not covered'],
    ['has a condition that fails', waiver('signed', named('db')), 'enforce'],
    ['is for a role', waiver('signed', { match: { any: [{ roles: ['shop:deployer'] }] } }), 'unknown'],
  ])('that %s', async (_, resource, expected) => {
    expect(await treatment([policy({}), resource], image)).toBe(expected);
  });

  test('names a Policy with its namespace', async () => {
    const local = policy({ kind: 'Policy', metadata: { namespace: 'shop' } });
    expect(await treatment([local, waiver('shop/signed')], image)).toBe('not covered');
    expect(await treatment([local, waiver('signed')], image)).toBe('enforce');
  });
});
