import * as v from 'valibot';
import type { WorkloadSelection } from '../../../../shared/messages';
import { isNote } from '../../findings/finding';
import { describeRisks, describeWorkloadName, type WorkloadName } from '../../findings/fix';
import type { BulkFix } from '../../fix/bulk';
import { relativePath } from '../../project/files/paths';
import { bulkFixes } from '../../service/fixes';
import { NO_NAMESPACE } from '../../service/standing';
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
  const request = { files: [file], named: [file], ownOnly: true, signal: task.signal };
  const sentences = await applyAndDescribe(task, await bulkFixes(task.server.session.workspace, request), file);
  const nothing = findings.some((finding) => !isNote(finding))
    ? NOTHING_IN_BULK
    : 'There is nothing to fix in this file.';
  return [...sentences, ...(project.admissions?.whyNotRendered(file).slice(0, 1) ?? [])].join(' ') || nothing;
}

/** The fix of a row in the Podmit view. It aims at restricted, whichever level is in force. */
export async function fixWorkloads(task: Task): Promise<string | undefined> {
  const [selection] = task.args;
  if (!v.is(selectionSchema, selection)) throw new CommandError('Choose a namespace or a workload in the Podmit view.');
  const { server, signal } = task;
  const { workspace } = server.session;
  const { namespace, workload: chosen } = selection;
  const isSelected = (one: Omit<WorkloadName, 'file'>): boolean =>
    one.namespace === namespace && (!chosen || (one.kind === chosen.kind && one.name === chosen.name));
  const files = selection.uris.map((uri) => server.documents.fileOf(uri));
  const request = { files, named: [], level: 'restricted', signal } as const;
  workspace.changedOnDisk();
  const own = await bulkFixes(workspace, {
    ...request,
    isChosen: ({ namespace: its, workload: { name, resource } }) =>
      isSelected({ namespace: its, name, kind: resource.kind }),
    onlyNamespaces: chosen ? undefined : [namespace ?? ''],
  });

  // A workload that shares a base or a patch with others may be fixable only together with them.
  const fixedBy = (fixes: readonly BulkFix[]): WorkloadName[] => fixes.flatMap(({ fixed }) => fixed);
  const isStuck = fixedBy(own).length === 0 && own.some(({ skipped }) => skipped.some(({ via }) => via));
  const together = isStuck
    ? await bulkFixes(workspace, { ...request, files: await workspace.manifests(), sharingLinesWith: files })
    : [];
  const helping = together.filter(({ fixed }) => fixed.some(isSelected));
  if (helping.length === 0) return (await applyAndDescribe(task, own)).join(' ') || NOTHING_IN_BULK;
  const places = new Set(fixedBy(helping).map((one) => one.namespace ?? NO_NAMESPACE));
  const question = `Other workloads are made from the same lines, so they can only be fixed together: ${namesOf(fixedBy(helping))}, in ${listOf([...places], MOST_NAMED)}.`;
  const answer = await server.editor.ask(question, { yes: 'Fix Them All', no: 'Cancel' });
  return answer === 'yes' ? (await applyAndDescribe(task, helping)).join(' ') : undefined;
}

function namesOf(workloads: readonly WorkloadName[]): string {
  return listOf([...new Set(workloads.map(describeWorkloadName))], MOST_NAMED);
}

/** Resolves to sentences on what was done. They name each file that was changed, except the one on the screen. */
async function applyAndDescribe(task: Task, fixes: readonly BulkFix[], onScreen?: string): Promise<string[]> {
  const { workspace } = task.server.session;
  const edits = fixes.flatMap((fix) => fix.edits);
  if (edits.length > 0) await apply(task, 'Make restricted', edits);

  const fixed = fixes.flatMap((fix) => fix.fixed);
  const skipped = groupBy(
    fixes.flatMap((fix) => fix.skipped),
    ({ reason }) => reason,
  );
  const others = edits
    .filter(({ file }) => file !== onScreen)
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
