import { expect, test } from 'vitest';
import { printSnapshot } from '../../server/src/project/cluster/snapshot';
import { podmit } from '../support/command';
import { folder } from '../support/folder';
import { by, clusterPolicy, exception, imagePolicy, keyEntry, podOf, pods } from '../support/policy-builders';
import { generateKey } from '../support/registry';

const inGuard = (apiVersion: string, kind: string, content: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'kyverno', namespace: 'guard' },
  ...content,
});
const controller = (...args: string[]) => {
  const container = { name: 'kyverno', args, env: [{ name: 'INIT_CONFIG', value: 'kyverno' }] };
  return inGuard('apps/v1', 'Deployment', { spec: { template: { spec: { containers: [container] } } } });
};
const snapshotOf = (...objects: object[]) =>
  printSnapshot({ serverVersion: 'v1.34', platform: 'kubernetes', unread: [], webhooks: [] }, objects as never);

const PROJECT = {
  'app.yaml': podOf('corp.test/web:1'),
  'policy.yaml': {
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata: { name: 'house' },
    spec: { rules: [{ name: 'none', match: pods(), validate: { failureAction: 'Enforce', deny: {} } }] },
  },
};
const EXCUSED = {
  ...PROJECT,
  'waiver.yaml': exception({ exceptions: [{ policyName: 'house', ruleNames: ['none'] }], match: pods() }),
};
const check = (files: Record<string, object | string>) => podmit(['check', 'app.yaml'], { cwd: folder(files) });

test('the summary names an exception, and says that Kyverno must have them on', async () => {
  const { code, stdout, stderr } = await check(EXCUSED);
  expect(code).toBe(0);
  expect(stdout + stderr).toContain(
    'Excused by: PolicyException kyverno/waiver (if Kyverno has exceptions turned on).',
  );
});

const { pem } = generateKey();

test.each([
  [
    clusterPolicy(by(keyEntry(pem))),
    exception({ exceptions: [{ policyName: 'signed', ruleNames: ['*'] }], match: pods() }),
  ],
  [
    imagePolicy(pem),
    exception({ policyRefs: [{ name: 'checked', kind: 'ImageValidatingPolicy' }] }, 'policies.kyverno.io/v1'),
  ],
])('it also names one that spares an image a $kind', async (policy, waiver) => {
  const { stdout, stderr } = await check({
    'app.yaml': podOf('127.0.0.1:1/web:1'),
    'policy.yaml': policy,
    'waiver.yaml': waiver,
  });
  expect(stdout + stderr).toContain('Excused by: PolicyException kyverno/waiver');
});

test.each([
  ['the project', { 'kyverno.yaml': controller() }],
  ['the snapshot', { '.podmit-cluster.yaml': snapshotOf(controller()) }],
])('an exception excuses nothing if the Deployment in %s has them off', async (_, files) => {
  expect((await check({ ...EXCUSED, ...files })).code).toBe(1);
});

test("the filters of the snapshot's ConfigMap apply", async () => {
  const config = inGuard('v1', 'ConfigMap', {
    data: { resourceFilters: '[*/*,shop,*]' },
    onlyKeys: ['resourceFilters'],
  });
  expect((await check(PROJECT)).code).toBe(1);
  expect((await check({ ...PROJECT, '.podmit-cluster.yaml': snapshotOf(controller(), config) })).code).toBe(0);
});

test('check says that an image under a ClusterImagePolicy is not verified', async () => {
  const policy = {
    apiVersion: 'policy.sigstore.dev/v1beta1',
    kind: 'ClusterImagePolicy',
    metadata: { name: 'ours' },
    spec: { images: [{ glob: '**' }], authorities: [{ key: { kms: 'awskms:///alias/release' } }] },
  };
  const { stdout, stderr } = await check({ ...PROJECT, 'policy.yaml': policy });
  expect(stdout + stderr).toContain('Not verified: 1 image.');
});
