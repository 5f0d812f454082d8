// The notation in which the fields of a policy are described.
import { repeated } from '../../util/collections';
import { eitherOf } from '../../util/words';
import type { Value } from '../../yaml/value';
import { InvalidPolicy, nameOf } from '../reader';

/**
 * What a field may hold. `A|B` is one of those words, and `[shape]` is a list. A function chooses the shape by the
 * value, and lets a shape contain itself.
 */
export type PolicyShape =
  | 'text'
  | 'flag'
  | 'integer'
  | 'any'
  | `${string}|${string}`
  | readonly [PolicyShape]
  | MapShape
  | Checked
  | ShapeChoice;

export type ShapeChoice = (value: Value) => PolicyShape;

/** A map. `key!` is required, `key+` may not be empty either, and `*` stands for any key. */
export interface MapShape {
  readonly [key: string]: PolicyShape;
}

/** What a shape cannot say. It is asked only about a value that is set and fits its shape. */
export type ShapeCheck = (value: Value) => InvalidPolicy | undefined;

export class Checked {
  constructor(
    readonly shape: PolicyShape,
    readonly checks: readonly ShapeCheck[],
  ) {}
}

export function checked(shape: PolicyShape, ...checks: ShapeCheck[]): Checked {
  return new Checked(shape, checks);
}

/** Fields of one shape, with spaces between their keys. */
export function each(shape: PolicyShape, keys: string): MapShape {
  return Object.fromEntries(keys.split(' ').map((key) => [key, shape]));
}

export function texts(keys: string): MapShape {
  return each('text', keys);
}

export function oneOf(words: readonly string[]): PolicyShape {
  return words.join('|') as PolicyShape;
}

/** A field that another kind has, and this one does not. */
export function foreign(advice: string): PolicyShape {
  return checked('any', (field) => {
    return new InvalidPolicy(`it has no field ${field.step}. ${advice}`, field, { span: field.keySpan });
  });
}

/** Go cannot tell an empty list or text from one that is left out. */
export function isEmpty({ isUnset, kind, items, string }: Value): boolean {
  return isUnset || string === '' || (kind === 'list' && items.length === 0);
}

export function atLeastOne(...keys: string[]): ShapeCheck {
  return (map) =>
    keys.every((key) => isEmpty(map.get(key)))
      ? new InvalidPolicy(`${nameOf(map)} needs ${eitherOf(keys)}`, map, { missing: true })
      : undefined;
}

/** A template may write only one of them, so this too counts as something missing. */
export function atMostOne(...keys: string[]): ShapeCheck {
  return (map) => {
    const [first, second] = keys.map((key) => map.get(key)).filter((field) => !isEmpty(field) && !isBlank(field));
    const why = `${first?.step} and ${second?.step} may not both be set`;
    return second && new InvalidPolicy(why, second, { missing: true, span: second.keySpan });
  };
}

export function exactlyOne(...keys: string[]): ShapeCheck {
  return (map) => atLeastOne(...keys)(map) ?? atMostOne(...keys)(map);
}

/** Kyverno's older versions store every block, such as `mutate: {}`, whether it is used or not. */
function isBlank({ kind, entries }: Value): boolean {
  return kind === 'map' && entries.every(([, entry]) => isEmpty(entry) || isBlank(entry));
}

/** For a list of maps, no two of which may have the same value for this key. */
export function unique(key: string): ShapeCheck {
  return ({ items, step }) => {
    const names = items.map((item) => item.get(key));
    const [second] = repeated(names, ({ string }) => string);
    const why = `another of the ${step} has the ${key} ${second?.string} too`;
    return second && new InvalidPolicy(why, second, { missing: true });
  };
}
