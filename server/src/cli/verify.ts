import path from 'node:path';
import type { Finding } from '../engine/report';
import { findRule } from '../rules';
import { notRendered } from '../rules/not-rendered';
import { unreadable } from '../rules/unreadable';
import { pin } from '../service/actions';
import type { Verdicts } from '../service/images';
import type { Checked } from '../service/workspace';
import { EXIT, UsageError } from './exit';
import type { Options } from './options';
import { print } from './output';
import { Results, type Changes } from './result';
import { Run } from './run';
import { Verifier } from './verifier';
import { write } from './write';

export async function verify(paths: readonly string[], options: Options): Promise<number> {
  const { image: images = [] } = options;
  const run = await Run.start(paths.length + images.length > 0 ? paths : ['.'], options);
  const arguments_ = path.join(run.cwd, '--image');
  if (images.length > 0) {
    if (images.some((image) => !image.trim())) throw new UsageError('--image needs an image reference');
    run.addText(arguments_, podOf(images));
    run.requireValidConfigs();
  }

  const results = new Results(run, concernsImages);
  const verifier = new Verifier(results);
  let verified = await verifier.verifyFiles();
  let changes: Changes | undefined;
  let failed = false;
  if (options.pin) {
    const pinnable = verified.filter(([{ file }]) => file !== arguments_);
    const edits = (await Promise.all(pinnable.map(([checked, verdicts]) => pin(checked, verdicts)))).flat();
    const written = await write(run, edits);
    failed = written.length < edits.length;
    changes = {
      pinned: written.flatMap(({ splices }) => splices).length,
      files: written.map(({ file }) => run.display(file)),
    };
    // A digest may satisfy one policy, or take the image out of another's pattern.
    for (const warning of verified.flatMap(([, verdicts]) => pinWarnings(verdicts))) run.warnings.add(warning);
    if (written.length > 0) verified = await verifier.verifyFiles();
  }

  for (const [checked, verdicts] of verified)
    results.add(checked.file === arguments_ ? withoutWorkloads(checked) : checked, verdicts);
  await print(results, changes, options.pin && run.piped ? process.stderr : process.stdout);
  return failed && results.exitCode !== EXIT.blocked ? EXIT.usage : results.exitCode;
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

function pinWarnings(verdicts: Verdicts): string[] {
  return [...verdicts].flatMap(([{ use }, { pinWarning }]) => (pinWarning ? `${use.text}: ${pinWarning}` : []));
}
