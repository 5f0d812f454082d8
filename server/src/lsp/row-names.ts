// Keeps the rows of the view short, and yet tells them apart.
import { groupBy } from '../util/collections';

/** A side bar of the usual width has room for this many characters and a verdict. */
const LONGEST_LABEL = 22;

/** Cuts each long name where that leaves it unlike the others. One that cannot be cut so stays whole. */
export function shortLabels(names: readonly string[]): string[] {
  const distinct = [...new Set(names)];
  const kept = LONGEST_LABEL - 1;
  const cuts = [11, 6, 15, 0, kept].map((head) => {
    const cut = (name: string): string => `${name.slice(0, head)}…${name.slice(name.length - kept + head)}`;
    return { cut, byLabel: groupBy(distinct, cut) };
  });
  return names.map((name) => {
    if (name.length <= LONGEST_LABEL) return name;
    return cuts.find(({ cut, byLabel }) => byLabel.get(cut(name))?.length === 1)?.cut(name) ?? name;
  });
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
