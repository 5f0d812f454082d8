import type { Violation } from '../../findings/finding';
import type { Container } from '../../kubernetes/pod';
import { bidirectionalMounts } from '../../kubernetes/security-context';
import { decision, remove, set } from '../proposals';
import type { Rule } from '../rule';

export const privileged: Rule = {
  id: 'privileged',
  group: 'Pod Security',
  risk: 'high',
  summary: 'Containers must not be privileged.',
  details: `A privileged container has every capability and the node's devices. One that needs them belongs in a
namespace whose level is \`privileged\`.`,
  fix: `Sets the field to \`false\`, and removes \`Bidirectional\` mount propagation, which only a privileged container
may have.`,
  bad: `containers:
  - name: agent
    image: agent:1
    securityContext:
      privileged: true`,
  good: `containers:
  - name: agent
    image: agent:1`,
  checks: { privileged: (pod) => pod.containers.flatMap(check) },
};

function check(container: Container): Violation[] {
  const field = container.securityContext.get('privileged');
  if (!field.boolean) return [];
  const mounts = bidirectionalMounts(container);
  const loss = `the node's devices and most capabilities${mounts.length > 0 ? ', and bidirectional mounts' : ''}`;
  const fix = decision(`Change privileged to false (it loses ${loss})`, set(field, false), ...mounts.map(remove));
  return [{ field, message: `${container.label} is privileged. Set privileged to false`, proposals: [fix] }];
}
