import type { BulkFix } from '../fix/bulk';
import { bulkFixes } from '../service/fixes';
import { printDiff } from './diff';
import { offerLookUp, UserLookUps } from './image-users';
import type { Options } from './options';
import { print } from './output';
import { Results } from './result';
import { Run } from './run';
import { Writer } from './write';

export async function fix(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  run.requireListedPolicies();
  const writer = new Writer(run);
  const request = {
    files: [...run.files].sort(),
    named: run.named,
    runAsUser: options.runAsUser,
    whyUnwritable: (file: string) => writer.whyUnwritable(file),
  };
  let users = options.images ? new UserLookUps(run) : undefined;
  const attempt = (): Promise<BulkFix[]> => bulkFixes(run.workspace, { ...request, lookUpUsers: users?.lookUp });
  let fixes = await attempt();
  const risks = fixes.flatMap((part) => part.risks);
  const agreed = options.diff ? undefined : await offerLookUp(run, risks);
  if (agreed) {
    users = new UserLookUps(run, agreed);
    fixes = await attempt();
  }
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
  for await (const checked of run.checked()) results.add(users?.withFindings(checked) ?? checked);
  results.changes = {
    files: writer.written,
    fixed: outcomes.flatMap(({ fixed }) => fixed),
    skipped: outcomes.flatMap(({ skipped }) => skipped),
    risks: outcomes.flatMap((part) => part.risks),
  };
  // Standard output is taken when it carries the diff or the fixed text.
  await print(results, options.diff || run.piped ? process.stderr : process.stdout);
  return writer.exitCode(results);
}
