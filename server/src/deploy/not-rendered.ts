import type { Location } from '../findings/finding';

/** Why a target has no rendering. The message ends a sentence that starts "… was not rendered, because". */
export class NotRendered extends Error {
  constructor(
    reason: string,
    /** The line to blame, where one is known. */
    readonly place?: Location,
    /** What to do about it, as a sentence. */
    readonly cure?: string,
  ) {
    super(reason);
  }

  /** The same, with another line to blame. */
  at(place: Location | undefined): NotRendered {
    return Object.assign(Object.create(Object.getPrototypeOf(this) as object) as NotRendered, this, {
      message: this.message,
      place,
    });
  }
}

export const PIPE_CURE = 'Render it yourself, and pipe the result to "podmit check -".';

/** The tool ran to its end and did not like its input. Other input might do. */
export class ToolError extends NotRendered {}

/** The tool passed a limit. Trying the same input again would only cost that time again. */
export class Overrun extends NotRendered {}

/** The result of the work, or the reason that it throws. */
export async function orReason<T>(work: () => T | Promise<T>): Promise<T | NotRendered> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof NotRendered) return error;
    throw error;
  }
}

export function orThrow<T>(result: T | NotRendered): T {
  if (result instanceof NotRendered) throw result;
  return result;
}

/** For an experiment: nothing if it fails in the expected way. Cancellation and bugs still reject. */
export async function unless<T>(expected: typeof NotRendered, attempt: () => Promise<T>): Promise<T | undefined> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof expected) return undefined;
    throw error;
  }
}
