// Helm's patterns are Go's, which take linear time. The schema library runs JavaScript's, which a chart could make run for
// hours. So each pattern gives way to a list of those texts in the values that Go's would match.
import { encodePointer, type Schema } from '@cfworker/json-schema';
import { regExpTest } from '../../expressions/regexp';
import { lazy } from '../../util/memo';
import type { DataMap } from '../../yaml/node';

/** JavaScript limits the size of a pattern, so a longer text is known by this much of its start, and its length. */
const MAX_SPELLED = 1000;

/** Changes the schema. Gives what turns a location in it back into the one that was written. */
export function replacePatterns(schema: Schema, values: DataMap): (location: string) => string {
  const entries = objectsIn(values).flatMap((object) => Object.entries(object));
  const keys = [...new Set(entries.map(([key]) => key))];
  const texts = [...new Set([...keys, ...entries.map(([, value]) => value).filter((one) => typeof one === 'string')])];
  const written = new Map<string, string>();

  for (const part of objectsIn(schema)) {
    const { pattern, patternProperties } = part;
    // Most patterns of a schema are never reached, and the library makes a text of one only when it is.
    if (typeof pattern === 'string') part['pattern'] = { toString: lazy(() => listOfMatches(pattern, texts)) };
    if (typeof patternProperties !== 'object' || patternProperties === null) continue;
    const replaced = Object.entries(patternProperties).map(([original, below]: [string, unknown]) => {
      // The empty group keeps apart two patterns that match the same keys.
      const list = `(?<p${written.size}>)${listOfMatches(original, keys)}`;
      written.set(encodePointer(list), encodePointer(original));
      return [list, below] as const;
    });
    part['patternProperties'] = Object.fromEntries(replaced);
  }
  return (location) => location.replace(/[^/]+/g, (step) => written.get(step) ?? step);
}

/** The data itself and all the maps and lists in it. */
function objectsIn(data: unknown): Record<string, unknown>[] {
  if (typeof data !== 'object' || data === null) return [];
  return [data as Record<string, unknown>, ...Object.values(data).flatMap(objectsIn)];
}

function listOfMatches(pattern: string, texts: readonly string[]): string {
  const literals = texts.filter(regExpTest(pattern)).map((text) => {
    const characters = Array.from(text);
    const start = characters.splice(0, MAX_SPELLED).join('');
    return `${start.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}[^]{${characters.length}}`;
  });
  return `^(?:${literals.join('|') || '[]'})$`;
}
