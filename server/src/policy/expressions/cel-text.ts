// What can be told from the text of a CEL expression, without parsing it.
import { applySplices, type Splice } from '../../yaml/span';
import { CEL_FUNCTIONS, namesCalled } from './vocabulary';

const LITERAL_OR_COMMENT =
  /\b[rR][bB]?(?:"""[^]*?"""|'''[^]*?'''|"[^"\n]*"|'[^'\n]*')|"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\/\/.*/g;
const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };

/** The library's own `matches` and `split` have no bounds, and cannot be replaced. Ours have this before their names. */
export const SAFE = 'safe_';

/** The expression with its strings and comments blanked, and every offset kept. */
export function codeOf(expression: string): string {
  return expression.replace(LITERAL_OR_COMMENT, (found) => ' '.repeat(found.length));
}

export function unknownCelFunction(expression: string): string | undefined {
  const code = codeOf(expression);
  const [remote] = /\b(?:http|globalContext|image)\.(?:[Gg]et|[Pp]ost|[Cc]lient)\w*/.exec(code) ?? [];
  return remote ?? namesCalled(code).find((name) => name !== 'in' && !CEL_FUNCTIONS.has(name));
}

/** The fields that the expression reads from a variable: `a` and `b` for `attestors.a + attestors.?b`. */
export function fieldsRead(expression: string, variable: string): string[] {
  const selection = new RegExp(String.raw`(?<![\w.])${variable}\s*\.\??\s*(\w+)\b(?!\s*\()`, 'g');
  return [...codeOf(expression).matchAll(selection)].map(([, name = '']) => name);
}

/** For each opening bracket, where it closes. Nothing if a bracket or a quote is unpaired. */
export function bracketsOf(expression: string): ReadonlyMap<number, number> | undefined {
  const pairs = new Map<number, number>();
  const open: RegExpExecArray[] = [];
  for (const token of codeOf(expression).matchAll(/[()[\]{}'"]/g)) {
    const opener = token[0] in CLOSERS ? undefined : open.pop();
    if (token[0] in CLOSERS) open.push(token);
    else if (opener && CLOSERS[opener[0]] === token[0]) pairs.set(opener.index, token.index);
    else return undefined;
  }
  return open.length === 0 ? pairs : undefined;
}

/**
 * Sends `matches` and `split` to our own functions. Also, the library's `has` takes only a chain of names, so
 * `has(f(x).y)` becomes `(f(x).?y.hasValue())`.
 */
export function adapt(expression: string): string {
  const code = codeOf(expression);
  const brackets = bracketsOf(expression);
  const splices = [...code.matchAll(/\b(matches|split|has)\s*\(/g)].flatMap(
    ({ 0: call, 1: name, index: start }): Splice[] => {
      if (name !== 'has') return [{ start, end: start, text: SAFE }];
      const opening = start + call.length - 1;
      const closing = brackets?.get(opening) ?? opening;
      const dot = code.lastIndexOf('.', closing);
      if (!/[([]/.test(code.slice(opening + 1, closing)) || !/^\.\s*\w+\s*$/.test(code.slice(dot, closing))) return [];
      return [
        { start, end: opening, text: '' },
        { start: dot, end: dot + 1, text: '.?' },
        { start: closing, end: closing, text: '.hasValue()' },
      ];
    },
  );
  return applySplices(expression, splices);
}
