// A chart or an overlay puts an image together from several values. Its result is on one of them, and this finds the others.
import { type Document, documentsInPlace, readDocuments } from '../yaml/document';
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

/** The images that have a further part on the line of the offset, each with the span of that part and its key. */
export function partsOf<T extends RenderedImage>(images: readonly T[], text: string, offset: number): T[] {
  if (images.length === 0) return [];
  const lineEnd = text.indexOf('\n', offset);
  const line = { start: text.lastIndexOf('\n', offset - 1) + 1, end: lineEnd < 0 ? text.length : lineEnd };
  // Most lines are ruled out without parsing anything.
  const keys = text.slice(line.start, line.end).match(/\b\w+(?=["']?:)/g) ?? [];
  const document = keys.some((key) => PART_KEY.test(key)) ? documentAt(text, offset) : undefined;
  if (!document) return [];

  return images
    .filter(({ span }) => document.start <= span.start && span.end <= document.end)
    .flatMap((image) =>
      otherParts(image.reference, valueAt(document.root, image.span), document.root, text)
        .map(({ keySpan, span }) => ({ ...image, span: { start: (keySpan ?? span).start, end: span.end } }))
        .filter(({ span }) => overlaps(span, line)),
    );
}

/** Values may be written inside a block of text, as in a ConfigMap. */
function documentAt(text: string, offset: number): Document | undefined {
  const [outer] = readDocuments(text, {
    select: (source, start) => start <= offset && offset <= start + source.length,
  }).slice(-1);
  if (!outer) return undefined;
  const { span, string } = valueAt(outer.root, { start: offset, end: offset });
  const isInBlock = string !== undefined && text[span.start] === '|' && span.start < offset;
  return isInBlock ? documentsInPlace(span, text).findLast(({ start }) => start <= offset) : outer;
}

/** Those beside the value that shows the result, and those under a `global` above it. */
function otherParts(reference: string, main: Value, root: Value, text: string): Value[] {
  // As it is written, since YAML reads the tag 1.10 as the number 1.1.
  const textOf = (value: Value): string =>
    value.string ?? (value.isSet ? text.slice(value.span.start, value.span.end) : '');
  if (textOf(main) === reference) return [];
  const isPiece = (value: Value): boolean => holds(reference, textOf(value)) && !holds(textOf(main), textOf(value));

  // For a default of a fetched chart, the result is on the map that would override it.
  const map = main.kind === 'map' ? main : main.parent;
  const beside = (map?.entries ?? [])
    .map(([, value]) => value)
    .filter((value) => value.step !== main.step && hasPartKey(value))
    .filter((value) => (textOf(value) === '' ? OPTIONAL_KEY.test(String(value.step)) : isPiece(value)));
  const globals = [root, ...chainTo(main, root)]
    .flatMap((above) => leavesOf(above.get('global')))
    .filter((value) => hasPartKey(value) && isPiece(value) && !beside.some((one) => textOf(one) === textOf(value)));
  return [...beside, ...globals];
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
