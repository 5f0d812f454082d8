// The way back from a rendered value to the line that decides it, and from a change to an edit of that line.
import type { Location } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { Document } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';

/** A value of a rendered resource. It may be absent. */
export interface Field {
  readonly resource: Resource;
  readonly value: Value;
  /** What is underlined for it in the rendered text. */
  readonly span?: Span;
  /** Of an image, only the tag is meant. */
  readonly isAboutTag?: boolean;
}

/** A change to a source file. */
export interface SourceChange {
  readonly file: string;
  /** A document of the file, or a stretch that reads as one: an inline patch, or literal lines of a template. */
  readonly document: Document;
  readonly change: Change;
  /** It writes a patch, for want of a value or a line. `joinPatches` must finish it, along with the others. */
  readonly isPatch?: boolean;
}

export interface SourceLocation extends Location {
  /** The real place is in a fetched file, and this is the line of the project that names it. */
  readonly isStandIn?: boolean;
  /** The field's path goes on into YAML within a string. This is the place of that inner value, and not of the string. */
  readonly isOfInnerValue?: boolean;
}

export interface SourceMap {
  /** The line that set the field, or the one where it belongs. */
  locate(field: Field): SourceLocation;
  /** Where a workload, or the resource that is one, begins. */
  definedAt(field: Field): SourceLocation;
  /** The files that a resource is made from. */
  filesBehind(resource: Resource): readonly string[];
  /** What to do to the sources so that a rendered resource changes in this way. Only a new rendering can prove it. */
  toSource(resource: Resource, change: Change): readonly SourceChange[] | undefined;
  /** The ways in which the image's source might take a digest, the best first. */
  pins(use: ImageUse, digest: string): readonly (readonly SourceChange[])[];
}

/** The same value in another reading of its resource. */
export function counterpart({ resource, value }: Field, other: Resource): Field {
  return { resource: other, value: other.value.get(...value.path.slice(resource.value.path.length)) };
}

/** The first of some ways to make a change, or rather the first that needs no patch. */
export function mostDirect(
  ways: readonly (readonly SourceChange[] | undefined)[],
): readonly SourceChange[] | undefined {
  return ways.find((way) => way?.every(({ isPatch }) => !isPatch)) ?? ways.find((way) => way !== undefined);
}

/** A source map that passes each question on. `partOf` says which map knows a field, and as what. */
export function sourceMapOfParts(partOf: (asked: Field) => { map: SourceMap; field: Field }): SourceMap {
  const ask = <T>(asked: Field, question: (map: SourceMap, field: Field) => T): T => {
    const { map, field } = partOf(asked);
    return question(map, field);
  };
  const asField = (resource: Resource): Field => ({ resource, value: resource.value });
  return {
    locate: (asked) => ask(asked, (map, field) => map.locate(field)),
    definedAt: (asked) => ask(asked, (map, field) => map.definedAt(field)),
    filesBehind: (asked) => ask(asField(asked), (map, { resource }) => map.filesBehind(resource)),
    toSource: (asked, change) => ask(asField(asked), (map, { resource }) => map.toSource(resource, change)),
    pins: (use, digest) => ask(use, (map, field) => map.pins({ ...use, ...field }, digest)),
  };
}
