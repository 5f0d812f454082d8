// `# podmit-ignore: RULE, RULE -- reason` and `# podmit-ignore-file: …`.
import { readDocuments, type Document } from '../yaml/document';
import { commentAbove } from '../yaml/edit';
import type { Span } from '../yaml/span';
import { normalizeBreaks } from '../yaml/split';
import type { Finding } from './finding';
import type { Fix } from './fix';

export const IGNORE = 'podmit-ignore';
const DIRECTIVE = /(?:^|\s)#+[ \t]*podmit-ignore(-file)?:(.*)/;
const WHOLE_FILE = { start: 0, end: Infinity };

/** Whether an ignore comment silences a rule at a place. */
export type Silencer = (rule: string, span: Span) => boolean;

export function silencer(documents: readonly Document[]): Silencer {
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
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle]?.end ?? 0) < offset) low = middle + 1;
    else high = middle;
  }
  return (sorted[low]?.start ?? Infinity) <= offset;
}

/** The comments that would silence a finding. They work in any YAML file, such as a patch, values or a template. */
export function ignoreFixes(file: string, text: string, { rule, span }: Finding): Fix[] {
  const select = (source: string, start: number): boolean => start <= span.start && span.start <= start + source.length;
  const document = readDocuments(text, { select }).at(-1);
  if (!document) return [];
  const firstLine = document.start + Math.max(0, document.text.search(/^[ \t]*[^\s#]/m));
  const comments = [
    { title: `Ignore ${rule} here`, splice: commentAbove(document, span.start, `${IGNORE}: ${rule}`) },
    { title: `Ignore ${rule} in this file`, splice: commentAbove(document, firstLine, `${IGNORE}-file: ${rule}`) },
  ];
  return comments.flatMap(({ title, splice }) =>
    splice ? [{ title, edits: [{ file, text, splices: [splice] }] }] : [],
  );
}
