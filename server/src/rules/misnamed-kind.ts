// The part of `invalid-value` that keeps a misspelt workload from passing as a kind that Podmit does not check.
import { KINDS, type KindRow } from '../kubernetes/kinds';
import type { Resource } from '../kubernetes/resource';
import { decision, set, show } from './fixes';
import type { Violation } from './rule';

/** The group of a custom resource has a dot, so none of these can be one. */
const MEANT_AS_BUILT_IN = /^(?:|core|apps?|batch|extensions)$/i;

const BUILT_IN = new Map(
  KINDS.filter(({ groups }) => groups.every((group) => MEANT_AS_BUILT_IN.test(group))).map((row) => [
    row.kind.toLowerCase(),
    row,
  ]),
);

/** The built-in workload that a kind names, but for case, spaces and punctuation. */
export function builtInLike(kind: string): KindRow | undefined {
  return BUILT_IN.get(kind.normalize('NFKC').toLowerCase().replace(/\W/g, ''));
}

export function misnamedKind({ value, kind, group }: Resource): Violation[] {
  const row = builtInLike(kind);
  if (!row || group === undefined || !MEANT_AS_BUILT_IN.test(group)) return [];
  const corrections = [
    { key: 'kind', meant: row.kind, wrong: kind !== row.kind },
    { key: 'apiVersion', meant: row.groups[0] ? `${row.groups[0]}/v1` : 'v1', wrong: !row.groups.includes(group) },
  ];
  return corrections.flatMap(({ key, meant, wrong }) => {
    const field = value.get(key);
    const message = `For a ${row.kind}, ${key} must be ${meant}, but is ${show(field)}. The API server refuses the object, and its pod was not checked.`;
    return wrong && field.isSet
      ? { field, message, fixes: [decision(`Change it to ${meant}`, set(field, meant))] }
      : [];
  });
}
