import { createHash } from 'node:crypto';

/** In hexadecimal. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The same for equal data, in whichever order its keys were written. */
export function digestOfData(data: unknown): string {
  return sha256(sortedJson([data]));
}

export function sortedJson(data: unknown): string {
  const inOrder = (_: string, one: unknown): unknown =>
    typeof one === 'object' && one !== null && !Array.isArray(one)
      ? Object.fromEntries(Object.entries(one).sort(([a], [b]) => (a < b ? -1 : 1)))
      : one;
  return JSON.stringify(data, inOrder);
}
