import type { UnknownReason } from '../kubernetes/image-verdict';

/** A question about an image could not be answered. The message says why, and what to do about it. */
export class LookupError extends Error {
  constructor(
    readonly reason: UnknownReason,
    message: string,
  ) {
    super(message);
  }
}

/** The answer needs the network, and this look-up may not use it. */
export class NotCached extends Error {}
