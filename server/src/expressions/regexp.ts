// Go's regular expressions, which take time in proportion to the text whatever the pattern.
import { RE2JS } from 're2js';
import { Unknown } from '../kubernetes/tristate';
import { attempt } from '../util/attempt';
import { allocateText, spend, spendOnce, spendOnSearch } from './bounded';
import { compiledOnce } from './cache';

/** The size of a pattern is that of its program, which a count such as `{1,63}` multiplies. */
const MAX_CACHED_SIZE = 200_000;
const STEPS_TO_COMPILE = 200;
const STEPS_PER_INSTRUCTION = 20;
/** The search for a further match seldom reads the rest of the text, so it counts as this part of it. */
const SHARE_OF_FURTHER_SEARCH = 1 / 16;

const programOf = compiledOnce(
  (pattern): RE2JS => {
    const compiled = attempt(() => RE2JS.compile(pattern))?.value;
    if (!compiled) throw new Unknown(`${pattern} is not a regular expression that Go accepts`);
    return compiled;
  },
  { maxSize: MAX_CACHED_SIZE, sizeCalculation: (compiled) => compiled.programSize() },
);

/** Throws an `Unknown` for a pattern that does not compile. */
function compileRegExp(pattern: string): RE2JS {
  spendOnce(`parse ${pattern}`, STEPS_TO_COMPILE + pattern.length * STEPS_PER_INSTRUCTION);
  const compiled = programOf(pattern);
  spendOnce(`compile ${pattern}`, compiled.programSize() * STEPS_PER_INSTRUCTION);
  return compiled;
}

/** Gives the same matcher at each match in turn. */
function* matchesOf(compiled: RE2JS, text: string): Generator<ReturnType<RE2JS['matcher']>> {
  const matcher = compiled.matcher(text);
  spendOnSearch(text.length, compiled.programSize());
  while (matcher.find()) {
    yield matcher;
    spend(1);
    spendOnSearch((text.length - matcher.end()) * SHARE_OF_FURTHER_SEARCH, compiled.programSize());
  }
}

/** As in Go, a pattern matches anywhere in the text unless it is anchored. */
export function regExpTest(pattern: string): (text: string) => boolean {
  const compiled = compileRegExp(pattern);
  return (text) => !matchesOf(compiled, text).next().done;
}

/** `expand` is given a way to look up the groups of each match, by number or name. */
export function replaceMatches(
  pattern: string,
  text: string,
  expand: (group: (name: string) => string) => string,
): string {
  const compiled = compileRegExp(pattern);
  const names = compiled.namedGroups();
  let result = '';
  let copied = 0;
  for (const matcher of matchesOf(compiled, text)) {
    const replacement = expand((name) => {
      const index = /^\d+$/.test(name) ? Number(name) : Object.hasOwn(names, name) ? names[name] : undefined;
      const group = index !== undefined && index <= compiled.groupCount() ? (matcher.group(index) ?? '') : '';
      spend(1);
      allocateText(group.length);
      return group;
    });
    allocateText(replacement.length);
    result += text.slice(copied, matcher.start()) + replacement;
    copied = matcher.end();
  }
  return result + text.slice(copied);
}

/** In the template, `$1` and `${name}` stand for a group, and `$$` for a dollar. */
export function replaceByTemplate(pattern: string, text: string, template: string): string {
  return replaceMatches(pattern, text, (group) =>
    template.replace(/\$(\$|\w+|\{\w+\})/g, (_, name: string) =>
      name === '$' ? name : group(name.replace(/[{}]/g, '')),
    ),
  );
}

export function findMatches(pattern: string, text: string, limit = Infinity): string[] {
  const found: string[] = [];
  for (const matcher of matchesOf(compileRegExp(pattern), text)) {
    if (found.length >= limit) break;
    found.push(matcher.group(0) ?? '');
  }
  return found;
}
