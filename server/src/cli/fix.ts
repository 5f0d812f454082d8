import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { FileEdit } from '../engine/report';
import { harden } from '../service/actions';
import { applySplices } from '../yaml/span';
import { EXIT } from './exit';
import type { Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';
import { colorsFor, printable } from './terminal';
import { write } from './write';

export async function fix(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  const parts = await harden(run.workspace, [...run.files].sort(), { named: run.named });
  const edits = parts.flatMap((part) => part.edits);
  if (options.diff) process.stdout.write(edits.map((edit) => formatDiff(run.display(edit.file), edit)).join(''));
  const written = new Set(await write(run, edits));

  const results = new Results(run);
  for await (const checked of run.checked()) results.add(checked);
  const changes = {
    fixed: parts.filter((part) => part.edits.every((edit) => written.has(edit))).flatMap((part) => part.fixed),
    files: [...written].map(({ file }) => run.display(file)),
    setsNonRoot: [...written].some(({ splices }) => splices.some(({ text }) => text.includes('runAsNonRoot'))),
    dryRun: options.diff,
  };
  // Standard output is taken when it carries the diff or the fixed text.
  await print(results, changes, options.diff || run.piped ? process.stderr : process.stdout);
  return written.size < edits.length && results.exitCode !== EXIT.blocked ? EXIT.usage : results.exitCode;
}

/** A unified diff that `git apply` takes. */
function formatDiff(name: string, { text, splices }: FileEdit): string {
  const after = applySplices(text, splices);
  const patch = createTwoFilesPatch(`a/${name}`, `b/${name}`, text, after, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
  const { green, red, cyan, isColorSupported } = colorsFor(process.stdout);
  if (!isColorSupported) return patch;
  const paint = (line: string): string =>
    line.startsWith('+') ? green(line) : line.startsWith('-') ? red(line) : line.startsWith('@') ? cyan(line) : line;
  return patch.split('\n').map(printable).map(paint).join('\n');
}
