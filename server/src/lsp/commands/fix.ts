import { isNote } from '../../findings/finding';
import { describeRisks } from '../../findings/fix';
import type { WorkloadName } from '../../fix/bulk';
import { relativePath } from '../../project/files/paths';
import { bulkFixes } from '../../service/fixes';
import { groupBy } from '../../util/collections';
import { listOf } from '../../util/words';
import { apply, fileOf, type Task } from './task';

const MOST_NAMED = 3;

/** The bulk fix for the workloads of one file. Their settings may belong in other files, which it then names. */
export async function makeRestricted(task: Task): Promise<string> {
  const { server, signal } = task;
  const file = fileOf(task);
  const { project, findings } = await server.session.settle(file, signal);
  const fixes = await bulkFixes(server.session.workspace, { files: [file], named: [file], ownOnly: true, signal });
  const edits = fixes.flatMap((fix) => fix.edits);
  if (edits.length > 0) await apply(task, 'Make file restricted', edits);

  const nameOf = ({ kind, name }: WorkloadName): string => `${kind} ${name}`.trim();
  const namesOf = (workloads: readonly WorkloadName[]): string =>
    listOf([...new Set(workloads.map(nameOf))], MOST_NAMED);
  const fixed = fixes.flatMap((fix) => fix.fixed);
  const skipped = groupBy(
    fixes.flatMap((fix) => fix.skipped),
    ({ reason }) => reason,
  );
  const others = edits.filter((edit) => edit.file !== file).map((edit) => relativePath(project.root, edit.file));
  const sentences = [
    fixed.length > 0 && `Fixed ${namesOf(fixed)}.`,
    others.length > 0 && `That changed ${listOf(others)}.`,
    ...describeRisks(fixes.flatMap(({ risks }) => risks)),
    ...[...skipped].slice(0, MOST_NAMED).map(([reason, workloads]) => `Left ${namesOf(workloads)} alone: ${reason}.`),
    skipped.size > MOST_NAMED && 'More were left alone, and their lightbulbs say why.',
    project.renderings?.whyNotRendered(file)[0],
  ];
  const nothing = findings.some((finding) => !isNote(finding))
    ? 'Nothing here is fixed in bulk. The lightbulb has the fixes that take a decision.'
    : 'There is nothing to fix in this file.';
  return sentences.filter(Boolean).join(' ') || nothing;
}
