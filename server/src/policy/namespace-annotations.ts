// A Namespace's annotations as CEL reads them. A snapshot has only those that it looked for.
import { LEFT_OUT } from '../expressions/masked';
import { ASSIGNED_PREFIX, type Namespace } from '../kubernetes/namespace';
import { Unknown } from '../kubernetes/tristate';
import { isMasked } from '../util/mask';

/** Where a snapshot has the Namespace, reading a key that it did not look for throws an `Unknown`. So does listing them. */
export function annotationsOf(namespace: Namespace | undefined): ReadonlyMap<string, string> {
  const known = new Map(Array.from(namespace?.annotations ?? [], ([key, { value }]) => [key, value]));
  const { name, onlyAnnotations } = namespace ?? {};
  if (!onlyAnnotations) return known;

  const lacks = (what: string): never => {
    throw new Unknown(`the snapshot did not record ${what} of the Namespace ${name}`);
  };
  const get = (key: string): string | undefined => {
    const value = known.get(key);
    if (isMasked(value ?? '')) throw new Unknown(LEFT_OUT);
    const wasLookedFor = onlyAnnotations.includes(key) || key.startsWith(ASSIGNED_PREFIX);
    return value ?? (wasLookedFor ? undefined : lacks(`the annotation ${key}`));
  };
  const all = (): never => lacks('all the annotations');
  // The library takes no subclass of Map. It learns the type of a map from its first entry, so `entries` stays.
  return Object.defineProperties(new Map(known), {
    get: { value: get },
    has: { value: (key: string) => get(key) !== undefined },
    size: { get: all },
    keys: { value: all },
    values: { value: all },
    [Symbol.iterator]: { value: all },
  });
}
