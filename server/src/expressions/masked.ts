// A cluster snapshot masks what may be secret. Whatever depends on such a text is unknown.
import { Unknown } from '../kubernetes/tristate';
import { isMasked } from '../util/mask';
import type { Value } from '../yaml/value';

/** A message decides nothing, and an entry of a context or a CEL expression matters only if it is read. */
const JUDGED_ELSEWHERE = new Set(['message', 'context', 'cel']);

export const LEFT_OUT = 'the snapshot leaves out a part that may be secret';

/** Set if a text at or below the field is masked. */
export function maskedIn(field: Value): Unknown | undefined {
  if (isMasked(field.string ?? '') || field.keys.some(isMasked)) return new Unknown(LEFT_OUT, field);
  const below = field.entries.flatMap(([key, child]) => (JUDGED_ELSEWHERE.has(key) && isOwnKey(child) ? [] : [child]));
  for (const child of [...field.items, ...below]) {
    const unknown = maskedIn(child);
    if (unknown) return unknown;
  }
  return undefined;
}

/** In a pattern or a patch, such a key is the pod's and not the policy's. */
function isOwnKey({ path }: Value): boolean {
  return !path.some((step) => step === 'pattern' || step === 'anyPattern' || step === 'patchStrategicMerge');
}

/** The field, unless it is masked. Throws an `Unknown` then. */
export function unmasked(field: Value): Value {
  const unknown = maskedIn(field);
  if (unknown) throw unknown;
  return field;
}
