import { Composer, CST, Lexer, Parser, type ParsedNode } from 'yaml';
import { convert } from './convert';
import { MAX_DEPTH, type Problem, type Tree } from './node';
import { tryShortcut } from './shortcut';
import type { Span } from './span';
import { maskActions } from './template';

interface Scan {
  readonly tokens: readonly CST.Token[];
  readonly comments: readonly Span[];
  readonly stoppedBy?: 'action' | 'depth';
  readonly offset: number;
}

// Finding duplicate keys is quadratic, and Kubernetes allows them. It also allows `"x"#comment`, which strict refuses.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, strict: false } as const;

/** Parses one document. Never throws: broken text gives a tree with a problem. */
export function parse(text: string): Tree {
  return tryShortcut(text) ?? parseInFull(text);
}

export function parseInFull(text: string): Tree {
  const literal = scan(text);
  if (literal.stoppedBy !== 'action') return compose(literal, text, false);
  const masked = maskActions(text);
  return compose(scan(masked), masked, true);
}

/** Drives the parser token by token, because deep nesting must be stopped before it can overflow the stack. */
function scan(text: string): Scan {
  const parser = new Parser();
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

function compose({ tokens, comments, stoppedBy, offset }: Scan, text: string, templated: boolean): Tree {
  const problems: Problem[] = [];
  let contents: ParsedNode | null = null;
  if (stoppedBy === 'depth') {
    problems.push({ start: offset, end: offset, message: `It is nested deeper than the limit of ${MAX_DEPTH} levels` });
  }
  for (const document of new Composer(OPTIONS).compose(tokens)) {
    contents ??= document.contents;
    for (const { pos, message } of document.errors) problems.push({ start: pos[0], end: pos[1], message });
  }
  const { root, aliases } = convert(contents, text, (span, message) => problems.push({ ...span, message }));
  return { root, aliases, comments, templated, problem: problems.sort((a, b) => a.start - b.start)[0] };
}
