// Tokens that are valid in YAML 1.2, and that kubectl refuses all the same.
import { CST } from 'yaml';
import type { Problem } from './node';

/** A token of the lexer, and what surrounds it. */
export interface Lexeme {
  readonly type: CST.TokenType | 'block-text' | null;
  readonly source: string;
  readonly offset: number;
  readonly inBrackets: boolean;
  /** The type of the last token before it that is not white space. */
  readonly follows?: Lexeme['type'];
  /** What the parser has open. */
  readonly stack: readonly CST.Token[];
}

// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x08\v\f\x0E-\x1F\x7F-\x84\x86-\x9F\uFFFE\uFFFF]/;
const ESCAPE = /\\(?:(\/|(?:u|U0000)[dD][89a-fA-F]\w\w)|[^])/g;
/** Matches where nothing but indentation and the marks of entries, such as dashes, stand before it on the line. */
const BEFORE_CONTENT = /(?<=^ *(?:[-?:] +)*[-?:]?)/my;
const MAX_KEY_LENGTH = 1024;
const BEFORE_ENTRY: readonly Lexeme['follows'][] = ['flow-map-start', 'flow-seq-start', 'comma', 'comment'];
const NEEDS_QUOTES = 'Within { } or [ ], kubectl needs quotes around text with a "?" or a leading ":"';
const TAB_ADVICE = 'kubectl takes no tab here, even on a line that is otherwise blank. Use spaces';

export function refusal(start: number, length: number, message: string): Problem {
  return { start, end: start + length, message, isValidYaml: true };
}

export function refusedCharacter(text: string): Problem | undefined {
  const found = CONTROL.exec(text);
  if (!found) return undefined;
  const code = found[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  return refusal(found.index, 1, `kubectl refuses the control character U+${code}`);
}

export function refusedToken(lexeme: Lexeme, text: string): Problem | undefined {
  const { type, source, offset, inBrackets } = lexeme;
  switch (type) {
    case 'scalar':
      return inBrackets && /^:|\?/.test(source)
        ? refusal(offset, source.length, NEEDS_QUOTES)
        : tabInIndentation(lexeme);
    case 'explicit-key-ind':
      return inBrackets && !BEFORE_ENTRY.includes(lexeme.follows) ? refusal(offset, 1, NEEDS_QUOTES) : undefined;
    case 'space':
      return source.includes('\t') ? refusedTab(lexeme, text) : undefined;
    case 'block-text':
      return tabBeforeText(lexeme);
    case 'double-quoted-scalar':
      return refusedEscape(source, offset);
    case 'anchor':
    case 'alias':
      if (/^.[\w-]+[\s:,\]}]?$/.test(text.slice(offset, offset + source.length + 1))) return undefined;
      return refusal(offset, source.length, 'kubectl takes only letters, digits, "-" and "_" in the name of an anchor');
    case 'tag':
      if (/\s|^$/.test(text.charAt(offset + source.length)) && !source.includes('#')) return undefined;
      return refusal(offset, source.length, 'kubectl needs a space after a tag');
    default:
      return undefined;
  }
}

/** kubectl reads a document in JSON as YAML, if it follows a `---`. */
export function refusedAsYaml(json: string, offset: number): Problem | undefined {
  const tab = json.slice(0, json.indexOf('{')).indexOf('\t');
  return tab >= 0 ? refusal(offset + tab, 1, TAB_ADVICE) : refusedEscape(json, offset);
}

function refusedEscape(source: string, offset: number): Problem | undefined {
  if (!source.includes('\\')) return undefined;
  const found = [...source.matchAll(ESCAPE)].find(([, refused]) => refused);
  if (!found) return undefined;
  return refusal(
    offset + found.index,
    found[0].length,
    'kubectl takes this escape only in a file that starts with JSON, before any ---. Write the character itself',
  );
}

