// Splices for collections that are laid out by indentation.
import type { Data, ListNode, MapNode, Node } from '../node';
import type { Splice } from '../span';
import type { Layout } from './layout';
import { blockLines, isAtom } from './print';

/** Removes some entries, but not all, and adds those of `added` at the end. */
export function editBlock(node: MapNode | ListNode, removed: ReadonlySet<Node>, added: Data, layout: Layout): Splice[] {
  const indent = layout.indentOf(node);
  const entries = entriesOf(node, indent, layout);
  const splices: Splice[] = [];

  // What follows a dash on its line cannot go with that line: the first entry that stays moves up instead.
  const [first] = entries;
  const firstKept = entries.find(({ value }) => !removed.has(value));
  const onDashLine = layout.indentOfLine(node.start) !== indent;
  if (first && firstKept && first !== firstKept && onDashLine) {
    const comments = layout.commentsIn(first.start, firstKept.start);
    const text = comments.map((comment) => comment + layout.style.eol + indent).join('');
    splices.push({ start: first.start, end: firstKept.start, text });
  }
  for (const { start, value } of entries) {
    if (!removed.has(value) || (onDashLine && firstKept && start < firstKept.start)) continue;
    splices.push(removeLines(start, value.end, indent, layout));
  }
  if (isAtom(added)) return splices;

  const lines = blockLines(added, layout.style);
  const last = entries.at(-1);
  if (node.type === 'map' && last && endsInOpenBlockScalar(last.value, layout) && !removed.has(last.value)) {
    const text = lines.map((line) => line + layout.style.eol + indent).join('');
    return [...splices, { start: last.start, end: last.start, text }];
  }
  return [...splices, insertLines(belowDeeperComments(node.end, indent, layout), lines, indent, layout)];
}

/** Each entry starts at its dash, or at its key with any anchor. */
function entriesOf(node: MapNode | ListNode, indent: string, layout: Layout): { start: number; value: Node }[] {
  if (node.type === 'map') {
    return node.pairs.map(({ keySpan, value }) => ({ start: layout.lineStart(keySpan.start) + indent.length, value }));
  }
  return node.items.map((value, index) => {
    const previous = node.items[index - 1];
    return { start: previous ? layout.skipBlank(previous.end) : node.start, value };
  });
}

/** Deletes whole lines. Their comments stay, each on a line of its own. */
export function removeLines(from: number, to: number, indent: string, layout: Layout): Splice {
  const start = layout.lineStart(from);
  const end = layout.nextLine(to);
  const text = layout.commentsIn(start, end).map((comment) => indent + comment + layout.style.eol);
  return { start, end, text: text.join('') };
}

/** Inserts at the start of a line, or at the end of a text that lacks its final line break. */
export function insertLines(at: number, lines: readonly string[], indent: string, layout: Layout): Splice {
  const { eol } = layout.style;
  const unterminated = at > 0 && layout.text[at - 1] !== '\n';
  const text = lines.map((line) => (unterminated ? eol + indent + line : indent + line + eol)).join('');
  return { start: at, end: at, text };
}

/** Comments indented below the last entry are about that entry, so new ones go after them. */
function belowDeeperComments(end: number, indent: string, layout: Layout): number {
  const at = layout.nextLine(end);
  return at + layout.match(new RegExp(`(?:${indent} +#.*\\r?\\n)*`, 'y'), at).length;
}

/**
 * New keys go above a block scalar whose value depends on how the text ends. One that lacks its last line break would
 * gain it, and with `|+` the closing blank lines are data, which tools that cut and join documents count differently.
 */
function endsInOpenBlockScalar(node: Node, layout: Layout): boolean {
  if (layout.nextLine(node.end) < layout.text.length) return false;
  const last = node.type === 'map' ? node.pairs.at(-1)?.value : node.type === 'list' ? node.items.at(-1) : undefined;
  if (last) return endsInOpenBlockScalar(last, layout);
  const header = layout.match(/[|>][-+\d]*/y, node.start);
  return header.includes('+') || (header !== '' && node.end === layout.text.length);
}
