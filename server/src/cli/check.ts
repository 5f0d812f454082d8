import { whyUnwritable } from '../project/files/replace';
import { counted } from '../util/words';
import { EXIT, type Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';

/** Trying the fix parses each file three more times. On more text than this, the advice is not worth the wait. */
const MAX_TRIED_CHARACTERS = 250_000;
/** It also runs Helm again for each release. */
const MAX_TRIED_RELEASES = 10;

export async function check(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  const results = new Results(run);
  if (options.images) {
    const { verifyFiles } = await import('./images');
    for (const { checked, verdicts } of await verifyFiles(results)) results.add(checked, verdicts);
  } else {
    for await (const checked of run.checked()) results.add(checked);
  }
  if (results.baseline?.isRecording) results.baseline.write();
  const hasSummary = options.format !== 'json' && options.format !== 'sarif';
  await print(results, { advice: hasSummary ? await fixAdvice(results) : undefined });
  return results.baseline?.isRecording ? EXIT.clean : results.exitCode;
}

/** The fix is tried without being written, so that it is advised only where it works, and with its own count. */
async function fixAdvice({ run, fixable }: Results): Promise<string | undefined> {
  if (fixable.files.length === 0) return undefined;
  if (fixable.characters > MAX_TRIED_CHARACTERS || fixable.releases.size > MAX_TRIED_RELEASES)
    return 'Run "podmit fix --diff" to see which of these Podmit can fix.';
  const { bulkFixes } = await import('../service/fixes');
  // A file that was not asked about may have targets that `fix` would leave alone.
  const files = fixable.files.every((file) => run.files.has(file)) ? fixable.files : [...run.files];
  const fixes = await bulkFixes(run.workspace, { files, named: run.named, whyUnwritable });
  const { length } = fixes.flatMap(({ fixed }) => fixed);
  return length > 0 ? `Run "podmit fix" for the ${counted(length, 'workload')} that it can get admitted.` : undefined;
}
