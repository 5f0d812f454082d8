import type { Finding } from '../engine/report';
import { findRule } from '../rules';
import { notRendered } from '../rules/not-rendered';
import { unreadable } from '../rules/unreadable';
import { pin } from '../service/actions';
import { digestToPin } from '../service/images';
import type { Checked } from '../service/workspace';
import { EXIT, UsageError } from './exit';
import type { Options } from './options';
import { print } from './output';
import { Results, type Changes } from './result';
import { Run } from './run';
import { Verifier, type VerifiedFile } from './verifier';
import { write } from './write';

export async function verify(paths: readonly string[], options: Options): Promise<number> {
  const { image: images = [] } = options;
  if (images.some((image) => !image.trim())) throw new UsageError('--image needs an image reference');
  const run = await Run.start(paths.length + images.length > 0 ? paths : ['.'], options);
  if (images.length > 0) {
    run.addText(run.loose, podOf(images));
    run.requireValidConfigs();
  }

  const results = new Results(run, concernsImages);
  const verifier = new Verifier(results);
  const found = await verifier.verifyFiles();
  const { verified, changes, failed }: Outcome = options.pin ? await pinAll(run, verifier, found) : { verified: found };

  for (const [checked, verdicts] of verified) {
    results.add(checked.file === run.loose ? withoutWorkloads(checked) : checked, verdicts);
  }
  if (verified.every(([, verdicts]) => verdicts.size === 0)) run.warnings.add('There was no image to verify.');
  await print(results, changes, options.pin && run.piped ? process.stderr : process.stdout);
  return failed && results.exitCode !== EXIT.blocked ? EXIT.usage : results.exitCode;
}

interface Outcome {
  readonly verified: readonly VerifiedFile[];
  readonly changes?: Changes;
  /** A file could not be written. */
  readonly failed?: boolean;
}

async function pinAll(run: Run, verifier: Verifier, before: readonly VerifiedFile[]): Promise<Outcome> {
  const pinnable = before.filter(([{ file }]) => file !== run.loose);
  const edits = (await Promise.all(pinnable.map(([checked, verdicts]) => pin(checked, verdicts)))).flat();
  const written = await write(run, edits);
  // A digest may satisfy one policy, or take the image out of another's pattern.
  const verified = written.length > 0 ? await verifier.verifyFiles() : before;

  for (const { text, pinWarning } of awaitingPin(before)) if (pinWarning) run.warnings.add(`${text}: ${pinWarning}`);
  for (const { text, digest } of awaitingPin(verified)) {
    run.warnings.add(`Could not be pinned in place, so write it yourself: ${text}@${digest}`);
  }
  const changes = {
    pinned: written.flatMap(({ splices }) => splices).length,
    files: written.map(({ file }) => run.display(file)),
  };
  return { verified, changes, failed: written.length < edits.length };
}

/** The images that were verified, and are still named by their tag alone. */
function awaitingPin(files: readonly VerifiedFile[]): { text: string; digest: string; pinWarning?: string }[] {
  return files
    .flatMap(([, verdicts]) => [...verdicts])
    .flatMap(([image, verdict]) => {
      const digest = digestToPin(image, verdict);
      return digest ? { text: image.use.text, digest, pinWarning: verdict.pinWarning } : [];
    });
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

function withoutWorkloads(checked: Checked): Checked {
  return { ...checked, report: { ...checked.report, workloads: [] } };
}
