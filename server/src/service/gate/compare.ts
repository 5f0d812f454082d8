// Tells the findings that are new from those that were there before.
import { mergeFindings } from '../../engine/report';
import { compareModes, type Finding } from '../../findings/finding';
import { groupBy } from '../../util/collections';
import { digestOfData } from '../../util/digest';
import type { CheckedFile } from '../check-file';
import { masked } from '../images';
import type { FindingEntry } from './entry';

/** A finding of a file, with an entry for each of its targets and clusters. */
export interface Found {
  readonly checked: CheckedFile;
  readonly finding: Finding;
  readonly parts: readonly { readonly part: Finding; readonly entry: FindingEntry }[];
}

export interface GateResult {
  /** Of each file, its findings as far as they are new. */
  readonly fresh: ReadonlyMap<CheckedFile, readonly Finding[]>;
  /** How many findings are not new anywhere. */
  readonly known: number;
  /** The earlier entries that no finding has used. */
  readonly unused: readonly FindingEntry[];
}

/** Equal for the same fault of the same object in a cluster, wherever it is written and whatever its mode or value. */
export function keyOfFault({ cluster, namespace, resource, rule, subject, cause }: FindingEntry): string {
  return JSON.stringify([cluster, namespace, resource, rule, subject, cause]);
}

/**
 * Each earlier entry stands for one finding with the same fault and value, in its own mode or a milder one. It goes to
 * one in its own place first. Only if `mayHaveMoved` does it go to one in another file or target.
 */
export function compare(
  earlier: readonly FindingEntry[],
  found: readonly Found[],
  mayHaveMoved: (entry: FindingEntry) => boolean = () => true,
): GateResult {
  const strictestFirst = (a: FindingEntry, b: FindingEntry): number => compareModes(a.mode, b.mode);
  const unused = new Set(earlier.toSorted(strictestFirst));
  const open = new Set(found.flatMap(({ parts }) => parts.map(({ entry }) => entry)).sort(strictestFirst));
  const pair = (candidates: Iterable<FindingEntry>, placeOf: (entry: FindingEntry) => string): void => {
    const keyOf = (entry: FindingEntry): string =>
      `${keyOfFault(entry)} ${digestOfData(entry.value)} ${placeOf(entry)}`;
    const byKey = groupBy(candidates, keyOf);
    for (const entry of open) {
      const same = byKey.get(keyOf(entry))?.find((one) => unused.has(one) && strictestFirst(one, entry) <= 0);
      if (same && unused.delete(same)) open.delete(entry);
    }
  };
  pair(unused, ({ path, via }) => `${path} ${via}`);
  pair([...unused].filter(mayHaveMoved), ({ path }) => path);
  pair([...unused].filter(mayHaveMoved), () => '');

  const narrowed = found.map(({ checked, finding, parts }) => {
    const fresh = parts.filter(({ entry }) => open.has(entry)).map(({ part }) => part);
    const findings = fresh.length === parts.length ? [finding] : masked(mergeFindings(fresh), checked.secrets);
    return { checked, findings };
  });
  const byFile = groupBy(narrowed, ({ checked }) => checked);
  return {
    fresh: new Map(Array.from(byFile, ([checked, own]) => [checked, own.flatMap(({ findings }) => findings)])),
    known: narrowed.filter(({ findings }) => findings.length === 0).length,
    unused: [...unused],
  };
}
