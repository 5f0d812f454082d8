// Matches data against a `pattern`. Kyverno stops at the first violation. This goes on, so that all of them can be shown.
import { allocateItems, boundedWildcard, spend } from '../../../expressions/bounded';
import { compareTexts } from '../../../expressions/measures';
import { isDefined } from '../../../util/collections';
import { lazy } from '../../../util/memo';
import { listAt } from '../../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap, type Scalar } from '../../../yaml/node';
import type { Path } from '../../../yaml/value';
import type { PatternViolation, SpelledSetting } from '../../pod-rule';
import { type AnchoredKey, hasAnchor, parseKey } from './anchors';
import { fitsScalar, spelledValue } from './scalar-pattern';

/** `skip` says that a condition is not met, so that the pattern does not apply. No violation is a pass. */
export type PatternMatch = 'skip' | readonly PatternViolation[];

const STEPS_PER_FIELD = 5;
const PASS: readonly PatternViolation[] = [];

export function passes(match: PatternMatch): boolean {
  return match !== 'skip' && match.length === 0;
}

/** A pattern, or a part of one. Each part is read when data first reaches it, and is then kept. */
export class Pattern {
  private fields?: PatternFields;
  private items?: readonly Pattern[];
  private readonly settings = lazy(() => settingsIn(this.written, []));

  constructor(readonly written: Data) {}

  /** `path` is where the data is. */
  match(data: Data | undefined, path: Path = []): PatternMatch {
    const { written } = this;
    spend(STEPS_PER_FIELD);
    if (typeof written !== 'object' || written === null) return this.matchScalar(data, written, path);
    if (isDataList(written)) return isDataList(data) ? this.matchList(data, path) : this.unmetAt(path);
    return isDataMap(data) ? this.matchMap(data, written, path) : this.unmetAt(path);
  }

  unmetAt(path: Path): PatternViolation[] {
    allocateItems(1 + path.length);
    return [{ path, settings: this.settings() }];
  }

  get itemPatterns(): readonly Pattern[] {
    return (this.items ??= listAt(this.written).map((item) => new Pattern(item)));
  }

  /** A scalar stands for every item of a list. */
  private matchScalar(data: Data | undefined, scalar: Scalar | null, path: Path): PatternMatch {
    if (!isDataList(data)) return fitsScalar(data ?? null, scalar) ? PASS : this.unmetAt(path);
    return data.flatMap((item, index) => (fitsScalar(item, scalar) ? PASS : this.unmetAt([...path, index])));
  }

  /** The first item of the pattern stands for every item, unless it is a list too. */
  private matchList(items: readonly Data[], path: Path): PatternMatch {
    const patterns = this.itemPatterns;
    const first = patterns[0];
    if (!first) return this.unmetAt(path);
    if (isDataList(first.written)) return together(patterns, (one, index) => one.match(items[index], [...path, index]));
    if (!isDataMap(first.written)) return first.match(items, path);
    return together(items, (item, index) => first.match(item, [...path, index]));
  }

  /** Of the plain keys, the first that does not pass decides between a skip and a failure. */
  private matchMap(map: DataMap, written: DataMap, path: Path): PatternMatch {
    this.fields ??= fieldsInOrder(written);
    const { conditions, anchored, plain } = this.fields;
    for (const field of conditions) if (matchField(map, field, path) === 'skip') return 'skip';
    let match = together(anchored, (field) => matchField(map, field, path));
    for (const field of plain) {
      if (match === 'skip') break;
      match = followedBy(match, matchField(map, field, path));
    }
    return match;
  }
}

function matchField(map: DataMap, field: PatternField, parent: Path): PatternMatch {
  const { anchor, pattern } = field;
  spend(STEPS_PER_FIELD);
  const key = field.hasWildcards ? keyIn(map, field.key, parent) : field.key;
  const data = Object.hasOwn(map, key) ? map[key] : undefined;
  const isRequired = anchor === undefined || anchor === 'addition';
  if (data === undefined && !isRequired) return anchor === 'condition' ? 'skip' : PASS;

  const path = [...parent, key];
  if (isRequired && pattern.written === '*') return (data ?? null) === null ? pattern.unmetAt(path) : PASS;
  if (isRequired || anchor === 'equality') return pattern.match(data, path);
  if (anchor === 'negation') return [{ path, isForbidden: true }];
  if (anchor !== 'existence') return passes(pattern.match(data, path)) ? PASS : 'skip';

  const exists = (one: Pattern): boolean => listAt(data).some((item) => passes(one.match(item)));
  return isDataList(pattern.written) && pattern.itemPatterns.every(exists) ? PASS : pattern.unmetAt(path);
}

/** It skips only if all parts do. */
function together<T>(parts: readonly T[], match: (part: T, index: number) => PatternMatch): PatternMatch {
  const unmet: PatternViolation[] = [];
  let skipped = 0;
  parts.forEach((part, index) => {
    const result = match(part, index);
    if (result === 'skip') skipped++;
    else for (const violation of result) unmet.push(violation);
  });
  return skipped > 0 && skipped === parts.length ? 'skip' : unmet;
}

/** After a violation, a skip no longer counts. */
function followedBy(earlier: readonly PatternViolation[], next: PatternMatch): PatternMatch {
  if (earlier.length === 0) return next;
  return next === 'skip' ? earlier : earlier.concat(next);
}

interface PatternField extends AnchoredKey {
  readonly pattern: Pattern;
  readonly hasWildcards: boolean;
  readonly goesFirst: boolean;
}

type PatternFields = Readonly<Record<'conditions' | 'anchored' | 'plain', readonly PatternField[]>>;

/** The fields of a map of a pattern, in the order in which Kyverno takes them. */
function fieldsInOrder(patterns: DataMap): PatternFields {
  const fields = Object.entries(patterns)
    .sort(([a], [b]) => compareTexts(a, b))
    .map(([written, below]): PatternField => {
      const { anchor, key } = parseKey(written);
      const goesFirst = anchor === 'global' || (anchor === undefined && hasAnchor(below));
      return { anchor, key, pattern: new Pattern(below), hasWildcards: /[*?]/.test(key), goesFirst };
    });
  const isPlain = ({ anchor }: PatternField): boolean => anchor === undefined || anchor === 'global';
  const plain = fields.filter(isPlain);
  return {
    conditions: fields.filter(({ anchor }) => anchor === 'condition'),
    anchored: fields.filter((field) => !isPlain(field)),
    plain: [...plain.filter(({ goesFirst }) => goesFirst).reverse(), ...plain.filter(({ goesFirst }) => !goesFirst)],
  };
}

/** In labels and annotations, a key with wildcards stands for the first key that it matches. */
function keyIn(map: DataMap, key: string, path: Path): string {
  if (path.at(-2) !== 'metadata') return key;
  return Object.keys(map).find((candidate) => boundedWildcard(key, candidate)) ?? key;
}

/** All that must be set for a pattern to be met. Nothing unless it spells out every value. */
function settingsIn(pattern: Data, path: Path): SpelledSetting[] | undefined {
  if (isDataMap(pattern)) {
    const required = Object.entries(pattern).filter(([key]) => !parseKey(key).anchor);
    const parts = required.map(([key, below]) => settingsIn(below, [...path, key]));
    return parts.length > 0 && parts.every(isDefined) ? parts.flat() : undefined;
  }
  const scalar = isDataList(pattern) ? pattern[0] : pattern;
  const value = typeof scalar === 'string' ? spelledValue(scalar) : scalar;
  return typeof value === 'object' || value === undefined ? undefined : [{ path, value, isItem: isDataList(pattern) }];
}
