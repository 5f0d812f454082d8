// What the syntax tree of a CEL expression shows without evaluating it.
import type { ASTNode } from '@marcbachmann/cel-js';
import { isDefined } from '../util/collections';

/** A call of a function or a method. */
export interface Call {
  readonly name: string;
  /** What stands before the dot, for a method. */
  readonly receiver?: ASTNode;
  readonly args: readonly ASTNode[];
  readonly node: ASTNode;
}

/** The node and all that are below it, each after those that it is made of. */
export function nodesOf(node: ASTNode): ASTNode[] {
  return [...childrenOf(node).flatMap(nodesOf), node];
}

export function childrenOf(node: ASTNode): readonly ASTNode[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case '!_':
    case '-_':
      return [node.args];
    case 'call':
      return node.args[1];
    case 'rcall':
      return [node.args[1], ...node.args[2]];
    case 'map':
      return node.args.flat();
    default:
      return node.args;
  }
}

export function asCall(node: ASTNode): Call | undefined {
  if (node.op === 'call') return { node, name: node.args[0], args: node.args[1] };
  if (node.op === 'rcall') return { node, name: node.args[0], receiver: node.args[1], args: node.args[2] };
  return undefined;
}

export function callsIn(tree: ASTNode): Call[] {
  return nodesOf(tree).map(asCall).filter(isDefined);
}

export function stringLiteral(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

/** The names in a chain such as `object.?spec.image`. Nothing for any other kind of expression. */
export function namesOf(node: ASTNode | undefined): string[] | undefined {
  if (node?.op === 'id') return [node.args];
  if (node?.op !== '.' && node?.op !== '.?') return undefined;
  const before = namesOf(node.args[0]);
  return before && [...before, node.args[1]];
}

export function readsVariable(tree: ASTNode, variable: string): boolean {
  return nodesOf(tree).some((node) => node.op === 'id' && node.args === variable);
}

/** The fields that the expression reads from a variable: `a` and `b` for `attestors.a + attestors.?b`. */
export function fieldsRead(tree: ASTNode, variable: string): string[] {
  return nodesOf(tree)
    .map(namesOf)
    .map((names) => (names?.length === 2 && names[0] === variable ? names[1] : undefined))
    .filter(isDefined);
}

/**
 * The paths in `object` whose values the expression lists, such as `spec.steps[].image` for
 * `object.spec.steps.map(step, step.image)`. Nothing unless it is a sum of such lists and of lists of plain fields.
 */
export function pathsListed(node: ASTNode): string[] | undefined {
  if (node.op === '+') return allOrNothing(node.args.map(pathsListed))?.flat();
  if (node.op === 'list') return allOrNothing(node.args.map((item) => pathBelow('object', item)));
  const call = asCall(node);
  const [variable, result] = call?.args ?? [];
  const maps = call?.name === 'map' && call.args.length === 2 && variable?.op === 'id';
  const list = pathBelow('object', withoutDefault(maps ? call.receiver : node));
  const field = maps ? pathBelow(variable.args, result) : '';
  if (!list || field === undefined) return undefined;
  return [field ? `${list}[].${field}` : `${list}[]`];
}

function pathBelow(variable: string, node: ASTNode | undefined): string | undefined {
  const [first, ...rest] = namesOf(node) ?? [];
  return first === variable ? rest.join('.') : undefined;
}

/** `list.orValue([])` holds the same items as `list`. */
function withoutDefault(node: ASTNode | undefined): ASTNode | undefined {
  const call = node && asCall(node);
  const [fallback] = call?.args ?? [];
  const isEmptyDefault = call?.name === 'orValue' && fallback?.op === 'list' && fallback.args.length === 0;
  return isEmptyDefault ? call.receiver : node;
}

function allOrNothing<T>(items: (T | undefined)[]): T[] | undefined {
  return items.every(isDefined) ? items : undefined;
}
