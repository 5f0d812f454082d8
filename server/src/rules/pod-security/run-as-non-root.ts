import type { Violation } from '../../findings/finding';
import { effective, scopesOf, type Pod } from '../../kubernetes/pod';
import { decision, missingOnPod, NEEDS_NON_ROOT_IMAGE, safeProposal, set } from '../proposals';
import type { Rule } from '../rule';

export const runAsNonRoot: Rule = {
  id: 'run-as-non-root',
  group: 'Pod Security',
  summary: 'The pod, or else every container, must set `runAsNonRoot` to `true`.',
  details: `A non-zero \`runAsUser\` is no substitute. \`false\` on the pod is refused even when every container overrides
it.`,
  fix: `Sets \`runAsNonRoot: true\` on the pod, or on its containers where another overlay or values file adds one that
needs root. The kubelet then starts a container only if \`runAsUser\` or the image's \`USER\` is a number other than 0;
\`image-user\` reports when it is not. No UID is invented, but \`podmit fix --images\` gives a named user the one that
its image gives it. If a root container only changes the owner of a volume, \`fsGroup\` on the pod does that without
root.`,
  bad: `containers:
  - name: web
    image: web:1`,
  good: `securityContext:
  runAsNonRoot: true
containers:
  - name: web
    image: web:1`,
  caveat: NEEDS_NON_ROOT_IMAGE,
  checks: { runAsNonRoot: (pod) => [...checkExplicit(pod), ...checkMissing(pod)] },
};

function checkExplicit(pod: Pod): Violation[] {
  return scopesOf(pod).flatMap(({ label, securityContext }) => {
    const field = securityContext.get('runAsNonRoot');
    if (field.boolean !== false) return [];
    const fix = decision(`Change runAsNonRoot to true (it loses root; ${NEEDS_NON_ROOT_IMAGE})`, set(field, true));
    return { field, message: `${label} may run as root. Set runAsNonRoot to true`, proposals: [fix] };
  });
}

function checkMissing(pod: Pod): Violation[] {
  // With UID 0 the setting would only turn a refused pod into one that never starts.
  const wantsRoot = pod.containers.some((container) => effective(pod, container, 'runAsUser').number === 0);
  const change = set(pod.securityContext.get('runAsNonRoot'), true);
  const fix = wantsRoot
    ? decision('Set runAsNonRoot: true on the pod (it will not start while runAsUser is 0)', change)
    : safeProposal(`Set runAsNonRoot: true on the pod (${NEEDS_NON_ROOT_IMAGE})`, change);
  return missingOnPod(pod, 'runAsNonRoot', 'runAsNonRoot to true', [fix]);
}
