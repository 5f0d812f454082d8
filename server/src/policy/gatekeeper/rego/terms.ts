// Rego's values, read from the text in which a module hands them over and printed as OPA prints them.
import { spend } from '../../../expressions/bounded';
import { compareTexts } from '../../../expressions/measures';
import { Unknown } from '../../../kubernetes/tristate';

export type RegoValue =
  null | boolean | number | string | readonly RegoValue[] | ReadonlySet<RegoValue> | ReadonlyMap<RegoValue, RegoValue>;

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|set\(\)|[[\]{}:]|[\w.+-]+/g;
const MAX_DEPTH = 100;

/** The text is JSON, but for sets and for keys that are no strings. */
export function parseTerm(text: string): RegoValue {
  spend(text.length / 4);
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  const take = (token: string): boolean => tokens[at] === token && ++at > 0;
  const next = (depth: number): RegoValue => {
    if (depth > MAX_DEPTH) throw new Unknown('a value of its Rego is nested too deeply');
    if (take('set()')) return new Set();
    const closing = take('[') ? ']' : take('{') ? '}' : undefined;
    if (!closing) return JSON.parse(tokens[at++] ?? '') as RegoValue;
    const items: RegoValue[] = [];
    const entries = new Map<RegoValue, RegoValue>();
    while (!take(closing)) {
      const item = next(depth + 1);
      if (take(':')) entries.set(item, next(depth + 1));
      else items.push(item);
    }
    if (closing === ']') return items;
    return items.length > 0 ? new Set(items) : entries;
  };
  return next(0);
}

export function isObject(term: RegoValue | undefined): term is ReadonlyMap<RegoValue, RegoValue> {
  return term instanceof Map;
}

/** Those of an array, or those of a set in OPA's order. Nothing for any other value. */
export function itemsOf(term: RegoValue | undefined): readonly RegoValue[] | undefined {
  if (term instanceof Set) return [...(term as ReadonlySet<RegoValue>)].sort(compareTerms);
  return Array.isArray(term) ? (term as readonly RegoValue[]) : undefined;
}

export function printTerm(term: RegoValue): string {
  if (isObject(term)) {
    const entries = [...term].sort(([a], [b]) => compareTerms(a, b));
    return `{${entries.map(([key, value]) => `${printTerm(key)}: ${printTerm(value)}`).join(', ')}}`;
  }
  const items = itemsOf(term)?.map(printTerm).join(', ');
  if (items === undefined) return JSON.stringify(term);
  if (Array.isArray(term)) return `[${items}]`;
  return items ? `{${items}}` : 'set()';
}

function compareTerms(a: RegoValue, b: RegoValue): number {
  return typeof a === 'number' && typeof b === 'number' ? a - b : compareTexts(asText(a), asText(b));
}

/** A string as it is, and any other value as it is printed. */
export function asText(term: RegoValue): string {
  return typeof term === 'string' ? term : printTerm(term);
}
