import type { Finding } from '../findings/finding';
import { withoutDigest } from '../images/result';
import { bufferOf } from '../project/files/text';
import { findRule } from '../rules';
import { notRendered } from '../rules/not-rendered';
import { unreadable } from '../rules/unreadable';
import type { CheckedFile } from '../service/check-file';
import { allFindings, pinnable } from '../service/images';
import { groupBy } from '../util/collections';
import { type VerifiedFile, verifyFiles } from './images';
import { type Options, UsageError } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';
import { Writer } from './write';

export async function verify(paths: readonly string[], options: Options): Promise<number> {
  const { image: images = [] } = options;
  if (images.some((image) => !image.trim())) throw new UsageError('--image needs an image reference');
  const run = await Run.start(paths.length + images.length > 0 ? paths : ['.'], { ...options, images: true });
  if (images.length > 0) {
    run.addContent(run.loose, bufferOf(podOf(images)));
    run.requireValidConfigs();
    await run.render();
  }

  const results = new Results(run);
  const writer = options.pin ? new Writer(run) : undefined;
  let verified = await verifyFiles(run);
  const pinned = writer && (await pinAll(run, writer, verified));
  // A digest may satisfy one policy, or take the image out of another's pattern.
  if (pinned) verified = await verifyFiles(run);

  for (const { checked, verdicts } of verified) {
    const findings = allFindings(checked, verdicts).filter(concernsImages);
    results.notePolicies(checked, 'inForce');
    results.add(checked.file === run.loose ? withoutWorkloads(checked) : checked, verdicts, findings);
  }
  if (verified.every(({ verdicts }) => verdicts.size === 0)) run.warnings.add('There was no image to verify.');
  results.changes = writer && { files: writer.written, pinned };
  await print(results, writer && run.piped ? process.stderr : process.stdout);
  return writer?.exitCode(results) ?? results.exitCode;
}

/** Resolves to the number of images that were pinned. */
async function pinAll(run: Run, writer: Writer, files: readonly VerifiedFile[]): Promise<number> {
  const { pins } = await import('../service/fixes');
  const images = pinnable(
    files.flatMap(({ checked, verdicts }) => Array.from(verdicts, ([image, verdict]) => ({ checked, image, verdict }))),
  );
  const advise = (image: string, digest: string | undefined, reason: string): void => {
    run.warnings.add(
      `Could not be pinned in place, as ${reason}. Write it yourself: ${withoutDigest(image)}@${digest}`,
    );
  };

  let count = 0;
  // The images of charts and overlays may lead to the same files, so those are pinned together.
  const groups = groupBy(images, ({ checked, image }) => (image.via.length > 0 ? checked.project : checked));
  for (const group of groups.values()) {
    if (group[0].checked.file === run.loose) {
      for (const { image, verdict } of group) advise(image.use.text, verdict.digest, 'it is in no file');
      continue;
    }
    const { edits, pinned, declined } = await pins(run.workspace, group);
    if ((await writer.write(edits)) === undefined) count += pinned;
    for (const { image, digest, reason } of declined) advise(image, digest, reason);
  }
  for (const { image, verdict } of images) {
    if (verdict.pinWarning) run.warnings.add(`${image.use.text}: ${verdict.pinWarning}`);
  }
  await writer.finish();
  return count;
}

/** Pod Security is left to `check`, but what kept an image from being seen is not. */
function concernsImages({ rule }: Finding): boolean {
  const group = findRule(rule)?.group;
  return group === 'Images' || group === 'Policies' || rule === unreadable.id || rule === notRendered.id;
}

/** Policies judge pods, so loose images are put in one, with the nth image on line n. */
function podOf(images: readonly string[]): string {
  const containers = images.map((image, index) => JSON.stringify({ name: `image-${index + 1}`, image }));
  return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"images"},"spec":{"containers":[${containers.join(',\n')}]}}`;
}

function withoutWorkloads(checked: CheckedFile): CheckedFile {
  return { ...checked, report: { ...checked.report, workloads: [] } };
}
