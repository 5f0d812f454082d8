import { describeFetch } from '../service/fetch';
import { EXIT, type Options } from './options';
import { Run } from './run';
import { printLines } from './terminal';

export async function fetch(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.gather(paths.length > 0 ? paths : ['.'], { ...options, render: true });
  const outcomes = await run.fetch();
  printLines(describeFetch(outcomes), process.stdout);
  return outcomes.some(({ failure }) => failure !== undefined) ? EXIT.unchecked : EXIT.clean;
}
