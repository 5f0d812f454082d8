// The way back from a filled template to its own lines, or to the environment's value that an action printed.
import { isDeepStrictEqual } from 'node:util';
import type { Location } from '../../findings/finding';
import type { ImageUse } from '../../kubernetes/image-use';
import type { Resource } from '../../kubernetes/resource';
import { isDefined } from '../../util/collections';
import { reread } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import { chainTo, focusOf, nearestWritten } from '../../yaml/paths';
import { shift, type Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import { placeOf, type Written } from '../listed/written';
import { below } from '../origin';
import type { Field, SourceChange, SourceMap } from '../source-map';
import type { Filled, Printed } from './fill';

/** An action that names one value of the environment, as a field or with `get`. */
const REFERENCE = /\bget(?:OrNil)?\s+"([\w.-]+)"|\.(?:Values|StateValues)\.([\w.]+)/;

export class FilledMap implements SourceMap {
  constructor(
    private readonly file: string,
    private readonly filled: Filled,
    /** The template's own. */
    private readonly text: string,
    /** The environment's values, the strongest last. */
    private readonly layers: readonly Written[],
  ) {}

  locate({ value, span }: Field): Location {
    const source = span ? undefined : this.sourceOf(value);
    if (source) return placeOf(source);
    const wanted = span ?? focusOf(value);
    const action = this.printedAt(wanted.start)?.piece.action;
    return { file: this.file, span: this.literal(wanted) ?? action ?? { start: 0, end: 0 } };
  }

  definedAt(field: Field): Location {
    return this.locate({ ...field, span: focusOf(field.value) });
  }

  filesBehind(): string[] {
    return [this.file];
  }

  toSource({ document }: Resource, change: Change): readonly SourceChange[] | undefined {
    const target = document.root.get(...change.path);
    const source = this.sourceOf(target);
    if (source) return source.map.toSource(source.resource, { ...change, path: source.value.path });
    // A new key can also go beside one of the keys that are there.
    const written = nearestWritten(target);
    const beside = written === target ? [] : written.entries.map(([, value]) => value).reverse();
    return [...chainTo(written, document.root).reverse(), ...beside]
      .map((entry) => this.withinLines(entry, change))
      .find(isDefined);
  }

  pins({ resource, value, text }: ImageUse, digest: string): (readonly SourceChange[])[] {
    return [this.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` })].filter(isDefined);
  }

  /** The change, made in the lines of one entry of a map, if no action is among those. */
  private withinLines({ keySpan, span, path }: Value, change: Change): SourceChange[] | undefined {
    if (!keySpan || span.end < keySpan.end) return undefined;
    const { text } = this.filled;
    const start = text.lastIndexOf('\n', keySpan.start) + 1;
    const end = span.end - 1 + text.slice(span.end - 1).search(/\r?\n|$/);
    const lines = /^ *$/.test(text.slice(start, keySpan.start)) ? this.literal({ start, end }) : undefined;
    if (!lines) return undefined;
    const lineBreak = /^\r?\n/.exec(this.text.slice(lines.end, lines.end + 2))?.[0] ?? '';
    const document = reread(this.text.slice(lines.start, lines.end) + lineBreak, lines.start);
    return [{ file: this.file, document, change: { ...change, path: change.path.slice(path.length - 1) } }];
  }

  /** For a value at or below one that an action has copied from the environment: the same value there. */
  private sourceOf(value: Value): Written | undefined {
    for (let copy: Value | undefined = nearestWritten(value); copy; copy = copy.parent) {
      const isQuoted = /["']/.test(this.filled.text[copy.span.start] ?? '');
      const start = copy.span.start + Number(isQuoted);
      if (this.literal({ start, end: start + 1 })) return undefined;
      const [, byGet, key = byGet] = REFERENCE.exec(this.printedAt(start)?.piece.code ?? '') ?? [];
      const originals = this.layers
        .map((layer) => below(layer, ...(key?.split('.') ?? [])))
        .filter((one) => key && one.value.isSet);
      const strongest = originals.at(-1)?.value;
      const keys = new Set(originals.flatMap((one) => one.value.keys));
      const isCopy =
        copy.kind === 'map'
          ? strongest?.kind === 'map' && isDeepStrictEqual(keys, new Set(copy.keys))
          : strongest && isDeepStrictEqual(strongest.toData(), copy.toData());
      if (!isCopy) continue;
      const rest = value.path.slice(copy.path.length);
      const lacking = (one: Written): number => one.value.path.length - nearestWritten(one.value).path.length;
      return originals
        .map((one) => below(one, ...rest))
        .reverse()
        .sort((a, b) => lacking(a) - lacking(b))[0];
    }
    return undefined;
  }

  private printedAt(offset: number): Printed | undefined {
    return this.filled.printed.find(({ end }) => offset < end);
  }

  /** Where the template has this stretch of the output as it is. */
  private literal(span: Span): Span | undefined {
    const printed = this.printedAt(span.start);
    if (!printed) return undefined;
    const moved = shift(span, printed.piece.literal.start - printed.start);
    return moved.end <= printed.piece.literal.end ? moved : undefined;
  }
}
