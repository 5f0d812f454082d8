// What a check between fields is given and returns, and the helpers that those checks share.
import type { Proposal, Violation } from '../../findings/finding';
import type { Pod } from '../../kubernetes/pod';
import { isPlaceholder } from '../../kubernetes/resource';
import { repeated } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { decision, remove } from '../proposals';

/** One object that is sent to the API server, with the pod in it. */
export interface SentObject {
  readonly object: Value;
  /** Absent for a custom resource, of which only the pod is checked. */
  readonly kind?: string;
  readonly pod: Pod;
  /** The N of the cluster's version v1.N. */
  readonly minor: number;
}

export interface Fault extends Pick<Violation, 'field' | 'span' | 'message' | 'mode' | 'related'> {
  /** The API server's own words. */
  readonly phrase: string;
  /** The field that it conflicts with. */
  readonly against?: Value;
  /** The field that would mend it, by being set or by getting another entry. */
  readonly lacks?: Value;
  /** The API server accepts a controller that has this fault, and refuses only its pods. */
  readonly isOfPods?: boolean;
  /** Only where one is plainly right. */
  readonly proposal?: Proposal;
}

/** A string, unless something fills it in later. */
export function textOf(value: Value): string | undefined {
  return isPlaceholder(value) ? undefined : value.string;
}

/** The same for a field that has a default. */
export function textOr(value: Value, fallback: string): string | undefined {
  return value.isUnset || value.string === '' ? fallback : textOf(value);
}

/** The same for a number. */
export function numberOr(value: Value, fallback: number): number | undefined {
  return value.isUnset ? fallback : value.number;
}

/** The fields of a map that have one of the keys and are maps themselves, in the order in which they are written. */
export function mapsAmong(map: Value, keys: readonly string[]): Value[] {
  return map.keys.flatMap((key) => (keys.includes(key) && map.get(key).kind === 'map' ? map.get(key) : []));
}

/** The names that the items of a list have twice. */
export function repeatedNames(items: readonly Value[]): Value[] {
  return repeated(items, (item) => textOf(item.get('name'))).map((item) => item.get('name'));
}

/** The names of a list's items. Nothing if any of them is not known. */
export function namesIn(list: Value, ...path: string[]): string[] | undefined {
  const names = list.items.map((item) => textOf(item.get(...path, 'name')));
  return (list.isUnset || list.kind === 'list') && names.every((name) => name !== undefined) ? names : undefined;
}

/** Whether it is known which keys a map has. */
export function isKnownMap(map: Value): boolean {
  return map.isUnset || (map.kind === 'map' && !map.keys.some((key) => key.includes('$')));
}

export function removal(field: Value): Proposal {
  return decision(`Remove ${field.step}`, remove(field));
}
