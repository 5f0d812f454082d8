// Tells a person at a terminal how far a long rendering has come.
import { progressOf } from '../service/progress';
import type { Workspace } from '../service/workspace';
import { showProgress } from './terminal';

/** Work that is done before the first look shows nothing. */
const EVERY_MS = 400;

export async function withProgress<T>(work: Promise<T>, describe: () => string): Promise<T> {
  if (!process.stderr.isTTY) return work;
  let shown = '';
  const show = (text: string): void => {
    if (text !== shown) showProgress(text);
    shown = text;
  };
  const timer = setInterval(() => show(describe()), EVERY_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    show('');
  }
}

export function describeRendering(workspace: Workspace, files: readonly string[]): string {
  const projects = [...workspace.byProject(files).keys()];
  const [rendering, judging] = [progressOf(projects, 'rendering'), progressOf(projects, 'judging')];
  if (judging.done < judging.total) return `Judging what was rendered: ${judging.done} of ${judging.total}`;
  return rendering.total > 0 ? `Rendering: ${rendering.done} of ${rendering.total}` : 'Reading the project';
}
