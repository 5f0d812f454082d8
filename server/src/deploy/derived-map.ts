// Whatever is traced to a derived file is traced on, to where the resource is written that the file was made from.
import { isDeepStrictEqual } from 'node:util';
import type { Location } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import { groupBy, isDefined } from '../util/collections';
import { type Document, documentsInPlace } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import { focusOf, valueAt } from '../yaml/paths';
import type { Path } from '../yaml/value';
import { overriding } from './helm/data';
import {
  counterpart,
  type Field,
  mostDirect,
  type SourceChange,
  type SourceLocation,
  type SourceMap,
} from './source-map';
import type { Sources } from './sources';
import type { Rendering } from './target';

export interface DerivedFile {
  /** A made-up path. */
  readonly file: string;
  readonly text: string;
  readonly rendering: Rendering;
  /**
   * With `data`, each value of the file stands for one of the rendering. With `text`, the whole file is one string of the
   * rendering. With `output`, the file is the rendering's own text.
   */
  readonly form: 'data' | 'text' | 'output';
  /** It has values for Helm, and a later such file overrides it. */
  readonly holdsValues?: boolean;
  /** The value of the rendering that a value of the file comes from. */
  readonly fieldOf: (at: Path, document: Document) => Field | undefined;
  /** For a value that the rendering spells in another way: what a change to it means there. */
  readonly respell?: (change: Change, field: Field) => Change | undefined;
}

/** A value of a derived file. */
interface DerivedValue {
  readonly derived: DerivedFile;
  readonly document: Document;
  readonly at: Path;
  readonly origin: Field;
}

export class DerivedFiles {
  constructor(
    readonly derived: readonly DerivedFile[],
    readonly sources: Sources,
  ) {}

  derivedAt(file: string): DerivedFile | undefined {
    return this.derived.find((one) => one.file === file);
  }

  valueAt({ file, span }: Location): DerivedValue | undefined {
    if (!this.derivedAt(file)) return undefined;
    const document =
      this.sources.documents(file).findLast(({ start }) => start <= span.start) ?? this.sources.document(file);
    return this.valueOf(file, document, valueAt(document.root, span).path);
  }

  valueOf(file: string, document: Document, at: Path): DerivedValue | undefined {
    const derived = this.derivedAt(file);
    const origin = derived?.fieldOf(at, document);
    return derived && origin && { derived, document, at, origin };
  }

  /**
   * The same value in each text of values that could decide it, as a path that goes on into the string. Its own text
   * comes first, and then the others from the strongest down.
   */
  inTexts({ derived, document, at }: DerivedValue): DerivedValue[] {
    if (!derived.holdsValues || at.length === 0) return [];
    const isSet = document.root.get(...at).isSet;
    const others = this.derived.slice(isSet ? this.derived.indexOf(derived) : 0).reverse();
    const texts = [...new Set([derived, ...others])].filter(({ form, holdsValues }) => holdsValues && form === 'text');
    return texts.flatMap(({ file }) => {
      const found = this.valueOf(file, this.sources.document(file), at);
      if (!found) return [];
      const { resource, value } = found.origin;
      return { ...found, origin: { resource, value: value.get(...at) } };
    });
  }
}

export class DerivedSourceMap implements SourceMap {
  private readonly origins = new Map<Rendering, SourceMap>();

  private constructor(
    private readonly inner: SourceMap,
    private readonly files: DerivedFiles,
  ) {}

  /** Traces, in the renderings that the derived files come from, whatever the fields lead to. */
  static async create(inner: SourceMap, files: DerivedFiles, fields: readonly Field[]): Promise<SourceMap> {
    const map = new DerivedSourceMap(inner, files);
    const reached = fields.flatMap((field) => [map.derivedValueOf(field), ...map.writtenTo(field)]).filter(isDefined);
    const inTexts = reached.flatMap((found) => files.inTexts(found));
    const byRendering = groupBy([...reached, ...inTexts], ({ derived }) => derived.rendering);
    const renderings = [...new Set(files.derived.map(({ rendering }) => rendering))];
    await Promise.all(
      renderings.map(async (rendering) => {
        const origins = byRendering.get(rendering)?.map(({ origin }) => origin) ?? [];
        map.origins.set(rendering, await rendering.trace(origins));
      }),
    );
    return map;
  }

  locate(field: Field): SourceLocation {
    const inner = this.inner.locate(field);
    const found = this.derivedValueOf(field);
    if (found?.derived.form === 'output') return this.mapOf(found.derived).locate(found.origin);
    let place = found ? this.placeOf(found) : inner;
    // Where somebody else's chart decides, the best place is that of the values which would override it.
    if (place.isStandIn || this.files.sources.isFetched(place.file)) {
      const overrides = (found ? [found] : this.writtenTo(field)).flatMap((one) => this.madeByChart(one));
      place = overrides.find((one) => !one.place.isStandIn)?.place ?? place;
    }
    const { isOfInnerValue: _, ...rest } = place;
    return inner.isOfInnerValue ? { ...rest, isOfInnerValue: true } : rest;
  }

  private placeOf(found: DerivedValue): SourceLocation {
    const [made] = this.madeByChart(found);
    if (made?.derived === found.derived && !made.place.isStandIn) return made.place;
    const place = this.mapOf(found.derived).locate(found.origin);
    const document = found.derived.form === 'text' ? this.embedded(found, place) : undefined;
    return document ? { file: place.file, span: focusOf(document.root.get(...found.at)) } : place;
  }

