import type { Rule } from './rule';

const example = (image: string): string => `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: house-rules
spec:
  rules:
    - name: no-latest
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        failureAction: Enforce
        message: An image needs a tag other than latest.
        pattern:
          spec:
            containers:
              - image: "!*:latest"
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: ${image}
`;

export const policyViolation: Rule = {
  id: 'policy-violation',
  group: 'Policies',
  summary: "One of the cluster's own policies refuses or reports this workload.",
  details: `The policy is one of Kyverno's, a constraint of Gatekeeper, or a ValidatingAdmissionPolicy with a
binding. The message is the policy's own, with the container at fault and its image, and the finding links to its
rule. Enforce and Deny give an error. Audit and Warn give a warning. \`# podmit-ignore: policy-violation/NAME\` silences
one policy.

The policy sees the workload as the cluster would: with the API server's defaults, after every mutation, and both as
itself and as the Pod that it creates. An expression that fails, as by reading a field that is not there, refuses the pod
too, unless the policy's \`failurePolicy\` is \`Ignore\`.`,
  fix: `Where a pattern spells out a value, the lightbulb sets it. \`podmit fix\` does so only for an Enforce policy, and
only for a missing \`securityContext\` setting that tightens, such as \`readOnlyRootFilesystem: true\`. It lists the images
that this may stop. An expression names no value, so Podmit tries the four settings of restricted, and adds those that
make the policy pass. Anything else needs your decision.`,
  whyNoFix: 'the policy does not spell out a value that would satisfy it',
  bad: example('web:latest'),
  good: example('web:1.4'),
};
