// Turns planned edits into splices.
import type { Data, ListNode, MapNode, Node } from '../node';
import type { Splice } from '../span';
import type { Layout } from './layout';
import type { NodeEdit } from './plan';
import { blockLines, flowEntries, isAtom, printFlow, printScalar, stepFor } from './print';
import { editBlock, insertLines, removeLines } from './write-block';
import { cut, editFlow } from './write-flow';

type Replacement = NonNullable<NodeEdit['replacement']>;

export function write(edits: ReadonlyMap<Node, NodeEdit>, layout: Layout): Splice[] {
  // Inner nodes first: where two collections end on one line, the inner one's new entries must come first.
  const innerFirst = [...edits].sort(([a], [b]) => b.start - a.start);
  return innerFirst.flatMap(([node, edit]) => {
    if (edit.replacement) return replace(node, edit.replacement, layout);
    return node.type === 'map' || node.type === 'list' ? editCollection(node, edit, layout) : [];
  });
}

function editCollection(node: MapNode | ListNode, edit: NodeEdit, layout: Layout): Splice[] {
  const added: Data = node.type === 'map' ? Object.fromEntries(edit.add) : edit.append;
  const size = node.type === 'map' ? node.pairs.length : node.items.length;
  if (edit.remove.size === size) return replace(node, { data: added }, layout);
  const renames = [...edit.rename].map(([{ keySpan }, key]) => ({ ...keySpan, text: printScalar(key, layout.style) }));
  return [...renames, ...(node.flow ? editFlow : editBlock)(node, edit.remove, added, layout)];
}

function replace(node: Node, replacement: Replacement, layout: Layout): Splice[] {
  const { parent, start } = node;
  const { data, merging } = replacement;
  const collection = node.type === 'map' || node.type === 'list' ? node : undefined;
  const lines = (): string[] => [...(merging ? [`<<: *${merging}`] : []), ...blockLines(data, layout.style)];

  if (collection && !collection.flow) return replaceBlock(collection, data, lines(), layout);
  if (!parent && node.start === node.end) return [insertLines(layout.text.length, lines(), '', layout)];
  const belowKey = node.keyEnd !== undefined && !layout.sameLine(node.keyEnd, start);
  const staysFlow = !parent || parent.flow || belowKey || (collection && /[^\s[\]{}]/.test(textOf(node, layout)));
  if (staysFlow || isAtom(data)) return [replaceInline(node, replacement, layout)];
  if (parent.type === 'list') return [replaceAfterDash(node, lines(), layout)];
  const indent = layout.indentOf(parent) + stepFor(data, layout.style);
  return [
    { start: layout.trimBack(startWithTag(node, layout)), end: node.end, text: '' },
    insertLines(layout.nextLine(node.end), lines(), indent, layout),
  ];
}

function replaceBlock(node: MapNode | ListNode, data: Data, lines: readonly string[], layout: Layout): Splice[] {
  const { parent, keyEnd } = node;
  if (!parent || keyEnd === undefined) return [replaceAfterDash(node, lines, layout)];
  const removal = removeLines(node.start, node.end, layout.indentOf(node), layout);
  if (!isAtom(data)) {
    const indent = layout.indentOf(parent) + stepFor(data, layout.style);
    return [{ ...removal, text: removal.text + insertLines(removal.start, lines, indent, layout).text }];
  }
  const at = keyEnd + layout.match(/[ \t]*:(?:[ \t]+&\S+)?/y, keyEnd).length;
  return [{ start: at, end: at, text: ` ${printFlow(data, layout.style)}` }, removal];
}

function replaceAfterDash({ start, end }: Node, lines: readonly string[], layout: Layout): Splice {
  const gap = start === end && layout.text[start - 1] === '-' ? ' ' : '';
  const indent = ' '.repeat(start - layout.lineStart(start)) + gap;
  return { start, end, text: gap + [...layout.commentsIn(start, end), ...lines].join(layout.style.eol + indent) };
}

function replaceInline(node: Node, { data, merging }: Replacement, layout: Layout): Splice {
  const { style } = layout;
  const quote = layout.text.charAt(node.start);
  const spread = style.json && node.parent && !layout.sameLine(node.parent.start, node.start);
  let text = printFlow(data, style, spread ? layout.indentOfLine(node.start) : undefined);
  if (merging) text = `{${[`<<: *${merging}`, ...flowEntries(data, style)].join(', ')}}`;
  else if (text === data && (quote === '"' || quote === "'")) text = quote + text + quote;

  if (node.start < node.end) return cut({ start: startWithTag(node, layout), end: node.end }, layout, text);
  const colon = node.start === node.keyEnd ? ':' : '';
  const gap = layout.text[node.end] === '#' ? ' ' : '';
  return { start: node.start, end: node.end, text: `${colon} ${text}${gap}` };
}

/** The old value's tag would give the new value the old type. */
function startWithTag({ start }: Node, layout: Layout): number {
  return start - (/(?<=[\s[,])!\S*[ \t]+$/.exec(layout.text.slice(Math.max(0, start - 60), start))?.[0].length ?? 0);
}

function textOf({ start, end }: Node, layout: Layout): string {
  return layout.text.slice(start, end);
}
