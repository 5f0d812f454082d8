import type { Violation } from '../../findings/finding';
import type { Container, Pod } from '../../kubernetes/pod';
import { alwaysEscalates } from '../../kubernetes/security-context';
import { decision, placeForMissing, safeProposal, set } from '../proposals';
import type { Rule } from '../rule';

export const allowPrivilegeEscalation: Rule = {
  id: 'allow-privilege-escalation',
  group: 'Pod Security',
  summary: 'Every container must set `allowPrivilegeEscalation` to `false`.',
  details: `Unless it is \`false\`, a process can gain more privileges than its parent through a setuid binary or file
capabilities. The field exists only on containers, so init and ephemeral containers each need their own.`,
  fix: `Sets the field to \`false\`, after which \`sudo\` and other setuid programs stop working. An explicit \`true\` is
changed only from the lightbulb. A container that is privileged or adds \`CAP_SYS_ADMIN\` gets no fix, because the API
server refuses that combination.`,
  bad: `containers:
  - name: web
    image: web:1`,
  good: `containers:
  - name: web
    image: web:1
    securityContext:
      allowPrivilegeEscalation: false`,
  checks: { allowPrivilegeEscalation: (pod) => pod.containers.flatMap((container) => check(pod, container)) },
};

function check(pod: Pod, container: Container): Violation[] {
  const field = container.securityContext.get('allowPrivilegeEscalation');
  const fixable = !pod.windows && !alwaysEscalates(container);
  if (field.boolean) {
    const title = 'Change allowPrivilegeEscalation to false (sudo and other setuid programs stop working)';
    const message = `${container.label} allows privilege escalation. Set allowPrivilegeEscalation to false`;
    return [{ field, message, proposals: fixable ? [decision(title, set(field, false))] : [] }];
  }
  if (!field.isUnset) return [];
  const message = `${container.label} must set securityContext.allowPrivilegeEscalation to false`;
  const proposals = fixable ? [safeProposal('Set allowPrivilegeEscalation: false', set(field, false))] : [];
  return [{ field, span: placeForMissing(container), message, missing: true, proposals }];
}
