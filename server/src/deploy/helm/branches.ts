// Which lines of a template the values switch off, as far as that shows without running it.
import type { Scalar } from '../../yaml/node';
import type { Span } from '../../yaml/span';
import type { Path } from '../../yaml/value';

/** A scalar, or whether a map or list has anything in it. Nothing if that is not known. */
export type Term = Scalar | undefined;
type ValueOf = (path: Path) => Term;

/** An `if`, `with`, `range` or `define` that has not ended yet. */
interface Block {
  /** Where its present branch starts. */
  readonly start: number;
  readonly skipped: boolean;
  /** This branch or an earlier one is certainly taken. */
  readonly settled: boolean;
}

/** Comments and strings are matched too, so that a keyword within one is passed over. */
const ACTION = /\{\{-?\s*(\/\*[^]*?\*\/\s*|(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|[^"`{}])*?)-?\}\}/g;
const CONTROL = /^(?:(else)\b\s*)?(?:(if|with|range|define|block|end)\b)?([^]*)/;
/** It stays, or the lines after the branch that belong to it would fall under another key. */
const LAST_BARE_KEY = /(?<=\n)[ \t]*\w+:\s*$/;
const VALUE = /^\$?\.Values((?:\.\w+)+)$/;

/** The insides of the branches that are certainly not taken. Those within one line are left out. */
export function skippedBranches(template: string, valueOf: ValueOf): Span[] {
  const skipped: Span[] = [];
  const open: Block[] = [];
  for (const { index, 0: action, 1: body = '' } of template.matchAll(ACTION)) {
    const [, isElse, keyword, argument = ''] = CONTROL.exec(body) ?? [];
    const closed = isElse || keyword === 'end' ? open.pop() : undefined;
    const inside = closed?.skipped ? template.slice(closed.start, index).replace(LAST_BARE_KEY, '') : '';
    if (closed && inside.includes('\n')) skipped.push({ start: closed.start, end: closed.start + inside.length });
    if (keyword === 'end' || !(isElse ?? keyword)) continue;
    const condition = keyword ? evaluate(tokensOf(argument), valueOf) : true;
    const holds = condition === undefined ? undefined : Boolean(condition);
    const passed = closed?.settled === true;
    open.push({ start: index + action.length, skipped: passed || holds === false, settled: passed || holds === true });
  }
  return skipped;
}

/** Without the variables of `range $key, $value := …`. */
function tokensOf(pipeline: string): string[] {
  return pipeline.replace(/^[\s$\w,]*:=/, '').match(/"(?:[^"\\]|\\.)*"|[()|]|[^\s()|]+/g) ?? [];
}

/** Takes tokens up to the end or a closing bracket. */
function evaluate(tokens: string[], valueOf: ValueOf): Term {
  const [head = ''] = tokens;
  const terms: Term[] = [];
  let piped = false;
  for (let token = tokens.shift(); token !== undefined && token !== ')'; token = tokens.shift()) {
    terms.push(token === '(' ? evaluate(tokens, valueOf) : termOf(token, valueOf));
    piped ||= token === '|';
  }
  if (piped) return undefined;
  return terms.length === 1 ? terms[0] : call(head, terms.slice(1));
}

function termOf(token: string, valueOf: ValueOf): Term {
  const path = VALUE.exec(token)?.[1]?.split('.').slice(1);
  return path ? valueOf(path) : /^"([^\\]*)"$/.exec(token)?.[1];
}

function call(name: string, operands: readonly Term[]): Term {
  const [first, ...others] = operands;
  const known = !operands.includes(undefined);
  switch (name) {
    // `and` and `or` yield one of their operands. If some are unknown, a known one that settles the truth is taken.
    case 'and':
      return operands.find((operand) => operand !== undefined && !operand) ?? (known ? operands.at(-1) : undefined);
    case 'or':
      return operands.find(Boolean) ?? (known ? operands.at(-1) : undefined);
    case 'not':
    case 'empty':
      return known ? !first : undefined;
    case 'eq':
    case 'ne':
      return known ? others.includes(first) === (name === 'eq') : undefined;
    default:
      return undefined;
  }
}
