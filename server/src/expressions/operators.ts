// The operators of Kyverno's conditions. Operands of the wrong type make any of them false, the negative ones too.
import { isDeepStrictEqual } from 'node:util';
import { parseQuantity } from '../kubernetes/quantity';
import { attempt } from '../util/attempt';
import { isDataList, type Data } from '../yaml/node';
import { boundedWildcard, spendOnSearch } from './bounded';
import { compareVersions, parseDuration, parseNumber } from './measures';

export type Operator = (key: Data, value: Data) => boolean;

/** Positive when the key is the greater. Nothing if the two cannot be compared. */
type ComparisonOperator = (key: Data, value: Data) => number | undefined;

const RANGE = /^([-+]?\d+(?:\.\d+)?[a-z]*)-([-+]?\d+(?:\.\d+)?[a-z]*)$/i;

const differs: Operator = (key, value) => key !== null && !equals(key, value);

const OPERATORS = new Map<string, Operator>([
  ['equal', equals],
  ['equals', equals],
  ['notequal', differs],
  ['notequals', differs],
  ['anyin', (key, value) => memberships(key, value)?.includes(true) ?? false],
  ['allin', (key, value) => memberships(key, value)?.every(Boolean) ?? false],
  ['anynotin', (key, value) => memberships(key, value)?.includes(false) ?? false],
  ['allnotin', (key, value) => memberships(key, value)?.every((member) => !member) ?? false],
  ['in', (key, value) => isSubset(key, value) === true],
  ['notin', (key, value) => isSubset(key, value) === false],
  ...orderings('', compareAmounts),
  ...orderings('duration', (key, value) => difference(seconds(key), seconds(value))),
]);

export function operatorNamed(name: string): Operator | undefined {
  return OPERATORS.get(name.toLowerCase());
}

function orderings(prefix: string, compare: ComparisonOperator): [string, Operator][] {
  const sign = (key: Data, value: Data): number => compare(key, value) ?? NaN;
  return [
    [`${prefix}greaterthan`, (key, value) => sign(key, value) > 0],
    [`${prefix}greaterthanorequals`, (key, value) => sign(key, value) >= 0],
    [`${prefix}lessthan`, (key, value) => sign(key, value) < 0],
    [`${prefix}lessthanorequals`, (key, value) => sign(key, value) <= 0],
  ];
}

function equals(key: Data, value: Data): boolean {
  if (typeof key === 'number') return key === (typeof value === 'string' ? parseNumber(value) : value);
  if (typeof key !== 'string') return key !== null && isDeepStrictEqual(key, value);
  const apart = compareDurations(key, value);
  if (apart !== undefined) return apart === 0;
  if (typeof value !== 'string') return false;
  const quantity = parseQuantity(key);
  return quantity === undefined ? boundedWildcard(value, key) : quantity === parseQuantity(value);
}

function compareAmounts(key: Data, value: Data): number | undefined {
  const texts = typeof key === 'string' && typeof value === 'string';
  return (
    compareDurations(key, value) ??
    (texts ? difference(parseQuantity(key), parseQuantity(value)) : undefined) ??
    difference(number(key), number(value)) ??
    (texts ? compareVersions(key, value) : undefined)
  );
}

/** One side must be written as a duration. The other may be a number of seconds. */
function compareDurations(key: Data, value: Data): number | undefined {
  if (key === '0' || value === '0' || (typeof key !== 'string' && typeof value !== 'string')) return undefined;
  return difference(seconds(key), seconds(value));
}

function seconds(data: Data): number | undefined {
  return typeof data === 'number' ? Math.trunc(data) : typeof data === 'string' ? parseDuration(data) : undefined;
}

function number(data: Data): number | undefined {
  return typeof data === 'number' ? data : typeof data === 'string' ? parseNumber(data) : undefined;
}

function difference(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a - b;
}

/** For each member of the key, whether it is in the value: a list, a list in JSON, a range such as `1-5`, or one text. */
function memberships(key: Data, value: Data): boolean[] | undefined {
  if (typeof key === 'object' && !isDataList(key)) return undefined;
  const members = (isDataList(key) ? key : [key]).map(asText);
  const [, low, high] = (typeof value === 'string' && RANGE.exec(value)) || [];
  if (low !== undefined && high !== undefined) {
    const atMost = (a: string, b: string): boolean => (compareAmounts(a, b) ?? NaN) <= 0;
    return members.map((member) => atMost(low, member) && atMost(member, high));
  }
  const single = typeof value === 'string' || (isDataList(key) && typeof value !== 'object') ? [value] : undefined;
  const candidates = (listIn(value) ?? single)?.map(asText);
  return (
    candidates &&
    members.map((member) => candidates.some((item) => boundedWildcard(item, member) || boundedWildcard(member, item)))
  );
}

/** The older operators. They take no ranges, and match the members of a list without wildcards. */
function isSubset(key: Data, value: Data): boolean | undefined {
  const list = listIn(value);
  if (isDataList(key)) {
    if (key.length === 1 && key[0] === value) return true;
    spendOnSearch(key.length, list?.length ?? 0);
    return list && key.every((member) => list.includes(member));
  }
  if (typeof key === 'object') return undefined;
  if (typeof value === 'string' && boundedWildcard(value, asText(key))) return true;
  return list && memberships(key, list)?.[0];
}

function listIn(value: Data): readonly Data[] | undefined {
  const data = typeof value === 'string' ? attempt(() => JSON.parse(value) as Data)?.value : value;
  return isDataList(data) ? data : undefined;
}

/** A text as it is, and anything else as JSON. */
export function asText(data: Data): string {
  return typeof data === 'string' ? data : JSON.stringify(data);
}
