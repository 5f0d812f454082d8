import { pin } from '../../service/actions';
import { digestToPin } from '../../service/images';
import { counted } from '../../util/words';
import { apply, fileOf, type Task } from './task';
import { lookUpAll, verifiable } from './verify';

/** Pins the file's verified images. Given one of them, it pins that to the digest on show, and looks nothing up. */
export async function pinImages(task: Task): Promise<string | undefined> {
  const { editor, reviews } = task.session;
  const [file, only] = [fileOf(task), task.args[1]];
  if (only === undefined) await lookUpAll(task, [await verifiable(task, file)], 'when-stale');

  const review = await reviews.of(file);
  const unpinned = review.report.images.filter(({ use }) => !use.reference?.digest && (only ?? use.text) === use.text);
  let chosen = [...review.verdicts].filter(
    ([image, verdict]) => unpinned.includes(image) && digestToPin(image, verdict),
  );
  const warnings = chosen.flatMap(([{ use }, { pinWarning }]) => (pinWarning ? `${use.text}: ${pinWarning}` : []));
  if (warnings.length > 0) {
    const answer = await editor.ask([...new Set(warnings)].join(' '), { pin: 'Pin Anyway', skip: 'Leave Unpinned' });
    if (!answer) return undefined;
    if (answer === 'skip') chosen = chosen.filter(([, { pinWarning }]) => !pinWarning);
  }

  const edits = await pin(review, new Map(chosen));
  if (edits.length > 0) await apply(task, 'Pin images', edits);
  const unverified = unpinned.filter((image) => !digestToPin(image, review.verdicts.get(image))).length;
  const left = unverified > 0 ? ` Not verified, and so left alone: ${counted(unverified, 'image')}.` : '';
  return `Pinned ${counted(edits.flatMap(({ splices }) => splices).length, 'image')}.${left}`;
}
