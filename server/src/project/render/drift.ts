// Follows spans from the text that was rendered to the text as it is now.
import { diffLines } from 'diff';
import { shift, spliceBetween, type Span } from '../../yaml/span';

/** Beyond this many changed lines a keystroke would wait, so all between the first and the last count as changed. */
const MAX_CHANGED_LINES = 200;

export interface Drift {
  /** Where a span of the old text is now. Nothing if one of its lines has changed. */
  follow(span: Span): Span | undefined;
  /** Whether a span of the new text is on lines that the old one had too. */
  isOld(span: Span): boolean;
}

/** Whole lines that both texts have: where they were, and how far they have moved. */
interface Run extends Span {
  readonly by: number;
}

export function driftBetween(before: string, after: string): Drift {
  const runs = before === after ? [{ start: 0, end: before.length, by: 0 }] : commonRuns(before, after);
  const holds = (run: Span, { start, end }: Span): boolean =>
    run.start <= start && end <= run.end && (start < run.end || start === end);
  return {
    follow(span) {
      const run = runs.find((candidate) => holds(candidate, span));
      return run && shift(span, run.by);
    },
    isOld: (span) => runs.some((run) => holds(shift(run, run.by), span)),
  };
}

function commonRuns(before: string, after: string): Run[] {
  const { start, end, text } = spliceBetween(before, after);
  const runs: Run[] = [{ start: 0, end: start, by: 0 }];
  let [at, by] = [start, 0];
  for (const { value, added, removed } of diffLines(before.slice(start, end), text, {
    maxEditLength: MAX_CHANGED_LINES,
  }) ?? []) {
    if (!added && !removed) runs.push({ start: at, end: at + value.length, by });
    if (!added) at += value.length;
    by += added ? value.length : removed ? -value.length : 0;
  }
  return [...runs, { start: end, end: before.length, by: after.length - before.length }].filter(
    (run) => run.start < run.end,
  );
}
