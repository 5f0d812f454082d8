// Three-valued logic: what only the cluster knows is neither true nor false, and matters only if it decides.
import type { Value } from '../yaml/value';

/** Stands in for an answer that Podmit does not have. */
export class Doubt {
  constructor(
    /** A clause, such as "the key is in a key management service". */
    readonly why: string,
    /** The line of the policy that raises it. */
    readonly field?: Value,
    /** The file of that line, if it is not the policy's own. */
    readonly file?: string,
  ) {}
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
