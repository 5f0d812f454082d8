/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The value under a key, which is computed and stored if there is none yet. */
export function getOrCompute<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: NonNullable<V>): unknown },
  key: K,
  compute: () => NonNullable<V>,
): NonNullable<V> {
  const known = map.get(key);
  if (known !== undefined && known !== null) return known;
  const value = compute();
  map.set(key, value);
  return value;
}

/** The first item with each key, in order. */
export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => unknown): T[] {
  const firsts = new Map<unknown, T>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

/** The items whose key an earlier one has too. An item without a key repeats nothing. */
export function repeated<T>(items: readonly T[], keyOf: (item: T) => string | undefined): T[] {
  if (items.length < 2) return [];
  const seen = new Set<string>();
  return items.filter((item) => {
    const key = keyOf(item);
    return key !== undefined && key !== '' && seen.size === seen.add(key).size;
  });
}

/** Gives an object a field of any name. An assignment to `__proto__` would replace its prototype. */
export function setOwn<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function isDefined<T>(value: T | undefined): value is T {
  return value !== undefined;
}
