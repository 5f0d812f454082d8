import { formatGithub } from './format/github';
import { formatJson } from './format/json';
import type { Changes, Results } from './result';
import { colorsFor } from './terminal';

export async function print(
  results: Results,
  changes?: Changes,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  const formats = {
    text: async () => (await import('./format/text')).formatText(results, changes, colorsFor(stream)),
    json: () => formatJson(results, changes),
    github: () => formatGithub(results, changes),
    sarif: async () => (await import('./format/sarif')).formatSarif(results),
  };
  stream.write(await formats[results.run.options.format]());
}
