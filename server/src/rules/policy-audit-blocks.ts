import type { Rule } from './rule';

const example = (failurePolicy: string): string => `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-image-signature
spec:
  webhookConfiguration:
    failurePolicy: ${failurePolicy}
  rules:
    - name: release-workflow
      match:
        any:
          - resources:
              kinds: [Pod]
      verifyImages:
        - imageReferences: ["ghcr.io/acme/*"]
          failureAction: Audit
          mutateDigest: false
          attestors:
            - entries:
                - keyless:
                    issuer: https://token.actions.githubusercontent.com
                    subject: https://github.com/acme/*
                    rekor:
                      url: https://rekor.sigstore.dev
`;

export const policyAuditBlocks: Rule = {
  id: 'policy-audit-blocks',
  group: 'Policies',
  risk: 'low',
  summary:
    'A Kyverno policy that only audits still refuses pods when a registry or an API that it calls cannot be reached.',
  details: `Audit decides what happens when a check *fails*. What happens when a check *cannot finish* is up to
\`failurePolicy\`, which is \`Fail\` unless the policy says otherwise. Kyverno verifies images during admission even in
Audit, so a pod is refused in two ways:

1. The registry hangs for longer than the webhook's timeout (10 seconds by default, 30 at most), and the API server
   rejects the request.
2. The connection fails, Kyverno records an error in place of a failed check, and it denies the request.

The same goes for a rule that validates with an \`apiCall\` or an \`imageRegistry\` in its context, or calls out from CEL.

This is how Big Bang's \`require-image-signature\` policy stopped deployments while it was in Audit.

A frequent cause is a NetworkPolicy, firewall or service mesh around Kyverno. Its admission controller, and its reports
controller for background scans, need DNS and HTTPS egress to:

| Destination | When |
| --- | --- |
| Each registry that the policy covers, its token service, and the storage hosts that it redirects blobs to | always |
| The registry that \`repository\` names | if signatures are kept there |
| \`tuf-repo-cdn.sigstore.dev\`, or your TUF mirror | unless a key is used with the log and SCT checks off |
| \`rekor.sigstore.dev\`, or the policy's Rekor URL | if the log is checked and a signature carries no proof of its entry |
| The key management service | for a \`kms\` key |`,
  fix: `The lightbulb sets \`failurePolicy: Ignore\`: under \`spec.webhookConfiguration\` in a ClusterPolicy or Policy, or
directly under \`spec\` where the policy already uses the older field or is an ImageValidatingPolicy. During an outage,
pods are then admitted unchecked. Set it back to \`Fail\` when you move the policy to Enforce.

A policy that also enforces something is not reported, because failing closed may be what that part needs.`,
  bad: example('Fail'),
  good: example('Ignore'),
};
