// Matches data against a `pattern`. Kyverno stops at the first mismatch. This goes on, so that all of them can be shown.
import { compareTexts } from '../../../expressions/measures';
import { weakMemo } from '../../../util/memo';
import { matchesWildcard } from '../../../util/wildcard';
import { listAt } from '../../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../../yaml/node';
import type { Path } from '../../../yaml/value';
import type { Mismatch } from '../../pod-rule';
import { type AnchoredKey, hasAnchor, parseKey } from './anchors';
import { fitsScalar } from './scalar-pattern';

/** `skip` says that a condition is not met, so that the pattern does not apply. No mismatch is a pass. */
export type PatternMatch = 'skip' | readonly Mismatch[];

export function matchPattern(data: Data | undefined, pattern: Data, path: Path = []): PatternMatch {
  const mismatch = [{ path, wanted: pattern }];
  if (isDataMap(pattern)) return isDataMap(data) ? matchMap(data, pattern, path) : mismatch;
  if (isDataList(pattern)) return isDataList(data) && pattern.length > 0 ? matchList(data, pattern, path) : mismatch;
  if (!isDataList(data)) return fitsScalar(data ?? null, pattern) ? [] : mismatch;
  return data.flatMap((item, index) => (fitsScalar(item, pattern) ? [] : { path: [...path, index], wanted: pattern }));
}

export function passes(match: PatternMatch): boolean {
  return match !== 'skip' && match.length === 0;
}

/** The first item of the pattern stands for every item, unless it is a list too. */
function matchList(items: readonly Data[], patterns: readonly Data[], path: Path): PatternMatch {
  const [first = null] = patterns;
  if (isDataList(first))
    return together(patterns.map((one, index) => matchPattern(items[index], one, [...path, index])));
  if (!isDataMap(first)) return matchPattern(items, first, path);
  return together(items.map((item, index) => matchPattern(item, first, [...path, index])));
}

/** It skips only if all parts do. */
function together(parts: readonly PatternMatch[]): PatternMatch {
  return parts.length > 0 && parts.every((part) => part === 'skip') ? 'skip' : mismatchesIn(parts);
}

function mismatchesIn(parts: readonly PatternMatch[]): Mismatch[] {
  const mismatches: Mismatch[] = [];
  for (const part of parts) if (part !== 'skip') mismatches.push(...part);
  return mismatches;
}

interface PatternField extends AnchoredKey {
  readonly pattern: Data;
}

/** The fields of a map of a pattern, in the order in which Kyverno takes them. */
const fieldsInOrder = weakMemo((patterns: DataMap) => {
  const fields: PatternField[] = Object.entries(patterns)
    .sort(([a], [b]) => compareTexts(a, b))
    .map(([written, pattern]) => ({ ...parseKey(written), pattern }));
  const isPlain = ({ anchor }: PatternField): boolean => anchor === undefined || anchor === 'global';
  const goesFirst = ({ anchor, pattern }: PatternField): boolean => anchor === 'global' || hasAnchor(pattern);
  const plain = fields.filter(isPlain);
  return {
    conditions: fields.filter(({ anchor }) => anchor === 'condition'),
    anchored: fields.filter((field) => !isPlain(field)),
    plain: [...plain.filter(goesFirst).reverse(), ...plain.filter((field) => !goesFirst(field))],
  };
});

/** Of the plain keys, the first that does not pass decides between a skip and a failure. */
function matchMap(map: DataMap, patterns: DataMap, path: Path): PatternMatch {
  const { conditions, anchored, plain } = fieldsInOrder(patterns);
  const match = (field: PatternField): PatternMatch => matchField(map, withKeyOf(map, field, path), path);
  if (conditions.some((field) => match(field) === 'skip')) return 'skip';
  const parts = [together(anchored.map(match)), ...plain.map(match)];
  return parts.find((part) => !passes(part)) === 'skip' ? 'skip' : mismatchesIn(parts);
}

/** In labels and annotations, a key with wildcards stands for the first key that it matches. */
function withKeyOf(map: DataMap, field: PatternField, path: Path): PatternField {
  if (path.at(-2) !== 'metadata' || !/[*?]/.test(field.key)) return field;
  return { ...field, key: Object.keys(map).find((key) => matchesWildcard(field.key, key)) ?? field.key };
}

function matchField(map: DataMap, { anchor, key, pattern }: PatternField, parent: Path): PatternMatch {
  const data = Object.hasOwn(map, key) ? map[key] : undefined;
  const isRequired = anchor === undefined || anchor === 'addition';
  if (data === undefined && !isRequired) return anchor === 'condition' ? 'skip' : [];

  const path = [...parent, key];
  if (isRequired && pattern === '*') return (data ?? null) === null ? [{ path, wanted: pattern }] : [];
  if (isRequired || anchor === 'equality') return matchPattern(data, pattern, path);
  if (anchor === 'negation') return [{ path }];
  if (anchor !== 'existence') return passes(matchPattern(data, pattern, path)) ? [] : 'skip';

  const exists = (one: Data): boolean => listAt(data).some((item) => passes(matchPattern(item, one)));
  return isDataList(pattern) && pattern.every(exists) ? [] : [{ path, wanted: pattern }];
}
