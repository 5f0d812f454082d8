// What a dry run decides without a cluster. Its requests are tested against a real one in the integration suite.
import { expect, test } from 'vitest';
import { describeWebhooks } from '../../../server/src/project/cluster/snapshot';
import { addressOf } from '../../../server/src/project/cluster/kubectl';
import { evidentCluster } from '../../../server/src/service/dry-run/choose-cluster';
import { failedFor, whyNoVerdict } from '../../../server/src/service/dry-run/words';

test('whatever is not a read is a dry run', () => {
  const segments = ['api', 'v1', 'pods'];
  expect(addressOf({ method: 'GET', segments })).toBe('/api/v1/pods');
  for (const method of ['POST', 'PUT'] as const)
    expect(new URL(addressOf({ method, segments }), 'http://localhost').searchParams.getAll('dryRun')).toEqual(['All']);
});

test.each(['', '..', 'a/b', 'a?', 'a#', 'a%2f', '-a', 'a b', 'a\n'])('%j cannot stand in a path', (segment) => {
  expect(() => addressOf({ method: 'POST', segments: ['api', segment] })).toThrow('not checked');
});

test.each([
  ['prod', 'prod'],
  ['kind-prod', 'prod'],
  ['admin@prod', 'prod'],
  ['gke_shop_europe-west1_prod', 'prod'],
  ['arn:aws:eks:eu-west-1:1:cluster/lab', 'lab'],
  ['non-prod', undefined],
  ['pre_prod', undefined],
  ['prod-eu', undefined],
])('the context %s is the cluster %s', (context, expected) => {
  const kubectl = { context, clusterName: undefined, server: new URL('https://127.0.0.1') };
  expect(evidentCluster(kubectl, ['lab', 'prod', undefined], [])).toBe(expected);
});

test('a context that is named after one cluster and leads to another is not evident', () => {
  const kubectl = { context: 'lab', clusterName: 'prod', server: new URL('https://127.0.0.1') };
  expect(evidentCluster(kubectl, ['lab', 'prod'], [])).toBeUndefined();
});

test.each([
  ['BadRequest', 'admission webhook "a.example.test" does not support dry run', true],
  ['TooManyRequests', 'Too many requests, please try again later.', true],
  ['InternalError', 'Internal error occurred: etcdserver: request timed out', true],
  [
    'InternalError',
    'Internal error occurred: failed calling webhook "a.example.test": context deadline exceeded',
    false,
  ],
  ['Timeout', 'admission webhook "a.example.test" denied the request: the scan took too long', false],
])('%s: %s', (reason, message, isUnknown) => {
  expect(whyNoVerdict({ reason, message }) !== undefined).toBe(isUnknown);
});

test.each([
  ['AlreadyExists', 'pods "web-0" already exists', true],
  ['AlreadyExists', 'admission webhook "a.example.test" denied the request: that host is taken', false],
  ['Unauthorized', `pods "web" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'b' denied request: no`, false],
])('the reason %s counts only if the server gave it: %s', (reason, message, counts) => {
  expect(failedFor(reason, { reason, message })).toBe(counts);
});

test('the sentence on webhooks names the command that asks them', () => {
  const head = { webhooks: ['mutating injector'] };
  expect(describeWebhooks(head)).toContain('Run "podmit dry-run"');
  expect(describeWebhooks(head, true)).toContain('Run Dry Run in Cluster');
});
