import type { WorkloadName } from '../findings/fix';
import { whyUnwritable } from '../project/files/replace';
import { bulkFixes } from '../service/fixes';
import { blockersOf, joinStandings, standingOf, type FileStanding, type ProjectStanding } from '../service/standing';
import { formatNamespacesJson, formatNamespacesText, type OutlookOf } from './format/namespaces';
import { UserLookUps } from './image-users';
import { EXIT, type Options } from './options';
import { Positions } from './positions';
import { Results } from './result';
import { Run } from './run';
import { printText } from './terminal';

/** It reports and does not judge, so a namespace that is not ready leaves the exit code at 0. */
export async function namespaces(paths: readonly string[], options: Options): Promise<number> {
  const run = await Run.start(paths.length > 0 ? paths : ['.'], options);
  run.requireListedPolicies();
  const results = new Results(run);
  const files: FileStanding[] = [];
  for await (const checked of run.checked()) {
    results.add(checked);
    const positions = new Positions(checked.text);
    files.push(standingOf(checked, (offset) => positions.of({ start: offset, end: offset }).line));
  }
  const standing = joinStandings(files);
  const outlookOf = await tryFix(run, standing);
  const format = options.format === 'json' ? formatNamespacesJson : formatNamespacesText;
  printText(format(standing, outlookOf, run), process.stdout);
  return results.isIncomplete ? EXIT.unchecked : EXIT.clean;
}

/** Tries `podmit fix --level restricted` without writing it, so that it is advised only where it works. */
async function tryFix(run: Run, standing: ProjectStanding): Promise<OutlookOf> {
  const blockers = standing.namespaces.flatMap(blockersOf);
  const lookUpUsers = run.options.images ? new UserLookUps(run).lookUp : undefined;
  const request = { files: [...run.files], named: run.named, level: 'restricted', whyUnwritable, lookUpUsers } as const;
  const fixes = blockers.length > 0 ? await bulkFixes(run.workspace, request) : [];
  const keyOf = ({ kind, name, namespace, file, via }: WorkloadName): string =>
    JSON.stringify([kind, name, namespace, file, via]);
  const fixed = new Map(fixes.flatMap((fix) => fix.fixed).map((one) => [keyOf(one), one.imagesAtRisk]));
  const reasons = new Map(fixes.flatMap(({ skipped }) => skipped).map((one) => [keyOf(one), one.reason]));
  return (workload) => {
    const key = keyOf(workload);
    const imagesAtRisk = fixed.get(key);
    if (imagesAtRisk) return { imagesAtRisk };
    return { imagesAtRisk: [], whyLeft: reasons.get(key) ?? 'a comment ignores its findings, or they are elsewhere' };
  };
}
