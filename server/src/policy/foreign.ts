// Policies for pods of kinds that Podmit does not evaluate. They are named, so that no result looks more complete than it is.
import { OTHER_ENGINES } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { textOf } from './pod-rule';

const POD_WORDS =
  /\b(?:Pods?|pods|Deployment|deployments|StatefulSet|statefulsets|DaemonSet|daemonsets|Job|jobs|CronJob|cronjobs)\b|"\*"/;

/** Why the policy is not evaluated, if it is of such a kind and may concern pods. */
export function whyForeign({ group, kind, value }: Resource): string | undefined {
  const engine = OTHER_ENGINES.get(group);
  const isMutating = /^(?:Namespaced)?Mutating(?:Admission)?Policy$/.test(kind);
  if ((!engine && !isMutating) || ['TrustRoot', 'PolicyServer'].includes(kind)) return undefined;

  const spec = value.get('spec');
  const lists = [
    spec.get('match', 'kinds'),
    spec.get('applyTo'),
    spec.get('rules'),
    spec.get('matchConstraints', 'resourceRules'),
  ];
  const kinds = lists.flatMap(({ items }) => items).flatMap((item) => [item.get('kinds'), item.get('resources')]);
  if (kinds.length > 0 && !POD_WORDS.test(textOf(...kinds))) return undefined;
  return engine ? `Podmit does not evaluate the policies of ${engine}` : `Podmit does not evaluate a ${kind}`;
}

/** The text of such a policy if it mutates, to be searched for the settings that it may supply. */
export function foreignMutation({ group, kind, value }: Resource): string | undefined {
  const spec = value.get('spec');
  const mutates = kind.includes('Mutating') || group === 'mutations.gatekeeper.sh' || spec.get('mutating').boolean;
  return mutates ? textOf(spec) : undefined;
}
