import { setImmediate as pause } from 'node:timers/promises';
import { COMMANDS } from '../../../../shared/messages';
import type { ImageVerdict } from '../../images/result';
import { relativePath } from '../../project/files/paths';
import { notRendered } from '../../rules/not-rendered';
import { summarize } from '../../service/images';
import type { Checked } from '../../service/workspace';
import { gapsOf, workspaceFiles } from './check';
import { fileOf, Refusal, type Task } from './task';

export async function verifyFile(task: Task): Promise<string> {
  const checked = await verifiable(task, fileOf(task));
  return summaryOf(await lookUpAll(task, [checked], 'always'));
}

export async function verifyWorkspace(task: Task): Promise<string> {
  const { session, signal } = task;
  requirePermission(task);
  const withImages: Checked[] = [];
  const broken = new Set<string>();
  let unrendered = 0;
  for (const file of await workspaceFiles(task)) {
    await pause(undefined, { signal });
    const checked = await session.verifier.prepare(file);
    const { report, config } = checked;
    unrendered += report.findings.filter(({ rule }) => rule === notRendered.id).length;
    if (report.images.length === 0) continue;
    if (config.file && config.problems.length > 0) broken.add(config.file);
    else withImages.push(checked);
  }
  session.list(COMMANDS.verifyWorkspace, [...broken, ...withImages.map(({ file }) => file)]);
  const summary = summaryOf(await lookUpAll(task, withImages, 'always'));
  const skipped = broken.size > 0 ? ' Files under a .podmit.yaml with errors were left out.' : '';
  return summary + skipped + gapsOf(task, unrendered);
}

/** The file, rendered and ready for its images to be looked up. */
export async function verifiable(task: Task, file: string): Promise<Checked> {
  const { session, signal } = task;
  requirePermission(task);
  session.reviews.outdate(await session.workspace.render([file], { signal }));
  const checked = await session.verifier.prepare(file);
  const { config, project } = checked;
  if (config.file && config.problems.length > 0)
    throw new Refusal(`No image was verified, because ${relativePath(project.root, config.file)} has errors.`);
  return checked;
}

/** All at once: the registry layer bounds what is asked of each host. */
export async function lookUpAll(
  { session, signal, progress }: Task,
  files: readonly Checked[],
  network: 'when-stale' | 'always',
): Promise<ImageVerdict[]> {
  const uses = files.flatMap((checked) => checked.report.images.map((image) => ({ checked, image })));
  let done = 0;
  const verdicts = await Promise.all(
    uses.map(async ({ checked, image }) => {
      const verdict = await session.verifier.lookUp(checked, image, network, signal);
      progress(++done, uses.length);
      return verdict;
    }),
  );
  signal.throwIfAborted();
  const reached = verdicts.filter((verdict) => verdict !== undefined);
  if (reached.length < uses.length)
    throw new Refusal('Verifying stopped, as the file was closed or a setting changed.');
  return reached;
}

function requirePermission({ session }: Task): void {
  const why = session.preferences.imagesForbidden;
  if (why) throw new Refusal(`No image was verified, because ${why}.`);
}

function summaryOf(verdicts: readonly ImageVerdict[]): string {
  return verdicts.length > 0 ? `Images: ${summarize(verdicts)}.` : 'There are no images to verify.';
}
