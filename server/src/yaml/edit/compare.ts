// Compares an edited document with what the edit meant to do, without expanding aliases.
import { isDeepStrictEqual } from 'node:util';
import { dataOf, effectivePairs, MAX_DEPTH, resolve, type ListNode, type MapNode, type Node } from '../node';
import { novel, patched, type Patch } from './change';

/** Whether every change is there, and nothing else has changed. */
export function changedExactly(before: Node, after: Node, patch: Patch): boolean {
  return new Comparer().follows(before, after, patch);
}

class Comparer {
  private readonly known = new Map<Node, Map<Node, boolean>>();

  follows(from: Node | undefined, to: Node | undefined, patch: Patch | undefined): boolean {
    if (!patch || (patch.set === undefined && patch.children.size + patch.append.length === 0)) {
      return this.same(from, to, 0);
    }
    const before = from && resolve(from);
    const after = to && resolve(to);
    if (!after) return false;
    if (patch.set === undefined) {
      if (before?.type === 'map' && after.type === 'map') return this.mapFollows(before, after, patch);
      if (before?.type === 'list' && after.type === 'list') return this.listFollows(before, after, patch);
    }
    return isDeepStrictEqual(dataOf(after), patched(before && dataOf(before), patch));
  }

  private mapFollows(before: MapNode, after: MapNode, patch: Patch): boolean {
    const old = effectivePairs(before);
    const now = effectivePairs(after);
    const newNames = new Set([...patch.children.values()].map((child) => child.rename));
    const keys = new Set([...old.keys(), ...now.keys(), ...[...patch.children.keys()].map(String)]);
    return [...keys].every((key) => {
      const child = patch.children.get(key);
      if (child?.remove) return !now.has(key) || dataOf(now.get(key)?.value ?? after) === null;
      if (child?.rename && (now.has(key) || !now.has(child.rename))) return false;
      if (newNames.has(key)) return !old.has(key);
      return this.follows(old.get(key)?.value, now.get(child?.rename ?? key)?.value, child);
    });
  }

  private listFollows(before: ListNode, after: ListNode, patch: Patch): boolean {
    const kept = [...before.items.entries()].filter(([index]) => !patch.children.get(index)?.remove);
    const appended = patch.append.length > 0 ? novel(patch.append, before.items.map(dataOf)) : [];
    return (
      after.items.length === kept.length + appended.length &&
      isDeepStrictEqual(after.items.slice(kept.length).map(dataOf), appended) &&
      kept.every(([index, item], at) => this.follows(item, after.items[at], patch.children.get(index)))
    );
  }

  private same(left: Node | undefined, right: Node | undefined, depth: number): boolean {
    if (!left || !right || depth > 2 * MAX_DEPTH) return left === right;
    const a = resolve(left);
    const b = resolve(right);
    if (a.type === 'scalar' && b.type === 'scalar') return a.value === b.value;
    // Each answer is remembered, so that nested aliases take linear time and not exponential.
    const known = this.known.get(a) ?? new Map<Node, boolean>();
    const answer = known.get(b) ?? this.sameEntries(a, b, depth + 1);
    this.known.set(a, known.set(b, answer));
    return answer;
  }

  private sameEntries(a: Node, b: Node, depth: number): boolean {
    if (a.type === 'list' && b.type === 'list') {
      return a.items.length === b.items.length && a.items.every((item, at) => this.same(item, b.items[at], depth));
    }
    if (a.type !== 'map' || b.type !== 'map') return a.type === b.type;
    const old = effectivePairs(a);
    const now = effectivePairs(b);
    return old.size === now.size && [...old].every(([key, { value }]) => this.same(value, now.get(key)?.value, depth));
  }
}
