import { createHash } from 'node:crypto';

/** Gives each text a hash, and tells equal ones apart by counting them. */
export function fingerprinter(): (text: string) => string {
  const occurrences = new Map<string, number>();
  return (text) => {
    const hash = createHash('sha256').update(text).digest('hex').slice(0, 32);
    const occurrence = (occurrences.get(hash) ?? 0) + 1;
    occurrences.set(hash, occurrence);
    return `${hash}:${occurrence}`;
  };
}
