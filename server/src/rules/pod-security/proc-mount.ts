import type { Violation } from '../../findings/finding';
import type { Pod } from '../../kubernetes/pod';
import { decision, remove, show } from '../proposals';
import type { Rule } from '../rule';

export const procMount: Rule = {
  id: 'proc-mount',
  group: 'Pod Security',
  risk: 'high',
  summary: '`procMount` must be unset or `Default`.',
  details: `\`Unmasked\` exposes the parts of \`/proc\` that the runtime hides.`,
  fix: `Removes the field. Container runtimes and image builders that run inside the pod may stop working.`,
  bad: `hostUsers: false
containers:
  - name: builder
    image: builder:1
    securityContext:
      procMount: Unmasked`,
  good: `hostUsers: false
containers:
  - name: builder
    image: builder:1`,
  checks: { procMount: check, procMount_restricted: check },
};

function check(pod: Pod): Violation[] {
  return pod.containers.flatMap(({ label, securityContext }) => {
    const field = securityContext.get('procMount');
    if (!field.isSet || field.string === 'Default') return [];
    const fix = decision('Remove procMount (the container loses the masked parts of /proc)', remove(field));
    return { field, message: `${label} sets procMount to ${show(field)}. Remove it`, proposals: [fix] };
  });
}
