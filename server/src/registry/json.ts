import * as v from 'valibot';
import { attempt } from '../util/attempt';

/** Returns nothing for a text that is not JSON of this shape. */
export function parseJson<S extends v.GenericSchema>(
  schema: S,
  text: Uint8Array | string,
): v.InferOutput<S> | undefined {
  const json = typeof text === 'string' ? text : new TextDecoder().decode(text);
  return attempt(() => v.parse(schema, JSON.parse(json)))?.value;
}
