// Counts the work of a CEL expression. The library has no limit of its own, so a macro around each expression reaches
// into its evaluator.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import {
  allocateItems,
  allocateSeparators,
  built,
  examine,
  examinePair,
  examineText,
  OverLimit,
  spend,
  spendOnSearch,
} from './bounded';
import { nodesOf } from './cel-syntax';

/** The library's evaluator. Every node goes through `run`, and `tryEval` is for one whose error may not matter. */
interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
  tryEval(node: ASTNode, context: unknown): unknown;
}

/** What the library keeps on a node once it has checked the types. */
interface CheckedNode {
  evaluate(evaluator: Evaluator, node: ASTNode, context: unknown): unknown;
  /** Is given the two operands of an operator, or one list of a call's receiver and arguments. */
  handle?: (first: unknown, second: unknown, third: unknown, fourth: unknown) => unknown;
}

const ERROR_STEPS = 20;
const TIME_ZONE_STEPS = 200;

/** These give back a value that exists, or one fact about it. */
const BUILD_NOTHING = new Set(
  'size type dyn first last of ofNonZeroValue or orValue hasValue value optional_'.split(' '),
);
/** These move items without looking into them. Those that could do more work than they build count it themselves. */
const MOVE_ITEMS = new Set('flatten reverse slice pairs_ toList_ toMap_ merged_ sorted_'.split(' '));
const SEARCHES = new Set(['contains', 'indexOf', 'lastIndexOf']);

/** The API server makes a list of literals once, and looks in it at no cost. Here it is made once too, and costs little. */
const constants = new WeakSet<object>();

/** The text of an expression that counts its work. The line break ends any comment. */
export function counted(expression: string): string {
  return `counted_(${expression}\n)`;
}

export function registerCounting(environment: Environment): void {
  const macro = ({ args: [tree] }: { args: [ASTNode] }): object => ({
    async: false,
    typeCheck(checker: { check(node: ASTNode, context: unknown): unknown }, _: unknown, context: unknown): unknown {
      const type = checker.check(tree, context);
      for (const node of nodesOf(tree)) {
        keepIfConstant(node);
        countOperands(node);
      }
      return type;
    },
    evaluate(evaluator: Evaluator, _: unknown, context: unknown): unknown {
      evaluator.run = run;
      evaluator.tryEval = tryEval;
      return evaluator.run(tree, context);
    },
  });
  environment.registerFunction('counted_(ast): dyn', macro);
}

function run(this: Evaluator, node: ASTNode, context: unknown): unknown {
  spend(1);
  const op: string = node.op;
  // `accuPush` adds an item to the result of `map` or `filter`.
  if (op === 'accuPush') allocateItems(1);
  const value = (node as unknown as CheckedNode).evaluate(this, node, context);
  return (op === 'list' && !constants.has(value as object)) || op === 'map' ? built(value) : value;
}

/** `true || error` is true, but the API server stops at its limit wherever that is met. */
function tryEval(this: Evaluator, node: ASTNode, context: unknown): unknown {
  try {
    return this.run(node, context);
  } catch (error) {
    if (error instanceof OverLimit) throw error;
    spend(ERROR_STEPS);
    return error;
  }
}

function keepIfConstant(node: ASTNode): void {
  if (node.op !== 'list' || !node.args.every((item) => item.op === 'value')) return;
  const list = node.args.map((item) => item.args);
  constants.add(list);
  (node as unknown as CheckedNode).evaluate = () => list;
}

/** An operator or a function also costs what its operands make it do. */
function countOperands(node: ASTNode): void {
  const checked = node as unknown as CheckedNode;
  const { handle } = checked;
  const before = costOf(node);
  if (!handle || !before) return;
  const isCall = node.op === 'call' || node.op === 'rcall';
  const builds = node.op === '+' || (isCall && !BUILD_NOTHING.has(node.args[0]));
  checked.handle = (first, second, third, fourth) => {
    before(first, second);
    const result = handle(first, second, third, fourth);
    return builds ? built(result) : result;
  };
}

function costOf(node: ASTNode): ((first: unknown, second: unknown) => void) | undefined {
  switch (node.op) {
    case 'call':
    case 'rcall':
      return (args) => countCall(node.args[0], args as unknown[]);
    case '==':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return examinePair;
    case '+':
      return (a, b) => [a, b].forEach(examineText);
    case '[]':
    case '[?]':
      return (_, key) => examine(key);
    case 'in':
      return countMembership;
    default:
      return undefined;
  }
}

function countMembership(item: unknown, collection: unknown): void {
  examine(item);
  if (!Array.isArray(collection)) return;
  if (constants.has(collection)) spendOnSearch(collection.length, 1);
  else examine(collection);
}

function countCall(name: string, args: readonly unknown[]): void {
  const look = BUILD_NOTHING.has(name) || MOVE_ITEMS.has(name) ? examineText : examine;
  for (const argument of args) look(argument);
  const [first, second] = args;
  if (typeof second !== 'string') return;
  if (name === 'join') allocateSeparators(first, second);
  if (first instanceof Date) spend(TIME_ZONE_STEPS);
  if (typeof first === 'string' && SEARCHES.has(name)) spendOnSearch(first.length, second.length);
}
