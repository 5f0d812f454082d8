import type { InlayHint, Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { ShownFile } from '../service/basis';
import type { ImageState } from '../service/image-results';
import { labelOf } from '../service/images';
import { getOrCompute } from '../util/collections';
import { overlaps } from '../yaml/span';
import { spanOf } from './documents';
import { oneLine } from './markup';

const MARKS = { verified: '✓ ', signed: '', unsigned: '✗ ', rejected: '✗ ', unknown: '? ', skipped: '' };

/** One hint after each image that has been verified, or is being. */
export function inlayHints(state: ShownFile, lines: TextDocument, range: Range): InlayHint[] {
  const shown = spanOf(lines, range);
  // Several overlays may render one line, each with its own verdict.
  const labels = new Map<number, Set<string>>();
  for (const image of state.images) {
    const { span, addedBy } = image;
    const label = overlaps(span, shown) ? hintFor(image) : undefined;
    if (!label) continue;
    // The hint for an image that a mutation adds stands after the key `containers`, which does not show what it is about.
    getOrCompute(labels, span.end, () => new Set<string>()).add(addedBy ? `${image.image} ${label}` : label);
  }
  return [...labels].map(([offset, distinct]) => ({
    position: lines.positionAt(offset),
    label: oneLine([...distinct].join(', '), state.secrets),
    paddingLeft: true,
  }));
}

export function hintFor({ verdict, lookingUp }: ImageState): string | undefined {
  if (!verdict) return lookingUp ? 'verifying…' : undefined;
  return verdict.reason === 'templated' ? undefined : MARKS[verdict.status] + labelOf(verdict);
}