function refusedTab(lexeme: Lexeme, text: string): Problem | undefined {
  const tab = lexeme.offset + lexeme.source.indexOf('\t');
  if (lexeme.follows === 'scalar') {
    let lineStart = tab;
    while (text[lineStart - 1] === ' ') lineStart--;
    return tabInIndentation({ ...lexeme, offset: lineStart - 1, source: text.slice(lineStart - 1, tab + 1) });
  }
  BEFORE_CONTENT.lastIndex = tab;
  return !lexeme.inBrackets && BEFORE_CONTENT.test(text) ? refusal(tab, 1, TAB_ADVICE) : undefined;
}

/** On the lines after text without quotes, a tab must lie further right than the entry that holds the text. */
function tabInIndentation({ source, offset, stack }: Lexeme): Problem | undefined {
  if (!source.includes('\t')) return undefined;
  const holder = stack.findLast((token) => token.type === 'block-map' || token.type === 'block-seq');
  const found = [...source.matchAll(/\n( *)\t/g)].find(([, spaces = '']) => spaces.length <= (holder?.indent ?? -1));
  return found && refusal(offset + found.index + found[0].length - 1, 1, TAB_ADVICE);
}

/** The first line of a block scalar sets its indentation, unless its header does. */
function tabBeforeText({ source, offset, stack }: Lexeme): Problem | undefined {
  const first = source.search(/[^ \r\n]/);
  const scalar = stack.at(-1);
  const header = scalar?.type === 'block-scalar' ? CST.stringify(scalar) : '';
  return source[first] === '\t' && !/^.[-+]?\d/.test(header) ? refusal(offset + first, 1, TAB_ADVICE) : undefined;
}

/** The first entry at or below a token whose key kubectl does not take for one. */
export function refusedEntry(token: CST.Token | null | undefined, text: string): Problem | undefined {
  if (token?.type === 'document') return refusedEntry(token.value, text);
  if (!CST.isCollection(token)) return undefined;
  for (const item of token.items) {
    const refused = refusedKey(item, token.type === 'flow-collection', text) ?? refusedEntry(item.value, text);
    if (refused) return refused;
  }
  return undefined;
}

function refusedKey(
  { start, key, sep, value }: CST.CollectionItem,
  inBrackets: boolean,
  text: string,
): Problem | undefined {
  // The package itself checks the usual key, which has its colon right after it and no brackets around it.
  if (!key || !sep || (!inBrackets && sep[0]?.type === 'map-value-ind')) return undefined;
  const colon = sep.find(({ type }) => type === 'map-value-ind');
  const isStray = ({ type, offset }: CST.SourceToken): boolean =>
    (type === 'anchor' || type === 'tag') && offset < (colon?.offset ?? Infinity);
  const stray = sep.find(isStray) ?? (colon ? undefined : value);
  if (stray) return refusal(stray.offset, 1, 'This belongs to no key');
  if (!colon) return undefined;
  const mark = start.find(({ type }) => type === 'explicit-key-ind');
  if (mark) {
    const columnOf = ({ offset }: CST.SourceToken): number => offset - text.lastIndexOf('\n', offset);
    const isAligned = inBrackets || columnOf(mark) === columnOf(colon);
    return isAligned ? undefined : refusal(colon.offset, 1, 'This colon must stand right below the ? of its key');
  }
  // In brackets, an anchor or a tag is part of the key. Outside them, one on an earlier line is the map's.
  const first = (inBrackets && start.find(({ type }) => type === 'anchor' || type === 'tag')) || key;
  const length = colon.offset - first.offset;
  if (length > MAX_KEY_LENGTH)
    return refusal(first.offset, length, `A key may have at most ${MAX_KEY_LENGTH} characters`);
  if (!text.slice(first.offset, colon.offset).includes('\n')) return undefined;
  return refusal(
    first.offset,
    length,
    `A key and its colon must be on one line. Is a ${inBrackets ? 'comma' : 'colon'} missing?`,
  );
}
