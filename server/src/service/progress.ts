import type { Count } from '../util/tasks';
import type { Project } from './project';

/** Of all these projects' charts and overlays. */
export function progressOf(projects: readonly Project[], step: 'rendering' | 'judging'): Count {
  const counts = projects.flatMap(({ admissions }) => admissions?.progressOf(step) ?? []);
  const sumOf = (part: keyof Count): number => counts.reduce((sum, count) => sum + count[part], 0);
  return { done: sumOf('done'), total: sumOf('total') };
}
