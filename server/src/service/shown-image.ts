// An image as an editor shows it. Plain data.
import type { PositionMap } from '../deploy/position-map';
import type { Analysis } from '../engine/analyse';
import type { ImageReport } from '../engine/report';
import { overlaps } from '../yaml/span';
import type { ImageState } from './image-results';

export interface ShownImage extends ImageState, Pick<ImageReport, 'span' | 'via' | 'clusters'> {
  /** The mutation that adds it, if it is not written in the file. */
  readonly addedBy?: string;
}

export function shownImage({ span, via, clusters, use }: ImageReport, { verdict, ...state }: ImageState): ShownImage {
  return { ...state, span, via, clusters, addedBy: use.addedBy, verdict: verdict && { ...verdict, findings: [] } };
}

/** Those that a newer text still has, at their places there. What a registry said of one image says nothing of the next. */
export function followImages(images: readonly ShownImage[], positions: PositionMap, now: Analysis): ShownImage[] {
  const isSame = ({ image, span }: ShownImage): boolean =>
    positions.isOld(span) || now.images.some((one) => one.use.text === image && overlaps(one.span, span));
  return images.map((image) => ({ ...image, span: positions.follow(image.span) })).filter(isSame);
}
