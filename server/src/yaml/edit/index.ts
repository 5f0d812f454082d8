// The only way that text gets written: changes in, verified splices out.
import { reread, type Document } from '../document';
import { applySplices, joinTouching, shift, type Splice } from '../span';
import { toPatch, type Change, type Patch } from './change';
import { changedExactly } from './compare';
import { Layout } from './layout';
import { plan, type Sharing } from './plan';
import { write } from './write';

export type { Change } from './change';

/**
 * Splices with offsets into the file, in order and not overlapping. Nothing unless parsing the result shows that the
 * data changed exactly as asked and that every comment is there. Whatever shares an anchor with a changed value keeps
 * its old value.
 */
export function editDocument(document: Document, changes: readonly Change[]): Splice[] | undefined {
  if (document.problem || document.templated || changes.length === 0) return undefined;
  const patch = toPatch(changes);
  const layout = new Layout(document);
  const ways: Sharing[] = document.tree.aliases.length > 0 ? ['through', 'override', 'detach'] : ['through'];
  for (const sharing of ways) {
    const edits = plan(document.tree, patch, sharing);
    const splices = edits && verify(document, write(edits, layout), patch);
    if (splices) return splices;
  }
  return undefined;
}

/** Puts a comment on a line of its own, above the line that holds a file offset. JSON cannot have one. */
export function commentAbove(document: Document, offset: number, comment: string): Splice | undefined {
  const layout = new Layout(document);
  const start = layout.lineStart(offset - document.start);
  const splice = { start, end: start, text: `${layout.indentOfLine(start)}# ${comment}${layout.style.eol}` };
  if (layout.style.json) return undefined;
  // In the middle of a scalar, the line would be text and no comment.
  const result = reread(applySplices(document.text, [splice]), document.start);
  return result.comments.length > document.comments.length && !result.problem === !document.problem
    ? shift(splice, document.start)
    : undefined;
}

function verify(document: Document, unordered: readonly Splice[], patch: Patch): Splice[] | undefined {
  const splices = joinTouching(unordered);
  const result = splices && reread(applySplices(document.text, splices), document.start);
  if (!result || result.problem || result.templated || result.comments.length < document.comments.length) {
    return undefined;
  }
  const isExact = changedExactly(document.tree.root, result.tree.root, patch);
  return isExact ? splices.map((splice) => shift(splice, document.start)) : undefined;
}
