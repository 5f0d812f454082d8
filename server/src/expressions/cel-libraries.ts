// Kubernetes' and Kyverno's CEL libraries, as far as they need nothing but their arguments.
import { isDeepStrictEqual } from 'node:util';
import { Optional } from '@marcbachmann/cel-js';
import { coerce, parse as parseSemver, type SemVer } from 'semver';
import { type ImageReference, isDockerHub, parseImageReference } from '../kubernetes/image-reference';
import { parseQuantity } from '../kubernetes/quantity';
import { ExpressionFailure, Unknown } from '../kubernetes/tristate';
import { isDefined } from '../util/collections';
import { allocateItems, boundedReplace, boundedSplit, examine, examinePair, spend } from './bounded';
import { findMatches, regExpTest } from './regexp';

/** By their signature. */
export type CelFunctions = Readonly<Record<string, (...args: never[]) => unknown>>;

/** What stands before the dot in `sets.contains` or `time.now`. */
export class Library {}

class Image {
  constructor(readonly reference: ImageReference) {}
}

class Quantity {
  constructor(readonly amount: number) {}
}

class Semver {
  constructor(readonly version: SemVer) {}
}

class Url {
  constructor(readonly parts: Readonly<Record<string, string | undefined>>) {}
}

export const CEL_TYPES = { Library, Image, Quantity, Semver, Url };
export const LIBRARY_NAMES = [
  'resource',
  'time',
  'json',
  'base64',
  'sets',
  'math',
  'lists',
  'strings',
  'ip',
  'format',
  'jsonpatch',
];

export const CEL_OPERATORS: Readonly<Record<string, (a: never, b: never) => boolean>> = {
  'Quantity == Quantity': (a: Quantity, b: Quantity) => a.amount === b.amount,
  'Semver == Semver': (a: Semver, b: Semver) => a.version.compare(b.version) === 0,
};

type Ordered = bigint | number | string;

const matches = (text: string, pattern: string): boolean => regExpTest(pattern)(text);
const has = (items: unknown[], item: unknown): boolean => items.some((other) => isEqual(item, other));
const least = (items: Ordered[]): Ordered => items.toSorted(order)[0] ?? fail('the list is empty');
const greatest = (items: Ordered[]): Ordered => items.toSorted(order).at(-1) ?? fail('the list is empty');

/** The targets of `cel-rewrite.ts`. */
const INTERNAL: CelFunctions = {
  'string.matches_(string): bool': matches,
  'matches_(string, string): bool': matches,
  'string.split_(string): list<string>': (text: string, separator: string) => split(text, separator, -1n),
  'string.split_(string, int): list<string>': split,
  'dyn.optional_(): dyn': (value: unknown) => (value instanceof Optional ? value : Optional.of(value)),
  'dyn.toList_(): list': (value: Optional) => (value.hasValue() ? [value.value()] : []),
  'list.pairs_(): list': (items: unknown[]) => items.map((item, index) => [BigInt(index), item]),
  'map.pairs_(): list': entriesOf,
  'list.toMap_(): dyn': (pairs: [unknown, unknown][]) => new Map(pairs),
  'list.merged_(): dyn': (maps: object[]) => new Map(maps.flatMap(entriesOf)),
  'list.sorted_(): list': (pairs: [unknown, Ordered][]) =>
    pairs.toSorted(([, a], [, b]) => order(a, b)).map(([item]) => item),
};

