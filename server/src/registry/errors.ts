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

export type UnknownReason =
  | 'unreachable'
  | 'timeout'
  | 'denied'
  | 'rate-limited'
  | 'not-found'
  | 'bad-response'
  | 'unsupported'
  | 'host-not-allowed';

/** Ends the message about a registry that does not speak HTTPS. */
export const INSECURE_REGISTRIES =
  'list it among the insecure registries (podmit.images.insecureRegistries in the editor)';

/** Some look-ups of a list failed. What the others found is good, but is not all, and is never cached. */
export class PartialList<T> extends LookupError {
  constructor(
    readonly found: readonly T[],
    { reason, message }: LookupError,
  ) {
    super(reason, message);
  }
}

/** All that the look-ups find. If any fails, this rejects with a `PartialList` once the others are done. */
export async function gathered<T>(lookups: readonly Promise<readonly T[]>[]): Promise<T[]> {
  const found: T[] = [];
  let failure: LookupError | undefined;
  for (const result of await Promise.allSettled(lookups)) {
    if (result.status === 'fulfilled') {
      found.push(...result.value);
      continue;
    }
    if (!(result.reason instanceof LookupError)) throw result.reason;
    failure ??= result.reason;
    if (result.reason instanceof PartialList) found.push(...(result.reason as PartialList<T>).found);
  }
  if (failure) throw new PartialList(found, failure);
  return found;
}

/** For facts that are only displayed. A failure to get one must not change the verdict. */
export function optional<T>(answer: Promise<T>): Promise<T | undefined> {
  return answer.catch((error: unknown) => {
    if (error instanceof LookupError || error instanceof NotCached) return undefined;
    throw error;
  });
}
