// The commands that look images up.
import { relativePath } from '../../project/files/paths';
import { unreadable } from '../../rules/unreadable';
import { type ImageInFile, summarize, type VerifiedImage } from '../../service/images';
import { brokenInputOf, verdictOfInputs } from '../../service/verdict';
import { isDefined } from '../../util/collections';
import { forEachFile } from './check';
import { CommandError, fileOf, type Task } from './task';

export async function verifyFile(task: Task): Promise<string> {
  const { images, unchecked } = await imagesOfFile(task);
  return summaryOf(await lookUpAll(task, images, 'always'), unchecked);
}

export async function verifyWorkspace(task: Task): Promise<string> {
  requirePermission(task);
  const images: ImageInFile[] = [];
  const shown = new Set<string>();
  const unchecked = await forEachFile(task, { keepListing: false }, (checked) => {
    const brokenInput = brokenInputOf(checked);
    if (checked.report.images.length > 0) shown.add(brokenInput ?? checked.file);
    if (!brokenInput) images.push(...checked.report.images.map((image) => ({ checked, image })));
  });
  task.server.session.narrowListing([...shown]);
  return summaryOf(await lookUpAll(task, images, 'always'), unchecked);
}

/** The images of the command's file, wherever they are written, and sentences on what keeps others from being seen. */
export async function imagesOfFile(task: Task): Promise<{ images: ImageInFile[]; unchecked: string[] }> {
  const { session } = task.server;
  const file = fileOf(task);
  requirePermission(task);
  const state = await session.settle(file, task.signal);
  const nameOf = (other: string): string => relativePath(state.project.root, other);
  const brokenInput = brokenInputOf(state);
  if (brokenInput) throw new CommandError(`No image was verified, because ${nameOf(brokenInput)} has errors.`);
  const unchecked = [
    state.project.admissions?.whyNotRendered(file)[0],
    state.excluded && 'The config excludes this file.',
    state.report.findings.some(({ rule }) => rule === unreadable.id) && 'Part of this file could not be read.',
    ...verdictOfInputs(state).unchecked.flatMap(({ reason, failsCommand }) =>
      failsCommand === undefined ? [] : reason,
    ),
  ];
  return {
    images: await session.lookUps.imagesOf(file),
    unchecked: unchecked.filter((gap) => typeof gap === 'string'),
  };
}

/** All at once: the registry layer bounds what is asked of each host. */
export async function lookUpAll(
  { server: { session }, signal, progress }: Task,
  images: readonly ImageInFile[],
  network: 'when-stale' | 'always',
): Promise<VerifiedImage[]> {
  let done = 0;
  const results = await Promise.all(
    images.map(async (found) => {
      const verdict = await session.lookUps.lookUp(found, network, signal);
      done++;
      progress(done, images.length);
      return verdict && { ...found, verdict };
    }),
  );
  signal.throwIfAborted();
  if (!results.every(isDefined))
    throw new CommandError('Verifying stopped, as the file was closed or a setting changed.');
  return results;
}

function requirePermission({ server }: Task): void {
  const why = server.preferences.imagesForbidden;
  if (why) throw new CommandError(`No image was verified, because ${why}.`);
}

function summaryOf(images: readonly VerifiedImage[], unchecked: readonly string[]): string {
  const none = unchecked.length > 0 ? 'No image was verified.' : 'There are no images to verify.';
  const found = images.length > 0 ? `Images: ${summarize(images.map(({ verdict }) => verdict))}.` : none;
  return [found, ...unchecked].join(' ');
}
