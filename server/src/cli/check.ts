import { Baseline } from './gate/baseline';
import { Since } from './gate/since';
import { judgeFiles } from './images';
import { EXIT, type Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';

export async function check(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.gather(paths.length > 0 ? paths : ['.'], options);
  const baseline = Baseline.of(run);
  const since = options.since === undefined ? undefined : await Since.judge(run, options.since);
  await run.prepare();
  if (baseline?.isRecording) run.requireListedPolicies();

  const results = new Results(run, { baseline, since });
  const gate = baseline ?? since;
  if (gate || options.images) {
    const files = await judgeFiles(run);
    const fresh = gate?.sift(files);
    for (const { checked, verdicts } of files) {
      if (options.images) results.notePolicies(checked, 'inForce');
      results.add(checked, verdicts, fresh && (fresh.get(checked) ?? []));
    }
  } else {
    await results.addEveryFile();
  }
  await print(results);
  // A verdict without a policy that the user asked for must not look complete.
  run.requireListedPolicies();
  return baseline?.isRecording ? EXIT.clean : results.exitCode;
}
