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
  let [inPattern, inText, star, starText] = [0, 0, -1, 0];
  while (inText < text.length) {
    const token = pattern[inPattern];
    if (token === '*') [star, starText] = [inPattern++, inText];
    else if (token !== undefined && (token === anyOne || token === text[inText]))
      [inPattern, inText] = [inPattern + 1, inText + 1];
    else if (star >= 0) [inPattern, inText] = [star + 1, ++starText];
    else return false;
  }
  return /^\**$/.test(pattern.slice(inPattern));
}
