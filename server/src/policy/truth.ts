// Three-valued logic: what only the cluster knows is neither true nor false, and matters only if it decides.
import type { Value } from '../yaml/value';

/** Stands in for an answer that Podmit does not have. It can be thrown from the middle of an expression. */
export class Doubt extends Error {
  constructor(
    /** A clause, such as "the key is in a key management service". */
    readonly why: string,
    /** The line of the policy that raises it. */
    readonly field?: Value,
    /** The file of that line, if it is not the policy's own. */
    readonly file?: string,
  ) {
    super(why);
  }
}

export type Truth = boolean | Doubt;

export function all(truths: readonly Truth[]): Truth {
  return truths.includes(false) ? false : (truths.find(isDoubt) ?? true);
}

export function any(truths: readonly Truth[]): Truth {
  return truths.includes(true) ? true : (truths.find(isDoubt) ?? false);
}

export function not(truth: Truth): Truth {
  return isDoubt(truth) ? truth : !truth;
}

export function isDoubt(value: unknown): value is Doubt {
  return value instanceof Doubt;
}

/** The result of the work, or the doubt that it throws. */
export function orDoubt<T>(work: () => T): T | Doubt {
  try {
    return work();
  } catch (error) {
    if (isDoubt(error)) return error;
    throw error;
  }
}

/** Gives a line to a doubt that has none yet. */
export function placed<T>(result: T | Doubt, field: Value): T | Doubt {
  return isDoubt(result) && !result.field ? new Doubt(result.why, field) : result;
}

/** Says which file a doubt's line is in. */
export function filed(truth: Truth, file: string): Truth {
  return isDoubt(truth) ? new Doubt(truth.why, truth.field, file) : truth;
}
