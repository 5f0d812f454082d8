// Follows spans from one version of a text to a later one.
import { diffLines } from 'diff';
import { shift, spliceBetween, type Span } from '../yaml/span';

/** Beyond this many changed lines a keystroke would wait, so all between the first and the last count as changed. */
const MAX_CHANGED_LINES = 200;

/** Whole lines that both texts have: where they were, and how far they have moved. */
interface CommonLines extends Span {
  readonly by: number;
}

export class PositionMap {
  private readonly common: readonly CommonLines[];

  constructor(
    private readonly before: string,
    private readonly after: string,
  ) {
    this.common = before === after ? [{ start: 0, end: before.length, by: 0 }] : commonLines(before, after);
  }

  /** Where a span of the old text is now. If its line has changed, it keeps its columns as far as the line allows. */
  follow(span: Span): Span {
    const lines = this.common.find((candidate) => holds(candidate, span));
    return lines ? shift(span, lines.by) : this.onChangedLine(span);
  }

  /** Whether a span of the new text is on lines that the old one had too. */
  isOld(span: Span): boolean {
    return this.common.some((lines) => holds(shift(lines, lines.by), span));
  }

  private onChangedLine(span: Span): Span {
    const above = this.common.findLast(({ end }) => end <= span.start);
    const below = this.common.find(({ start }) => start > span.start);
    const oldStart = above?.end ?? 0;
    const newStart = oldStart + (above?.by ?? 0);
    const newEnd = below ? below.start + below.by : this.after.length;

    const oldLines = this.before.slice(oldStart, span.start).split('\n');
    const newLines = this.after.slice(newStart, newEnd).trimEnd().split('\n').slice(0, oldLines.length);
    const line = newLines.at(-1) ?? '';
    const lineStart = newStart + newLines.join('\n').length - line.length;
    const lineEnd = lineStart + line.trimEnd().length;
    const start = lineStart + (oldLines.at(-1)?.length ?? 0);
    if (start >= lineEnd) return { start: lineEnd - line.trim().length, end: lineEnd };
    return { start, end: Math.min(start + span.end - span.start, lineEnd) };
  }
}

function holds(lines: Span, { start, end }: Span): boolean {
  return lines.start <= start && end <= lines.end && (start < lines.end || start === end);
}

function commonLines(before: string, after: string): CommonLines[] {
  const { start, end, text } = spliceBetween(before, after);
  const common = [{ start: 0, end: start, by: 0 }];
  const parts = diffLines(before.slice(start, end), text, { maxEditLength: MAX_CHANGED_LINES }) ?? [];
  let offset = start;
  let by = 0;
  for (const { value, added, removed } of parts) {
    if (added) by += value.length;
    else if (removed) by -= value.length;
    else common.push({ start: offset, end: offset + value.length, by });
    if (!added) offset += value.length;
  }
  common.push({ start: end, end: before.length, by: after.length - before.length });
  return common.filter((lines) => lines.start < lines.end);
}
