import { EXIT, type Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';

/** Only a trial shows that a fix works, and `check` makes none. So this promises nothing. */
const FIX_ADVICE = 'Run "podmit fix --diff" to see which of these Podmit can fix.';

export async function check(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  if (options.writeBaseline !== undefined) run.requireListedPolicies();
  const results = new Results(run);
  if (options.images) {
    const { verifyFiles } = await import('./images');
    for (const { checked, verdicts } of await verifyFiles(results)) results.add(checked, verdicts);
  } else {
    await results.addEveryFile();
  }
  if (results.baseline?.isRecording) results.baseline.write();
  await print(results, { advice: results.mayBeFixable ? FIX_ADVICE : undefined });
  // A verdict without a policy that the user asked for must not look complete.
  run.requireListedPolicies();
  return results.baseline?.isRecording ? EXIT.clean : results.exitCode;
}
