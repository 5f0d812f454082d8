// Builds the tree of a JSON document. The YAML parser would give the same tree, with ten times the time and memory.
import { printParseErrorCode, visit } from 'jsonc-parser';
import {
  MAX_DEPTH,
  tooDeep,
  type ListNode,
  type MapNode,
  type Node,
  type Pair,
  type Problem,
  type Scalar,
  type Tree,
} from './node';
import { PLACEHOLDER } from './template';

/** A map or list that is still being read. */
type OpenNode = { end: number } & ((MapNode & { pairs: Pair[] }) | (ListNode & { items: Node[] }));

class Stopped extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

/** The tree, or what keeps the text from being strict JSON. */
export function parseJsonTree(text: string): Tree | Problem {
  const open: OpenNode[] = [];
  let root: Node | undefined;
  let key = { name: '', span: { start: 0, end: 0 } };

  const keyEnd = (): number | undefined => (open.at(-1)?.type === 'map' ? key.span.end : undefined);
  const add = (node: Node): void => {
    const parent = open.at(-1);
    if (!parent) root = node;
    else if (parent.type === 'list') parent.items.push(node);
    else parent.pairs.push({ key: key.name, keySpan: key.span, merge: false, value: node });
  };
  const begin = (node: OpenNode): void => {
    if (open.length >= MAX_DEPTH) throw new Stopped(tooDeep(node.start));
    add(node);
    open.push(node);
  };
  const end = (offset: number): void => {
    const node = open.pop();
    if (!node) return;
    node.end = offset + 1;
    // An array that grew by `push` has spare room, which in a large file is most of the memory.
    Object.assign(node, node.type === 'map' ? { pairs: [...node.pairs] } : { items: [...node.items] });
  };

  try {
    visit(
      text,
      {
        onObjectBegin: (start) =>
          begin({ type: 'map', start, end: start, parent: open.at(-1), keyEnd: keyEnd(), flow: true, pairs: [] }),
        onArrayBegin: (start) =>
          begin({ type: 'list', start, end: start, parent: open.at(-1), keyEnd: keyEnd(), flow: true, items: [] }),
        onObjectEnd: end,
        onArrayEnd: end,
        onObjectProperty(name, start, length) {
          key = { name, span: { start, end: start + length } };
        },
        onLiteralValue(value: Scalar | null, start, length) {
          // The text of a template has placeholders where its actions were.
          const isMasked = typeof value === 'string' && value.includes(PLACEHOLDER);
          // An object that is put together by spreading takes twice the memory.
          const scalar = {
            type: 'scalar',
            start,
            end: start + length,
            parent: open.at(-1),
            keyEnd: keyEnd(),
            value,
          } as const;
          add(isMasked ? { ...scalar, type: 'unknown' } : scalar);
        },
        onError(code, start, length) {
          throw new Stopped({
            start,
            end: start + length,
            message: `It is not valid JSON (${printParseErrorCode(code)})`,
          });
        },
      },
      { disallowComments: true },
    );
  } catch (error) {
    if (error instanceof Stopped) return error.problem;
    throw error;
  }
  return root
    ? { text, root, templated: false, comments: [], aliases: [] }
    : { start: 0, end: 0, message: 'It is empty' };
}
