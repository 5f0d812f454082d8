import { regExpTest } from '../../expressions/regexp';

const TOKEN = /\\(.)|\[(!?)([^\]]+)\]|(\*+)|./gs;

/** The globs of `matchImageReferences`: `*` (which crosses `/`), `?`, `[a-z]`, `[!a-z]` and `{a,b}`. */
export function matchesGlob(glob: string, text: string): boolean {
  let depth = 0;
  const literal = (character: string): string => character.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const translate = (token: string, escaped?: string, negated?: string, members?: string, stars?: string): string => {
    if (members) return `[${negated ? '^' : ''}${literal(members)}]`;
    if (stars) return '.*';
    if (token === '?') return '.';
    if (token === '{' || (token === '}' && depth > 0)) depth += token === '{' ? 1 : -1;
    else return token === ',' && depth > 0 ? '|' : literal(escaped ?? token);
    return token === '{' ? '(?:' : ')';
  };
  return regExpTest(`^${glob.replace(TOKEN, translate)}$`)(text);
}
