import { sha256 } from '../../util/digest';

/** Gives each text a hash, and tells equal ones apart by counting them. */
export function fingerprinter(): (text: string) => string {
  const occurrences = new Map<string, number>();
  return (text) => {
    const hash = sha256(text).slice(0, 32);
    const occurrence = (occurrences.get(hash) ?? 0) + 1;
    occurrences.set(hash, occurrence);
    return `${hash}:${occurrence}`;
  };
}
