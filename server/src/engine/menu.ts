import type { Action } from './report';

/** A finding's own fix, and whether it overrules nobody. */
export type Offer = Action & { readonly safe?: boolean };

/**
 * "Make NAME restricted" leads only where it mends the finding. At most the first action is preferred, which is the one
 * that an editor's "auto fix" key applies.
 */
export function menuOf(whole: Action | undefined, own: readonly Offer[]): Action[] {
  const wholeFirst = whole !== undefined && own.some(({ safe }) => safe);
  const ordered = whole ? (wholeFirst ? [whole, ...own] : [...own, whole]) : own;
  const preferred = wholeFirst || own[0]?.safe === true;
  return ordered.map(({ title, edits }, index) => ({ title, edits, preferred: preferred && index === 0 }));
}
