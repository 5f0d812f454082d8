/** Whether the pattern covers the whole text. `*` is any run of characters, `/` included. */
export function matchesStars(pattern: string, text: string): boolean {
  return matches(pattern, text, undefined);
}

/** Kyverno's wildcards, where `?` is also any one character. */
export function matchesWildcard(pattern: string, text: string): boolean {
  return matches(pattern, text, '?');
}

/** Only the latest star is ever retried, so no pattern takes more than its length times the text's. */
function matches(pattern: string, text: string, anyOne: string | undefined): boolean {
  if (pattern === '*' || pattern === text) return true;
  let inPattern = 0;
  let inText = 0;
  let lastStar: { inPattern: number; inText: number } | undefined;
  while (inText < text.length) {
    const token = pattern[inPattern];
    if (token === '*') {
      inPattern++;
      lastStar = { inPattern, inText };
    } else if (token !== undefined && (token === anyOne || token === text[inText])) {
      inPattern++;
      inText++;
    } else if (lastStar) {
      // The star takes one more character, and matching starts again after it.
      lastStar.inText++;
      ({ inPattern, inText } = lastStar);
    } else {
      return false;
    }
  }
  return /^\**$/.test(pattern.slice(inPattern));
}
