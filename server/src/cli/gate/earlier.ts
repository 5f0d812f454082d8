// Judges the files as they were at an earlier commit, and keeps of the result what a comparison needs.
import { type Finding, isNote } from '../../findings/finding';
import type { FindingEntry } from '../../service/gate/entry';
import type { EarlierEntry } from '../../service/gate/mended';
import { digestsOfWorkloads, inputsOfNote } from '../../service/gate/note-inputs';
import { verdictOfInputs } from '../../service/verdict';
import { uniqueBy } from '../../util/collections';
import type { Secrets } from '../../util/mask';
import { judgeFiles, type VerifiedFile } from '../images';
import { UsageError } from '../options';
import type { Run } from '../run';
import { foundIn } from './found';
import { targetsOf } from './scope';

export interface Earlier {
  readonly findings: readonly EarlierEntry[];
  /** Each has the digest of its inputs for a value. */
  readonly notes: readonly FindingEntry[];
  /** The names of the targets that were not rendered. */
  readonly unrendered: ReadonlySet<string>;
  /** The sentences on policies that could not be applied. */
  readonly missingPolicies: ReadonlySet<string>;
  /** A digest of each workload that those were missing for. */
  readonly workloads: ReadonlySet<string>;
  readonly secrets: Secrets;
  /** Why nothing could be judged. */
  readonly problem?: string;
}

/** The run's workspace must have been switched to that commit. */
export async function judgeEarlier(current: Run): Promise<Earlier> {
  try {
    const run = await current.again();
    return summarize(await judgeFiles(run), run);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // The change may be the very one that mends the config, or that adds the cluster.
    return { ...summarize([], current), problem: error.message.split('\n')[0] };
  }
}

function summarize(files: readonly VerifiedFile[], run: Run): Earlier {
  const parts = foundIn(files, run).flatMap(({ checked, parts: own }) => own.map((one) => ({ ...one, checked })));
  const isOfWorkload = (finding: Finding): boolean => (finding.image ?? finding).workload !== undefined;
  const missing = uniqueBy(files, ({ checked }) => checked.facts.map(({ environment }) => environment.id).join())
    .flatMap(({ checked }) => verdictOfInputs(checked, (file) => run.display(file)).unchecked)
    .filter(({ failsCommand }) => failsCommand);
  return {
    findings: parts
      .filter(({ part }) => !isNote(part))
      .map(({ part, entry }) => ({ ...entry, isOfWorkload: isOfWorkload(part) })),
    notes: parts
      .filter(({ part }) => isNote(part))
      .map(({ part, entry, checked }) => ({ ...entry, value: inputsOfNote(part, checked) })),
    unrendered: new Set(targetsOf(files, run).flatMap(({ name, isRendered }) => (isRendered ? [] : name))),
    missingPolicies: new Set(missing.map(({ reason }) => reason)),
    workloads: new Set(missing.length > 0 ? files.flatMap(({ checked }) => digestsOfWorkloads(checked)) : []),
    secrets: run.workspace.secrets,
  };
}
