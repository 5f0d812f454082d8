// The parts of CEL that the library lacks or does otherwise, spelt with those that it has. Names that end in `_` are
// functions of `cel-libraries.ts`.
import type { ASTNode } from '@marcbachmann/cel-js';
import type { Splice } from '../yaml/span';
import { type Call, namesOf } from './cel-syntax';

const PAIR = 'pair_';

/** The macros with two variables, and the macro with one that each becomes. */
const TWO_VARIABLES: Readonly<Record<string, { readonly macro: string; readonly suffix?: string }>> = {
  all: { macro: 'all' },
  exists: { macro: 'exists' },
  exists_one: { macro: 'exists_one' },
  existsOne: { macro: 'exists_one' },
  transformList: { macro: 'map' },
  transformMap: { macro: 'map', suffix: '.toMap_()' },
  transformMapEntry: { macro: 'map', suffix: '.merged_()' },
};

/** The calls that exist only as what they are rewritten to. */
export const REWRITTEN_NAMES = [...Object.keys(TWO_VARIABLES), 'optMap', 'optFlatMap', 'sortBy'];

export function rewriteCall(call: Call, expression: string): Splice[] {
  const { name, receiver, args, node } = call;
  const start = expression.indexOf(name, receiver?.end ?? node.start);
  const renamed = (text: string): Splice => ({ start, end: start + name.length, text });
  const followedBy = (text: string): Splice => insertion(node.end, text);

  // The library's own have no bounds, and cannot be replaced.
  if (name === 'matches' || name === 'split') return [renamed(`${name}_`)];
  if (name === 'has' && !receiver) return rewriteHas(call, expression);
  if (!receiver) return [];

  // Kyverno takes a plain value for an optional that has it.
  if (name === 'orValue') return [renamed('optional_().orValue')];
  if (name === 'optMap') return [renamed('toList_().map'), followedBy('.first()')];
  if (name === 'optFlatMap') return [renamed('toList_().map'), followedBy('.first().orValue(optional.none())')];

  const [first, second] = args;
  if (first?.op !== 'id' || !second) return [];
  const afterComma = (argument: ASTNode): number => expression.indexOf(',', argument.end) + 1;
  const closing = node.end - 1;
  if (name === 'sortBy') {
    return [
      renamed('map'),
      insertion(afterComma(first), `[${first.args},`),
      insertion(closing, ']'),
      followedBy('.sorted_()'),
    ];
  }

  const expansion = Object.hasOwn(TWO_VARIABLES, name) ? TWO_VARIABLES[name] : undefined;
  if (!expansion || second.op !== 'id' || args.length < 3) return [];
  const bind = `cel.bind(${first.args}, ${PAIR}[0], cel.bind(${second.args}, ${PAIR}[1],`;
  const [open, close] = name === 'transformMap' ? [`[${PAIR}[0], ${bind}`, '))]'] : [bind, '))'];
  const filter = args.length === 4 ? args[2] : undefined;
  return [
    { start, end: afterComma(second), text: `pairs_().${expansion.macro}(${PAIR}, ${filter ? bind : open}` },
    ...(filter ? [{ start: afterComma(filter) - 1, end: afterComma(filter), text: `)), ${open}` }] : []),
    { start: closing, end: node.end, text: `${close})${expansion.suffix ?? ''}` },
  ];
}

/** The library's `has` takes only a chain of names, so `has(f(x).y)` becomes `(f(x).?y).hasValue()`. */
function rewriteHas({ args: [argument], node }: Call, expression: string): Splice[] {
  if (argument?.op !== '.' || namesOf(argument)) return [];
  const dot = expression.lastIndexOf('.', argument.end - 1);
  return [
    { start: node.start, end: node.start + 'has'.length, text: '' },
    { start: dot, end: dot + 1, text: '.?' },
    insertion(node.end, '.hasValue()'),
  ];
}

function insertion(offset: number, text: string): Splice {
  return { start: offset, end: offset, text };
}
