// A chart or an overlay puts an image together from several values. Its result is on one of them, and this finds the others.
import { type Document, documentAt, documentsInPlace } from '../yaml/document';
import { chainTo, leavesOf, valueAt } from '../yaml/paths';
import { overlaps, type Span } from '../yaml/span';
import type { Value } from '../yaml/value';

/** The keys that hold a part of an image, such as `tag`, `imageTag` and `newTag`. */
const PART_KEY = /^(?:image|new)?_?(?:registry|hub|repository|repo|image|name|tag|version|digest|sha|sha256)$/i;
/** These are often left empty for a default, such as the chart's `appVersion`. */
const OPTIONAL_KEY = /(?:registry|tag|digest|sha)$/i;

interface RenderedImage {
  readonly reference: string;
  readonly span: Span;
}

interface KeyedImage {
  readonly reference: string;
  /** From `keysOfImage`. */
  readonly keys?: readonly string[];
}

/** The images that have a further part on the line of the offset, each with the span of that part and its key. */
export function partsOf<T extends RenderedImage>(images: readonly T[], text: string, offset: number): T[] {
  return onLine(images, text, offset, (image, { root, start, end }) =>
    start <= image.span.start && image.span.end <= end
      ? otherParts(image.reference, valueAt(root, image.span), root, text)
      : [],
  );
}

/** The same for images whose result is in another file. A part is here if it stands under the same keys as the result there. */
export function partsOfOthers<T extends KeyedImage>(
  images: readonly T[],
  text: string,
  offset: number,
): (T & { readonly span: Span })[] {
  return onLine(images, text, offset, ({ reference, keys }, { root }) =>
    leavesOf(root).filter((value) => {
      const own = value.path.slice(0, -1).map(String);
      const isInPlace = keys !== undefined && (own.includes('global') || endAlike(own, keys));
      return isInPlace && hasPartKey(value) && holds(reference, textOf(value, text));
    }),
  );
}

/** The keys that lead to the map of an image's parts. Nothing if the result is on the whole reference, or in no map. */
export function keysOfImage({ reference, span }: RenderedImage, text: string): string[] | undefined {
  const document = valuesAt(text, span.start);
  const main = document && valueAt(document.root, span);
  return main && textOf(main, text) !== reference ? mapOf(main)?.path.map(String) : undefined;
}

/** A release or a parent chart holds a chart's values under further keys. */
function endAlike(a: readonly string[], b: readonly string[]): boolean {
  const length = Math.min(a.length, b.length);
  return length === 0 ? a.length === b.length : a.slice(-length).join('\n') === b.slice(-length).join('\n');
}

function onLine<T>(
  images: readonly T[],
  text: string,
  offset: number,
  partsIn: (image: T, document: Document) => Value[],
): (T & { readonly span: Span })[] {
  if (images.length === 0) return [];
  const lineEnd = text.indexOf('\n', offset);
  const line = { start: text.lastIndexOf('\n', offset - 1) + 1, end: lineEnd < 0 ? text.length : lineEnd };
  // Most lines are ruled out without parsing anything.
  const keys = text.slice(line.start, line.end).match(/\b\w+(?=["']?:)/g) ?? [];
  const document = keys.some((key) => PART_KEY.test(key)) ? valuesAt(text, offset) : undefined;
  if (!document) return [];

  return images.flatMap((image) =>
    partsIn(image, document)
      .map(({ keySpan, span }) => ({ ...image, span: { start: (keySpan ?? span).start, end: span.end } }))
      .filter(({ span }) => overlaps(span, line)),
  );
}

/** Values may be written inside a block of text, as in a ConfigMap. */
function valuesAt(text: string, offset: number): Document | undefined {
  const outer = documentAt(text, offset);
  if (!outer) return undefined;
  const { span, string } = valueAt(outer.root, { start: offset, end: offset });
  const isInBlock = string !== undefined && text[span.start] === '|' && span.start < offset;
  return isInBlock ? documentsInPlace(span, text).findLast(({ start }) => start <= offset) : outer;
}

/** Those beside the value that shows the result, and those under a `global` above it. */
function otherParts(reference: string, main: Value, root: Value, text: string): Value[] {
  const whole = textOf(main, text);
  if (whole === reference) return [];
  const isPiece = (value: Value): boolean =>
    holds(reference, textOf(value, text)) && !holds(whole, textOf(value, text));

  const beside = (mapOf(main)?.entries ?? [])
    .map(([, value]) => value)
    .filter((value) => value.step !== main.step && hasPartKey(value))
    .filter((value) => (textOf(value, text) === '' ? OPTIONAL_KEY.test(String(value.step)) : isPiece(value)));
  const globals = [root, ...chainTo(main, root)]
    .flatMap((above) => leavesOf(above.get('global')))
    .filter(
      (value) =>
        hasPartKey(value) && isPiece(value) && !beside.some((one) => textOf(one, text) === textOf(value, text)),
    );
  return [...beside, ...globals];
}

/** For a default of a fetched chart, the result is on the map that would override it. */
function mapOf(main: Value): Value | undefined {
  return main.kind === 'map' ? main : main.parent;
}

/** As it is written, since YAML reads the tag 1.10 as the number 1.1. */
function textOf(value: Value, text: string): string {
  return value.string ?? (value.isSet ? text.slice(value.span.start, value.span.end) : '');
}

function hasPartKey({ step, kind, parent }: Value): boolean {
  // A container is often named after its image, and its findings are on that name.
  const isOtherName = step === 'name' && !/image$/i.test(String(parent?.step));
  return kind !== 'map' && kind !== 'list' && PART_KEY.test(String(step)) && !isOtherName;
}

/** Whether the piece stands in the reference between separators. A chart may put a `v` before a tag. */
function holds(reference: string, piece: string): boolean {
  const bounded = (text: string): string => `/${text.replace(/[:@]/g, '/')}/`;
  return [piece, `v${piece}`].some((spelling) => piece !== '' && bounded(reference).includes(bounded(spelling)));
}
