import { readDocument, readDocuments, type Document } from '../../yaml/document';
import { mayHold } from '../../yaml/split';
import { Boundary } from './boundary';
import type { RenderHost } from './contract';

/** Parsed files, kept from one reading of the project to the next while their text stays the same. */
export type Parsed = Map<string, { readonly text: string; readonly documents: readonly Document[] }>;

/** The project's files at one moment. Each is read once, so that a rendering and the spans into it agree. */
export class Sources {
  readonly boundary: Boundary;
  private readonly texts = new Map<string, string | undefined>();

  constructor(
    private readonly host: Pick<RenderHost, 'root' | 'read'>,
    private readonly parsed: Parsed = new Map(),
  ) {
    this.boundary = new Boundary(host.root);
  }

  /** The same moment, had some files been edited. */
  with(edited: ReadonlyMap<string, string>): Sources {
    const read = (file: string): string | undefined => edited.get(file) ?? this.text(file);
    return new Sources({ root: this.host.root, read }, new Map(this.parsed));
  }

  text(file: string): string | undefined {
    if (!this.texts.has(file)) this.texts.set(file, this.host.read(file));
    return this.texts.get(file);
  }

  /** Without the empty ones and the definitions of custom resources. */
  documents(file: string): readonly Document[] {
    const text = this.text(file) ?? '';
    let entry = this.parsed.get(file);
    if (entry?.text !== text) {
      entry = { text, documents: readDocuments(text, { select: isWorthParsing }).filter(hasContent) };
      this.parsed.set(file, entry);
    }
    return entry.documents;
  }

  /** For a file that holds just one. It may be empty. */
  document(file: string): Document {
    return this.documents(file)[0] ?? readDocument(this.text(file) ?? '');
  }
}

/** Such definitions are most of the bytes of many a project. */
function isWorthParsing(text: string): boolean {
  const isDefinition = /^kind: *["']?CustomResourceDefinition/m.test(text);
  return !isDefinition || mayHold(text, (kind) => kind !== 'CustomResourceDefinition');
}

function hasContent({ root, problem }: Document): boolean {
  return problem !== undefined || !root.isUnset;
}
