import { LRUCache } from 'lru-cache';

const MAX_ENTRIES = 1000;

/** The same compiler, which keeps its latest results by their text. `limits` may bound their total size too. */
export function compiledOnce<T extends object>(
  compile: (text: string) => T,
  limits?: { readonly maxSize: number; readonly sizeCalculation: (compiled: T) => number },
): (text: string) => T {
  const results = new LRUCache<string, T>({ max: MAX_ENTRIES, ...limits });
  return (written) => {
    const known = results.get(written);
    if (known) return known;
    // A piece of a text keeps the whole text in memory, and a copy does not.
    const text = structuredClone(written);
    const compiled = compile(text);
    results.set(text, compiled);
    return compiled;
  };
}