const STRINGS: CelFunctions = {
  'string.charAt(int): string': (text: string, index: bigint) => text.charAt(Number(index)),
  'string.reverse(): string': (text: string) => Array.from(text).reverse().join(''),
  'string.replace(string, string): string': (text: string, old: string, next: string) =>
    boundedReplace(text, old, next),
  'string.replace(string, string, int): string': (text: string, old: string, next: string, times: bigint) =>
    boundedReplace(text, old, next, Number(times)),
  'string.find(string): string': (text: string, pattern: string) => findMatches(pattern, text, 1)[0] ?? '',
  'string.findAll(string): list<string>': (text: string, pattern: string) => findMatches(pattern, text),
  'string.findAll(string, int): list<string>': (text: string, pattern: string, limit: bigint) =>
    findMatches(pattern, text, limit < 0n ? undefined : Number(limit)),
  'string.format(list): string': format,
  'Library.quote(string): string': (_: Library, text: string) => JSON.stringify(text),
  'Library.unmarshal(string): dyn': (_: Library, text: string): unknown => {
    allocateItems(text.length / 2);
    return JSON.parse(text);
  },
  'Library.decode(string): bytes': (_: Library, text: string) => new Uint8Array(Buffer.from(text, 'base64')),
  'Library.encode(bytes): string': (_: Library, bytes: Uint8Array) => Buffer.from(bytes).toString('base64'),
};

const LISTS: CelFunctions = {
  'list.flatten(): list': (items: unknown[]) => flatten(items, 1),
  'list.flatten(int): list': (items: unknown[], depth: bigint) => flatten(items, Number(depth)),
  'list.distinct(): list': (items: unknown[]) =>
    items.filter((item, index) => items.findIndex((other) => isEqual(item, other)) >= index),
  'list.sum(): dyn': (items: (bigint | number)[]) =>
    items.every((item) => typeof item === 'bigint')
      ? items.reduce((sum, item) => sum + item, 0n)
      : items.reduce<number>((sum, item) => sum + Number(item), 0),
  'list.min(): dyn': least,
  'list.max(): dyn': greatest,
  'list.sort(): list': (items: Ordered[]) => items.toSorted(order),
  'list.isSorted(): bool': (items: Ordered[]) => isDeepStrictEqual(items, items.toSorted(order)),
  'list.reverse(): list': (items: unknown[]) => items.toReversed(),
  'list.slice(int, int): list': (items: unknown[], from: bigint, to: bigint) =>
    from < 0n || from > to || to > items.length
      ? fail('the slice is out of range')
      : items.slice(Number(from), Number(to)),
  'list.indexOf(dyn): int': (items: unknown[], item: unknown) =>
    BigInt(items.findIndex((other) => isEqual(item, other))),
  'list.lastIndexOf(dyn): int': (items: unknown[], item: unknown) =>
    BigInt(items.findLastIndex((other) => isEqual(item, other))),
  'list.first(): dyn': (items: unknown[]) => Optional.of(items[0]),
  'list.last(): dyn': (items: unknown[]) => Optional.of(items.at(-1)),
  'Library.contains(list, list): bool': (_: Library, a: unknown[], b: unknown[]) => b.every((item) => has(a, item)),
  'Library.intersects(list, list): bool': (_: Library, a: unknown[], b: unknown[]) => b.some((item) => has(a, item)),
  'Library.equivalent(list, list): bool': (_: Library, a: unknown[], b: unknown[]) =>
    b.every((item) => has(a, item)) && a.every((item) => has(b, item)),
  'Library.least(list): dyn': (_: Library, items: Ordered[]) => least(items),
  'Library.least(dyn, dyn): dyn': (_: Library, ...items: Ordered[]) => least(items),
  'Library.greatest(list): dyn': (_: Library, items: Ordered[]) => greatest(items),
  'Library.greatest(dyn, dyn): dyn': (_: Library, ...items: Ordered[]) => greatest(items),
  'Library.range(int): list<int>': (_: Library, length: bigint) => {
    if (length < 0n) throw new Unknown('a range has a negative length');
    spend(Number(length));
    return Array.from({ length: Number(length) }, (_hole, index) => BigInt(index));
  },
};

