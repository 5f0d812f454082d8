// Tells a person at a terminal how far a long rendering has come.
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

/** The total grows while renderings declare further targets. */
export function describeRendering(workspace: Workspace, files: readonly string[]): string {
  const all = [...workspace.byProject(files).keys()].flatMap(({ admissions }) => admissions?.progress ?? []);
  const count = (step: keyof (typeof all)[number], part: 'done' | 'total'): number =>
    all.reduce((sum, progress) => sum + progress[step][part], 0);
  if (count('judging', 'done') < count('judging', 'total'))
    return `Judging what was rendered: ${count('judging', 'done')} of ${count('judging', 'total')}`;
  return count('rendering', 'total') > 0
    ? `Rendering: ${count('rendering', 'done')} of ${count('rendering', 'total')}`
    : 'Reading the project';
}
