import type { Rule } from './rule';

const example = (key: string): string => `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: demand-signatures
spec:
  rules:
    - name: release-key
      match:
        any:
          - resources:
              kinds: [Pod]
      verifyImages:
        - imageReferences: ["registry.example.com/shop/*"]
          failureAction: Enforce
          attestors:
            - entries:
                - keys:
                    ${key}
`;

export const policyUnsupported: Rule = {
  id: 'policy-unsupported',
  group: 'Policies',
  summary: 'Podmit cannot evaluate this part of a Kyverno policy, so it cannot judge the images that depend on it.',
  details: `Some of a policy can only be answered in the cluster: a key in a key management service, a Secret or
ConfigMap that is not in the project, an API call, or who sends the request. Notary signatures are not read either.

Podmit does not guess. An image whose verdict depends on such a line is \`unknown\`, with the reason \`unsupported\`.
Where the outcome is the same either way, the image gets that outcome: one with no signature at all is \`unsigned\`
whatever the key.

A policy that is a Helm template gets this note on its \`kind\`, because it judges no image at all.

This is a note. Nothing is wrong with the policy.`,
  fix: `Give Podmit what the cluster has. Write the public key into the policy (\`cosign public-key --key KMS_URI\` prints
it), or add the Secret or ConfigMap that holds it to the project. To leave the images unchecked instead, list them
under \`images.ignore\` in \`.podmit.yaml\`.`,
  bad: example('kms: awskms:///alias/release'),
  good: example(`publicKeys: |-
                      -----BEGIN PUBLIC KEY-----
                      MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEeGItpqsEhLm84r3kLcgVkBa7RowO
                      X8T5nEaIAC+X5kBUbFjg5oKwlYM2dGxm5Qa1emNrQS/NJnRbr0mw/Yb8LQ==
                      -----END PUBLIC KEY-----`),
};
