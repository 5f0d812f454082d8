import { formatGithub } from './format/github';
import { formatJson } from './format/json';
import type { Closing, Results } from './result';
import { colorsFor } from './terminal';

export async function print(
  results: Results,
  closing: Closing,
  stream: NodeJS.WriteStream = process.stdout,
): Promise<void> {
  const formats = {
    text: async () => (await import('./format/text')).formatText(results, closing, colorsFor(stream)),
    json: () => formatJson(results, closing.changes),
    github: () => formatGithub(results, closing),
    sarif: async () => (await import('./format/sarif')).formatSarif(results),
  };
  stream.write(await formats[results.run.options.format]());
}