const QUANTITIES: CelFunctions = {
  'isQuantity(string): bool': (text: string) => parseQuantity(text) !== undefined,
  'quantity(string): Quantity': (text: string) => new Quantity(parseQuantity(text) ?? fail(`${text} is no quantity`)),
  'Quantity.isInteger(): bool': ({ amount }: Quantity) => Number.isInteger(amount),
  'Quantity.asInteger(): int': ({ amount }: Quantity) =>
    Number.isInteger(amount) ? BigInt(amount) : fail('the quantity is no integer'),
  'Quantity.asApproximateFloat(): double': ({ amount }: Quantity) => amount,
  'Quantity.sign(): int': ({ amount }: Quantity) => BigInt(Math.sign(amount)),
  'Quantity.add(Quantity): Quantity': (a: Quantity, b: Quantity) => sumOf(a, b.amount),
  'Quantity.add(int): Quantity': (a: Quantity, b: bigint) => sumOf(a, Number(b)),
  'Quantity.sub(Quantity): Quantity': (a: Quantity, b: Quantity) => sumOf(a, -b.amount),
  'Quantity.sub(int): Quantity': (a: Quantity, b: bigint) => sumOf(a, -Number(b)),
  ...comparisons('Quantity', (a: Quantity, b: Quantity) => order(a.amount, b.amount)),
};

const VERSIONS: CelFunctions = {
  'isSemver(string): bool': (text: string) => toSemver(text, false) !== undefined,
  'isSemver(string, bool): bool': (text: string, normalize: boolean) => toSemver(text, normalize) !== undefined,
  'semver(string): Semver': (text: string) => toSemver(text, false) ?? fail(`${text} is no version`),
  'semver(string, bool): Semver': (text: string, normalize: boolean) =>
    toSemver(text, normalize) ?? fail(`${text} is no version`),
  'Semver.major(): int': ({ version }: Semver) => BigInt(version.major),
  'Semver.minor(): int': ({ version }: Semver) => BigInt(version.minor),
  'Semver.patch(): int': ({ version }: Semver) => BigInt(version.patch),
  ...comparisons('Semver', (a: Semver, b: Semver) => a.version.compare(b.version)),
};

const URLS: CelFunctions = {
  'isURL(string): bool': isUrl,
  'url(string): Url': (text: string) => toUrl(text) ?? fail(`${text} is no URL`),
  'Url.getScheme(): string': ({ parts }: Url) => parts.scheme?.toLowerCase() ?? '',
  'Url.getHost(): string': ({ parts }: Url) => [parts.host, parts.port].filter(isDefined).join(':'),
  'Url.getHostname(): string': ({ parts }: Url) => parts.host?.replace(/^\[|\]$/g, '') ?? '',
  'Url.getPort(): string': ({ parts }: Url) => parts.port ?? '',
  'Url.getEscapedPath(): string': ({ parts }: Url) => parts.path?.replace(/[^%]+/g, encodeURI) ?? '',
  'Url.getQuery(): map': ({ parts }: Url) => {
    const query = new URLSearchParams(parts.query);
    return new Map(Array.from(query.keys(), (key) => [key, query.getAll(key)]));
  },
};

const IMAGES: CelFunctions = {
  'isImage(string): bool': (text: string) => parseImageReference(text) !== undefined,
  'image(string): Image': toImage,
  'parseImageReference(string): Image': toImage,
  'Image.registry(): string': ({ reference: { registry } }: Image) =>
    isDockerHub(registry) ? 'index.docker.io' : registry,
  'Image.repository(): string': ({ reference }: Image) => reference.repository,
  'Image.identifier(): string': ({ reference }: Image) => reference.digest ?? reference.tag ?? 'latest',
  'Image.tag(): string': ({ reference }: Image) => reference.tag ?? (reference.digest ? '' : 'latest'),
  'Image.digest(): string': ({ reference }: Image) => reference.digest ?? '',
  'Image.containsDigest(): bool': ({ reference }: Image) => reference.digest !== undefined,
};

export const CEL_LIBRARIES = [INTERNAL, STRINGS, LISTS, QUANTITIES, VERSIONS, URLS, IMAGES];

export function fail(why: string): never {
  throw new ExpressionFailure(`an expression fails: ${why}`);
}

