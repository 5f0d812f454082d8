// From the text of one document to its tree.
import { Composer, CST, Lexer, Parser, type ParsedNode } from 'yaml';
import { Converter } from './convert';
import { parseJsonTree } from './json';
import { MAX_DEPTH, tooDeep, type Problem, type Tree } from './node';
import type { Span } from './span';
import { isJson } from './split';
import { maskActions } from './template';

/** The package's tokens for a stretch of the text. */
interface Scan {
  readonly tokens: readonly CST.Token[];
  readonly comments: readonly Span[];
  readonly stoppedBy?: 'action' | 'depth';
  readonly offset: number;
}

// Finding duplicate keys is quadratic, and Kubernetes allows them. It also allows `"x"#comment`, which strict refuses.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, strict: false } as const;

/** While it parses, the package needs about a hundred times the size of the text. Above this size, that matters. */
const LARGE = 2_000_000;

/** Never throws: broken text gives a tree with a problem. */
export function parse(text: string, large = LARGE): Tree {
  if (isJson(text)) {
    const json = parseJsonTree(text);
    if ('root' in json) return json;
    // What only starts like JSON may be valid YAML, which is worth finding out unless it is large.
    if (text.length > large) return { ...parseYaml(''), text, problem: json };
  }
  return (text.length > large && parseItemByItem(text)) || parseYaml(text);
}

function parseYaml(text: string): Tree {
  const literal = scan(text, 0);
  const templated = literal.stoppedBy === 'action';
  const readable = templated ? maskActions(text) : text;
  const scanned = templated ? scan(readable, 0) : literal;
  const converter = new Converter(readable);
  const root = converter.node(compose(scanned, converter.problems), undefined, undefined);
  const [problem] = converter.problems.sort((a, b) => a.start - b.start);
  return { text, root, aliases: converter.aliases, comments: scanned.comments, templated, problem };
}

/**
 * Gives the package the `items` of a List one at a time, so that a dump of a whole cluster fits in memory. Nothing if
 * the text is no such List, or if any piece is not plain enough to mean the same on its own.
 */
function parseItemByItem(text: string): Tree | undefined {
  const [first, ...later] = itemSpans(text);
  const last = later.at(-1);
  if (!first || !last) return undefined;
  const converter = new Converter(text);
  const comments: Span[] = [];
  const parsePiece = ({ start, end }: Span): ParsedNode | null => {
    const scanned = scan(text.slice(start, end), start);
    for (const comment of scanned.comments) comments.push(comment);
    return compose(scanned, converter.problems);
  };

  const root = converter.node(parsePiece({ start: 0, end: first.end }), undefined, undefined);
  const list = root.type === 'map' ? root.pairs.at(-1)?.value : undefined;
  if (root.type !== 'map' || list?.type !== 'list') return undefined;
  const joined =
    later.every((span) => converter.extend(list, parsePiece(span))) &&
    (last.end === text.length || converter.extend(root, parsePiece({ start: last.end, end: text.length })));
  if (!joined || converter.problems.length > 0) return undefined;
  return { text, root, aliases: converter.aliases, comments, templated: false };
}

/** The lines of each item of a block list under a top-level `items:`. */
function itemSpans(text: string): Span[] {
  const head = /^items: *\r?\n(?=( *)- )/m.exec(text);
  if (!head) return [];
  const start = head.index + head[0].length;
  const length = text.slice(start).search(/^[^\s#-]/m);
  const end = length < 0 ? text.length : start + length;
  const dashes = text.slice(start, end).matchAll(new RegExp(`^${head[1]}- `, 'gm'));
  const starts = Array.from(dashes, ({ index }) => start + index);
  return starts.map((itemStart, index) => ({ start: itemStart, end: starts[index + 1] ?? end }));
}

/** Drives the parser token by token, because deep nesting must be stopped before it can overflow the stack. */
function scan(text: string, start: number): Scan {
  const parser = new Parser();
  parser.offset = start;
  const tokens: CST.Token[] = [];
  const comments: Span[] = [];
  let previous = '';
  for (const lexeme of new Lexer().lex(text)) {
    const { offset } = parser;
    if (lexeme === '{' && previous === '{') return { tokens: [], comments, stoppedBy: 'action', offset };
    if (parser.stack.length > MAX_DEPTH + 2) return { tokens: [], comments, stoppedBy: 'depth', offset };
    if (lexeme[0] === '#' && previous !== CST.SCALAR) comments.push({ start: offset, end: offset + lexeme.length });
    for (const token of parser.next(lexeme)) tokens.push(token);
    previous = lexeme;
  }
  return { tokens: [...tokens, ...parser.end()], comments, offset: parser.offset };
}

/** The package's node for the tokens. What is wrong with them is added to `problems`. */
function compose({ tokens, stoppedBy, offset }: Scan, problems: Problem[]): ParsedNode | null {
  let contents: ParsedNode | null = null;
  if (stoppedBy === 'depth') problems.push(tooDeep(offset));
  for (const document of new Composer(OPTIONS).compose(tokens)) {
    contents ??= document.contents;
    for (const { pos, message } of document.errors) problems.push({ start: pos[0], end: pos[1], message });
  }
  return contents;
}
