import type { FileEdit } from '../../engine/report';
import { groupBy } from '../../util/collections';
import type { Document } from '../../yaml/document';
import { editDocument, type Change } from '../../yaml/edit';
import { joinTouching, type Splice } from '../../yaml/span';
import type { Sources } from './sources';

/** A change to a source file. */
export interface Amendment {
  readonly file: string;
  /** A document of the file, or a stretch that reads as one: an inline patch, or literal lines of a template. */
  readonly document: Document;
  readonly change: Change;
}

/** Nothing unless every amendment can be made. One that several renderings ask for is made once. */
export function toEdits(amendments: readonly Amendment[], sources: Sources): FileEdit[] | undefined {
  const edits: FileEdit[] = [];
  for (const [file, inFile] of groupBy(amendments, (amendment) => amendment.file)) {
    const splices: Splice[] = [];
    for (const [first, ...others] of groupBy(inFile, ({ document }) => `${document.start}-${document.end}`).values()) {
      const changes = new Map([first, ...others].map(({ change }) => [JSON.stringify(change), change]));
      const edit = editDocument(first.document, [...changes.values()]);
      if (!edit) return undefined;
      splices.push(...edit.splices);
    }
    const joined = joinTouching(splices);
    if (!joined) return undefined;
    edits.push({ file, text: sources.text(file) ?? '', splices: joined });
  }
  return edits;
}
