// Three-valued logic: what only the cluster knows is neither true nor false, and matters only if it decides.
import { lazy } from '../util/memo';
import type { Value } from '../yaml/value';

/** Stands in for an answer that Podmit does not have. It can be thrown from the middle of an expression. */
export class Unknown extends Error {
  constructor(
    /** A clause, such as "the key is in a key management service". */
    readonly why: string,
    /** The line of the policy that raises it. */
    readonly field?: Value,
    /** The file of that line, if it is not the policy's own. */
    readonly file?: string,
  ) {
    // A stack takes long to record, and holds on to every function that was running and so to the policies of that time.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(why);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** An expression or a patch fails in the cluster as well. What follows from that depends on where it stands. */
export class ExpressionFailure extends Unknown {}

export type Tristate = boolean | Unknown;

export function all(answers: readonly Tristate[]): Tristate {
  return answers.includes(false) ? false : (answers.find(isUnknown) ?? true);
}

export function any(answers: readonly Tristate[]): Tristate {
  return answers.includes(true) ? true : (answers.find(isUnknown) ?? false);
}

export function not(truth: Tristate): Tristate {
  return isUnknown(truth) ? truth : !truth;
}

export function isUnknown(value: unknown): value is Unknown {
  return value instanceof Unknown;
}

export function unknownIn(truth: Tristate): Unknown | undefined {
  return isUnknown(truth) ? truth : undefined;
}

/** The result of the work, or the unknown that it throws. */
export function orUnknown<T>(work: () => T): T | Unknown {
  try {
    return work();
  } catch (error) {
    if (isUnknown(error)) return error;
    throw error;
  }
}

/** Gives a line to an `Unknown` that has none yet. */
export function withField<T>(result: T | Unknown, field: Value): T | Unknown {
  return isUnknown(result) && !result.field ? like(result, field) : result;
}

/** The result of the work. An `Unknown` that it throws is given this line, if it has none yet. */
export function atField<T>(field: Value, work: () => T): T {
  const result = withField(orUnknown(work), field);
  if (isUnknown(result)) throw result;
  return result;
}

/** Says which file an `Unknown`'s line is in. */
export function withFile(truth: Tristate, file: string): Tristate {
  return isUnknown(truth) ? like(truth, truth.field, file) : truth;
}

function like(unknown: Unknown, field: Value | undefined, file?: string): Unknown {
  const SameClass = unknown.constructor as typeof Unknown;
  return new SameClass(unknown.why, field, file);
}

/**
 * Adds fields that are computed when an expression first reads them. One that needs the cluster can then throw an `Unknown`
 * without spoiling the expressions that never ask for it.
 */
export function withLazy<T extends object>(target: T, fields: Iterable<readonly [string, () => unknown]>): T {
  for (const [name, compute] of fields) {
    Object.defineProperty(target, name, { configurable: true, get: lazy(compute) });
  }
  return target;
}
