import type { Span } from '../yaml/span';

/** Why a target has no rendering. The message ends a sentence that starts "… was not rendered, because". */
export class NotRendered extends Error {
  constructor(
    reason: string,
    /** The line to blame, where one is known. */
    readonly place?: { readonly file: string; readonly span: Span },
  ) {
    super(reason);
  }
}

/** The tool ran to its end and did not like its input. Other input might do. */
export class ToolError extends NotRendered {}

/** The tool passed a limit. Trying the same input again would only cost that time again. */
export class Overrun extends NotRendered {}

/** For an experiment: nothing if it fails in the expected way. Cancellation and bugs still reject. */
export async function unless<T>(expected: typeof NotRendered, attempt: () => Promise<T>): Promise<T | undefined> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof expected) return undefined;
    throw error;
  }
}
