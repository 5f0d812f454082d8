import * as v from 'valibot';
import type { WorkloadSelection } from '../../../../shared/messages';
import { isNote } from '../../findings/finding';
import {
  describeRefused,
  describeRisks,
  describeWorkloadName,
  imagesAtRisk,
  type WorkloadName,
} from '../../findings/fix';
import type { BulkFix } from '../../fix/bulk';
import { relativePath } from '../../project/files/paths';
import { bulkFixes } from '../../service/fixes';
import { NO_NAMESPACE } from '../../service/standing';
import { groupBy } from '../../util/collections';
import { counted, listOf } from '../../util/words';
import { apply, CommandError, type Edited, fileOf, type Task } from './task';

const MOST_NAMED = 3;
/** In characters. A notification shows about this much in four lines. */
const LONGEST_MESSAGE = 200;
const NOTHING_IN_BULK = 'Nothing here is fixed in bulk. The lightbulb has the fixes that take a decision.';

const selectionSchema = v.object({
  uris: v.array(v.string()),
  namespace: v.optional(v.string()),
  workload: v.optional(v.object({ kind: v.string(), name: v.string() })),
}) satisfies v.GenericSchema<unknown, WorkloadSelection>;

/** The bulk fix for the workloads of one file. Their settings may belong in other files, which it then names. */
export async function makeRestricted(task: Task): Promise<Edited | string> {
  const file = fileOf(task);
  const { project, findings } = await task.server.session.settle(file, task.signal);
  const lookUpUsers = task.server.imageUsers.forBulk(task);
  const request = { files: [file], named: [file], ownOnly: true, lookUpUsers, signal: task.signal };
  const fixes = await bulkFixes(task.server.session.workspace, request);
  const notes = project.admissions?.whyNotRendered(file).slice(0, 1);
  const nothing = findings.some((finding) => !isNote(finding))
    ? NOTHING_IN_BULK
    : 'There is nothing to fix in this file.';
  return (await applyAndDescribe(task, fixes, { onScreen: file, notes })) || nothing;
}

/** The fix of a row in the Podmit view. It aims at restricted, whichever level is in force. */
export async function fixWorkloads(task: Task): Promise<Edited | string | undefined> {
  const [selection] = task.args;
  if (!v.is(selectionSchema, selection)) throw new CommandError('Choose a namespace or a workload in the Podmit view.');
  const { server, signal } = task;
  const { workspace } = server.session;
  const { namespace, workload: chosen } = selection;
  const isSelected = (one: Omit<WorkloadName, 'file'>): boolean =>
    one.namespace === namespace && (!chosen || (one.kind === chosen.kind && one.name === chosen.name));
  const files = selection.uris.map((uri) => server.documents.fileOf(uri));
  const request = {
    files,
    named: [],
    level: 'restricted',
    lookUpUsers: server.imageUsers.forBulk(task),
    signal,
  } as const;
  server.session.changedOnDisk();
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
  if (helping.length === 0) return (await applyAndDescribe(task, own)) || NOTHING_IN_BULK;
  const all = fixedBy(helping);
  // Those of another overlay may have the very same name and namespace.
  const others = all.every(isSelected) ? all : all.filter((one) => !isSelected(one));
  const places = new Set(others.map((one) => one.namespace ?? NO_NAMESPACE));
  const question = `Other workloads are made from the same lines. Fix them too? That changes ${namesOf(others)}, in ${listOf([...places], MOST_NAMED)}.`;
  const answer = await server.editor.askModally(question, ['Fix Them All']);
  return answer === undefined ? undefined : applyAndDescribe(task, helping);
}

function namesOf(workloads: readonly WorkloadName[], most = MOST_NAMED): string {
  return listOf([...new Set(workloads.map(describeWorkloadName))], most);
}

interface Circumstances {
  /** A change to this file needs no mention. */
  readonly onScreen?: string;
  /** Further sentences on what was not done. */
  readonly notes?: readonly string[];
}

/** Says all that was done if that is short. Otherwise it sums up, and leaves the rest to the details. */
async function applyAndDescribe(
  task: Task,
  fixes: readonly BulkFix[],
  { onScreen, notes = [] }: Circumstances = {},
): Promise<Edited | string> {
  const { session, documents, editor } = task.server;
  const edits = fixes.flatMap((fix) => fix.edits).sort((a, b) => a.file.localeCompare(b.file));
  if (edits.length > 0) await apply(task, 'Make restricted', edits);

  const fixed = fixes.flatMap((fix) => fix.fixed);
  const skipped = fixes.flatMap((fix) => fix.skipped);
  const risks = fixes.flatMap((fix) => fix.risks);
  const others = edits
    .filter(({ file }) => file !== onScreen)
    .map(({ file }) => relativePath(session.workspace.projectOf(file).root, file));
  const details = sentences(
    fixed.length > 0 && `Fixed ${namesOf(fixed, Infinity)}.`,
    others.length > 0 && `Not saved yet: ${listOf(others, Infinity)}.`,
    ...describeRisks(risks),
    ...describeRefused(fixed, describeWorkloadName),
    ...Array.from(
      groupBy(skipped, ({ reason }) => reason),
      ([reason, workloads]) => `Left ${namesOf(workloads, Infinity)} alone: ${reason}.`,
    ),
    ...notes,
  );
  const unsaved = others.length > 0 ? edits.map(({ file }) => documents.uriOf(file)) : [];
  const whole = details.join(' ');
  if (whole.length <= LONGEST_MESSAGE) return unsaved.length > 0 ? { message: whole, unsaved, details: [] } : whole;

  const [first] = fixed;
  const { length: refused } = fixed.filter(({ refusedBy }) => refusedBy.length > 0);
  const summary = sentences(
    first !== undefined &&
      `Fixed ${fixed.length > 1 ? counted(fixed.length, 'workload') : describeWorkloadName(first)}.`,
    risks.length > 0 && `${counted(imagesAtRisk(risks).length, 'image')} may no longer start.`,
    refused > 0 && `A policy still refuses ${counted(refused, 'workload')}.`,
    skipped.length > 0 && `Left ${counted(skipped.length, 'workload')} alone.`,
    notes.length > 0 && 'Not all was rendered.',
    others.length > 0 && `Not saved yet: ${others.length > 1 ? counted(others.length, 'file') : others.join()}.`,
    // VS Code has a button for that.
    !editor.can.customMessages && 'The log has details.',
  );
  return { message: summary.join(' '), unsaved, details };
}

function sentences(...all: readonly (string | false)[]): string[] {
  return all.filter((sentence) => typeof sentence === 'string');
}