  /**
   * Of the texts that have or may override a value, those that a chart makes from its own values. A stand-in does not
   * tell whether it is for one of those, so it counts too.
   */
  private madeByChart(found: DerivedValue): (DerivedValue & { readonly place: SourceLocation })[] {
    return this.files
      .inTexts(found)
      .map((one) => ({ ...one, place: this.mapOf(one.derived).locate(one.origin) }))
      .filter(({ place }) => place.isOfInnerValue ?? place.isStandIn);
  }

  definedAt(field: Field): SourceLocation {
    const place = this.inner.definedAt(field);
    const found = this.files.valueAt(place);
    if (!found) return place;
    const { derived, origin } = found;
    return this.mapOf(derived).definedAt(derived.form === 'output' ? counterpart(field, origin.resource) : origin);
  }

  filesBehind(resource: Resource): string[] {
    return this.inner.filesBehind(resource).flatMap((file) => {
      const derived = this.files.derivedAt(file);
      if (!derived) return file;
      const definedAt = this.files.valueAt(this.inner.definedAt({ resource, value: resource.value }));
      const found =
        definedAt?.derived === derived ? definedAt : this.files.valueOf(file, this.files.sources.document(file), []);
      return found ? this.mapOf(derived).filesBehind(found.origin.resource) : [];
    });
  }

  toSource(resource: Resource, change: Change): SourceChange[] | undefined {
    return this.passOn(this.inner.toSource(resource, change));
  }

  pins(use: ImageUse, digest: string): (readonly SourceChange[])[] {
    const found = this.derivedValueOf(use);
    if (found?.derived.form === 'output')
      return [...this.mapOf(found.derived).pins({ ...use, ...found.origin }, digest)];
    return this.inner
      .pins(use, digest)
      .map((way) => this.passOn(way))
      .filter(isDefined);
  }

  private derivedValueOf(field: Field): DerivedValue | undefined {
    const found = this.files.valueAt(this.inner.locate(field));
    if (found?.derived.form !== 'output') return found;
    // What is underlined for a missing field is another field. The earlier rendering must be asked for the missing one.
    return this.writtenTo(field).find(({ derived }) => derived === found.derived) ?? found;
  }

  /** The values of derived files that would change if the field were set. */
  private writtenTo({ resource, value }: Field): DerivedValue[] {
    const sourceChanges = this.inner.toSource(resource, { op: 'set', path: value.path, value: true }) ?? [];
    return sourceChanges
      .map(({ file, document, change }) => this.files.valueOf(file, document, change.path))
      .filter(isDefined);
  }

  private passOn(sourceChanges: readonly SourceChange[] | undefined): SourceChange[] | undefined {
    const each = sourceChanges?.map((sourceChange) => this.passOneOn(sourceChange));
    return each?.every(isDefined) ? each.flat() : undefined;
  }

  private passOneOn(sourceChange: SourceChange): readonly SourceChange[] | undefined {
    const { file, document, change } = sourceChange;
    if (!this.files.derivedAt(file)) return [sourceChange];
    const found = this.files.valueOf(file, document, change.path);
    if (!found) return undefined;
    const made = this.madeByChart(found);
    const inText = (one: DerivedValue): SourceChange[] | undefined =>
      this.inText(one, one.derived === found.derived ? [change] : overriding(change, document.root.toData() ?? {}));
    const own = made.find(({ derived, place }) => derived === found.derived && place.isOfInnerValue);
    return mostDirect([own && inText(own), this.inOrigin(found, change), ...made.map(inText)]);
  }

  private inOrigin(found: DerivedValue, change: Change): readonly SourceChange[] | undefined {
    const { derived, origin } = found;
    const map = this.mapOf(derived);
    if (derived.form === 'text') {
      const place = map.locate(origin);
      const embedded = this.embedded(found, place);
      return embedded && [{ file: place.file, document: embedded, change }];
    }
    const respelt = derived.respell ? derived.respell(change, origin) : { ...change, path: origin.value.path };
    return respelt && map.toSource(origin.resource, respelt);
  }

  /** Has the chart that makes a text make it with these changes. */
  private inText({ derived, origin, at }: DerivedValue, changes: readonly Change[]): SourceChange[] | undefined {
    const start = origin.value.path.slice(0, -at.length);
    const each = changes.map((change) =>
      this.mapOf(derived).toSource(origin.resource, { ...change, path: [...start, ...change.path] }),
    );
    return each.every(isDefined) ? each.flat() : undefined;
  }

  /** The document of a derived text as it stands in the project. Nothing if it is encoded, folded or put together. */
  private embedded({ derived, document }: DerivedValue, { file, span }: Location): Document | undefined {
    const { sources } = this.files;
    const text = sources.text(file) ?? '';
    const isWholeFile = span.start === 0 && span.end === text.length;
    const ordinal = sources.documents(derived.file).findIndex(({ start }) => start === document.start);
    const written = isWholeFile
      ? (sources.documents(file)[ordinal] ?? sources.document(file))
      : documentsInPlace(span, text)[ordinal];
    const shapeOf = ({ root }: Document): unknown => [root.kind, root.keys, root.items.length];
    return written && !written.problem && isDeepStrictEqual(shapeOf(written), shapeOf(document)) ? written : undefined;
  }

  private mapOf({ rendering }: DerivedFile): SourceMap {
    return this.origins.get(rendering) ?? this.inner;
  }
}
