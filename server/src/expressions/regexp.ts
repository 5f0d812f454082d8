// Go's regular expressions, which take time in proportion to the text whatever the pattern.
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { Unknown } from '../kubernetes/tristate';
import { getOrCompute } from '../util/collections';

const compiledByPattern = new LRUCache<string, RE2JS>({ max: 200 });

/** Throws an `Unknown` for a pattern that does not compile. */
function compileRegExp(pattern: string): RE2JS {
  try {
    return getOrCompute(compiledByPattern, pattern, () => RE2JS.compile(pattern));
  } catch {
    throw new Unknown(`${pattern} is not a regular expression that Go accepts`);
  }
}

/** As in Go, a pattern matches anywhere in the text unless it is anchored. */
export function regExpTest(pattern: string): (text: string) => boolean {
  const compiled = compileRegExp(pattern);
  return (text) => compiled.matcher(text).find();
}

/** `expand` is given a way to look up the groups of each match, by number or name. */
export function replaceMatches(
  pattern: string,
  text: string,
  expand: (group: (name: string) => string) => string,
): string {
  const compiled = compileRegExp(pattern);
  const matcher = compiled.matcher(text);
  const names = compiled.namedGroups();
  const group = (name: string): string => {
    const index = /^\d+$/.test(name) ? Number(name) : Object.hasOwn(names, name) ? names[name] : undefined;
    return index !== undefined && index <= compiled.groupCount() ? (matcher.group(index) ?? '') : '';
  };
  let result = '';
  let copied = 0;
  while (matcher.find()) {
    result += text.slice(copied, matcher.start()) + expand(group);
    copied = matcher.end();
  }
  return result + text.slice(copied);
}

export function findMatches(pattern: string, text: string): string[] {
  const matcher = compileRegExp(pattern).matcher(text);
  const found: string[] = [];
  while (matcher.find()) found.push(matcher.group(0) ?? '');
  return found;
}
