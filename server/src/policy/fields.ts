// Aliases can make a small text into a vast tree. A policy is measured before anything recurses through it.
import type { Resource } from '../kubernetes/resource';
import { Unknown } from '../kubernetes/tristate';
import { weakMemo } from '../util/memo';
import { MAX_DEPTH } from '../yaml/node';
import type { Value } from '../yaml/value';

const MAX_FIELDS = 50_000;

/** A value and all below it. Nothing if they are too many, or too deep. */
export function fieldsOf(root: Value): Value[] | undefined {
  const fields = [root];
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    const start = fields.length;
    for (const { items, entries } of level) {
      if (depth > MAX_DEPTH || fields.length + items.length + entries.length > MAX_FIELDS) return undefined;
      for (const item of items) fields.push(item);
      for (const [, entry] of entries) fields.push(entry);
    }
    level = fields.slice(start);
  }
  return fields;
}

const isReadable = weakMemo((spec: Value) => fieldsOf(spec) !== undefined);

/** Why the policy cannot be read at all, if that is so. */
export function tooLarge({ value }: Resource): Unknown | undefined {
  const spec = value.get('spec');
  const why = `the policy has more than ${MAX_FIELDS} fields or ${MAX_DEPTH} levels once its aliases are expanded`;
  return isReadable(spec) ? undefined : new Unknown(why, spec);
}
