// A file as it is written. That is all there is to a plain manifest.
import type { Analysis } from '../engine/analyse';
import type { Location } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { Document } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import { focusOf } from '../yaml/paths';
import { normalizeBreaks, split } from '../yaml/split';
import type { Field, SourceChange, SourceMap } from './source-map';
import type { Sources } from './sources';
import type { JudgedRendering, Placement, Rendering, Target } from './target';

/** Its source map is the identity. */
export function plainFile(file: string): Target {
  return {
    id: `file ${file}`,
    noun: 'file',
    manifest: file,
    deployable: true,
    includes: (other) => other === file,
    files: () => [file],
    unrendered: () => ({}),
    render: ({ sources }) => Promise.resolve(asWritten(file, sources)),
  };
}

/** `analysis` is that of the file's text in the sources. */
export function plainRendering(placement: Placement, sources: Sources, analysis: Analysis): JudgedRendering {
  // A resource may be older than the text, so its document is looked up where it is now.
  const documents = new Map(
    analysis.documents.flatMap((one) => one.resources.map((resource) => [resource, one.document])),
  );
  return { ...asWritten(placement.target.manifest, sources, documents), ...placement, sources, analysis };
}

/** The text of a file as a rendering. */
export function asWritten(file: string, sources: Sources, documents?: ReadonlyMap<Resource, Document>): Rendering {
  const text = sources.text(file) ?? '';
  const map = new IdentityMap(file, documents);
  let ordinals: ReadonlyMap<number, number> | undefined;
  const resourceId = (resource: Resource): string => {
    ordinals ??= new Map(split(normalizeBreaks(text)).map(({ start }, ordinal) => [start, ordinal]));
    return [ordinals.get(map.documentOf(resource).start), ...resource.value.path].join(' ');
  };
  return { text, resourceId, trace: () => Promise.resolve(map) };
}

export class IdentityMap implements SourceMap {
  constructor(
    private readonly file: string,
    private readonly documents?: ReadonlyMap<Resource, Document>,
  ) {}

  filesBehind(): string[] {
    return [this.file];
  }

  locate({ value, span }: Field): Location {
    return { file: this.file, span: span ?? focusOf(value) };
  }

  definedAt(field: Field): Location {
    return this.locate(field);
  }

  toSource(resource: Resource, change: Change): SourceChange[] {
    return [{ file: this.file, document: this.documentOf(resource), change }];
  }

  pins({ resource, value, text }: ImageUse, digest: string): SourceChange[][] {
    return [this.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` })];
  }

  documentOf(resource: Resource): Document {
    return this.documents?.get(resource) ?? resource.document;
  }
}
