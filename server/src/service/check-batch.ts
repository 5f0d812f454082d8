// Starting the time limit for policies costs about as much as judging a small file, so such files share one.
import { boundedEach } from '../expressions/bounded';

/** How many characters the files of one batch may have. Their results are all in memory at once. */
const MAX_SIZE = 16_000;

/** The check of a file that has been read. */
export interface PreparedCheck<T> {
  readonly finish: () => T;
  readonly size: number;
  /** It runs policies, and only computes. It can therefore be stopped at any point, and done again. */
  readonly mayShareLimit: boolean;
}

export class CheckBatch<T> {
  private waiting: PreparedCheck<T>[] = [];
  private size = 0;

  /** Gives the results that are due, in the order of their checks. */
  add(check: PreparedCheck<T>): T[] {
    if (!check.mayShareLimit || check.size > MAX_SIZE) return [...this.finish(), check.finish()];
    const due = this.size + check.size > MAX_SIZE ? this.finish() : [];
    this.waiting.push(check);
    this.size += check.size;
    return due;
  }

  /** A check that meets the shared limit is done again by itself, where only its slow rule is given up. */
  finish(): T[] {
    const { waiting } = this;
    this.waiting = [];
    this.size = 0;
    const finish = (check: PreparedCheck<T>): T => check.finish();
    return boundedEach(waiting, finish, finish);
  }
}
