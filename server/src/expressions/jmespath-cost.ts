// Counts the work of a JMESPath expression. The library has no limit of its own, so its interpreter is wrapped.
import { type compile, type JSONValue, TreeInterpreter } from '@jmespath-community/jmespath';
import {
  allocateItems,
  allocateSeparators,
  built,
  countOf,
  examine,
  examinePair,
  examineText,
  spend,
  spendOnSearch,
} from './bounded';
import { unwatched } from './reads';

export type JmespathTree = ReturnType<typeof compile>;

interface Interpreter {
  visit: (this: Interpreter, node: JmespathTree, value: unknown) => unknown;
}

/** These give back a value that exists, or one fact about it. */
const BUILD_NOTHING = new Set(['length', 'not_null', 'type']);
/** These move items without looking into them. */
const MOVE_ITEMS = new Set(['items', 'keys', 'lookup', 'map', 'merge', 'reverse', 'to_array', 'values']);
const SEARCHES = new Set(['contains', 'semver_compare', 'trim']);

/** From now on the library counts. `let` makes further interpreters, so this changes their class. */
export function countJmespath(): void {
  const prototype = Object.getPrototypeOf(TreeInterpreter) as Interpreter;
  const { visit } = prototype;
  prototype.visit = function (node, value): unknown {
    spend(1);
    // Where the cost depends on the operands, they are evaluated first.
    switch (node.type) {
      case 'Function':
        return call(
          node.name,
          node.children.map((child) => this.visit(child, value)),
        );
      case 'Comparator': {
        const [left, right] = [this.visit(node.left, value), this.visit(node.right, value)];
        examinePair(left, right);
        return visit.call(this, { ...node, left: literal(left), right: literal(right) }, value);
      }
      case 'Flatten': {
        const list = this.visit(node.child, value);
        if (!Array.isArray(list)) return null;
        for (const item of unwatched(list)) allocateItems(Array.isArray(item) ? 1 + item.length : 1);
        return list.flat();
      }
      case 'Slice':
        examineText(value);
        return built(visit.call(this, node, value));
      case 'Projection':
      case 'FilterProjection':
      case 'ValueProjection':
      case 'MultiSelectList':
      case 'MultiSelectHash':
        return built(visit.call(this, node, value));
      default:
        return visit.call(this, node, value);
    }
  };
}

function literal(value: unknown): JmespathTree {
  return { type: 'Literal', value: value as JSONValue };
}

function call(name: string, args: unknown[]): unknown {
  for (const argument of args) {
    if (typeof argument === 'string' || !(BUILD_NOTHING.has(name) || MOVE_ITEMS.has(name))) examine(argument);
    else if (MOVE_ITEMS.has(name) || !Array.isArray(argument)) spend(countOf(argument));
  }
  const [first, second] = args;
  if (name === 'join') allocateSeparators(second, first);
  if (typeof first === 'string' && typeof second === 'string' && SEARCHES.has(name)) {
    spendOnSearch(first.length + second.length, second.length);
  }
  const result = TreeInterpreter.runtime.callFunction(name, args as JSONValue[]);
  return BUILD_NOTHING.has(name) ? result : built(result);
}
