import { distance } from 'fastest-levenshtein';

/** The known word that this one is a slip for, if there is one. Case is ignored, and a longer word may differ more. */
export function misspeltFor(word: string, known: readonly string[]): string | undefined {
  const limit = word.length < 6 ? 1 : word.length < 9 ? 2 : 3;
  const slips = known.map((other) => slipsBetween(word.toLowerCase(), other.toLowerCase()));
  const fewest = Math.min(...slips);
  return word.length > 2 && fewest <= limit ? known[slips.indexOf(fewest)] : undefined;
}

/** Two letters that have changed places are one slip. */
export function slipsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && Array.from(a).sort().join() === Array.from(b).sort().join() ? 1 : edits;
}

/** The end of a reason, without its question mark. */
export function didYouMean(name: string | undefined): string {
  return name ? `. Did you mean ${name}` : '';
}
