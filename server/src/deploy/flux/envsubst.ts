// The shell's forms of `${variable}`, as Flux reads them.
import { matchesWildcard } from '../../util/wildcard';

/** A variable's value, which is empty if it is not set. Nothing if it is not known. */
export type VariableLookup = (name: string) => string | undefined;

interface Expansion {
  readonly name: string;
  /** All of it, from `${` to `}`. */
  readonly use: string;
  readonly operator: string;
  readonly operands: readonly Operand[];
}

type Operand = string | Expansion;

/** Plain text, a variable, or where a `${` starts that Flux cannot read. */
type Part = Operand | number;

const HEAD =
  /\$\{(?:#(?<counted>[\p{L}\p{Nd}_]+)|(?<name>[\p{L}\p{Nd}_]+)(?<operator>:[-=+?]?|=|[,^]{1,2}|##?|%%?|\/[/#%]?|))/uy;
const IS_DEFAULT = /[-=+?]/;
const TEXT = /(?:(?!\$\{)[^}])+/y;
const OFFSET = /(?:(?!\$\{)[^:}])+/y;
const PATTERN = /(?:\$\$|\\[\\/]|(?!\$\{)[^/])+/y;
const REPLACEMENT = /(?:\$\$|\\[\\/]|(?!\$\{)[^}])+/y;
const ESCAPE = /\$(\$)|\\([\\/])/g;
const MAX_DEPTH = 50;

/** A variable that is not known stays as it is written, and so does what Flux cannot read. */
export function envsubst(text: string, lookUp: VariableLookup): string {
  return partsOf(text)
    .map((part) => (typeof part === 'number' ? '${' : valueOf(part, lookUp)))
    .join('');
}

/** The variables that a text uses, each with the text of its use. */
export function variablesIn(text: string): Pick<Expansion, 'name' | 'use'>[] {
  return partsOf(text).filter((part) => typeof part === 'object');
}

/** Where the first `${` is that makes Flux fail. */
export function faultIn(text: string): number | undefined {
  return partsOf(text).find((part) => typeof part === 'number');
}

function partsOf(text: string): Part[] {
  const parts: Part[] = [];
  let end = 0;
  for (const { 0: sign, index } of text.matchAll(/\$[${]/g)) {
    if (index < end) continue;
    const use = sign === '$$' ? undefined : new UseReader(text, index).use();
    parts.push(text.slice(end, index), use ?? (sign === '$$' ? '$' : index));
    end = index + (use?.use ?? sign).length;
  }
  return [...parts, text.slice(end)];
}

/** Each method gives nothing if the text does not go on as it should. */
class UseReader {
  private depth = 0;

  constructor(
    private readonly text: string,
    private at: number,
  ) {}

  use(): Expansion | undefined {
    const start = this.at;
    const head = this.take(HEAD)?.groups;
    if (!head || ++this.depth > MAX_DEPTH) return undefined;
    const { counted, name = counted ?? '', operator = 'length' } = head;
    const operands = this.operandsOf(operator);
    this.depth--;
    if (!operands.every((operand) => operand !== undefined) || !this.take(/\}/y)) return undefined;
    return { name, use: this.text.slice(start, this.at), operator, operands };
  }

  private operandsOf(operator: string): (Operand | undefined)[] {
    if (/^[#%]/.test(operator)) return [this.operand(TEXT)];
    if (operator === ':') return [this.operand(OFFSET), ...(this.take(/:+/y) ? [this.operand(TEXT)] : [])];
    if (operator.startsWith('/')) {
      const operands = [this.operand(PATTERN)];
      if (!this.take(/\/+/y)) return [undefined];
      if (this.text[this.at] !== '}') operands.push(this.operand(REPLACEMENT));
      return operands.map((one) => (typeof one === 'string' ? one.replace(ESCAPE, '$1$2') : one));
    }
    const operands: (Operand | undefined)[] = [];
    while (IS_DEFAULT.test(operator) && this.text[this.at] !== '}') {
      operands.push(this.operand(TEXT));
      if (operands.at(-1) === undefined) break;
    }
    return operands;
  }

  private operand(plain: RegExp): Operand | undefined {
    return this.text.startsWith('${', this.at) ? this.use() : this.take(plain)?.[0];
  }

  private take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text) ?? undefined;
    this.at += match?.[0].length ?? 0;
    return match;
  }
}

function valueOf(part: Operand, lookUp: VariableLookup): string {
  if (typeof part === 'string') return part;
  const value = lookUp(part.name);
  const operands = part.operands.map((operand) => valueOf(operand, lookUp));
  return (value === undefined ? undefined : apply(part.operator, value, operands)) ?? part.use;
}

function apply(operator: string, value: string, operands: readonly string[]): string | undefined {
  if (IS_DEFAULT.test(operator)) return value || operands.join('');
  if (operator.startsWith('/')) return replace(operator, value, operands);
  if (/[#%]/.test(operator)) return trim(operator, value, operands[0] ?? '');
  switch (operator) {
    case 'length':
      return String(Buffer.byteLength(value));
    case ':':
      return substring(value, operands);
    case '^':
      return value.charAt(0).toUpperCase() + value.slice(1);
    case '^^':
      return value.toUpperCase();
    case ',':
      return value.charAt(0).toLowerCase() + value.slice(1);
    case ',,':
      return value.toLowerCase();
    default:
      return value;
  }
}

/** It counts bytes, and leaves the value whole if an operand is no number. */
function substring(value: string, operands: readonly string[]): string {
  if (!operands.every((operand) => /^[-+]?\d+$/.test(operand))) return value;
  const [start = 0, length = Infinity] = operands.map(Number);
  return Buffer.from(value).subarray(start).subarray(0, length).toString();
}

function replace(operator: string, value: string, [old = '', replacement]: readonly string[]): string {
  if (operator === '//') return value.replaceAll(old, () => replacement ?? '');
  if (operator === '/') return value.replace(old, () => replacement ?? '');
  if (replacement === undefined) return value;
  if (operator === '/#') return value.startsWith(old) ? replacement + value.slice(old.length) : value;
  return value.endsWith(old) ? value.slice(0, value.length - old.length) + replacement : value;
}

/**
 * Takes the shortest match of a pattern off the start (`#`) or the end (`%`). A doubled sign takes the longest. The result
 * of a pattern with a class or an escape is not known.
 */
function trim(operator: string, value: string, pattern: string): string | undefined {
  if (/[[\\]/.test(pattern)) return undefined;
  const fromStart = operator.startsWith('#');
  const lengths = Array.from({ length: value.length }, (_, index) => index + 1);
  const matches = (length: number): boolean =>
    matchesWildcard(pattern, fromStart ? value.slice(0, length) : value.slice(value.length - length));
  const cut = (operator.length > 1 ? lengths.findLast(matches) : lengths.find(matches)) ?? 0;
  return fromStart ? value.slice(cut) : value.slice(0, value.length - cut);
}
