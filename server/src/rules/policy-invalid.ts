import type { Rule } from './rule';

const example = (mutateDigest: boolean): string => `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: watch-signatures
spec:
  webhookConfiguration:
    failurePolicy: Ignore
  rules:
    - name: release-workflow
      match:
        any:
          - resources:
              kinds: [Pod]
      verifyImages:
        - imageReferences: ["ghcr.io/acme/*"]
          failureAction: Audit
          mutateDigest: ${mutateDigest}
          attestors:
            - entries:
                - keyless:
                    issuer: https://token.actions.githubusercontent.com
                    subject: https://github.com/acme/*
                    rekor:
                      url: https://rekor.sigstore.dev
`;

export const policyInvalid: Rule = {
  id: 'policy-invalid',
  group: 'Policies',
  summary: 'The cluster would refuse this policy, or could never pass an image with it.',
  details: `No policy may have a syntax error in CEL or JMESPath. Kyverno also refuses one that, among other things:

- audits and also rewrites images, which it does unless \`mutateDigest\` is \`false\`;
- verifies images without saying which, with a variable in an image pattern, for the kind \`*\`, or with admission off;
- has an attestor set with no entries, or with a \`count\` above their number;
- has an attestor that is not exactly one of keys, certificates, keyless or a nested set;
- names a type, action, operator, control or digest algorithm that does not exist.

Other mistakes get past that check and then fail every image: a PEM block that does not parse, a regular expression
that uses look-around, a certificate extension that Kyverno does not know, or an expression that names an attestor
which the policy does not define.

A keyless attestor needs \`rekor.url\` or \`roots\`, and a \`ctlog\` that uses the log needs a \`url\`. Kyverno's
reference gives the public log as the default, but its code demands the URL.

This is not all that the cluster checks in a policy. In a template or a patch, nothing counts as missing.`,
  fix: `For Audit with \`mutateDigest\`, the lightbulb sets \`mutateDigest: false\`. Kyverno then no longer adds digests, so
\`verifyDigest\`, which is also on by default, reports every image that has only a tag. For a missing URL, it sets
the public log's. The other mistakes need your decision.`,
  bad: example(true),
  good: example(false),
};
