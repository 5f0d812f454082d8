import type { Violation } from '../../findings/finding';
import type { Container, Pod } from '../../kubernetes/pod';
import type { Value } from '../../yaml/value';
import { decision, remove } from '../proposals';
import type { Rule } from '../rule';

export const hostPorts: Rule = {
  id: 'host-ports',
  group: 'Pod Security',
  summary: 'Containers must not bind a port of the node.',
  details: `With \`hostNetwork: true\` every \`containerPort\` becomes a \`hostPort\` when the Pod is created. The
warning for a Deployment does not show that, but its Pods are refused for it.`,
  fix: `Removes \`hostPort\`, or \`hostNetwork\` where that implies it. Expose the port through a Service instead.`,
  bad: `containers:
  - name: web
    image: web:1
    ports: [{ containerPort: 8080, hostPort: 80 }]`,
  good: `containers:
  - name: web
    image: web:1
    ports: [{ containerPort: 8080 }]`,
  checks: {
    hostPorts: (pod) =>
      pod.containers.flatMap((container) =>
        container.value.get('ports').items.flatMap((port) => check(pod, container, port)),
      ),
  },
};

function check(pod: Pod, { label }: Container, port: Value): Violation[] {
  const hostPort = port.get('hostPort');
  const containerPort = port.get('containerPort');
  if (hostPort.number) {
    const fix = decision(`Remove hostPort (the pod loses port ${hostPort.number} of the node)`, remove(hostPort));
    const message = `${label} binds port ${hostPort.number} of the node. Remove hostPort and use a Service`;
    return [{ field: hostPort, message, proposals: [fix] }];
  }
  const hostNetwork = pod.spec.get('hostNetwork');
  if (!hostNetwork.boolean || !containerPort.number) return [];
  const fix = decision("Remove hostNetwork (the pod loses the node's network)", remove(hostNetwork));
  const message = `${label} binds port ${containerPort.number} of the node, because of hostNetwork. Remove hostNetwork`;
  return [{ field: containerPort, message, proposals: [fix] }];
}
