import * as v from 'valibot';

/** Returns nothing for a text that is not JSON of this shape. */
export function parseJson<S extends v.GenericSchema>(
  schema: S,
  text: Uint8Array | string,
): v.InferOutput<S> | undefined {
  try {
    return v.parse(schema, JSON.parse(typeof text === 'string' ? text : new TextDecoder().decode(text)));
  } catch {
    return undefined;
  }
}
