// Cuts a file into documents where kubectl does, and tells which can be skipped without parsing.
import type { Problem } from './node';
import { refusal } from './refusals';
import type { Span } from './span';

export interface Section extends Span {
  /** What kubectl refuses about the way that it starts. */
  readonly problem?: Problem;
}

const CROWDED = 'Only a comment may follow --- on its line';
const JSON_START = /^\uFEFF?\s*\{\s*["}]/;

export function isJson(text: string): boolean {
  return JSON_START.test(text);
}

/** Kubernetes ends a line, and so a comment, at four more characters than the parser does. No offset moves. */
export function normalizeBreaks(text: string): string {
  if (!['\r', '\u0085', '\u2028', '\u2029'].some((char) => text.includes(char))) return text; // The quicker search.
  const unusual = isJson(text) ? /\r(?!\n)/g : /\r(?!\n)|[\u0085\u2028\u2029]/g;
  return text.replace(unusual, '\n');
}

export function split(text: string): Section[] {
  const first = text.startsWith('\uFEFF') ? 1 : 0;
  const stream = isJson(text) ? splitJsonStream(text, first) : undefined;
  if (stream) return stream;

  const sections: Section[] = [];
  const bareLine = /[ \t]*(?:#|\r?\n|$)/y;
  // kubectl drops a tab with the rest of the `---` line. Where files were joined, each may have a byte-order mark.
  const separator = /---(?:.*\r?\n\uFEFF|[ \t]*\t)?/y;
  let open: Omit<Section, 'end'> | undefined = { start: first };
  const cut = (at: number): void => {
    const starts = text.startsWith('---', at);
    bareLine.lastIndex = at + 3;
    const bare = bareLine.test(text);
    if (!starts && !(bare && text.startsWith('...', at))) return;
    if (open && at > open.start) sections.push({ end: at, ...open });
    // kubectl ignores all between `...` and the next `---`.
    separator.lastIndex = at;
    const start = bare && separator.test(text) ? separator.lastIndex : at + 3;
    const problem = bare ? open && directiveIn(text, open.start) : { start: at, end: start, message: CROWDED };
    open = starts ? { start, problem } : undefined;
  };
  if (/[-.]/.test(text.charAt(first))) cut(first);
  for (const marker of text.matchAll(/\n(?:---|\.\.\.)/g)) cut(marker.index + 1);
  return open ? [...sections, { end: text.length, ...open }] : sections;
}

/** kubectl cuts a directive such as `%YAML 1.2` off from its document, and then fails on it. */
function directiveIn(text: string, start: number): Problem | undefined {
  let at = start;
  while (/[\s#]/.test(text.charAt(at))) at = text[at] === '#' ? text.indexOf('\n', at) + 1 || text.length : at + 1;
  return /^%(?:YAML|TAG) /.test(text.slice(at, at + 6))
    ? refusal(at, 4, 'kubectl takes no directive. Remove this line')
    : undefined;
}

/** kubectl also takes JSON objects one after another, as `jq` prints them. */
function splitJsonStream(text: string, first: number): Section[] | undefined {
  if (!/\}\s*\{/.test(text)) return undefined;
  const sections: Section[] = [];
  let start = first;
  let depth = 0;
  let quoted = false;
  for (let at = first; at < text.length; at++) {
    const char = text.charAt(at);
    if (quoted) {
      if (char === '\\') at++;
      quoted = char !== '"';
      continue;
    }
    if (depth === 0 && char !== '{' && /\S/.test(char)) return undefined;
    quoted = char === '"';
    if (char === '{') depth++;
    if (char !== '}') continue;
    depth--;
    if (depth > 0) continue;
    sections.push({ start, end: at + 1 });
    start = at + 1;
  }
  return depth === 0 ? sections : undefined;
}

/** Every kind that the text seems to name at any depth. A guess, for a document that cannot be parsed. */
export function mentionedKinds(text: string): string[] {
  return Array.from(text.matchAll(/\bkind["']?[ \t]*:\s*["']?(\w+)/g), (match) => match[1] ?? '');
}

/** False only when the document certainly holds no Kubernetes object of a wanted kind. */
export function mayHold(text: string, wanted: (kind: string) => boolean): boolean {
  if (!text.includes('kind') || !text.includes('apiVersion')) return false;
  if (isJson(text)) return /"kind"\s*:\s*"\w*[^\w"]/.test(text) || mentionedKinds(text).some(wanted);
  const kind = evidentKind(text);
  return kind === undefined || wanted(kind);
}

/**
 * The first `kind:` proves nothing: a later duplicate wins, a quoted string may hold such a line, and kubectl unpacks
 * `items:` whatever the kind. So the root must start at column 0 with only plain keys, one `kind` and no `items`.
 */
export function evidentKind(text: string): string | undefined {
  if (/^[ \t]*[^\s#]/m.exec(text)?.[0].length !== 1) return undefined;
  let kind: string | undefined;
  for (const line of outermostLines(text)) {
    const key = /^(\w[\w.-]*):(?:\s|$)/.exec(line)?.[1];
    if (key === undefined || key === 'items' || (key === 'kind' && kind !== undefined)) return undefined;
    if (key === 'kind') kind = /^kind:\s+["']?(\w+)["']?\s*(?:\s#.*)?$/.exec(line)?.[1] ?? '';
  }
  return kind || undefined;
}

/** The start of each line that is not blank, indented, a comment or a list item. This runs over every skipped document. */
function outermostLines(text: string): string[] {
  const lines: string[] = [];
  const outermost = /(?!- )[^\s#].{0,200}/y;
  for (let start = 0; start < text.length; start = text.indexOf('\n', start) + 1 || text.length) {
    if (text[start] === ' ') continue;
    outermost.lastIndex = start;
    lines.push(...(outermost.exec(text) ?? []));
  }
  return lines;
}
