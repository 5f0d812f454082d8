// The syntax of Helm's `--set`, as in `a.b[0].c=1,d={x,y}`.
import type { Data } from '../../yaml/node';
import type { Path } from '../../yaml/value';

export interface Assignment {
  readonly key: string;
  /** With its escapes. */
  readonly text: string;
}

const KEY_STEP = /((?:\\.|[^.[\\])+)|\[(\d{1,4})\]/gs;
/** A key, and then a list in braces or a text that ends at a comma. */
const ASSIGNMENT = /((?:\\.|[^=,\\])*)=(\{(?:\\.|[^}\\])*\}|(?!\{)(?:\\.|[^,\\])*(?=,|$)),?/gsy;
const LIST_ITEM = /(?<=^\{|,)((?:\\.|[^,}\\])*)[,}]/gs;

export function pathOfKey(key: string): Path {
  return Array.from(key.matchAll(KEY_STEP), ([, name, index]) => (name ? unescaped(name) : Number(index)));
}

/** Nothing if Helm would refuse the line. */
export function assignmentsIn(line: string): Assignment[] | undefined {
  const matches = [...line.matchAll(ASSIGNMENT)];
  if (matches.map(([whole]) => whole).join('') !== line) return undefined;
  return matches.map(([, key = '', text = '']) => ({ key, text }));
}

/** The value of `--set-string`, which may be a list too. */
export function stringsIn(text: string): string | string[] {
  return text.startsWith('{')
    ? Array.from(text.matchAll(LIST_ITEM), ([, item = '']) => unescaped(item))
    : unescaped(text);
}

/** Whether `--set` takes it as something other than a string. */
export function isTyped(text: string): boolean {
  return /^(?:true|false|null|0|[+-]\d{1,18}|[1-9]\d{0,17})$/i.test(text);
}

/** The same value that `--set` gives, except that a file of values has no way to tell an integer from a float. */
export function typed(text: string): Data {
  if (!isTyped(text)) return text;
  return /\d/.test(text) ? Number(text) : (JSON.parse(text.toLowerCase()) as Data);
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, '$1');
}
