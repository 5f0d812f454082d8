// Reads the plain block style that most manifests are written in, several times faster than the `yaml` package does.
// It never reports a problem: at anything unusual or wrong it gives up, and the package reads the whole document.
// Where it does not give up, its tree must equal the package's. A property test holds it to that.
import { CST } from 'yaml';
import type { ListNode, MapNode, Node, Pair, Scalar, Tree } from './node';
import { plainScalar } from './scalar';
import type { Span } from './span';
import { PLACEHOLDER } from './template';

type Open<T> = { -readonly [K in keyof T]: T[K] };
type Parent = MapNode | ListNode | undefined;

const MAX_DEPTH = 50;
const KEY = /[a-z_][\w./-]{0,500}(?=:(?: |\r?\n|$))/iy;
const QUOTED = /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*){0,200}"|'[^'\r\n]*(?:''[^'\r\n]*){0,200}'/y;
const PLAIN_START = /[\w./$(=<~^+]|-\S/y;
const PLAIN_IN_FLOW = /(?:[\w./]|-[\w-])[\w./=-]*/y;
const BLOCK_HEADER = /[|>]-?(?=\r?\n)/y;
const GIVE_UP = new Error('not the plain style');

export function tryShortcut(text: string): Tree | undefined {
  if (text.includes(PLACEHOLDER)) return undefined;
  try {
    return new Reader(text).document();
  } catch (error) {
    if (error === GIVE_UP) return undefined;
    throw error;
  }
}

function giveUp(): never {
  throw GIVE_UP;
}

class Reader {
  private at = 0;
  /** The column of `at`, between the entries of a block collection. It is -1 at the end of the text. */
  private column = 0;
  private readonly comments: Span[] = [];

  constructor(private readonly text: string) {}

  document(): Tree {
    this.skipBlankLines();
    const root = this.block(undefined, undefined, 0);
    return this.column < 0 ? { root, aliases: [], comments: this.comments, templated: false } : giveUp();
  }

  private block(parent: Parent, keyEnd: number | undefined, depth: number): Node {
    const { at: start, column } = this;
    if (depth > MAX_DEPTH) giveUp();
    let node: Open<MapNode | ListNode>;
    let last: Node;
    if (this.atDash()) {
      const items: Node[] = [];
      node = { type: 'list', start, end: start, parent, keyEnd, flow: false, items };
      do items.push((last = this.item(node, depth)));
      while (this.column === column && this.atDash());
    } else {
      const pairs: Pair[] = [];
      node = { type: 'map', start, end: start, parent, keyEnd, flow: false, pairs };
      do {
        const { key, keySpan } = this.key();
        pairs.push({ key, keySpan, merge: false, value: (last = this.valueOfKey(node, keySpan.end, depth)) });
      } while (this.column === column);
    }
    node.end = last.end;
    return this.column > column ? giveUp() : node;
  }

  private item(list: ListNode, depth: number): Node {
    const dash = this.at++;
    this.skipSpaces();
    if (!this.atDash() && !this.peek(KEY)) return this.inline(list, undefined, depth);
    this.column += this.at - dash;
    return this.block(list, undefined, depth + 1);
  }

  private key(): Pick<Pair, 'key' | 'keySpan'> {
    const start = this.at;
    const key = String(plainScalar(this.take(KEY) ?? giveUp()));
    return { key, keySpan: { start, end: this.at++ } };
  }

  private valueOfKey(map: MapNode, keyEnd: number, depth: number): Node {
    const { column } = this;
    this.skipSpaces();
    if (!this.endLine()) return this.inline(map, keyEnd, depth);
    this.skipBlankLines();
    // A list may be indented no further than its key.
    if (this.column > column || (this.column === column && this.atDash())) return this.block(map, keyEnd, depth + 1);
    return { type: 'scalar', start: keyEnd + 1, end: keyEnd + 1, parent: map, keyEnd, value: null };
  }

  /** A value that starts on the line of its key or dash. */
  private inline(parent: Parent, keyEnd: number | undefined, depth: number): Node {
    const start = this.at;
    const value = this.peek(PLAIN_START) ? plainScalar(this.plainText()) : this.blockScalar();
    const node: Node =
      value === undefined
        ? this.flow(parent, keyEnd, depth)
        : { type: 'scalar', start, end: this.at, parent, keyEnd, value };
    this.skipSpaces();
    if (!this.endLine()) giveUp();
    this.skipBlankLines();
    return node;
  }

  private plainText(): string {
    const line = this.text.slice(this.at, this.lineEnd(this.at));
    let end = line.includes(' #') ? line.indexOf(' #') : line.length;
    while (line[end - 1] === ' ') end--;
    const text = line.slice(0, end);
    this.at += end;
    return /\t|:(?: |$)/.test(text) ? giveUp() : text;
  }

  /** Finds its lines, and has the package fold them. */
  private blockScalar(): string | undefined {
    const { text, at: offset, column } = this;
    const header = this.take(BLOCK_HEADER);
    if (header === undefined) return undefined;
    const body = text.indexOf('\n', this.at) + 1;
    const margin = text.slice(body, this.spacesEnd(body));
    if (margin.length <= column || this.lineEnd(body) === body + margin.length) giveUp();
    for (let line = body; line > 0 && line < text.length; line = text.indexOf('\n', line) + 1) {
      const end = this.lineEnd(line);
      if (end === line) continue;
      if (this.spacesEnd(line) === end) giveUp(); // Whether a line of spaces is content depends on what follows.
      if (!text.startsWith(margin, line)) break;
      this.at = end;
    }
    const source = text.slice(body, text.indexOf('\n', this.at) + 1 || text.length);
    const props = [{ type: 'block-scalar-header', offset, indent: column, source: header } as const];
    return decode({ type: 'block-scalar', offset, indent: column, props, source });
  }

  /** On one line. */
  private flow(parent: Parent, keyEnd: number | undefined, depth: number): Node {
    const { text, at: start } = this;
    if (depth > MAX_DEPTH) giveUp();
    if (text[start] !== '[' && text[start] !== '{') {
      const value = this.flowScalar();
      return { type: 'scalar', start, end: this.at, parent, keyEnd, value };
    }
    const [items, pairs]: [Node[], Pair[]] = [[], []];
    const node: Open<MapNode | ListNode> =
      text[start] === '['
        ? { type: 'list', start, end: start, parent, keyEnd, flow: true, items }
        : { type: 'map', start, end: start, parent, keyEnd, flow: true, pairs };
    const closer = node.type === 'list' ? ']' : '}';
    do {
      this.at++;
      if (this.skipSpaces() === closer) break;
      const named = node.type === 'map' ? this.key() : undefined;
      this.skipSpaces();
      const value = this.flow(node, named?.keySpan.end, depth + 1);
      if (named) pairs.push({ key: named.key, keySpan: named.keySpan, merge: false, value });
      else items.push(value);
    } while (this.skipSpaces() === ',');
    if (text[this.at++] !== closer) giveUp();
    node.end = this.at;
    return node;
  }

  private flowScalar(): Scalar | null {
    const { at: offset, column: indent } = this;
    const source = this.take(QUOTED);
    if (source === undefined) return plainScalar(this.take(PLAIN_IN_FLOW) ?? giveUp());
    return decode({
      type: source[0] === '"' ? 'double-quoted-scalar' : 'single-quoted-scalar',
      offset,
      indent,
      source,
    });
  }

  private skipBlankLines(): void {
    for (let start = this.at; start < this.text.length; start = this.at) {
      this.skipSpaces();
      this.column = this.at - start;
      if (!this.endLine()) return;
    }
    this.column = -1;
  }

  /** Moves to the next line if nothing but a comment is left of this one. */
  private endLine(): boolean {
    const { text, at } = this;
    const commented = text[at] === '#' && (at === 0 || text[at - 1] === ' ' || text[at - 1] === '\n');
    if (commented) this.comments.push({ start: at, end: this.lineEnd(at) });
    else if (at < text.length && text[at] !== '\n' && !text.startsWith('\r\n', at)) return false;
    this.at = text.indexOf('\n', at) + 1 || text.length;
    return true;
  }

  private lineEnd(from: number): number {
    const end = this.text.indexOf('\n', from);
    return end < 0 ? this.text.length : end > from && this.text[end - 1] === '\r' ? end - 1 : end;
  }

  private atDash(): boolean {
    return this.text.startsWith('- ', this.at);
  }

  /** Gives the character that it stops at. */
  private skipSpaces(): string | undefined {
    return this.text[(this.at = this.spacesEnd(this.at))];
  }

  private spacesEnd(from: number): number {
    let end = from;
    while (this.text[end] === ' ') end++;
    return end;
  }

  private peek(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.text);
  }

  private take(pattern: RegExp): string | undefined {
    return this.peek(pattern) ? this.text.slice(this.at, (this.at = pattern.lastIndex)) : undefined;
  }
}

function decode(token: CST.FlowScalar | CST.BlockScalar): string {
  return CST.resolveAsScalar(token, false, giveUp).value;
}
