import type { InlayHint, Range } from 'vscode-languageserver';
import type { ImageReport } from '../engine/report';
import { labelOf } from '../service/images';
import { overlaps } from '../yaml/span';
import { spanOf } from './documents';
import type { Review } from './reviews';

const MARKS = { verified: '✓ ', signed: '', unsigned: '✗ ', rejected: '✗ ', unknown: '? ', skipped: '' };

/** One hint after each image that has been judged, or is being. */
export function inlayHints(review: Review, range: Range): InlayHint[] {
  const shown = spanOf(review.lines, range);
  // Several overlays may render one line, each with its own verdict.
  const labels = new Map<number, Set<string>>();
  for (const image of review.report.images.filter(({ span }) => overlaps(span, shown))) {
    const label = hintFor(review, image);
    if (label) labels.set(image.span.end, (labels.get(image.span.end) ?? new Set<string>()).add(label));
  }
  return [...labels].map(([offset, distinct]) => ({
    position: review.lines.positionAt(offset),
    label: [...distinct].join(', '),
    paddingLeft: true,
  }));
}

function hintFor({ verdicts, pending }: Review, image: ImageReport): string | undefined {
  const verdict = verdicts.get(image);
  if (!verdict) return pending.has(image) ? 'verifying…' : undefined;
  return verdict.reason === 'templated' ? undefined : MARKS[verdict.status] + labelOf(verdict);
}
