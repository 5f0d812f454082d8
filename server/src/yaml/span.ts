/** A stretch of text, in UTF-16 offsets from the start of the file. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Replaces a span with new text. */
export interface Splice extends Span {
  readonly text: string;
}

/** Touching counts, so that a cursor at either end of a span is on it. */
export function overlaps(a: Span, b: Span): boolean {
  return a.start <= b.end && b.start <= a.end;
}

export function shift<T extends Span>(span: T, by: number): T {
  return { ...span, start: span.start + by, end: span.end + by };
}

/** Insertions at one offset keep their order. The splices must not overlap. */
export function applySplices(text: string, splices: readonly Splice[]): string {
  let result = '';
  let copied = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(copied, splice.start) + splice.text;
    copied = Math.max(copied, splice.end);
  }
  return result + text.slice(copied);
}

const BLOCK = 4096;

/** The one splice that turns `before` into `after`, leaving out the whole lines that both start and end with. */
export function spliceBetween(before: string, after: string): Splice {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  // Whole blocks are compared much faster than their characters one by one.
  const isSame = (from: number, to: number): boolean => before.slice(from, to) === after.slice(from, to);
  while (head + BLOCK <= shortest && isSame(head, head + BLOCK)) head += BLOCK;
  while (head < shortest && before[head] === after[head]) head++;
  while (head > 0 && before[head - 1] !== '\n') head--;
  while (tail + BLOCK <= shortest - head && isSame(-tail - BLOCK, -tail || Infinity)) tail += BLOCK;
  while (tail < shortest - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const startsLine = (text: string): boolean => (text[text.length - 1 - tail] ?? '\n') === '\n';
  while (tail > 0 && !(startsLine(before) && startsLine(after))) tail--;
  return { start: head, end: before.length - tail, text: after.slice(head, after.length - tail) };
}

/** Editors disagree on the order of edits that meet at one offset, so those become one. Nothing if any overlap. */
export function joinTouching(splices: readonly Splice[]): Splice[] | undefined {
  const joined: Splice[] = [];
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const last = joined.at(-1);
    if (!last || last.end < splice.start) joined.push(splice);
    else if (last.end > splice.start) return undefined;
    else joined[joined.length - 1] = { start: last.start, end: splice.end, text: last.text + splice.text };
  }
  return joined;
}

/** Spaces in place of the lines in these spans, so that no offset moves. Separators stay, or whatever `stays` matches. */
export function blankedOut(text: string, spans: readonly Span[], stays = /^---\s*$/): string {
  const blank = (line: string): string => (stays.test(line) ? line : ' '.repeat(line.length));
  return spans.reduce(
    (all, { start, end }) => all.slice(0, start) + all.slice(start, end).replace(/.+/g, blank) + all.slice(end),
    text,
  );
}
