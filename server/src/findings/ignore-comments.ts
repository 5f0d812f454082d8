// `# podmit-ignore: RULE, policy-violation/POLICY -- reason` and `# podmit-ignore-file: …`.
import { groupBy, isDefined } from '../util/collections';
import { listOf } from '../util/words';
import { type Document, documentAt } from '../yaml/document';
import { commentAbove } from '../yaml/edit';
import type { Span, Splice } from '../yaml/span';
import { normalizeBreaks } from '../yaml/split';
import type { Finding } from './finding';
import type { Fix } from './fix';

export const IGNORE = 'podmit-ignore';
const DIRECTIVE = /(?:^|\s)#+[ \t]*podmit-ignore(-file)?:(.*)/;
/** A slash belongs to the name only after `policy-violation`. Anywhere else it parts two rules, as a comma does. */
const NAME = /policy-violation\/[^\s,]+|[\w-]+/g;
const WHOLE_FILE = { start: 0, end: Infinity };
/** More would bury the real fixes in the lightbulb's menu. */
const MOST_FIXES = 3;

/** Whether an ignore comment silences a rule, or a finding's `ignoreName`, at a place. */
export type Silencer = (name: string, span: Span) => boolean;

/** The narrowest name that silences a finding: its rule, and after a slash the policy that it is a violation of. */
export function ignoreName({ rule, explanation }: Finding): string {
  return explanation?.policy === undefined ? rule : `${rule}/${explanation.policy}`;
}

export function silencer(documents: readonly Document[]): Silencer {
  const scopes = new Map<string, Span[]>();
  for (const document of documents.filter(({ text }) => text.includes(IGNORE))) {
    const text = normalizeBreaks(document.text);
    for (const comment of document.tree.comments) {
      const [, wholeFile, list] = DIRECTIVE.exec(text.slice(comment.start, comment.end)) ?? [];
      if (list === undefined) continue;
      const { start, end } = scopeOf(text, comment);
      const scope = wholeFile ? WHOLE_FILE : { start: start + document.start, end: end + document.start };
      for (const name of list.replace(/(?:^|\s)--.*/, '').match(NAME) ?? []) {
        const known = scopes.get(name) ?? [];
        known.push(scope);
        scopes.set(name, known);
      }
    }
  }
  if (scopes.size === 0) return () => false;
  const disjoint = new Map([...scopes].map(([name, spans]) => [name, merge(spans)]));
  return (name, { start }) => [name, name.replace(/\/.*/, '')].some((one) => covers(disjoint.get(one) ?? [], start));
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

export interface IgnoreFix extends Fix {
  /** Those that it silences. */
  readonly findings: readonly Finding[];
}

/** The comments that would silence the findings. They work in any YAML file, such as a patch, values or a template. */
export function ignoreFixes(file: string, text: string, findings: readonly Finding[]): IgnoreFix[] {
  // A policy's name may be no valid one, and would then read as several names, or end the comment.
  const nameable = findings.filter((finding) => ignoreName(finding).match(NAME)?.[0] === ignoreName(finding));
  const groups = inGroups(nameable);
  const toFix = (group: readonly Finding[], where: string, splices: readonly Splice[]): IgnoreFix[] =>
    splices.length > 0
      ? [{ title: `Ignore ${listOf(namesOf(group), 2)} ${where}`, edits: [{ file, text, splices }], findings: group }]
      : [];
  const here = groups.flatMap((group) => toFix(group, 'here', commentsAbove(text, group)));
  const inFile = groups.length === 1 ? toFix(nameable, 'in this file', commentForFile(text, nameable)) : [];
  return [...here, ...inFile];
}

/** One group for each name. If those are too many, policies keep a group of their own for as long as there is room. */
function inGroups(findings: readonly Finding[]): Finding[][] {
  const byName = [...groupBy(findings, ignoreName).values()];
  if (byName.length <= MOST_FIXES) return byName;
  const alone = byName.filter(([{ explanation }]) => explanation?.policy !== undefined).slice(0, MOST_FIXES - 1);
  return [...alone, byName.filter((group) => !alone.includes(group)).flat()];
}

function namesOf(findings: readonly Finding[]): string[] {
  return [...new Set(findings.map(ignoreName))];
}

/** One comment above each line that has any of the findings. */
function commentsAbove(text: string, findings: readonly Finding[]): Splice[] {
  const lines = normalizeBreaks(text);
  const byLine = groupBy(findings, ({ span }) => lines.slice(0, span.start).lastIndexOf('\n'));
  const splices = Array.from(byLine.values(), (same) => {
    const [{ span }] = same;
    const document = documentAt(text, span.start);
    return document && commentAbove(document, span.start, `${IGNORE}: ${namesOf(same).join(', ')}`);
  });
  return splices.filter(isDefined).sort((a, b) => a.start - b.start);
}

function commentForFile(text: string, findings: readonly Finding[]): Splice[] {
  const document = documentAt(text, findings[0]?.span.start ?? 0);
  if (!document) return [];
  const firstLine = document.start + Math.max(0, document.text.search(/^[ \t]*[^\s#]/m));
  return [commentAbove(document, firstLine, `${IGNORE}-file: ${namesOf(findings).join(', ')}`)].filter(isDefined);
}
