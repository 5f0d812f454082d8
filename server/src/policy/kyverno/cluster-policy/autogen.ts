// Kyverno copies a rule for Pods to their controllers, under another name.
import { CONTROLLERS } from '../../../kubernetes/kinds';
import type { Resource } from '../../../kubernetes/resource';
import type { Value } from '../../../yaml/value';
import { allFiltersOf, filtersOf, kindsOf } from './match';

const MAX_NAME_LENGTH = 63;

/** The rule's copies, by their kind. */
export function copiesOf({ value }: Resource, rule: Value): Map<string, { readonly name: string }> {
  const chosen = value.get('metadata', 'annotations', 'pod-policies.kyverno.io/autogen-controllers').string ?? 'all';
  const controllers = CONTROLLERS.filter((kind) => chosen === 'all' || chosen.split(',').includes(kind));
  const kindsIn = (block: string): string[] =>
    filtersOf(rule.get(block))
      .flatMap(kindsOf)
      .map(([, , name]) => name);
  const excluded = kindsIn('exclude');
  const forPods = kindsIn('match').includes('Pod') && (excluded.length === 0 || excluded.includes('Pod'));
  if (!forPods || value.get('spec', 'rules').items.some(turnsAutogenOff)) return new Map();
  const nameFor = (kind: string): string => `autogen-${kind === 'CronJob' ? 'cronjob-' : ''}${rule.get('name').string}`;
  return new Map(controllers.map((kind) => [kind, { name: nameFor(kind).slice(0, MAX_NAME_LENGTH) }]));
}

/** One such rule turns it off for the whole policy. */
function turnsAutogenOff(rule: Value): boolean {
  const mutations = [rule.get('mutate'), ...rule.get('mutate', 'foreach').items];
  const isSpecific = (filter: Value): boolean =>
    ['name', 'names', 'selector', 'annotations'].some((key) => filter.get('resources', key).isSet) ||
    (filter.get('resources', 'kinds').items.length > 1 && kindsOf(filter).some(([, , kind]) => kind === 'Pod'));
  return (
    rule.get('generate').isSet ||
    mutations.some((mutation) => mutation.get('patchesJson6902').isSet) ||
    allFiltersOf(rule).some(isSpecific)
  );
}
