import { formatConcise } from './format/concise';
import { formatGithub } from './format/github';
import { formatJson } from './format/json';
import { summaryLines } from './format/summary';
import type { Results } from './result';
import { type OutputStream, printLines, printText, styleFor, write } from './terminal';

export async function print(results: Results, stream: OutputStream = process.stdout): Promise<void> {
  const formats = {
    text: async () => (await import('./format/text')).formatText(results, styleFor(stream)),
    concise: () => formatConcise(results),
    json: () => formatJson(results),
    github: () => formatGithub(results),
    gitlab: async () => (await import('./format/gitlab')).formatGitlab(results),
    markdown: async () => (await import('./format/markdown')).formatMarkdown(results),
    sarif: async () => (await import('./format/sarif')).formatSarif(results),
  };
  const { format } = results.run.options;
  // GitHub's format is made of workflow commands.
  (format === 'github' ? write : printText)(await formats[format](), stream);
  // These have no place for the summary, which says what went unchecked.
  if (format === 'concise' || format === 'gitlab') printLines(summaryLines(results), process.stderr);
}
