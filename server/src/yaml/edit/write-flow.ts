// Splices for `{a: b}`, `[a]` and JSON.
import type { Data, ListNode, MapNode, Node } from '../node';
import type { Span, Splice } from '../span';
import type { Layout } from './layout';
import { flowEntries } from './print';

/** Removes some entries, but not all, and adds those of `added` at the end. */
export function editFlow(node: MapNode | ListNode, removed: ReadonlySet<Node>, added: Data, layout: Layout): Splice[] {
  const values = node.type === 'map' ? node.pairs.map((pair) => pair.value) : node.items;
  const entries = values.map((value, index) => {
    const previous = values[index - 1];
    const start = layout.skipBlank((previous ? layout.skipBlank(previous.end) : node.start) + 1);
    // Right after the colon of an empty value, a comma or a bracket would make that colon part of the key.
    const isOpen = value.start === value.end && value.end !== value.keyEnd;
    return { start, end: value.end, gap: isOpen ? ' ' : '', kept: !removed.has(value) };
  });
  const lastKept = entries.findLast((entry) => entry.kept);
  const last = entries.at(-1);
  if (!lastKept || !last) return [];

  const splices = entries.flatMap((entry, index) => {
    const next = entries[index + 1];
    return next && !entry.kept && entry.end < lastKept.end ? cut({ start: entry.start, end: next.start }, layout) : [];
  });
  if (last !== lastKept) splices.push(cut({ start: lastKept.end, end: last.end }, layout));
  const extension = extend(node, last, added, layout);
  const isFollowed = last !== lastKept || extension[0]?.start === last.end;
  const gap = isFollowed && lastKept.gap ? [{ start: lastKept.end, end: lastKept.end, text: lastKept.gap }] : [];
  return [...gap, ...splices, ...extension];
}

function extend(node: MapNode | ListNode, last: Span, added: Data, layout: Layout): Splice[] {
  const { style } = layout;
  const indent = layout.indentOfLine(last.start);
  const ownLine = layout.trimBack(last.start) === layout.lineStart(last.start);
  const entries = flowEntries(added, style, ownLine && style.json ? indent : undefined);
  if (entries.length === 0) return [];

  const after = layout.skipBlank(last.end);
  const trailingComma = layout.text[after] === ',';
  if (!ownLine || layout.sameLine(after === node.end - 1 ? last.end : after, node.end)) {
    const separator = ownLine ? `,${style.eol}${indent}` : ', ';
    return [{ start: last.end, end: last.end, text: entries.map((entry) => separator + entry).join('') }];
  }
  // The entries go below the last one's line, which keeps its comment.
  const below = layout.nextLine(trailingComma ? after : last.end);
  const lines = indent + entries.join(`,${style.eol}${indent}`) + (trailingComma ? ',' : '') + style.eol;
  const comma = trailingComma ? [] : [{ start: last.end, end: last.end, text: ',' }];
  return [...comma, { start: below, end: below, text: lines }];
}

/** Deletes a span, but for the comments in it, and writes `text` in its place. */
export function cut({ start, end }: Span, layout: Layout, text = ''): Splice {
  const comments = layout.commentsIn(start, end);
  const indent = comments.length > 0 ? layout.indentOfLine(end) : '';
  return { start, end, text: comments.map((comment) => ` ${comment}${layout.style.eol}${indent}`).join('') + text };
}
