// The findings of a run, as a baseline or an earlier commit is compared with them.
import type { Finding } from '../../findings/finding';
import type { CheckedFile } from '../../service/check-file';
import type { Found } from '../../service/gate/compare';
import { entryOf, keyOfSubject, partsOf, type FindingSubject, subjectOf } from '../../service/gate/entry';
import { allFindings } from '../../service/images';
import { getOrCompute, uniqueBy } from '../../util/collections';
import type { VerifiedFile } from '../images';
import { Positions } from '../positions';
import type { Run } from '../run';

export interface FoundInRun extends Found {
  readonly subject: FindingSubject;
}

/** Leaves out of a run's findings those that are not new. */
export interface Gate {
  sift(files: readonly VerifiedFile[]): ReadonlyMap<CheckedFile, readonly Finding[]>;
  /** Sentences for the summary. */
  describe(): string[];
}

export function foundIn(files: readonly VerifiedFile[], run: Run): FoundInRun[] {
  const names = new Map<string, string>();
  const nameOf = (file: string): string => getOrCompute(names, file, () => run.fromRepository(file));
  return files.flatMap(({ checked, verdicts }) => {
    const positions = new Positions(checked.text);
    return allFindings(checked, verdicts).map((finding) => {
      const describe = (one: Finding): FindingSubject =>
        subjectOf(one, nameOf(checked.file), positions.excerpt(one.span).text);
      const all = partsOf(finding).map((part) => ({
        part,
        entry: entryOf(part, describe(part), checked.text, nameOf),
      }));
      // A chart is judged as an install and as an upgrade.
      const parts = uniqueBy(all, ({ part, entry }) =>
        JSON.stringify([keyOfSubject(entry), entry.cluster, entry.via, entry.value, part.placement]),
      );
      return { checked, finding, subject: describe(finding), parts };
    });
  });
}
