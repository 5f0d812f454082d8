// Starting the time limit for policies costs about as much as judging a small file, so such files share one.
import type { PolicySet } from '../policy';

/** How many characters the files of one batch may have. Their results are all in memory at once. */
const MAX_SIZE = 16_000;

/** The check of a file that has been read. */
export interface PreparedCheck<T> {
  readonly finish: () => T;
  readonly size: number;
  /** Those that it judges by. They are given only if it has no side effect, and so can be stopped and done again. */
  readonly policies?: PolicySet;
}

export class CheckBatch<T> {
  private waiting: PreparedCheck<T>[] = [];
  private size = 0;

  /** Gives the results that are due, in the order of their checks. */
  add(check: PreparedCheck<T>): T[] {
    if (!check.policies || check.size > MAX_SIZE) return [...this.finish(), check.finish()];
    const due = this.size + check.size > MAX_SIZE ? this.finish() : [];
    this.waiting.push(check);
    this.size += check.size;
    return due;
  }

  /** Gives the results of all checks that are waiting. */
  finish(): T[] {
    const { waiting } = this;
    this.waiting = [];
    this.size = 0;
    return waiting[0]?.policies?.shareTimeLimit(waiting.map(({ finish }) => finish)) ?? [];
  }
}
