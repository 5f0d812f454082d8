// Tolerations, affinities and spread constraints.
import { select } from '../../kubernetes/kinds';
import { repeated } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { show } from '../proposals';
import { type Fault, type SentObject, textOf, textOr } from './check';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const SELECTORS_IN_AFFINITY = [
  `nodeAffinity.${REQUIRED}.nodeSelectorTerms[]`,
  `nodeAffinity.${PREFERRED}[].preference`,
  ...['podAffinity', 'podAntiAffinity'].flatMap((key) => [
    `${key}.${REQUIRED}[].labelSelector`,
    `${key}.${PREFERRED}[].podAffinityTerm.labelSelector`,
  ]),
];

export function tolerations({ pod }: SentObject): Fault[] {
  return pod.spec.get('tolerations').items.flatMap((toleration) => {
    if (toleration.kind !== 'map') return [];
    const [operator, value] = [toleration.get('operator'), toleration.get('value')];
    const seconds = toleration.get('tolerationSeconds');
    const faults: Fault[] = [];
    if (operator.string === 'Exists' && textOf(value)) {
      faults.push({
        field: value,
        message: 'A toleration with operator: Exists cannot have a value. Remove it, or set operator: Equal',
        phrase: "value must be empty when `operator` is 'Exists'",
      });
    }
    if (textOr(toleration.get('key'), '') === '' && textOr(operator, 'Equal') === 'Equal') {
      faults.push({
        field: operator.isSet ? operator : toleration,
        message: 'A toleration needs a key, or else operator: Exists',
        phrase: 'operator must be Exists when `key` is empty',
      });
    }
    if (seconds.number !== undefined && (textOr(toleration.get('effect'), '') ?? 'NoExecute') !== 'NoExecute') {
      faults.push({
        field: seconds,
        message: 'tolerationSeconds needs effect: NoExecute. Set that, or remove it',
        phrase: "effect must be 'NoExecute' when `tolerationSeconds` is set",
      });
    }
    return faults;
  });
}

export function affinities({ pod }: SentObject): Fault[] {
  const affinity = pod.spec.get('affinity');
  if (affinity.kind !== 'map') return [];
  return SELECTORS_IN_AFFINITY.flatMap((pattern) => select(affinity, pattern)).flatMap(ofExpressions);
}

/** Whether each expression of a selector has the values that its operator takes. */
export function ofExpressions(selector: Value): Fault[] {
  return selector.get('matchExpressions').items.flatMap((expression): Fault | [] => {
    const [operator, values] = [expression.get('operator'), expression.get('values')];
    const isEmpty = values.isUnset || (values.kind === 'list' && values.items.length === 0);
    if (isEmpty && ['In', 'NotIn'].includes(operator.string ?? '')) {
      const message = `The operator ${operator.string} needs at least one entry in values`;
      return {
        field: operator,
        lacks: values,
        message,
        phrase: "must be specified when `operator` is 'In' or 'NotIn'",
      };
    }
    if (values.items.length === 0 || !['Exists', 'DoesNotExist'].includes(operator.string ?? '')) return [];
    const message = `The operator ${operator.string} takes no values. Remove them, or use In or NotIn`;
    return { field: values, message, phrase: "may not be specified when `operator` is 'Exists' or 'DoesNotExist'" };
  });
}

export function spreadConstraints({ pod }: SentObject): Fault[] {
  const keyOf = (constraint: Value): string | undefined => {
    const parts = [textOf(constraint.get('topologyKey')), textOf(constraint.get('whenUnsatisfiable'))];
    return parts.includes(undefined) ? undefined : parts.join();
  };
  return repeated(pod.spec.get('topologySpreadConstraints').items, keyOf)
    .map((constraint) => constraint.get('topologyKey'))
    .map((field) => ({
      field,
      message: `Two constraints have the topologyKey ${show(field)} and the same whenUnsatisfiable. Remove one`,
      phrase: 'Duplicate value',
    }));
}
