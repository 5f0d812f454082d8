// The shell's forms of `${variable}`, as far as Flux has them.
import { matchesWildcard } from '../../util/wildcard';

/** A variable's value, which is empty if it is not set. Nothing if it is not known. */
export type VariableLookup = (name: string) => string | undefined;

/** An escape, or a variable. One more variable may stand within it, as in `${a:=${b}}`. */
const VARIABLE_USE = /\$\$(?=\{)|\$\{(#?)([A-Za-z_]\w*)((?:\$\{[^{}]*\}|[^}\n])*)\}/g;
const OPERATION = /^(:?[-=+?]|:|\^\^?|,,?|##?|%%?|\/[/#%]?|)(.*)$/s;

/** A variable that is not known stays as it is written. */
export function envsubst(text: string, lookUp: VariableLookup): string {
  return text.replace(VARIABLE_USE, (whole, length: string, name: string | undefined, rest: string) => {
    if (name === undefined) return '$';
    const value = lookUp(name);
    if (value === undefined) return whole;
    const [, operator = '', operand = ''] = OPERATION.exec(rest) ?? [];
    return length ? String(value.length) : (apply(operator, value, envsubst(operand, lookUp)) ?? whole);
  });
}

/** The variables that a text uses, each with the text of its use. */
export function variablesIn(text: string): { readonly name: string; readonly use: string }[] {
  return [...text.matchAll(VARIABLE_USE)].flatMap(({ 0: use, 2: name }) => (name ? { name, use } : []));
}

function apply(operator: string, value: string, operand: string): string | undefined {
  if (/[-=+?]/.test(operator)) return value || operand;
  if (operator.startsWith('/')) return replace(operator, value, operand);
  if (/[#%]/.test(operator)) return trim(operator, value, operand);
  switch (operator) {
    case ':': {
      const [start = 0, length = Infinity] = operand.split(':').map(Number);
      return value.slice(start).slice(0, length);
    }
    case '^':
      return value.charAt(0).toUpperCase() + value.slice(1);
    case '^^':
      return value.toUpperCase();
    case ',':
      return value.charAt(0).toLowerCase() + value.slice(1);
    case ',,':
      return value.toLowerCase();
    default:
      return operand === '' ? value : undefined;
  }
}

function replace(operator: string, value: string, operand: string): string {
  const [old = '', ...others] = operand.split(/(?<!\\)\//).map((part) => part.replaceAll('\\/', '/'));
  const replacement = others.join('/');
  if (operator === '/#') return value.startsWith(old) ? replacement + value.slice(old.length) : value;
  if (operator === '/%') return value.endsWith(old) ? value.slice(0, value.length - old.length) + replacement : value;
  return operator === '//' ? value.replaceAll(old, () => replacement) : value.replace(old, () => replacement);
}

/** Takes the shortest match of a pattern off the start (`#`) or the end (`%`). A doubled sign takes the longest. */
function trim(operator: string, value: string, pattern: string): string {
  const fromStart = operator.startsWith('#');
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length);
  const matches = (length: number): boolean =>
    matchesWildcard(pattern, fromStart ? value.slice(0, length) : value.slice(value.length - length));
  const cut = (operator.length > 1 ? lengths.findLast(matches) : lengths.find(matches)) ?? 0;
  return fromStart ? value.slice(cut) : value.slice(0, value.length - cut);
}
