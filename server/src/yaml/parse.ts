// From the text of one document to its tree.
import { Composer, CST, Parser, type ParsedNode } from 'yaml';
import { Converter } from './convert';
import { parseJsonTree } from './json';
import { KubectlLexer } from './lexer';
import { gravest, MAX_DEPTH, tooDeep, type Problem, type Tree } from './node';
import { refusedCharacter, refusedEntry, refusedToken, type Lexeme } from './refusals';
import { shift, type Span } from './span';
import { isJson } from './split';
import { maskActions } from './template';

/** The package's tokens for a stretch of the text. */
interface Scan {
  readonly tokens: readonly CST.Token[];
  readonly comments: readonly Span[];
  /** Each stretch in quotes or in outermost brackets. */
  readonly enclosed: readonly Span[];
  readonly refused?: Problem;
  readonly stoppedBy?: 'action' | 'depth';
  readonly offset: number;
}

// Finding duplicate keys is quadratic, and Kubernetes allows them. It also allows `"x"#comment`, which strict refuses.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, strict: false } as const;

/** Errors of the package in text that kubectl reads. */
const TOLERATED = /^(?:Comments must be separated|Missing space after :|Invalid escape sequence \\')/;
/** Some of the package's messages quote the text, which may be a password that lacks its quotes. */
const QUOTATION = /(?<=\w): .*| !\S+/gs;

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

function parseYaml(text: string, strictFrom?: number): Tree {
  const whole = { start: 0, end: text.length };
  const literal = scan(text, whole, strictFrom);
  const templated = literal.stoppedBy === 'action';
  const readable = templated ? maskActions(text) : text;
  const scanned = templated ? scan(readable, whole, strictFrom) : literal;
  const converter = new Converter(readable);
  const root = converter.node(compose(scanned, converter.problems), undefined, undefined);
  const problem = withLikelyCause(gravest(converter.problems.sort((a, b) => a.start - b.start)), text);
  const tree = { text, root, aliases: converter.aliases, comments: scanned.comments, templated, problem };
  if (!problem || problem.isValidYaml || strictFrom !== undefined) return tree;

  // A quote or bracket that was left open swallows the lines after it. Their indentation shows where it should end.
  const suspect = scanned.enclosed.findLast(({ start }) => start <= problem.start);
  const isOnItsLines = suspect && !text.slice(suspect.end, problem.start).includes('\n');
  const recovered = isOnItsLines ? parseYaml(text, suspect.start) : tree;
  return recovered.problem && !recovered.problem.isValidYaml ? recovered : tree;
}

/** Text that is pasted from a web page has no-break spaces, which look like any other. */
function withLikelyCause(problem: Problem | undefined, text: string): Problem | undefined {
  if (!problem || problem.isValidYaml) return problem;
  const line = text.slice(text.lastIndexOf('\n', problem.start) + 1).split('\n', 1)[0] ?? '';
  if (!line.includes('\u00a0')) return problem;
  return { ...problem, message: `${problem.message}. This line has a no-break space, which YAML takes for text` };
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
  const parsePiece = (piece: Span): ParsedNode | null => {
    const scanned = scan(text, piece);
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
function scan(text: string, { start, end }: Span, strictFrom?: number): Scan {
  const piece = text.slice(start, end);
  const lexer = new KubectlLexer(strictFrom);
  const parser = new Parser();
  parser.offset = start;
  const tokens: CST.Token[] = [];
  const comments: Span[] = [];
  const enclosed: Span[] = [];
  const character = refusedCharacter(piece);
  let refused = character && shift(character, start);
  let previous = '';
  let follows: Lexeme['follows'];
  let opened: number | undefined;
  for (const source of lexer.lex(piece)) {
    const { offset, stack } = parser;
    if (source === '{' && previous === '{') return { tokens: [], comments, enclosed, stoppedBy: 'action', offset };
    if (stack.length > MAX_DEPTH + 2) return { tokens: [], comments, enclosed, stoppedBy: 'depth', offset };
    const type = previous === CST.SCALAR ? typeOfText(stack) : CST.tokenType(source);
    const inBrackets = lexer.flowLevel > 0;
    if (type === 'comment') comments.push({ start: offset, end: offset + source.length });
    if (!inBrackets && opened !== undefined) enclosed.push({ start: opened, end: offset });
    if (!inBrackets) opened = type !== 'block-text' && isOpening(source[0]) ? offset : undefined;
    refused ??= refusedToken({ type, source, offset, inBrackets, follows, stack }, text);
    if (type === 'block-scalar-header') indentBelowKey(parser, text);
    for (const token of parser.next(source)) tokens.push(token);
    if (type !== 'space' && type !== 'newline') follows = type;
    previous = source;
  }
  if (opened !== undefined) enclosed.push({ start: opened, end });
  tokens.push(...parser.end());
  for (const token of tokens) refused ??= refusedEntry(token, text);
  return { tokens, comments, enclosed, refused, offset: parser.offset };
}

function typeOfText(stack: readonly CST.Token[]): Lexeme['type'] {
  return stack.at(-1)?.type === 'block-scalar' ? 'block-text' : 'scalar';
}

function isOpening(char: string | undefined): boolean {
  return char === '"' || char === "'" || char === '[' || char === '{';
}

/** kubectl takes a `|` or `>` right below its key or dash. The parser gets the space that it would miss there. */
function indentBelowKey(parser: Parser, text: string): void {
  const { offset, stack } = parser;
  const holder = stack.at(-1);
  if (holder?.type !== 'block-map' && holder?.type !== 'block-seq') return;
  if (text.slice(offset - holder.indent - 1, offset) !== `\n${' '.repeat(holder.indent)}`) return;
  parser.offset--;
  Array.from(parser.next(' '));
}

/** The package's node for the tokens. What is wrong with them is added to `problems`. */
function compose({ tokens, refused, stoppedBy, offset }: Scan, problems: Problem[]): ParsedNode | null {
  let contents: ParsedNode | null = null;
  if (refused) problems.push(refused);
  if (stoppedBy === 'depth') problems.push(tooDeep(offset));
  for (const document of new Composer(OPTIONS).compose(tokens)) {
    contents ??= document.contents;
    for (const { pos, message } of document.errors) {
      if (!TOLERATED.test(message))
        problems.push({ start: pos[0], end: pos[1], message: message.replace(QUOTATION, '') });
    }
  }
  return contents;
}
