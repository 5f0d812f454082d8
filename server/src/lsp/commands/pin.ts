import { isStale, withoutDigest } from '../../images/result';
import { relativePath } from '../../project/files/paths';
import { pins } from '../../service/fixes';
import { pinnable, summarize, type ImageInFile, type VerifiedImage } from '../../service/images';
import { isDefined } from '../../util/collections';
import { counted, listOf } from '../../util/words';
import { apply, fileOf, type Task } from './task';
import { imagesOfFile, lookUpAll } from './verify';

/** Pins the file's verified images, and its stale pins again. Given one of them, it pins that to the digest on show, and looks nothing up. */
export async function pinImages(task: Task): Promise<string | undefined> {
  const { editor, session } = task.server;
  const [, only] = task.args;
  const { images, unchecked } = await imagesOfFile(task);
  const named = images.filter(({ image: { use } }) => (only ?? use.text) === use.text);
  const onShow = (found: ImageInFile): VerifiedImage | undefined => {
    const { verdict } = session.images.stateOf(found);
    return verdict && { ...found, verdict };
  };
  const results = only === undefined ? await lookUpAll(task, named, 'when-stale') : named.map(onShow).filter(isDefined);
  const unpinned = results.filter(({ image, verdict }) => !image.use.reference?.digest || isStale(verdict));
  const verified = pinnable(unpinned);

  const risky = verified.filter(({ verdict }) => verdict.pinWarning);
  const warnings = new Set(risky.map(({ image, verdict }) => `${image.use.text}: ${verdict.pinWarning}`));
  const answer =
    risky.length > 0 ? await editor.ask([...warnings].join(' '), { pin: 'Pin Anyway', skip: 'Leave Unpinned' }) : 'pin';
  if (!answer) return undefined;
  const chosen = answer === 'pin' ? verified : verified.filter((one) => !risky.includes(one));

  const { edits, pinned, declined } = await pins(session.workspace, chosen, task.signal);
  if (edits.length > 0) await apply(task, 'Pin images', edits);
  const left = unpinned.filter(({ image }) => !verified.some((one) => one.image === image));
  const missing = left.filter(({ verdict }) => verdict.tag?.state === 'missing');
  const others = left.filter((one) => !missing.includes(one)).map(({ verdict }) => verdict.tag?.current ?? verdict);
  const file = fileOf(task);
  const { root } = session.workspace.projectOf(file);
  const otherFiles = edits.filter((edit) => edit.file !== file).map((edit) => relativePath(root, edit.file));
  const sentences = [
    `Pinned ${pinned > 0 ? counted(pinned, 'image') : 'no image'}${otherFiles.length > 0 ? `, in ${listOf(otherFiles)}` : ''}.`,
    images.length + unchecked.length === 0 && 'This file has no images.',
    images.length > 0 && unpinned.length === 0 && 'Each already has a digest.',
    others.length > 0 && `Not verified, and so not pinned: ${summarize(others)}.`,
    ...missing.map(({ image }) => `${withoutDigest(image.use.text)} does not exist, so its old digest stays.`),
    chosen.length < verified.length && `You left ${counted(risky.length, 'image')} unpinned.`,
    ...declined.map(({ image, reason }) => `${image} was left alone: ${reason}.`),
    ...unchecked,
  ];
  return sentences.filter(Boolean).join(' ');
}
