/** Such as "1 file", "2 classes" and "3 policies". */
export function counted(count: number, noun: string): string {
  return `${count} ${count === 1 ? noun : `${noun.replace(/(?<![aeiou])y$/, 'ie').replace(/s$/, 'se')}s`}`;
}

/** Such as "a, b, c and 4 more". */
export function listOf(items: readonly string[], most = 10): string {
  const more = items.length > most ? ` and ${items.length - most} more` : '';
  return items.slice(0, most).join(', ') + more;
}

/** The same with up to three items, but only as many as fit in so many characters. The first is always named. */
export function shortListOf(items: readonly string[], room: number): string {
  return listOf(items, [3, 2].find((most) => listOf(items, most).length <= room) ?? 1);
}

/** Such as "a, b or c". */
export function eitherOf(items: readonly string[]): string {
  return [items.slice(0, -1).join(', '), ...items.slice(-1)].filter(Boolean).join(' or ');
}

/** For a stored file that a later release has written. It has no full stop. */
export function describeNewerFormat(noun: string, found: number | undefined, known: number): string {
  return `This ${noun} has format version ${found}, and this Podmit reads none after version ${known}. Upgrade Podmit`;
}

/** For text in which `[text](target)` would become a link, and nothing can escape it. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}

/** Markdown that shows one line of text as it is. */
export function codeSpan(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  const padding = longest > 0 ? ' ' : '';
  return fence + padding + text + padding + fence;
}
