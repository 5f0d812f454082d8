// A baseline lists the findings that a project has accepted for now, so that only new ones fail the command.
import path from 'node:path';
import { type Finding, inFileOrder, isNote } from '../../findings/finding';
import { mayReplace } from '../../project/files/replace';
import { unreadable } from '../../rules/unreadable';
import type { CheckedFile } from '../../service/check-file';
import { compare } from '../../service/gate/compare';
import { type FindingEntry, keyOfSubject, type FindingSubject } from '../../service/gate/entry';
import { groupBy } from '../../util/collections';
import { digestOfData } from '../../util/digest';
import { maskData, maskValues, type Secrets } from '../../util/mask';
import { counted } from '../../util/words';
import type { VerifiedFile } from '../images';
import type { Run } from '../run';
import { type BaselineContents, type LooseEntry, readBaseline, writeBaseline } from './baseline-file';
import { type FoundInRun, foundIn, type Gate } from './found';
import { scopeOf } from './scope';

const VALUE_DIGITS = 12;

export class Baseline implements Gate {
  /** How many findings it has covered. */
  known = 0;
  /** How many of its entries this run would have found, if they still occurred. */
  stale = 0;
  /** How many entries were written again only because this run did not look for them. */
  private kept = 0;

  private constructor(
    private readonly run: Run,
    private readonly file: string,
    private readonly contents: BaselineContents,
    /** It covers every finding, and is then written anew. */
    readonly isRecording: boolean,
  ) {}

  /** Nothing unless a flag asks for one. Throws a `UsageError` for a file that is no baseline of a known version. */
  static of(run: Run): Baseline | undefined {
    const { baseline, writeBaseline: written } = run.options;
    const given = baseline ?? written;
    if (given === undefined) return undefined;
    const file = path.resolve(given);
    const isRecording = baseline === undefined;
    const isNew = isRecording && mayReplace(file, () => false);
    return new Baseline(run, file, isNew ? { entries: [], loose: [] } : readBaseline(file, given), isRecording);
  }

  get name(): string {
    return this.run.display(this.file);
  }

  /** Not knowing is never accepted through a baseline, so notes stay. */
  sift(files: readonly VerifiedFile[]): ReadonlyMap<CheckedFile, readonly Finding[]> {
    const all = foundIn(files, this.run);
    const notes = groupBy(
      all.filter(({ finding }) => isNote(finding)),
      ({ checked }) => checked,
    );
    const found = all.filter(({ finding }) => !isNote(finding)).map(asStored);
    const wasLookedFor = scopeOf(files, this.run);

    const loose = groupBy(this.contents.loose, keyOfSubject);
    const rest = found.filter((one) => !takeLoose(loose, one));
    const unusedLoose = [...loose.values()].flat();
    const { fresh, known, unused } = compare(this.contents.entries, rest, wasLookedFor);

    if (this.isRecording) {
      const secrets = new Map(files.map(({ checked }) => [this.run.fromRepository(checked.file), checked.secrets]));
      const keep = <T extends FindingSubject>(entries: readonly T[]): T[] =>
        entries.filter((entry) => !wasLookedFor(entry)).map((entry) => masked(entry, secrets.get(entry.path)));
      this.write(found, { entries: keep(unused), loose: keep(unusedLoose) });
    } else {
      this.known = known + found.length - rest.length;
      this.stale = [...unused, ...unusedLoose].filter(wasLookedFor).length;
    }
    const shownOf = (checked: CheckedFile): Finding[] => [
      ...(notes.get(checked) ?? []).map(({ finding }) => finding),
      ...(this.isRecording ? [] : (fresh.get(checked) ?? [])),
    ];
    return new Map(files.map(({ checked }) => [checked, inFileOrder(shownOf(checked))]));
  }

  describe(): string[] {
    const { name, known, stale, kept } = this;
    if (this.isRecording) {
      const rest = kept > 0 ? ` It keeps ${counted(kept, 'entry')} of what this run did not check or render.` : '';
      return [`Wrote ${counted(known, 'finding')} to the baseline ${name}.${rest}`];
    }
    const gone = stale > 0 ? ` No longer found: ${stale}. --write-baseline drops those.` : '';
    const advice = `The baseline has entries of format 1, which also pass a finding in another cluster or namespace, or with a worse value. Write it again with --write-baseline.`;
    return [
      `Left out ${counted(known, 'finding')} that the baseline ${name} lists.${gone}`,
      ...(this.contents.loose.length > 0 ? [advice] : []),
    ];
  }

  private write(found: readonly FoundInRun[], kept: BaselineContents): void {
    const entries = found.flatMap(({ parts }) => parts.map(({ entry }) => entry));
    writeBaseline(this.file, this.name, { entries: [...entries, ...kept.entries], loose: kept.loose });
    this.known = found.length;
    this.kept = kept.entries.length + kept.loose.length;
  }
}

/** An entry of format 1 is good for one finding, in all of its targets and clusters. It may be stored masked or not. */
function takeLoose(loose: ReadonlyMap<string, LooseEntry[]>, { subject, finding, checked }: FoundInRun): boolean {
  if (loose.size === 0) return false;
  return [subject, masked(subject, checked.secrets)].some((one) => {
    const same = loose.get(keyOfSubject(one)) ?? [];
    const index = same.findIndex(({ audit }) => !audit || finding.mode === 'audit');
    return index >= 0 && same.splice(index, 1).length > 0;
  });
}

/** The file is committed, so it gets no secret, and of a bad value only a digest. */
function asStored(found: FoundInRun): FoundInRun {
  const stored = (entry: FindingEntry): FindingEntry => {
    const { value, ...rest } = masked(entry, found.checked.secrets);
    return { ...rest, value: value === undefined ? undefined : digestOfData(value).slice(0, VALUE_DIGITS) };
  };
  return { ...found, parts: found.parts.map(({ part, entry }) => ({ part, entry: stored(entry) })) };
}

/** A line that could not be read may hold anything. */
function masked<T extends FindingSubject>(entry: T, secrets?: Secrets): T {
  const subject = entry.rule === unreadable.id ? maskValues(entry.subject) : entry.subject;
  return maskData({ ...entry, subject }, secrets);
}
