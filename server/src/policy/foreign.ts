// Policies for pods of kinds that Podmit does not evaluate. They are named, so that no result looks more complete than it is.
import { OTHER_ENGINES } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { type Writes, writesOfForeign } from './writes';

/** A kind that makes pods, or its plural. */
const POD_KIND = /^(?:\*|(?:pod|deployment|statefulset|daemonset|job|cronjob)s?)(?:\/|$)/i;
const MUTATING_KIND = /^(?:Namespaced)?Mutating(?:Admission)?Policy$/;

/** Why the policy is not evaluated, if it is of such a kind and may concern pods. */
export function whyForeign({ group, kind, value }: Resource): string | undefined {
  const engine = OTHER_ENGINES.get(group);
  const isMutating = MUTATING_KIND.test(kind);
  if ((!engine && !isMutating) || ['TrustRoot', 'PolicyServer'].includes(kind)) return undefined;

  const spec = value.get('spec');
  const lists = [
    spec.get('match', 'kinds'),
    spec.get('applyTo'),
    spec.get('rules'),
    spec.get('matchConstraints', 'resourceRules'),
  ];
  const kinds = lists.flatMap(({ items }) => items).flatMap((item) => [item.get('kinds'), item.get('resources')]);
  const isForPods = kinds.some(({ items }) => items.some(({ string = '' }) => POD_KIND.test(string)));
  if (kinds.length > 0 && !isForPods) return undefined;
  return engine ? `Podmit does not evaluate the policies of ${engine}` : `Podmit does not evaluate a ${kind}`;
}

/** The settings that such a policy may supply, if it mutates. */
export function foreignMutation({ group, kind, value }: Resource): Writes | undefined {
  const spec = value.get('spec');
  const mutates = MUTATING_KIND.test(kind) || group === 'mutations.gatekeeper.sh' || spec.get('mutating').boolean;
  return mutates ? writesOfForeign(spec) : undefined;
}
