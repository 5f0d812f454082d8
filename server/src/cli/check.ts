import type { Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';

export async function check(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  const results = new Results(run);
  if (options.images) {
    const { Verifier } = await import('./verifier');
    for (const [checked, verdicts] of await new Verifier(results).verifyFiles()) results.add(checked, verdicts);
  } else {
    for await (const checked of run.checked()) results.add(checked);
  }
  await print(results);
  return results.exitCode;
}
