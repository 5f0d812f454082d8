// `# podmit-ignore: RULE, RULE -- reason` and `# podmit-ignore-file: …`.
import type { Document } from '../yaml/document';
import type { Span } from '../yaml/span';
import { normalizeBreaks } from '../yaml/split';
import type { Report } from './report';

export const IGNORE = 'podmit-ignore';
const DIRECTIVE = /(?:^|\s)#+[ \t]*podmit-ignore(-file)?:(.*)/;
const WHOLE_FILE = { start: 0, end: Infinity };

export function silencer(documents: readonly Document[]): Report['silences'] {
  const scopes = new Map<string, Span[]>();
  for (const document of documents.filter(({ text }) => text.includes(IGNORE))) {
    const text = normalizeBreaks(document.text);
    for (const comment of document.tree.comments) {
      const [, wholeFile, list] = DIRECTIVE.exec(text.slice(comment.start, comment.end)) ?? [];
      if (list === undefined) continue;
      const { start, end } = scopeOf(text, comment);
      const scope = wholeFile ? WHOLE_FILE : { start: start + document.start, end: end + document.start };
      for (const rule of list.replace(/(?:^|\s)--.*/, '').match(/[\w-]+/g) ?? []) {
        const known = scopes.get(rule) ?? [];
        known.push(scope);
        scopes.set(rule, known);
      }
    }
  }
  const disjoint = new Map([...scopes].map(([rule, spans]) => [rule, merge(spans)]));
  return (rule, span) => covers(disjoint.get(rule) ?? [], span.start);
}

/** A comment silences the line that it ends. On a line of its own it silences the node below. */
function scopeOf(text: string, comment: Span): Span {
  const lineStart = text.lastIndexOf('\n', comment.start) + 1;
  if (/\S/.test(text.slice(lineStart, comment.start))) return { start: lineStart, end: comment.end };

  const contentLine = /^([ \t]*)(?=[^\s#])(-(?=\s))?/gm;
  const isFirst = (contentLine.exec(text)?.index ?? Infinity) > comment.start;
  if (isFirst) return { start: 0, end: text.length }; // Above the first key, the node below is the whole document.

  contentLine.lastIndex = comment.end;
  const head = contentLine.exec(text);
  if (!head) return comment;
  const [, indent = '', dash] = head;
  for (let line: RegExpExecArray | null = head; line;) {
    contentLine.lastIndex = line.index + line[0].length + 1;
    line = contentLine.exec(text);
    const depth = (line?.[1]?.length ?? Infinity) - indent.length;
    // A list may be indented no further than its key.
    if (line && (depth < 0 || (depth === 0 && (dash || !line[2])))) return { start: head.index, end: line.index - 1 };
  }
  return { start: head.index, end: text.length };
}

function merge(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && span.start <= last.end)
      merged[merged.length - 1] = { start: last.start, end: Math.max(last.end, span.end) };
    else merged.push(span);
  }
  return merged;
}

function covers(sorted: readonly Span[], offset: number): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle]?.end ?? 0) < offset) low = middle + 1;
    else high = middle;
  }
  return (sorted[low]?.start ?? Infinity) <= offset;
}
