// Argo CD has three kinds of pattern for paths, each from another library.

export type PathTest = (name: string) => boolean;

interface Dialect {
  /** Whether `*` and `?` match a `/`. */
  readonly crossesFolders: boolean;
  /** Whether `{a,b}` means either. */
  readonly hasAlternatives: boolean;
  /** The characters that negate a class such as `[a-z]`. */
  readonly negations: string;
}

/** The `include` and `exclude` of a source's `directory`. */
export function sourceFilePattern(pattern: string): PathTest {
  return compile(pattern, { crossesFolders: true, hasAlternatives: true, negations: '!' });
}

/** The `directories` of a git generator, as in Go's `path.Match`. Two stars mean no more than one. */
export function generatorFolderPattern(pattern: string): PathTest {
  return compile(pattern, { crossesFolders: false, hasAlternatives: false, negations: '^' });
}

/** The `files` of a git generator, as in `git ls-files`. The name of a folder stands for all that is in it. */
export function generatorFilePattern(pattern: string): PathTest {
  const matches = compile(pattern, { crossesFolders: true, hasAlternatives: false, negations: '!^' });
  const folder = pattern === '.' ? '' : pattern.replace(/\/*$/, '/');
  return (name) => name === pattern || name.startsWith(folder) || matches(name);
}

const TOKEN = /\\.|\[[!^]?(?:\\.|[^\]\\])+\]|./gs;
const CLASS_ITEM = /\\?(.)(?:-\\?(.))?/gs;

/** It follows all the ways through the name at once, so no pattern can make it slow. */
function compile(pattern: string, dialect: Dialect): PathTest {
  const tokens = pattern.match(TOKEN) ?? [];
  return (name) => {
    /** How much of the name the tokens so far can have matched. */
    let ends = new Set([0]);
    const groups: { readonly starts: Set<number>; readonly ends: number[] }[] = [];
    for (const token of tokens) {
      const group = groups.at(-1);
      if (token === '{' && dialect.hasAlternatives) {
        groups.push({ starts: ends, ends: [] });
      } else if (group && token === ',') {
        group.ends.push(...ends);
        ends = group.starts;
      } else if (group && token === '}') {
        ends = new Set([...group.ends, ...ends]);
        groups.pop();
      } else {
        ends = endsAfter(token, ends, name, dialect);
      }
    }
    return ends.has(name.length);
  };
}

function endsAfter(token: string, starts: ReadonlySet<number>, name: string, dialect: Dialect): Set<number> {
  const fits = (index: number): boolean => index < name.length && accepts(token, name.charAt(index), dialect);
  if (token !== '*') return new Set([...starts].filter(fits).map((index) => index + 1));
  const ends = new Set(starts);
  for (const index of ends) if (fits(index)) ends.add(index + 1);
  return ends;
}

function accepts(token: string, character: string, { crossesFolders, negations }: Dialect): boolean {
  if (token === '*' || token === '?') return crossesFolders || character !== '/';
  if (token.length <= 2) return token.at(-1) === character;
  const isNegated = negations.includes(token.charAt(1));
  const items = [...token.slice(isNegated ? 2 : 1, -1).matchAll(CLASS_ITEM)];
  return isNegated !== items.some(([, first = '', last = first]) => first <= character && character <= last);
}
