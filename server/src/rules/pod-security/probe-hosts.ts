import type { Violation } from '../../findings/finding';
import type { Container } from '../../kubernetes/pod';
import { decision, remove, show } from '../proposals';
import type { Rule } from '../rule';

const HANDLERS = [
  ['livenessProbe'],
  ['readinessProbe'],
  ['startupProbe'],
  ['lifecycle', 'postStart'],
  ['lifecycle', 'preStop'],
];

export const probeHosts: Rule = {
  id: 'probe-hosts',
  group: 'Pod Security',
  summary: 'Probes and lifecycle hooks must not name a `host`.',
  details: `The kubelet makes these requests from the node, so a \`host\` could aim them at anything that the node can
reach. \`127.0.0.1\` is refused too.`,
  fix: `Removes \`host\`. The request then goes to the pod's IP address, so the program must listen there.`,
  bad: `containers:
  - name: web
    image: web:1
    readinessProbe:
      tcpSocket: { host: 127.0.0.1, port: 8080 }`,
  good: `containers:
  - name: web
    image: web:1
    readinessProbe:
      tcpSocket: { port: 8080 }`,
  checks: { hostProbesAndHostLifecycle: (pod) => pod.containers.flatMap(check) },
};

function check({ label, value }: Container): Violation[] {
  return HANDLERS.flatMap((handler) =>
    ['httpGet', 'tcpSocket'].flatMap((action) => {
      const field = value.get(...handler, action, 'host');
      if (!field.string) return [];
      const fix = decision("Remove host (the request goes to the pod's IP address instead)", remove(field));
      return { field, message: `${label} aims its ${handler.at(-1)} at ${show(field)}. Remove host`, proposals: [fix] };
    }),
  );
}
