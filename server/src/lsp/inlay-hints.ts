import type { InlayHint, Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { ALERT } from '../../../shared/messages';
import { isStale, withoutDigest } from '../images/result';
import type { ShownFile } from '../service/basis';
import type { ImageState } from '../service/image-results';
import { labelOf } from '../service/images';
import type { ShownImage } from '../service/shown-image';
import { groupBy } from '../util/collections';
import { overlaps } from '../yaml/span';
import { spanOf } from './documents';
import { oneLine } from './markup';

/** Hints have no colours, so a failure gets capitals and a sign. The extension for VS Code draws it in colour. */
const HINTS = {
  verified: '✓ verified',
  signed: 'signed',
  unsigned: `${ALERT}UNSIGNED`,
  rejected: `${ALERT}REJECTED`,
  skipped: 'skipped',
};
const DIGEST = /[\da-f]{64}/;

/** One hint for each image that has been verified, or is being. It follows the image, unless a digest would push it out of sight. */
export function inlayHints(state: ShownFile, lines: TextDocument, range: Range): InlayHint[] {
  const shown = spanOf(lines, range);
  // Several overlays may render one line, each with its own verdict.
  const hinted = state.images.filter((image) => overlaps(image.span, shown) && hintFor(image));
  return Array.from(groupBy(hinted, ({ span }) => span.end).values(), (images) => {
    const { start, end } = images[0].span;
    const label = oneLine([...new Set(images.map(labelFor))].join(', '), state.secrets);
    return DIGEST.test(state.text.slice(start, end))
      ? { position: lines.positionAt(start), label, paddingRight: true }
      : { position: lines.positionAt(end), label, paddingLeft: true };
  });
}

/** The hint for an image that a mutation adds stands after the key `containers`, which does not show what it is about. */
function labelFor(image: ShownImage): string | undefined {
  return image.addedBy ? `${withoutDigest(image.image)} ${hintFor(image)}` : hintFor(image);
}

export function hintFor({ verdict, lookingUp }: ImageState): string | undefined {
  if (!verdict) return lookingUp ? 'verifying…' : undefined;
  if (verdict.reason === 'templated') return undefined;
  if (verdict.status === 'unknown') return `? ${labelOf(verdict)}`;
  const hint = HINTS[verdict.status];
  if (isStale(verdict)) return hint.startsWith(ALERT) ? `${hint}, STALE PIN` : `${ALERT}STALE PIN`;
  return verdict.tag && verdict.status === 'verified' ? `${hint}, tag not checked` : hint;
}
