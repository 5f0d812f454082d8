import type { Violation } from '../../findings/finding';
import type { Pod } from '../../kubernetes/pod';
import { decision, remove } from '../proposals';
import type { Rule } from '../rule';

const SHARED = { hostNetwork: 'network', hostPID: 'processes', hostIPC: 'shared memory' };

export const hostNamespaces: Rule = {
  id: 'host-namespaces',
  group: 'Pod Security',
  risk: 'high',
  summary: '`hostNetwork`, `hostPID` and `hostIPC` must not be `true`.',
  details: `Each lets the pod see a part of the node that containers are normally kept from.`,
  fix: `Removes the field. A pod that used the node's network to be reachable needs a Service instead.`,
  bad: `hostNetwork: true`,
  good: `hostNetwork: false`,
  checks: { hostNamespaces: check },
};

function check({ spec }: Pod): Violation[] {
  return Object.entries(SHARED).flatMap(([key, what]) => {
    const field = spec.get(key);
    if (!field.boolean) return [];
    const fix = decision(`Remove ${key} (the pod loses the node's ${what})`, remove(field));
    return { field, message: `The pod shares the node's ${what}. Remove ${key}`, proposals: [fix] };
  });
}
