import { TextDocument } from 'vscode-languageserver-textdocument';
import type { Span } from '../yaml/span';

/** Lines and columns count from 1, and columns in UTF-16 units. The end is exclusive. */
export interface Place {
  readonly line: number;
  readonly column: number;
  readonly endLine: number;
  readonly endColumn: number;
}

/** The part of a line that a code frame shows, and what to underline in it. */
export interface Excerpt {
  readonly text: string;
  readonly from: number;
  readonly to: number;
}

const MAX_EXCERPT = 160;

export class Positions {
  private readonly document: TextDocument;

  constructor(private readonly text: string) {
    this.document = TextDocument.create('', '', 0, text);
  }

  of(span: Span): Place {
    const start = this.document.positionAt(span.start);
    const end = this.document.positionAt(span.end);
    return { line: start.line + 1, column: start.character + 1, endLine: end.line + 1, endColumn: end.character + 1 };
  }

  excerpt(span: Span): Excerpt {
    const { character } = this.document.positionAt(span.start);
    const from = character > MAX_EXCERPT / 2 ? MAX_EXCERPT / 4 : character;
    const [line = ''] = this.text.slice(span.start - from, span.start - from + MAX_EXCERPT).split(/[\r\n]/, 1);
    // A copy, because a slice would keep the whole file in memory.
    return { text: Buffer.from(line).toString(), from, to: Math.min(from + span.end - span.start, line.length) };
  }
}
