// The API server refuses a request for an error in an audit annotation, even under a binding that only warns.
import { expect, test } from 'vitest';
import { analysed } from '../../support/engine';
import { BARE_SPEC, pod } from '../../support/manifests';
import { admissionPolicy, resultOf, under } from '../../support/pod-policies';

const POD = pod(BARE_SPEC, { namespace: 'shop', labels: { app: 'web' } });
const annotating = (valueExpression: string, spec: object = {}) =>
  admissionPolicy(
    'true',
    { auditAnnotations: [{ key: 'a', valueExpression }], ...spec },
    { validationActions: ['Warn'] },
  );
const OF_NAMESPACE = 'string(namespaceObject.metadata.labels.team)';

test.each([
  ['string(object.metadata.labels.app)', 'pass'],
  ['string(object.metadata.labels.team)', 'fail'],
  [OF_NAMESPACE, 'unknown'],
  ["request.userInfo.username + ' made ' + request.name", 'pass'],
  ["request.userInfo.groups.join(',')", 'pass'],
  ['request.userInfo.groups[1]', 'unknown'],
  ["request.userInfo.extra['team'][0]", 'unknown'],
])('%s gives %s', (expression, result) => {
  expect(resultOf(POD, under(annotating(expression)))).toBe(result);
  expect(resultOf(POD, under(annotating(expression, { failurePolicy: 'Ignore' })))).toBe('pass');
});

test('one that cannot be evaluated leaves a note on the workload', () => {
  expect(analysed(POD, under(annotating(OF_NAMESPACE))).findings).toMatchObject([
    { rule: 'policy-unsupported', mode: 'enforce', message: expect.stringContaining('auditAnnotations') },
  ]);
});

test('an error is unknown where the conditions are', () => {
  const matchConditions = [{ name: 'who', expression: "request.userInfo.username != 'admin'" }];
  expect(resultOf(POD, under(annotating('string(object.metadata.labels.team)', { matchConditions })))).toBe('unknown');
});
