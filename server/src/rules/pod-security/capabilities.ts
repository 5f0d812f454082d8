import type { Violation } from '../../findings/finding';
import type { Container, Pod } from '../../kubernetes/pod';
import type { Value } from '../../yaml/value';
import { decision, placeForMissing, removeEntry, safeProposal, set, show } from '../proposals';
import type { Rule } from '../rule';

const RESTRICTED = ['NET_BIND_SERVICE'];
// prettier-ignore
const BASELINE = ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE',
  'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'];

export const capabilities: Rule = {
  id: 'capabilities',
  group: 'Pod Security',
  summary: 'Containers must drop `ALL` capabilities, and may add back only `NET_BIND_SERVICE`.',
  details: `Baseline does not ask for a drop, and allows adding ${BASELINE.map((name) => `\`${name}\``).join(', ')}.
Names must match exactly: \`all\`, \`CAP_ALL\` and \`CAP_NET_BIND_SERVICE\` are all refused.`,
  fix: `Adds \`ALL\` to \`drop\`, or corrects its spelling. A program that changes file owners or switches user as it
starts needs another way to do so. An added capability is removed only from the lightbulb.`,
  bad: `containers:
  - name: web
    image: web:1
    securityContext:
      capabilities: { drop: [all] }`,
  good: `containers:
  - name: web
    image: web:1
    securityContext:
      capabilities: { drop: [ALL] }`,
  checks: {
    capabilities_baseline: (pod) => pod.containers.flatMap((container) => checkAdded(container, BASELINE)),
    capabilities_restricted: (pod) =>
      pod.containers.flatMap((container) => [...checkDropped(pod, container), ...checkAdded(container, RESTRICTED)]),
  },
};

function checkDropped(pod: Pod, container: Container): Violation[] {
  const drop = container.securityContext.get('capabilities', 'drop');
  const { items } = drop;
  if (drop.kind === 'unknown' || items.some((item) => item.string === 'ALL' || item.kind === 'unknown')) return [];

  const misspelt = items.find((item) => canonical(item) === 'ALL');
  if (misspelt) {
    const message = `${container.label} drops ${show(misspelt)}, but only the exact spelling ALL counts`;
    return [
      { field: misspelt, message, proposals: [safeProposal(`Change ${show(misspelt)} to ALL`, set(misspelt, 'ALL'))] },
    ];
  }
  const message = `${container.label} must list ALL in securityContext.capabilities.drop`;
  const proposals = pod.windows
    ? []
    : [safeProposal('Drop ALL capabilities', { op: 'append', path: drop.path, value: 'ALL' })];
  return [{ field: drop, span: drop.keySpan ?? placeForMissing(container), message, missing: true, proposals }];
}

function checkAdded({ label, securityContext }: Container, allowed: readonly string[]): Violation[] {
  const added = securityContext.get('capabilities', 'add').items;
  return added
    .filter((item) => item.kind !== 'unknown' && !allowed.includes(item.string ?? ''))
    .map((field) => {
      const name = canonical(field);
      if (field.isUnset || field.string === '') {
        const message = `${label} has an empty entry in capabilities.add, which the cluster refuses. Name a capability, or remove it`;
        return { field, message, proposals: [decision('Remove the empty entry', removeEntry(field))] };
      }
      const removal = decision(`Remove ${show(field)} (the container loses that capability)`, removeEntry(field));
      if (!allowed.includes(name)) {
        return { field, message: `${label} adds the capability ${show(field)}. Remove it`, proposals: [removal] };
      }
      const message = `${label} adds ${show(field)}, but only the exact spelling ${name} is allowed`;
      return { field, message, proposals: [decision(`Change ${show(field)} to ${name}`, set(field, name)), removal] };
    });
}

function canonical(capability: Value): string {
  return capability.string?.toUpperCase().replace(/^CAP_/, '') ?? '';
}
