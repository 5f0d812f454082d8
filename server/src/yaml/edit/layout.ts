// Lines, columns and habits of a document's text, so that new text looks like its neighbours.
import type { Document } from '../document';
import type { ListNode, MapNode, Node } from '../node';
import type { Span } from '../span';
import { isJson, normalizeBreaks } from '../split';

export interface Style {
  readonly eol: string;
  /** One level of indentation. */
  readonly step: string;
  /** What a list's dashes are indented by, below its key. */
  readonly listStep: string;
  readonly json: boolean;
}

export class Layout {
  readonly text: string;
  readonly style: Style;
  private readonly comments: readonly Span[];

  constructor({ text, tree }: Document) {
    this.text = normalizeBreaks(text);
    this.comments = tree.comments;
    const json = isJson(text);
    const step = (json ? /\n([ \t]+)"/.exec(this.text)?.[1] : this.stepBelowKey(tree.root, 'map')) || '  ';
    const listStep = this.stepBelowKey(tree.root, 'list') ?? step;
    this.style = { eol: /\r\n|\n|\r/.exec(text)?.[0] ?? '\n', step, listStep, json };
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  /** The start of the following line, or the end of the text. */
  nextLine(offset: number): number {
    return this.text.indexOf('\n', offset) + 1 || this.text.length;
  }

  /** What a sticky pattern matches at an offset. */
  match(pattern: RegExp, offset: number): string {
    pattern.lastIndex = offset;
    return pattern.exec(this.text)?.[0] ?? '';
  }

  indentOfLine(offset: number): string {
    return this.match(/[ \t]*/y, this.lineStart(offset));
  }

  /** The indentation of a block collection's entries. On a dash line it is not the line's own. */
  indentOf(node: MapNode | ListNode): string {
    const lineStart = this.lineStart(node.start);
    return ' '.repeat(node.type === 'list' ? node.start - lineStart : this.match(/ *(?:- +)*/y, lineStart).length);
  }

  /** The next offset that is neither white space nor a comment. */
  skipBlank(offset: number): number {
    return offset + this.match(/(?:\s|#.*)*/y, offset).length;
  }

  /** Steps back over spaces and tabs. */
  trimBack(offset: number): number {
    let at = offset;
    while (this.text[at - 1] === ' ' || this.text[at - 1] === '\t') at--;
    return at;
  }

  sameLine(from: number, to: number): boolean {
    return !this.text.slice(from, to).includes('\n');
  }

  commentsIn(start: number, end: number): string[] {
    return this.comments.filter((c) => c.start >= start && c.start < end).map((c) => this.text.slice(c.start, c.end));
  }

  private stepBelowKey(node: Node, type: 'map' | 'list'): string | undefined {
    if ((node.type !== 'map' && node.type !== 'list') || node.flow) return undefined;
    if (node.type === type && node.parent?.type === 'map') {
      return this.indentOf(node).slice(this.indentOf(node.parent).length);
    }
    for (const child of node.type === 'map' ? node.pairs.map((pair) => pair.value) : node.items) {
      const step = this.stepBelowKey(child, type);
      if (step !== undefined) return step;
    }
    return undefined;
  }
}
