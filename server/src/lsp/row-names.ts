// Keeps the rows of the view short, and yet tells them apart.
import { groupBy } from '../util/collections';

/** A side bar of the usual width has room for this many characters and a verdict. */
const LONGEST_LABEL = 22;

/**
 * Shortens each long name by the words that most of the others have too. One that would then be like another loses its
 * middle instead or, if that does not help, stays whole.
 */
export function shortLabels(names: readonly string[]): string[] {
  const distinct = [...new Set(names)];
  const uses = groupBy(
    distinct.flatMap((name) => [...new Set(wordsOf(name))]),
    (word) => word,
  );
  const usesOf = (word: string): number => uses.get(word)?.length ?? 0;
  const ways = [(name: string): string => shortened(name, usesOf), withoutMiddle].map((cut) => ({
    cut,
    byLabel: groupBy(distinct, cut),
  }));
  return names.map((name) => ways.find(({ cut, byLabel }) => byLabel.get(cut(name))?.length === 1)?.cut(name) ?? name);
}

function withoutMiddle(name: string): string {
  const half = LONGEST_LABEL / 2;
  return name.length <= LONGEST_LABEL ? name : `${name.slice(0, half)}…${name.slice(1 - half)}`;
}

function wordsOf(name: string): string[] {
  return name.split(/[-/. ]/);
}

/** Of words that are equally common, the later ones go first. The last one that is left is cut if it must be. */
function shortened(name: string, usesOf: (word: string) => number): string {
  const words = wordsOf(name).map((word, index) => ({ word, index }));
  const commonFirst = words.toSorted((a, b) => usesOf(b.word) - usesOf(a.word) || b.index - a.index);
  // Words have the even places, and what parts them has the odd ones.
  const parts = name.split(/([-/. ])/);
  let label = name;
  for (const { index } of commonFirst.slice(0, -1)) {
    if (label.length <= LONGEST_LABEL) break;
    parts[2 * index] = '…';
    label = parts.join('').replaceAll(/[-/. ]?(?:…[-/. ]?)+/g, '…');
  }
  return label.length <= LONGEST_LABEL ? label : `${label.slice(0, LONGEST_LABEL - 1)}…`;
}

/** Of each path, the fewest steps that set it apart from the others. A path that is alone needs none. */
export function differingParts(paths: readonly string[]): string[] {
  const all = paths.map((one) => one.split('/').filter(Boolean));
  return all.map((steps) => {
    const needed: string[] = [];
    let rivals = all.filter((other) => other !== steps);
    for (const [index, step] of steps.entries()) {
      const remaining = rivals.filter((other) => other[index] === step);
      if (remaining.length < rivals.length) needed.push(step);
      rivals = remaining;
    }
    return needed.join('/').replace(/\.(?:ya?ml|json)$/, '');
  });
}
