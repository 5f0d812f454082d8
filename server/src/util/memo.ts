import { getOrCompute } from './collections';

/** Holds one result for as long as the inputs that it was computed from stay the same, compared by identity. */
export class Memo<T> {
  private last?: { readonly inputs: readonly unknown[]; readonly value: T };

  /** `compute` is given the result that it replaces. `isCurrent` is for a result that keeps track of further inputs by itself. */
  get(inputs: readonly unknown[], compute: (earlier: T | undefined) => T, isCurrent?: (value: T) => boolean): T {
    const { last } = this;
    if (last && sameItems(last.inputs, inputs) && (isCurrent?.(last.value) ?? true)) return last.value;
    const value = compute(last?.value);
    this.last = { inputs, value };
    return value;
  }
}

/** The same function, which keeps its result for each argument for as long as that argument lives. */
export function weakMemo<K extends object, V extends NonNullable<unknown>>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => getOrCompute(results, key, () => compute(key));
}

/** Computes its result at the first call, and keeps it. */
export function lazy<T>(compute: () => T): () => T {
  let known: { readonly value: T } | undefined;
  return () => (known ??= { value: compute() }).value;
}

export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
