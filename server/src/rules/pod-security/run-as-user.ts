import type { Violation } from '../../findings/finding';
import { scopesOf, type Scope } from '../../kubernetes/pod';
import { decision, remove } from '../proposals';
import type { Rule } from '../rule';

export const runAsUser: Rule = {
  id: 'run-as-user',
  group: 'Pod Security',
  summary: '`runAsUser` must not be 0.',
  details: `UID 0 on the pod is refused even when every container overrides it. \`runAsGroup: 0\` is allowed.`,
  fix: `Removes the field, so that the pod's or the image's user applies. If root is only there to change the owner of
a volume, set \`fsGroup\` on the pod and drop that step.`,
  bad: `securityContext:
  runAsUser: 0`,
  good: `securityContext:
  runAsUser: 1000`,
  checks: { runAsUser: (pod) => scopesOf(pod).flatMap(check) },
};

function check({ label, securityContext }: Scope): Violation[] {
  const field = securityContext.get('runAsUser');
  if (field.number !== 0) return [];
  const message = `${label} runs as root. Remove runAsUser or give it another UID; fsGroup can make a volume writable`;
  return [{ field, message, proposals: [decision('Remove runAsUser: 0 (it loses root)', remove(field))] }];
}
