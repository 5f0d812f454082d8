// `check --since`: judges an earlier commit first, and then reports only what is new.
import { describeVia, type Finding, isNote } from '../../findings/finding';
import { isInside } from '../../project/files/paths';
import { DISK } from '../../project/files/tree';
import type { CheckedFile } from '../../service/check-file';
import { compare, type Found } from '../../service/gate/compare';
import { type Mended, mendedAmong } from '../../service/gate/mended';
import { digestsOfWorkloads, inputsOfNote, isEdited } from '../../service/gate/note-inputs';
import { maskData } from '../../util/mask';
import { counted, listOf } from '../../util/words';
import type { VerifiedFile } from '../images';
import type { Run } from '../run';
import { findBase } from './base';
import { type Earlier, judgeEarlier } from './earlier';
import { foundIn, type Gate } from './found';
import { scopeOf } from './scope';

export class Since implements Gate {
  /** How many findings and notes were left out. */
  known = 0;
  mended: readonly Mended[] = [];
  /** The sentences on missing policies that held before too, where the change gives those nothing new to judge. */
  excused: ReadonlySet<string> = new Set();
  /** The targets whose findings are new only for all that is known, since they were not rendered before. */
  private newlyRendered: readonly string[] = [];

  private constructor(
    private readonly run: Run,
    readonly revision: string,
    readonly commit: string,
    private readonly changed: readonly string[],
    private readonly earlier: Earlier,
  ) {}

  /** It uses the run's own workspace, which afterwards renders and judges only what the change reaches. */
  static async judge(run: Run, revision: string): Promise<Since> {
    const { commit, checkout, kept } = findBase(run, revision);
    const { changed } = checkout;
    run.workspace.switchTo(checkout.tree, changed);
    const earlier = await judgeEarlier(run);
    run.workspace.switchTo(DISK, changed);
    const edited = changed.filter((one) => checkout.hasEdited(one) || !kept.some((file) => isInside(one, file)));
    return new Since(run, revision, commit, edited, earlier);
  }

  sift(files: readonly VerifiedFile[]): ReadonlyMap<CheckedFile, readonly Finding[]> {
    const { earlier, run } = this;
    const found = foundIn(files, run).map((one) => (isNote(one.finding) ? this.withInputs(one) : one));
    const { fresh, known, unused } = compare([...earlier.findings, ...earlier.notes], found);
    this.known = known;

    const isUnused = new Set(unused);
    const gone = earlier.findings.filter((entry) => isUnused.has(entry)).filter(scopeOf(files, run));
    const byPath = new Map(files.map(({ checked }) => [run.fromRepository(checked.file), checked]));
    this.mended = maskData(mendedAmong(gone, found, byPath), [...earlier.secrets, ...run.workspace.secrets]);

    const vias = [...fresh.values()].flat().flatMap((finding) => (isNote(finding) ? [] : finding.via));
    const names = new Set(vias.map((via) => describeVia(via, (file) => run.fromRepository(file))));
    this.newlyRendered = [...names].filter((name) => earlier.unrendered.has(name));

    const isAsBefore = ({ checked }: VerifiedFile): boolean =>
      digestsOfWorkloads(checked).every((digest) => earlier.workloads.has(digest));
    if (earlier.missingPolicies.size > 0 && files.every(isAsBefore)) this.excused = earlier.missingPolicies;
    return fresh;
  }

  describe(): string[] {
    const { known, newlyRendered, run } = this;
    const { problem, secrets } = this.earlier;
    const base = `${this.revision} (${this.commit.slice(0, 7)})`;
    const cure = run.options.fetch ? '' : ' --fetch also gets what the earlier commit names.';
    const sentences = [
      problem === undefined
        ? `Compared with ${base}${known > 0 ? `, and left out ${counted(known, 'finding')} that it has too` : ''}.`
        : `All findings count as new, because ${base} could not be checked: ${problem}`,
      newlyRendered.length > 0 &&
        `Not rendered at ${base}, so all their findings count as new: ${listOf(newlyRendered)}.${cure}`,
    ];
    return maskData(
      sentences.filter((sentence) => sentence !== false),
      secrets,
    );
  }

  /** What a note depends on takes the place of a bad value. */
  private withInputs(found: Found): Found {
    const { checked, parts } = found;
    const valueOf = (note: Finding): string =>
      isEdited(note, checked, this.changed) ? 'edited' : inputsOfNote(note, checked);
    return { ...found, parts: parts.map(({ part, entry }) => ({ part, entry: { ...entry, value: valueOf(part) } })) };
  }
}
