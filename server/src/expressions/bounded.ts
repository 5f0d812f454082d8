// A policy is untrusted input, and both of its languages can be made to run for hours.
import vm from 'node:vm';
import { isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';

const LIMIT_MS = 1000;
/** Items share a watchdog only for so long, so that the last one still has nearly all of the time. */
const SHARING_MS = 50;
const MAX_TEXT_LENGTH = 10_000_000;

// The VM is no sandbox here. Its watchdog is the only way to interrupt synchronous code without a worker.
const script = new vm.Script('work()');
const context = vm.createContext();
let watching = false;

/** Runs the work, and throws an `Unknown` if it takes too long. Nested calls share the outermost limit. */
export function bounded<T>(work: () => T): T {
  if (watching) return work();
  watching = true;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: LIMIT_MS, displayErrors: false }) as T;
  } catch (error) {
    const timedOut = (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw timedOut ? new Unknown(`an expression runs for more than ${LIMIT_MS} ms`) : error;
  } finally {
    watching = false;
    context.work = undefined;
  }
}

/** Starting the watchdog costs more than most expressions, so the items share one. */
export function boundedEach<T, R>(
  items: readonly T[],
  work: (item: T) => R,
  onTimeout: (item: T, why: Unknown) => R,
): R[] {
  if (watching) return items.map(work);
  const results: R[] = [];
  const workForAWhile = (): void => {
    const deadline = performance.now() + SHARING_MS;
    for (const item of items.slice(results.length)) {
      results.push(work(item));
      if (performance.now() > deadline) return;
    }
  };
  while (results.length < items.length) {
    const stopped = orUnknown(() => bounded(workForAWhile));
    const slow = items[results.length];
    if (isUnknown(stopped) && slow !== undefined) results.push(onTimeout(slow, stopped));
  }
  return results;
}

/**
 * Limits the length of a text before it is split. The time limit cannot interrupt a split, which could use up all
 * memory.
 */
export function boundedText(text: string): string {
  if (text.length > MAX_TEXT_LENGTH)
    throw new Unknown(`an expression works on more than ${MAX_TEXT_LENGTH} characters`);
  return text;
}
