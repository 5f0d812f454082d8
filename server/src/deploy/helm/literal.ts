// The stretches of a template that are plain YAML, and so can be read and edited as such.
import { reread, type Document } from '../../yaml/document';
import type { Span } from '../../yaml/span';
import { maskActions } from '../../yaml/template';

interface Line extends Span {
  readonly text: string;
  /** The column of its first key or scalar, and of its dash if it has one. Absent if it has only actions or a comment. */
  readonly columns?: { readonly content: number; readonly first: number };
}

export class Template {
  private readonly lines: readonly Line[];
  private readonly eol: string;

  constructor(private readonly text: string) {
    this.eol = text.includes('\r\n') ? '\r\n' : '\n';
    this.lines = Array.from(maskActions(text).matchAll(/.*(?:\r?\n|$)/g), ({ index: start, 0: masked }) => {
      const [head, indent = ''] = /^( *)(?:-(?: +|$))*(?=[^\s#]|(?<=-\s*)$)/m.exec(masked) ?? [];
      const columns = head === undefined ? undefined : { content: head.length, first: indent.length };
      return { start, end: start + masked.length, text: text.slice(start, start + masked.length), columns };
    });
  }

  /** A document of the key at this offset with its value, if no action has a part in that value. */
  block(offset: number): Document | undefined {
    const index = this.indexAt(offset);
    const head = this.lines[index];
    if (!head) return undefined;
    const column = offset - head.start;
    const isBelow = ({ columns }: Line): boolean =>
      !columns || columns.first > column || (columns.first === column && columns.content > column);
    const following = takeWhile(this.lines.slice(index + 1), isBelow);
    const body = [head, ...following.slice(0, following.findLastIndex(({ columns }) => columns) + 1)];
    const last = body.at(-1) ?? head;
    const next = following.slice(body.length - 1).find(({ text }) => text.includes('{{'));
    const awaitsAction =
      next && /[:|>-]\s*$/.test(last.text.replace(/\s#.*/, '')) && !/^\s*\{\{-?\s*(?:end|else)\b/.test(next.text);
    if (awaitsAction || body.some(({ text }) => text.includes('{{'))) return undefined;
    return this.after(head.start, column, ' '.repeat(column) + this.text.slice(offset, last.end));
  }

  /** An empty map that ends just above the key at this offset, so that what is set in it becomes that key's sibling. */
  above(offset: number, newKey: string): Document | undefined {
    const index = this.indexAt(offset);
    const { start = 0, columns } = this.lines[index] ?? {};
    if (!columns || columns.first !== columns.content || this.mayWrite(index, columns.content, newKey))
      return undefined;
    const comments = takeWhile(this.lines.slice(0, index).reverse(), ({ text }) => /^\s*#/.test(text));
    return this.after(comments.at(-1)?.start ?? start, columns.content, '');
  }

  /** The value on the line of the key that ends here. */
  valueAfter(key: Span): Span {
    const [, gap = '', value = ''] =
      /^(: *)(.*?)(?:\s+#.*)?\s*$/.exec(this.text.slice(key.end, this.lines[this.indexAt(key.end)]?.end)) ?? [];
    return value ? { start: key.end + gap.length, end: key.end + gap.length + value.length } : key;
  }

  /** The value that switches just this key on, as in `{{ if .Values.hostNetwork }}`. */
  switchOf(key: Span): string[] | undefined {
    const index = this.indexAt(key.start);
    const path = /^\s*\{\{-?\s*if\s+\$?\.Values\.([\w.]+)\s*-?\}\}\s*$/.exec(this.lines[index - 1]?.text ?? '')?.[1];
    const named = path?.toLowerCase().includes(this.text.slice(key.start, key.end).toLowerCase());
    const column = this.lines[index]?.columns?.content ?? 0;
    const after = this.lines.slice(index + 1).find(({ columns }) => !columns || columns.first <= column);
    return named || /^\s*\{\{-?\s*end\b/.test(after?.text ?? '') ? path?.split('.') : undefined;
  }

  /** Where the template spells out a key, be it rendered or not, in the map below or around the key at this offset. */
  keyNear(offset: number, where: 'below' | 'beside', key: string): Span | undefined {
    const anchor = this.indexAt(offset);
    const index = where === 'beside' ? anchor : this.lines.findIndex(({ columns }, at) => at > anchor && columns);
    const column = this.lines[index]?.columns?.content ?? 0;
    if (where === 'below' && column <= (this.lines[anchor]?.columns?.content ?? 0)) return undefined;
    const line = this.mapAround(index, column).find((candidate) => hasKey(candidate, column, key));
    return line && { start: line.start + column, end: line.start + column + key.length };
  }

  /** Whether other values could make the template write this key into the map, which would then have it twice. */
  private mayWrite(index: number, column: number, key: string): boolean {
    const mentions = ({ text }: Line): boolean =>
      text.includes('{{') && text.search(/\S/) <= column && text.toLowerCase().includes(key.toLowerCase());
    return this.mapAround(index, column).some((line) => (line.columns ? hasKey(line, column, key) : mentions(line)));
  }

  /** The lines of the map that has a key on this line and in this column. In a list it begins with a dash. */
  private mapAround(index: number, column: number): Line[] {
    const inMap = ({ columns }: Line): boolean => !columns || columns.first >= column;
    const first = this.lines.findLastIndex((line, at) => at <= index && !inMap(line));
    const start = this.lines[first]?.columns?.content === column ? first : first + 1;
    return [...this.lines.slice(start, index + 1), ...takeWhile(this.lines.slice(index + 1), inMap)];
  }

  /** A made-up first entry gives the map its indentation, and keeps it a map when its only real key is removed. */
  private after(start: number, column: number, text: string): Document | undefined {
    const first = `${' '.repeat(column)}_: 0${this.eol}`;
    const document = reread(first + text, start - first.length);
    return document.problem ? undefined : document;
  }

  private indexAt(offset: number): number {
    return this.lines.findIndex(({ end }) => offset < end);
  }
}

function hasKey({ text, columns }: Line, column: number, key: string): boolean {
  return columns?.content === column && text.startsWith(`${key}:`, column);
}

function takeWhile<T>(items: readonly T[], test: (item: T) => boolean): readonly T[] {
  const end = items.findIndex((item) => !test(item));
  return end < 0 ? items : items.slice(0, end);
}
