// Label selectors, over labels that may be known only in part.
import { matchesWildcard } from '../util/wildcard';
import type { Value } from '../yaml/value';
import { all, not, Unknown, withField, type Tristate } from './tristate';

export interface Labels {
  readonly known: ReadonlyMap<string, string>;
  /** Why there may be more. */
  readonly open?: string;
}

/** An unset selector selects everything. Keys and values under `matchLabels` may have wildcards. */
export function selects(selector: Value, labels: Labels): Tristate {
  if (selector.isUnset) return true;
  const expressions = selector.get('matchExpressions').items.map((expression) => satisfies(expression, labels));
  return withField(all([hasAll(selector.get('matchLabels'), labels), ...expressions]), selector);
}

/** Whether each entry of a map of patterns matches some label. */
export function hasAll(patterns: Value, labels: Labels): Tristate {
  const entries = patterns.entries.map(([key, { scalar = '' }]) =>
    has(labels, key, (value) => matchesWildcard(String(scalar), value)),
  );
  return withField(all(entries), patterns);
}

/** A Namespace may be defined more than once. The definitions must agree on the answer. */
export function selectsNamespace(selector: Value, definitions: readonly Labels[]): Tristate {
  const [first = true, ...others] = definitions.map((labels) => selects(selector, labels));
  return others.includes(!first) ? new Unknown("the project's definitions of the Namespace differ", selector) : first;
}

function satisfies(expression: Value, labels: Labels): Tristate {
  const key = expression.get('key').string ?? '';
  const values = expression.get('values').items.map(({ scalar }) => String(scalar));
  const operator = expression.get('operator');
  switch (operator.string) {
    case 'In':
      return has(labels, key, (value) => values.includes(value));
    case 'NotIn':
      return not(has(labels, key, (value) => values.includes(value)));
    case 'Exists':
      return has(labels, key, () => true);
    case 'DoesNotExist':
      return not(has(labels, key, () => true));
    default:
      return new Unknown('a selector has no valid operator', operator);
  }
}

function has({ known, open }: Labels, key: string, accepts: (value: string) => boolean): Tristate {
  for (const [name, value] of known) if (matchesWildcard(key, name) && accepts(value)) return true;
  return open && !known.has(key) ? new Unknown(open) : false;
}
