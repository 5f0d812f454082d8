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
  leavesUnchecked: 'policy',
  group: 'Policies',
  risk: 'low',
  summary: 'Podmit cannot evaluate this part of a policy, so it cannot judge the pods and images that depend on it.',
  details: `Some of a policy can only be answered in the cluster: an API call, who sends the request, a key in a key
management service, or a Secret, ConfigMap or parameter that is not in the project. The policies of other engines,
such as Kubewarden, are not evaluated.

Podmit does not guess. A result that depends on such a line is \`unknown\`. If the rule could refuse a workload, that
workload gets this note too, and the exit code is 3. Where the outcome is the same either way, Podmit gives that outcome:
an image with no signature at all is \`unsigned\` whatever the key.

A policy that is a template, and is in no chart, gets this note on its \`kind\`, because it judges nothing.

This is a note. Nothing is wrong with the policy.`,
  fix: `Give Podmit what the cluster has. Add the Namespace, Secret or ConfigMap to the project, or name a KMS key's public half
under \`images.keys\` (\`cosign public-key --key KMS_URI\` prints it). To leave images unchecked instead, list them under
\`images.ignore\` in \`.podmit.yaml\`. An ignore comment on a workload's note clears the exit code.`,
  bad: example('kms: awskms:///alias/release'),
  good: example(`publicKeys: |-
                      -----BEGIN PUBLIC KEY-----
                      MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEeGItpqsEhLm84r3kLcgVkBa7RowO
                      X8T5nEaIAC+X5kBUbFjg5oKwlYM2dGxm5Qa1emNrQS/NJnRbr0mw/Yb8LQ==
                      -----END PUBLIC KEY-----`),
};
