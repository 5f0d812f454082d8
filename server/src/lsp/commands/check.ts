// Check Workspace, and the walk over a whole workspace that other commands share with it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isNote } from '../../findings/finding';
import { relativePath } from '../../project/files/paths';
import { isEnforced } from '../../service/images';
import type { FileState } from '../../service/file-state';
import { brokenInputOf, brokenPoliciesOf, verdictOfInputs } from '../../service/verdict';
import { isDefined } from '../../util/collections';
import { counted, listOf } from '../../util/words';
import { CommandError, type Task } from './task';

/** Lists the findings of closed files too, and keeps those current from then on. */
export async function checkWorkspace(task: Task): Promise<string> {
  const { session } = task.server;
  let workloads = 0;
  let partly = 0;
  let problems = 0;
  let faultyFiles = 0;
  let unverified = 0;
  const unchecked = await forEachFile(task, { keepListing: true }, async (state) => {
    const count = state.findings.filter((finding) => !isNote(finding)).length + state.configProblems.length;
    workloads += state.report.workloads.length;
    partly += state.report.workloads.filter(({ complete }) => !complete).length;
    problems += count;
    if (count > 0) faultyFiles++;
    for (const image of state.report.images) {
      const found = { checked: state, image };
      if (!session.images.stateOf(found).verdict && (await isEnforced(found))) unverified++;
    }
  });
  const checked = `${counted(workloads, 'workload')}${partly > 0 ? ` (${partly} only in part)` : ''}`;
  const found = problems > 0 ? `${counted(problems, 'problem')} in ${counted(faultyFiles, 'file')}` : 'no problems';
  const images =
    unverified > 0 ? [`Not verified, although a rule or policy covers them: ${counted(unverified, 'image')}.`] : [];
  return [`Checked ${checked}: ${found}.`, ...images, ...unchecked].join(' ');
}

/** Visits every file of the workspace, with its charts and overlays rendered. Resolves to sentences on what was missed. */
export async function forEachFile(
  { server: { session, documents }, signal, progress }: Task,
  options: { readonly keepListing: boolean },
  visit: (state: FileState) => void | Promise<void>,
): Promise<string[]> {
  if (documents.folders.length === 0) throw new CommandError('Open a folder first.');
  const files = await session.settleWorkspace(signal, options);
  const reasons = new Set<string>();
  const broken = new Set<string>();
  let unrendered = 0;
  for (const [index, file] of files.entries()) {
    // The user may cancel meanwhile.
    await nextTurn();
    signal.throwIfAborted();
    const state = await session.stateOf(file);
    unrendered += state.report.notRendered?.length ?? 0;
    const inputs = [brokenInputOf(state), ...brokenPoliciesOf(state).map((policy) => policy.file)].filter(isDefined);
    for (const input of inputs) broken.add(relativePath(state.project.root, input));
    for (const { about, reason } of verdictOfInputs(state).unchecked)
      if (about === 'project' || about === 'webhooks') reasons.add(reason);
    await visit(state);
    progress(index + 1, files.length);
  }
  return [
    ...(unrendered > 0 ? [`Charts, overlays or releases that were not rendered: ${unrendered}.`] : []),
    ...(broken.size > 0 ? [`Not applied, because of errors: ${listOf([...broken], 3)}.`] : []),
    ...reasons,
  ];
}
