import type { BulkFix } from '../fix/bulk';
import { bulkFixes } from '../service/fixes';
import { printDiff } from './diff';
import type { Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';
import { Writer } from './write';

export async function fix(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  run.requireListedPolicies();
  const writer = new Writer(run);
  const fixes = await bulkFixes(run.workspace, {
    files: [...run.files].sort(),
    named: run.named,
    runAsUser: options.runAsUser,
    whyUnwritable: (file) => writer.whyUnwritable(file),
  });
  if (options.diff)
    printDiff(
      run,
      fixes.flatMap(({ edits }) => edits),
    );

  const outcomes: BulkFix[] = [];
  for (const part of fixes) {
    const reason = await writer.write(part.edits);
    const unwritten = reason === undefined ? [] : part.fixed.map((workload) => ({ ...workload, reason }));
    outcomes.push(
      reason === undefined ? part : { edits: [], fixed: [], risks: [], skipped: [...part.skipped, ...unwritten] },
    );
  }
  await writer.finish();

  const results = new Results(run);
  await results.addEveryFile();
  const changes = {
    files: writer.written,
    fixed: outcomes.flatMap(({ fixed }) => fixed),
    skipped: outcomes.flatMap(({ skipped }) => skipped),
    risks: outcomes.flatMap(({ risks }) => risks),
  };
  // Standard output is taken when it carries the diff or the fixed text.
  await print(results, { changes }, options.diff || run.piped ? process.stderr : process.stdout);
  return writer.exitCode(results);
}
