/**
 * Adds fields that are computed when an expression first reads them. One that needs the cluster can then throw a doubt
 * without spoiling the expressions that never ask for it.
 */
export function withLazy<T extends object>(target: T, fields: Iterable<readonly [string, () => unknown]>): T {
  for (const [name, compute] of fields) {
    let known: { readonly value: unknown } | undefined;
    Object.defineProperty(target, name, { configurable: true, get: () => (known ??= { value: compute() }).value });
  }
  return target;
}
