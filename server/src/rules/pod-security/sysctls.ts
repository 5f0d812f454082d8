import type { Violation } from '../../findings/finding';
import type { Pod } from '../../kubernetes/pod';
import { isPlaceholder } from '../../kubernetes/resource';
import { decision, removeEntry, set, show } from '../proposals';
import type { PodContext, Rule } from '../rule';

/** Each allowed name, and the N of the v1.N that first allows it. */
const ALLOWED_SINCE = new Map([
  ['kernel.shm_rmid_forced', 0],
  ['net.ipv4.ip_local_port_range', 0],
  ['net.ipv4.ip_unprivileged_port_start', 0],
  ['net.ipv4.ping_group_range', 0],
  ['net.ipv4.tcp_syncookies', 0],
  ['net.ipv4.ip_local_reserved_ports', 27],
  ['net.ipv4.tcp_fin_timeout', 29],
  ['net.ipv4.tcp_keepalive_intvl', 29],
  ['net.ipv4.tcp_keepalive_probes', 29],
  ['net.ipv4.tcp_keepalive_time', 29],
  ['net.ipv4.tcp_rmem', 32],
  ['net.ipv4.tcp_wmem', 32],
  ['net.ipv4.tcp_notsent_lowat', 37],
  ['net.ipv4.tcp_slow_start_after_idle', 37],
]);

export const sysctls: Rule = {
  id: 'sysctls',
  group: 'Pod Security',
  summary: 'The pod may set only the sysctls that Kubernetes counts as safe.',
  details: `These are allowed, spelt with dots:

${[...ALLOWED_SINCE].map(([name, since]) => `- \`${name}\`${since > 0 ? `, from v1.${since}` : ''}`).join('\n')}

Where the level admits another one, it gets a note. A kubelet rejects such a pod with \`SysctlForbidden\`, unless its
\`allowedUnsafeSysctls\` has that name.`,
  fix: `Removes the entry, so that the kernel's default applies, or respells an allowed name that has slashes.`,
  bad: `securityContext:
  sysctls:
    - { name: kernel.msgmax, value: '65536' }`,
  good: `securityContext:
  sysctls:
    - { name: net.ipv4.tcp_syncookies, value: '1' }`,
  checks: { sysctls: check },
  checkPod: notesOnUnsafe,
};

function check(pod: Pod, minor: number): Violation[] {
  const allowed = (name: string): boolean => (ALLOWED_SINCE.get(name) ?? Infinity) <= minor;
  return pod.securityContext.get('sysctls').items.flatMap((sysctl) => {
    const field = sysctl.get('name');
    if (field.string === undefined || allowed(field.string)) return [];
    const dotted = field.string.replaceAll('/', '.');
    if (allowed(dotted)) {
      const message = `The sysctl ${show(field)} is allowed only when spelt ${dotted}`;
      return { field, message, proposals: [decision(`Change it to ${dotted}`, set(field, dotted))] };
    }
    const since = ALLOWED_SINCE.get(dotted);
    const message = `The sysctl ${show(field)} is not allowed${since ? ` before v1.${since}` : ''}. Remove it`;
    return {
      field,
      message,
      proposals: [decision(`Remove ${show(field)} (the pod loses that setting)`, removeEntry(sysctl))],
    };
  });
}

/** A kubelet has the same list as Pod Security, but takes a name with slashes too. */
function notesOnUnsafe(pod: Pod, { podSecurity }: PodContext): Violation[] {
  return pod.securityContext.get('sysctls').items.flatMap((sysctl) => {
    const field = sysctl.get('name');
    if (!field.string || isPlaceholder(field) || ALLOWED_SINCE.has(field.string.replaceAll('/', '.'))) return [];
    if (podSecurity.some(({ span }) => span.start === field.span.start)) return [];
    const message = `A kubelet rejects a pod with the sysctl ${show(field)} by default, as SysctlForbidden. Add it to allowedUnsafeSysctls on the nodes, or remove it.`;
    return { field, message, mode: 'note', proposals: [] };
  });
}
