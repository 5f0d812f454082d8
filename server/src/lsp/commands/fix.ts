import * as v from 'valibot';
import type { WorkloadSelection } from '../../../../shared/messages';
import { isNote } from '../../findings/finding';
import { describeRisks, describeWorkloadName, type WorkloadName } from '../../findings/fix';
import { relativePath } from '../../project/files/paths';
import { bulkFixes, type BulkRequest } from '../../service/fixes';
import { groupBy } from '../../util/collections';
import { listOf } from '../../util/words';
import { apply, CommandError, fileOf, type Task } from './task';

const MOST_NAMED = 3;
const NOTHING_IN_BULK = 'Nothing here is fixed in bulk. The lightbulb has the fixes that take a decision.';

const selectionSchema = v.object({
  uris: v.array(v.string()),
  namespace: v.optional(v.string()),
  workload: v.optional(v.object({ kind: v.string(), name: v.string() })),
}) satisfies v.GenericSchema<unknown, WorkloadSelection>;

/** The bulk fix for the workloads of one file. Their settings may belong in other files, which it then names. */
export async function makeRestricted(task: Task): Promise<string> {
  const file = fileOf(task);
  const { project, findings } = await task.server.session.settle(file, task.signal);
  const sentences = await fixAndDescribe(task, { files: [file], named: [file], ownOnly: true });
  const nothing = findings.some((finding) => !isNote(finding))
    ? NOTHING_IN_BULK
    : 'There is nothing to fix in this file.';
  return [...sentences, ...(project.renderings?.whyNotRendered(file).slice(0, 1) ?? [])].join(' ') || nothing;
}

/** The fix of a row in the Podmit view. It aims at restricted, whichever level is in force. */
export async function fixWorkloads(task: Task): Promise<string> {
  const [selection] = task.args;
  if (!v.is(selectionSchema, selection)) throw new CommandError('Choose a namespace or a workload in the Podmit view.');
  const { namespace, workload: chosen } = selection;
  const files = selection.uris.map((uri) => task.server.documents.fileOf(uri));
  task.server.session.workspace.changedOnDisk();
  const sentences = await fixAndDescribe(task, {
    files,
    named: [],
    level: 'restricted',
    isChosen: ({ namespace: own, workload }) =>
      own === namespace && (!chosen || (workload.resource.kind === chosen.kind && workload.name === chosen.name)),
    onlyNamespaces: chosen ? undefined : [namespace ?? ''],
  });
  return sentences.join(' ') || NOTHING_IN_BULK;
}

/** Applies a bulk fix, and resolves to sentences on what it did. `named` are the files that need no mention. */
async function fixAndDescribe(task: Task, request: BulkRequest): Promise<string[]> {
  const { workspace } = task.server.session;
  const fixes = await bulkFixes(workspace, { ...request, signal: task.signal });
  const edits = fixes.flatMap((fix) => fix.edits);
  if (edits.length > 0) await apply(task, 'Make restricted', edits);

  const namesOf = (workloads: readonly WorkloadName[]): string =>
    listOf([...new Set(workloads.map(describeWorkloadName))], MOST_NAMED);
  const fixed = fixes.flatMap((fix) => fix.fixed);
  const skipped = groupBy(
    fixes.flatMap((fix) => fix.skipped),
    ({ reason }) => reason,
  );
  const others = edits
    .filter(({ file }) => !request.named.includes(file))
    .map(({ file }) => relativePath(workspace.projectOf(file).root, file));
  const sentences = [
    fixed.length > 0 && `Fixed ${namesOf(fixed)}.`,
    others.length > 0 && `That changed ${listOf(others)}.`,
    ...describeRisks(fixes.flatMap(({ risks }) => risks)),
    ...[...skipped].slice(0, MOST_NAMED).map(([reason, workloads]) => `Left ${namesOf(workloads)} alone: ${reason}.`),
    skipped.size > MOST_NAMED && 'More were left alone, and their lightbulbs say why.',
  ];
  return sentences.filter((sentence) => typeof sentence === 'string');
}
