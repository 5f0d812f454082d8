// Says how far the rendering has come while something waits for it. Any chart or overlay may hold a Namespace or a
// policy, so none can be left out of the wait.
import { setTimeout as delay } from 'node:timers/promises';
import { progressOf } from '../service/progress';
import type { Project } from '../service/project';
import type { Count } from '../util/tasks';
import type { Editor } from './editor';
import { withProgress } from './progress';

/** A shorter wait is not worth a word. */
const PATIENCE_MS = 1000;

/** From time to time until the work has ended, how many charts and overlays are rendered, of those known so far. */
export async function* renderedSoFar(projects: readonly Project[], work: Promise<unknown>): AsyncGenerator<Count> {
  const hasEnded = Promise.allSettled([work]).then(() => true);
  while (!(await Promise.race([hasEnded, delay(PATIENCE_MS, false, { ref: false })]))) {
    yield progressOf(projects, 'rendering');
  }
}

/** Shows progress if the work takes a while, unless it then `givesUp`. Resolves to nothing if it does, or the user cancels. */
export async function whileRendering<T>(
  editor: Editor,
  title: string,
  project: Project,
  start: (cancelled: AbortSignal) => Promise<T>,
  givesUp = (): boolean => false,
): Promise<T | undefined> {
  const cancellation = new AbortController();
  const work = start(cancellation.signal).catch((error: unknown) => {
    if (!cancellation.signal.aborted) throw error;
    return undefined;
  });
  const steps = renderedSoFar([project], work);
  if ((await steps.next()).done) return work;
  if (givesUp()) {
    cancellation.abort();
    return work;
  }
  return withProgress(editor, title, undefined, async ({ signal, progress }) => {
    signal.addEventListener('abort', () => cancellation.abort());
    for await (const { done, total } of steps) if (total > 0) progress(done, total);
    return work;
  });
}
