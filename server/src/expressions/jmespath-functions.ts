// Kyverno's additions to JMESPath. Where one has the name of a community function, Kyverno's meaning wins.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Unknown } from '../kubernetes/tristate';
import { sha256 } from '../util/digest';
import { dataAt } from '../yaml/data';
import { type Data, isDataList, isDataMap } from '../yaml/node';
import { allocateItems, boundedReplace, boundedSplit, boundedWildcard, examine } from './bounded';
import { compareTexts, compareVersions, formatDuration, ordersAs, parseDuration } from './measures';
import { asText } from './operators';
import { parseYaml } from './parse-yaml';
import { regExpTest, replaceByTemplate, replaceMatches } from './regexp';

const RFC_3339_LAYOUT = '2006-01-02T15:04:05Z07:00';
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:\d\d)$/;

/** Each takes exactly the arguments that it declares, and throws an `Error` where Kyverno's would fail. */
export const KYVERNO_FUNCTIONS: Readonly<Record<string, (...args: Data[]) => Data>> = {
  compare: (a, b) => compareTexts(text(a), text(b)),
  equal_fold: (a, b) => text(a).toLowerCase() === text(b).toLowerCase(),
  to_upper: (a) => text(a).toUpperCase(),
  to_lower: (a) => text(a).toLowerCase(),
  to_boolean: (a) => (/^(?:true|false)$/i.test(text(a)) ? /^t/i.test(text(a)) : refuse(a, 'true or false')),
  trim: (a, cutset) => trim(text(a), text(cutset)),
  trim_prefix: (a, prefix) => text(a).slice(text(a).startsWith(text(prefix)) ? text(prefix).length : 0),
  truncate: (a, length) => text(a).slice(0, Math.max(0, number(length))),
  split: (a, separator) => boundedSplit(text(a), text(separator)),
  replace: (a, old, next, times) => boundedReplace(text(a), text(old), text(next), number(times)),
  replace_all: (a, old, next) => boundedReplace(text(a), text(old), text(next), -1),

  pattern_match: (pattern, a) => boundedWildcard(text(pattern), printed(a)),
  label_match: (selector, labels) =>
    entries(selector).every(([key, value]) => isDataMap(labels) && isDeepStrictEqual(labels[key], value)),
  regex_match: (pattern, a) => regExpTest(text(pattern))(printed(a)),
  regex_replace_all_literal: (pattern, a, next) => replaceMatches(text(pattern), printed(a), () => printed(next)),
  regex_replace_all: (pattern, a, next) => replaceByTemplate(text(pattern), printed(a), printed(next)),
  semver_compare: (version, range) => inRange(text(version), text(range)),

  base64_decode: (a) => Buffer.from(text(a), 'base64').toString(),
  base64_encode: (a) => Buffer.from(text(a)).toString('base64'),
  parse_json: (a) => parseJson(text(a)),
  parse_yaml: (a) => parseYaml(text(a)).root.toData() ?? null,
  path_canonicalize: (a) => path.posix.normalize(text(a)).replace(/(?<=.)\/$/, ''),
  object_from_lists: (keys, values) =>
    Object.fromEntries(entries(keys).map(([index, key]) => [asText(key), dataAt(values, [index]) ?? null])),
  sha256: (a) => sha256(text(a)),
  round: (a, places) => Number(number(a).toFixed(number(places))),
  lookup: (collection, key) => entries(collection).find(([name]) => name === key)?.[1] ?? null,
  items: (collection, key, value) => entries(collection).map(([k, v]) => ({ [text(key)]: k, [text(value)]: v })),

  add: (a, b) => operand(a) + operand(b),
  subtract: (a, b) => operand(a) - operand(b),
  multiply: (a, b) => operand(a) * operand(b),
  divide: (a, b) => operand(a) / divisor(b),
  modulo: (a, b) => operand(a) % divisor(b),

  time_now: () => stamp(Date.now()),
  time_now_utc: () => stamp(Date.now()),
  time_utc: (a) => stamp(time(a)),
  time_add: (a, span) => stamp(time(a) + 1000 * (parseDuration(text(span)) ?? refuse(span, 'a duration'))),
  time_diff: (from, to) => formatDuration(time(to) - time(from)),
  time_before: (a, b) => time(a) < time(b),
  time_after: (a, b) => time(a) > time(b),
  time_between: (a, from, to) => time(from) < time(a) && time(a) < time(to),
  time_since: (layout, from, to) => {
    if (layout !== '' && layout !== RFC_3339_LAYOUT) throw new Unknown('time_since has a layout other than RFC 3339');
    return formatDuration((to === '' ? Date.now() : time(to)) - time(from));
  },
};

function parseJson(json: string): Data {
  allocateItems(json.length / 2);
  return JSON.parse(json) as Data;
}

function refuse(data: Data, wanted: string): never {
  examine(data);
  throw new Error(`${JSON.stringify(data)} is not ${wanted}`);
}

function text(data: Data): string {
  return typeof data === 'string' ? data : refuse(data, 'a string');
}

function number(data: Data): number {
  return typeof data === 'number' ? data : refuse(data, 'a number');
}

function printed(data: Data): string {
  return typeof data === 'number' ? String(data) : text(data);
}

function operand(data: Data): number {
  if (typeof data === 'string') throw new Unknown('an expression does arithmetic on quantities or durations');
  return number(data);
}

function divisor(data: Data): number {
  return operand(data) || refuse(data, 'a divisor');
}

function time(data: Data): number {
  const milliseconds = RFC_3339.test(text(data)) ? Date.parse(text(data).replace(',', '.')) : NaN;
  return Number.isNaN(milliseconds) ? refuse(data, 'an RFC 3339 time') : milliseconds;
}

function stamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+/, '');
}

function entries(data: Data): (readonly [string | number, Data])[] {
  if (isDataList(data)) return [...data.entries()];
  return isDataMap(data) ? Object.entries(data).sort(([a], [b]) => compareTexts(a, b)) : refuse(data, 'a collection');
}

function trim(whole: string, cutset: string): string {
  const characters = Array.from(whole);
  const kept = (character: string): boolean => !cutset.includes(character);
  return characters.slice(characters.findIndex(kept), characters.findLastIndex(kept) + 1).join('');
}

/** A range is comparisons that must all hold, with `||` between alternatives: `>=1.2.0 <2.0.0 || 3.0.0`. */
function inRange(version: string, range: string): boolean {
  const holds = ([, operator = '', bound = '']: readonly string[]): boolean => {
    // Kyverno takes a version that does not parse for 0.0.0.
    const order = compareVersions(version, bound) ?? compareVersions('0.0.0', bound);
    if (order === undefined) throw new Unknown(`Podmit does not read the version range ${range}`);
    return ordersAs(operator, order);
  };
  return range.split('||').some((part) => [...part.matchAll(/([<>!=]{0,2})\s*([^\s<>!=]+)/g)].every(holds));
}
