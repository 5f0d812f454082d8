// A policy is untrusted input, and both of its languages can be made to run for hours.
import vm from 'node:vm';
import { Unknown } from '../kubernetes/tristate';

const LIMIT_MS = 1000;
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

/**
 * Limits the length of a text before it is split. The time limit cannot interrupt a split, which could use up all
 * memory.
 */
export function boundedText(text: string): string {
  if (text.length > MAX_TEXT_LENGTH)
    throw new Unknown(`an expression works on more than ${MAX_TEXT_LENGTH} characters`);
  return text;
}
