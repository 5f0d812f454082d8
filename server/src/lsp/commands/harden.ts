import { describeWorkload } from '../../kubernetes/workload';
import { NEEDS_NON_ROOT_IMAGE, runAsNonRoot } from '../../rules/pod-security/run-as-non-root';
import { harden } from '../../service/actions';
import { counted } from '../../util/words';
import { apply, fileOf, type Task } from './task';

const MOST_NAMED = 3;

/** The bulk fix for one file, or for the chart or overlay that it belongs to. */
export async function makeRestricted(task: Task): Promise<string> {
  const { session, signal } = task;
  const { workspace, reviews } = session;
  const file = fileOf(task);
  reviews.outdate(await workspace.render([file], { signal }));
  const { report, findings } = await reviews.of(file);
  const parts = await harden(workspace, [file], { signal });
  const edits = parts.flatMap((part) => part.edits);
  if (edits.length > 0) await apply(task, 'Make file restricted', edits);

  const fixed = parts.flatMap((part) => part.fixed);
  const refused = report.workloads.filter(({ checks }) => checks.length > 0);
  const left = refused.map(({ workload }) => describeWorkload(workload)).filter((name) => !fixed.includes(name));
  const caveat = findings.some(({ rule }) => rule === runAsNonRoot.id) ? ` (${NEEDS_NON_ROOT_IMAGE})` : '';
  const sentences = [
    fixed.length > 0 && `Fixed ${listOf(fixed)}${caveat}.`,
    left.length > 0 && `Left ${listOf(left)} alone: it takes a decision, which the lightbulb offers.`,
  ];
  return sentences.filter(Boolean).join(' ') || 'There is nothing here that can be fixed in bulk.';
}

function listOf(workloads: readonly string[]): string {
  const names = [...new Set(workloads)];
  return names.length > MOST_NAMED ? counted(names.length, 'workload') : names.join(', ');
}
