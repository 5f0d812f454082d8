// Takes secrets out of text that is about to be shown or stored.

/** What stands in the place of a secret. */
export const MASK = '***';

/** After `scheme://`, up to the last `@` of the authority. A password that was not escaped may hold a slash too. */
const LOGIN = /(?<=:\/\/)(?:[^\s/:@"<>[]{0,256}:(?!\d+\/)[^\s"<>@]{1,2048}@)?(?:[^\s/?#"<>]{0,2048}@)?/g;
/** Git, proxies and database drivers take `user:password@host` with no scheme. An image's `name:tag@sha256:` is not that. */
const BARE_LOGIN = /(?<![^\s"'`(=,[])[\w.%+-]{1,256}:(?!\/\/)[^\s/"'<>]{1,2048}@(?=[\w-]+[.:/(])(?!sha\d+:)/g;
/** It starts at the `?` that ends a path, or at a `#` before parameters. Closing punctuation is not part of it. */
const QUERY = /(?<=[\w/~%*}-])[?#][\w.%&[\]-]{1,256}=(?!=)[^\s"'`<>]*[^\s"'`<>.,:;)]/g;
const PARAMETER = /([?#&])([\w.%[\]-]+)=[^&#]+/g;
/** These say which revision is meant and how to get it. Any other parameter may be a token. */
const PUBLIC_PARAMETERS = new Set(['ref', 'version', 'tag', 'timeout', 'submodules', 'depth']);

/** Replaces the logins in addresses, and the values in their queries. Other text stays as it is. */
export function mask(text: string): string {
  return maskQueries(text.includes('@') ? maskLogins(text) : text);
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
