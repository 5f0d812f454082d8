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
  summary: 'The cluster would refuse this policy, or a mistake keeps it from matching or passing anything.',
  details: `Every kind of policy is compared with the fields that its engine defines. These are mistakes:

- a key that is misspelt or misplaced, a value of the wrong type or outside its choices, or a required field left out;
- CEL that does not compile: a syntax error, an undeclared variable, a list of mixed types, or a condition that is not
  known to give a bool. The API server also lacks \`cel.bind\` and Kyverno's functions;
- a kind where a resource belongs, such as \`Pod\` for \`pods\`, the reverse, or the wrong API group.

A policy with one of the first two judges nothing. With the third, the rest of it still applies. Either way the summary
names the policy, and the exit code is at least 3. A key that is like none of the known ones gets only a note, since a
newer engine may have it.

No policy may have a syntax error in JMESPath. Kyverno also refuses one that, among other things:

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
  fix: `The lightbulb corrects a misspelt key, choice or kind. If your cluster does take the policy, an ignore comment on the
line puts it back in force.

For Audit with \`mutateDigest\`, the lightbulb sets \`mutateDigest: false\`. Kyverno then no longer adds digests, so
\`verifyDigest\`, which is also on by default, reports every image that has only a tag. For a missing URL, it sets
the public log's. The other mistakes need your decision.`,
  bad: example(true),
  good: example(false),
};
