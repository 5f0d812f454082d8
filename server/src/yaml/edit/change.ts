import { isDeepStrictEqual } from 'node:util';
import { isDataList, isDataMap, type Data } from '../node';
import type { Path } from '../value';

/**
 * What a fix means to do to the data. Maps that are missing on the way to a path are created. `append` adds only what
 * the list lacks, so that the users of one shared list can all ask for the same item.
 */
export type Change =
  | { readonly op: 'set'; readonly path: Path; readonly value: Data }
  | { readonly op: 'append'; readonly path: Path; readonly value: Data }
  | { readonly op: 'rename'; readonly path: Path; readonly to: string }
  | { readonly op: 'remove'; readonly path: Path };

/** Changes gathered by path, so that two of them never each create the same parent. */
export interface Patch {
  set?: Data;
  remove?: boolean;
  rename?: string;
  readonly append: Data[];
  readonly children: Map<string | number, Patch>;
}

export function toPatch(changes: readonly Change[]): Patch {
  const root = emptyPatch();
  for (const change of changes) {
    const patch = change.path.reduce(childPatch, root);
    if (change.op === 'set') patch.set = change.value;
    else if (change.op === 'append') patch.append.push(change.value);
    else if (change.op === 'rename') patch.rename = change.to;
    else patch.remove = true;
  }
  return root;
}

function emptyPatch(): Patch {
  return { append: [], children: new Map() };
}

function childPatch(parent: Patch, step: string | number): Patch {
  const child = parent.children.get(step) ?? emptyPatch();
  parent.children.set(step, child);
  return child;
}

export function novel(items: readonly Data[], present: readonly (Data | undefined)[]): Data[] {
  return items.filter((item) => !present.some((other) => isDeepStrictEqual(other, item)));
}

/** The data that a patch leaves. Removing and renaming are for the parent to do. */
export function patched(original: Data | undefined, patch: Patch): Data {
  const data = patch.set === undefined ? original : patch.set;
  if (patch.append.length === 0 && patch.children.size === 0) return data ?? null;
  if (isDataList(data) || patch.append.length > 0) {
    const kept = (isDataList(data) ? data : []).flatMap((item, index) => {
      const child = patch.children.get(index);
      return child?.remove ? [] : [child ? patched(item, child) : item];
    });
    return [...kept, ...novel(patch.append, kept)];
  }
  const entries = new Map(isDataMap(data) ? Object.entries(data) : []);
  for (const [step, child] of patch.children) {
    const value = patched(entries.get(String(step)), child);
    if (child.remove || child.rename) entries.delete(String(step));
    if (!child.remove) entries.set(child.rename ?? String(step), value);
  }
  return Object.fromEntries(entries);
}
