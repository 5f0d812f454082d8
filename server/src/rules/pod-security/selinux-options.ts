import type { Violation } from '../../findings/finding';
import { scopesOf, type Scope } from '../../kubernetes/pod';
import { decision, removeEntry, show } from '../proposals';
import type { Rule } from '../rule';

const TYPES = ['container_t', 'container_init_t', 'container_kvm_t'];
const ENGINE_TYPE_SINCE = 31;

export const selinuxOptions: Rule = {
  id: 'selinux-options',
  group: 'Pod Security',
  summary: '`seLinuxOptions` must not set a `user` or `role`, and its `type` must be one for containers.',
  details: `The allowed types are ${TYPES.map((type) => `\`${type}\``).join(', ')} and, from v1.${ENGINE_TYPE_SINCE},
\`container_engine_t\`. Any \`level\` is allowed.`,
  fix: `Removes the option, so that the runtime's own label applies.`,
  bad: `securityContext:
  seLinuxOptions: { type: spc_t }`,
  good: `securityContext:
  seLinuxOptions: { type: container_t }`,
  checks: { seLinuxOptions: (pod, minor) => scopesOf(pod).flatMap((scope) => check(scope, minor)) },
};

function check({ label, securityContext }: Scope, minor: number): Violation[] {
  const types = minor >= ENGINE_TYPE_SINCE ? [...TYPES, 'container_engine_t'] : TYPES;
  return ['user', 'role', 'type'].flatMap((key) => {
    const field = securityContext.get('seLinuxOptions', key);
    if (!field.string || (key === 'type' && types.includes(field.string))) return [];
    const fix = decision(`Remove the SELinux ${key} (it loses what ${show(field)} permits)`, removeEntry(field));
    return { field, message: `${label} sets the SELinux ${key} ${show(field)}. Remove it`, proposals: [fix] };
  });
}
