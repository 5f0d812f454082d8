// Kyverno copies a rule for Pods to their controllers, under another name.
import type { Resource } from '../../../kubernetes/resource';
import type { Value } from '../../../yaml/value';
import { CONTROLLERS } from '../image-request';
import { filtersOf, kindsOf } from './match';

const MAX_NAME_LENGTH = 63;

/** The name of the rule's copy for a kind, if it has one. */
export function generatedName({ value }: Resource, rule: Value, kind: string): string | undefined {
  const chosen = value.get('metadata', 'annotations', 'pod-policies.kyverno.io/autogen-controllers').string ?? 'all';
  const controllers = chosen === 'all' ? CONTROLLERS : chosen.split(',');
  const kindsIn = (block: string): string[] =>
    filtersOf(rule.get(block))
      .flatMap(kindsOf)
      .map(([, , name]) => name);
  const excluded = kindsIn('exclude');
  const forPods = kindsIn('match').includes('Pod') && (excluded.length === 0 || excluded.includes('Pod'));
  if (!forPods || !CONTROLLERS.includes(kind) || !controllers.includes(kind)) return undefined;
  if (value.get('spec', 'rules').items.some(turnsAutogenOff)) return undefined;
  return `autogen-${kind === 'CronJob' ? 'cronjob-' : ''}${rule.get('name').string}`.slice(0, MAX_NAME_LENGTH);
}

/** One such rule turns it off for the whole policy. */
function turnsAutogenOff(rule: Value): boolean {
  const mutations = [rule.get('mutate'), ...rule.get('mutate', 'foreach').items];
  const filters = [...filtersOf(rule.get('match')), ...filtersOf(rule.get('exclude'))];
  const isSpecific = (filter: Value): boolean =>
    ['name', 'names', 'selector', 'annotations'].some((key) => filter.get('resources', key).isSet) ||
    (filter.get('resources', 'kinds').items.length > 1 && kindsOf(filter).some(([, , kind]) => kind === 'Pod'));
  return (
    rule.get('generate').isSet ||
    mutations.some((mutation) => mutation.get('patchesJson6902').isSet) ||
    filters.some(isSpecific)
  );
}
