// Takes secrets out of text that is about to be shown or stored.

/** What stands in the place of a secret. */
export const MASK = '***';

/** Texts that came from a Secret, each `folded`. */
export type Secrets = readonly string[];

/** After `scheme://`, up to the last `@` of the authority. A password that was not escaped may hold a slash too. */
const LOGIN = /(?<=:\/\/)(?:[^\s/:@"<>[]{0,256}:(?!\d+\/)[^\s"<>@]{1,2048}@)?(?:[^\s/?#"<>]{0,2048}@)?/g;
/** Git, proxies and database drivers take `user:password@host` with no scheme. An image's `name:tag@sha256:` is not that. */
const BARE_LOGIN = /(?<![^\s"'`(=,[])[\w.%+-]{1,256}:(?!\/\/)[^\s/"'<>]{1,2048}@(?=[\w-]+[.:/(])(?!sha\d+:)/g;
/** It starts at the `?` that ends a path, or at a `#` before parameters. Closing punctuation is not part of it. */
const QUERY = /(?<=[\w/~%*}-])[?#][\w.%&[\]-]{1,256}=(?!=)[^\s"'`<>]*[^\s"'`<>.,:;)]/g;
const PARAMETER = /([?#&])([\w.%[\]-]+)=[^&#]+/g;
/** These say which revision is meant and how to get it. Any other parameter may be a token. */
const PUBLIC_PARAMETERS = new Set(['ref', 'version', 'tag', 'timeout', 'submodules', 'depth']);
/** What has been cut short may be the start of a secret. */
const CUT_SHORT = /[a-z\d]{4,256}(?=…)/g;
/** Fields that a program acts on, and that hold one of Podmit's own words or the name of a file. */
const IDENTIFIERS = new Set(
  'path repositoryPath uri via id fix kind rule checks severity mode level result state status entry'.split(' '),
);

/** Replaces the logins in addresses, the values in their queries, and the given secrets. Other text stays as it is. */
export function mask(text: string, secrets: Secrets = []): string {
  const rest = secrets.length > 0 ? maskSecrets(text, secrets) : text;
  const withoutLogins = rest.includes('@') ? maskLogins(rest) : rest;
  return rest.includes('=') ? maskQueries(withoutLogins) : withoutLogins;
}

/** A copy of plain data, with each of its strings masked, except for identifiers. */
export function maskData<T>(data: T, secrets: Secrets = []): T {
  if (typeof data === 'string') return mask(data, secrets) as T;
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) return data.map((item: unknown) => maskData(item, secrets)) as T;
  const copy = { ...data };
  for (const key in copy) if (!IDENTIFIERS.has(key)) copy[key] = maskData(copy[key], secrets);
  return copy;
}

/** For a line that may hold anything. Its first key and YAML's punctuation stay, each in its column. */
export function maskValues(line: string): string {
  const key = /^[\s-]*(?:[\w./-]+:(?=\s|$))?/.exec(line)?.[0] ?? '';
  return key + line.slice(key.length).replace(/[^\s"'[\]{},:]/g, '*');
}

export function joinSecrets(lists: readonly (Secrets | undefined)[]): Secrets {
  return [...new Set(lists.flatMap((list) => list ?? []))];
}

/** Host names and images change their case on the way. Only ASCII is folded, so that no offset moves. */
export function folded(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** All are found before any is replaced, so their order does not matter. */
function maskSecrets(text: string, secrets: Secrets): string {
  const searched = folded(text);
  const isLetterAt = (offset: number): boolean => /[a-z]/.test(searched.charAt(offset));
  const found: [start: number, end: number][] = [];
  for (const secret of secrets) {
    for (let start = searched.indexOf(secret); start >= 0; start = searched.indexOf(secret, start + 1)) {
      const end = start + secret.length;
      const isPartOfWord = /^[a-z]{1,7}$/.test(secret) && (isLetterAt(start - 1) || isLetterAt(end));
      if (!isPartOfWord) found.push([start, end]);
    }
  }
  for (const { 0: word, index } of searched.includes('…') ? searched.matchAll(CUT_SHORT) : []) {
    if (secrets.some((secret) => secret.startsWith(word))) found.push([index, index + word.length]);
  }

  let result = '';
  let reached = 0;
  for (const [start, end] of found.sort(([a], [b]) => a - b)) {
    if (start > reached || result === '') result += text.slice(reached, start) + MASK;
    reached = Math.max(reached, end);
  }
  return result + text.slice(reached);
}

/** Whether the text holds a masked login or query, or a mask in single quotes. */
export function isMasked(text: string): boolean {
  return text.includes(MASK) && [`${MASK}@`, `=${MASK}`, `'${MASK}'`].some((masked) => text.includes(masked));
}

function maskLogins(text: string): string {
  const maskLogin = (login: string, offset: number): string => {
    const isDigest = /^sha\d+:/.test(text.slice(offset + login.length, offset + login.length + 8));
    // Everyone reaches a git host over SSH as `git`. Any other lone name may be a token.
    return login === '' || login === 'git@' || isDigest ? login : `${MASK}@`;
  };
  return text.replace(LOGIN, maskLogin).replace(BARE_LOGIN, `${MASK}@`);
}

function maskQueries(text: string): string {
  const maskParameter = (parameter: string, separator: string, name: string): string =>
    PUBLIC_PARAMETERS.has(name) ? parameter : `${separator}${name}=${MASK}`;
  return text.replace(QUERY, (query) => query.replace(PARAMETER, maskParameter));
}
