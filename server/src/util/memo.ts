import { getOrCompute } from './collections';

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
