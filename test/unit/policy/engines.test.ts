import { expect, test } from 'vitest';
import { isPolicyResource, POLICY_KINDS } from '../../../server/src/kubernetes/policy-kinds';
import { loadHandlers } from '../../../server/src/policy/engines';

test.each(Object.entries(POLICY_KINDS))('%s is handled once by its engine', async (_, kinds) => {
  const handlers = await loadHandlers([kinds.engine]);
  expect(handlers.filter((handler) => handler.kinds === kinds)).toHaveLength(1);
});

test.each([
  ['clusterpolicies.kyverno.io', true],
  ['namespacedimagevalidatingpolicies.policies.kyverno.io', true],
  ['validatingadmissionpolicybindings.admissionregistration.k8s.io', true],
  ['k8srequiredlabels.constraints.gatekeeper.sh', true],
  ['clusterimagepolicies.policy.sigstore.dev', true],
  ['trustroots.policy.sigstore.dev', false],
  ['cleanuppolicies.kyverno.io', false],
  ['policies.example.com', false],
  ['namespaces', false],
])('%s is a kind of policy: %s', (name, expected) => {
  expect(isPolicyResource(name)).toBe(expected);
});
