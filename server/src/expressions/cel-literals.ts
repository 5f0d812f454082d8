// The typed literals of mutating policies: `Object{}`, `Object.spec{}` and `JSONPatch{}`. The library cannot parse them,
// so each becomes a call that makes a map.
import { Optional } from '@marcbachmann/cel-js';
import { Unknown } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import { applySplices, type Splice } from '../yaml/span';
import type { CelFunctions } from './cel-libraries';

const COMMENT = /\/\/.*/;
const RAW_TEXT = /[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"]*"|'[^']*')/;
const TEXT = /"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/;
const OPENING = /(?<type>Object(?:\.\w+)*|JSONPatch)\s*\{/;
const NAME = /(?:\?\s*)?(?:\w+|`[^`]*`)(?=\s*:)|\w+/;
const TOKEN = new RegExp([COMMENT, RAW_TEXT, TEXT, OPENING, NAME, /\S/].map(({ source }) => source).join('|'), 'g');

/** The name that each literal was written with. */
const types = new WeakMap<object, string>();

export const LITERALS: CelFunctions = {
  'literal_(string, dyn): dyn': (type: string, fields: object) => {
    const entries = entriesOf(fields).flatMap(([key, value]): [string, unknown][] => {
      if (!key.startsWith('?') || !(value instanceof Optional)) return [[key, value]];
      return value.hasValue() ? [[key.slice(1), value.value()]] : [];
    });
    const map = new Map(entries);
    types.set(map, type);
    return map;
  },
  'Library.escapeKey(string): string': (_: unknown, key: string) => key.replaceAll('~', '~0').replaceAll('/', '~1'),
};

/** The same expression in what the library can parse. One whose literals are malformed is left as it is. */
export function withoutLiterals(expression: string): string {
  if (!OPENING.test(expression)) return expression;
  const splices: Splice[] = [];
  // For each open bracket, whether it is that of a literal.
  const open: boolean[] = [];
  let expectsField = false;
  for (const { 0: token, index: start, groups } of expression.matchAll(TOKEN)) {
    if (token.startsWith('//')) continue;
    const replace = (text: string): number => splices.push({ start, end: start + token.length, text });
    if (groups?.type) {
      replace(`literal_("${groups.type}", {`);
      open.push(true);
    } else if ('([{'.includes(token)) {
      open.push(false);
    } else if (')]}'.includes(token)) {
      if (open.pop()) replace(`${token})`);
    } else if (expectsField) {
      if (/["']/.test(token)) return expression;
      replace(JSON.stringify(token.replace(/[\s`]/g, '')));
    }
    expectsField = groups?.type !== undefined || (token === ',' && open.at(-1) === true);
  }
  return applySplices(expression, splices);
}

/** Such as `Object.spec`. Nothing for a value that is no typed literal. */
export function typeOfLiteral(value: unknown): string | undefined {
  return value instanceof Map ? types.get(value) : undefined;
}

/** What an expression gives, as plain data. Throws an `Unknown` for what JSON has no form for. */
export function fromCel(value: unknown): Data {
  if (typeof value === 'bigint') return Number(value);
  if (value === null || typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
    return value;
  if (Array.isArray(value)) return value.map(fromCel);
  if (!isMap(value)) throw new Unknown('a patch holds a value that is no text, number, boolean, list or map');
  return Object.fromEntries(entriesOf(value).map(([key, child]) => [key, fromCel(child)]));
}

function isMap(value: unknown): value is object {
  if (typeof value !== 'object') return false;
  return value instanceof Map || [null, Object.prototype].includes(Object.getPrototypeOf(value) as object | null);
}

function entriesOf(map: object): [string, unknown][] {
  return map instanceof Map ? [...(map as Map<string, unknown>)] : Object.entries(map);
}