function isEqual(a: unknown, b: unknown): boolean {
  spend(1);
  examinePair(a, b);
  return isDeepStrictEqual(a, b);
}

function order(a: Ordered, b: Ordered): number {
  examine(a);
  examine(b);
  return a < b ? -1 : a > b ? 1 : 0;
}

function entriesOf(map: object): [unknown, unknown][] {
  const entries: [unknown, unknown][] = map instanceof Map ? [...map] : Object.entries(map);
  spend(entries.length);
  return entries;
}

function flatten(items: unknown[], depth: number, flat: unknown[] = []): unknown[] {
  spend(items.length);
  for (const item of items) {
    if (depth > 0 && Array.isArray(item)) flatten(item, depth - 1, flat);
    else flat.push(item);
  }
  return flat;
}

function comparisons<T>(type: string, compare: (a: T, b: T) => number): CelFunctions {
  return {
    [`${type}.compareTo(${type}): int`]: (a: T, b: T) => BigInt(compare(a, b)),
    [`${type}.isLessThan(${type}): bool`]: (a: T, b: T) => compare(a, b) < 0,
    [`${type}.isGreaterThan(${type}): bool`]: (a: T, b: T) => compare(a, b) > 0,
  };
}

/** Kubernetes adds exactly, so the error of binary fractions is rounded away. */
function sumOf({ amount }: Quantity, more: number): Quantity {
  return new Quantity(Number((amount + more).toPrecision(15)));
}

/** The last part is all that is left. A negative number of parts means all. */
function split(text: string, separator: string, count: bigint): string[] {
  const parts = boundedSplit(text, separator);
  if (count < 0n || count >= parts.length) return parts;
  const last = Number(count) - 1;
  return last < 0 ? [] : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function format(template: string, values: unknown[]): string {
  const printed = (value: unknown): string =>
    Array.isArray(value) ? `[${value.map(printed).join(', ')}]` : String(value);
  let next = 0;
  return template.replace(/%(?:\.(\d+))?(.)/g, (_, precision: string | undefined, verb: string) => {
    if (verb === '%') return '%';
    const value = values[next++] ?? fail('the format has too few values');
    if (verb === 'f') return Number(value).toFixed(Number(precision ?? 6));
    if (verb === 's' || verb === 'd') return printed(value);
    throw new Unknown(`Podmit does not have the format %${verb}`);
  });
}

/** Normalizing drops a leading `v` and zeros, and fills in the parts that are missing. */
function toSemver(text: string, normalize: boolean): Semver | undefined {
  const isShort = normalize && /^v?\d+(?:\.\d+)?$/.test(text);
  const strict = /^\d/.test(text) || normalize ? parseSemver(text, { loose: normalize }) : undefined;
  const version = isShort ? coerce(text, { loose: true }) : strict;
  return version ? new Semver(version) : undefined;
}

/** An absolute URL or path, as Go reads one. JavaScript's own parser refuses some of those, and rewrites others. */
const URL_PARTS =
  /^(?:(?<scheme>[a-z][a-z\d+.-]*):(?:\/\/(?:[^/?#]*@)?(?<host>\[[^\]]*\]|[^\s/?#:\\^`{|}]*)(?::(?<port>\d*))?|(?!\/\/)[^/?#]*)|(?=\/))(?<path>\/[^?#]*)?(?:\?(?<query>[^#]*))?(?:#.*)?$/i;

export function isUrl(text: string): boolean {
  return toUrl(text) !== undefined;
}

function toUrl(text: string): Url | undefined {
  // An HTTP request may name a star in place of a path.
  const parts = text === '*' ? { path: text } : URL_PARTS.exec(text)?.groups;
  const hasBadEscape = /%(?![\da-f]{2})/i.test(parts?.path ?? '');
  return parts && !hasBadEscape ? new Url(parts) : undefined;
}

function toImage(text: string): Image {
  return new Image(parseImageReference(text) ?? fail(`${text} is not an image reference`));
}
