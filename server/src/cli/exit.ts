export const EXIT = {
  clean: 0,
  /** A finding blocks. */
  blocked: 1,
  /** Wrong usage or config, a missing path, or a file that could not be written. */
  usage: 2,
  /** Nothing blocks, but something went unchecked. */
  unchecked: 3,
} as const;

/** The user can mend it, so it is printed without a stack. */
export class UsageError extends Error {}
