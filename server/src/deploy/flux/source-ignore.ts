// The files that Flux leaves out of a source's artifact.
import path from 'node:path';
import ignore from 'ignore';
import { isInside, relativePath } from '../../project/files/paths';
import { getOrCompute } from '../../util/collections';
import type { Exclusion } from '../path-guard';
import type { Sources } from '../sources';

interface IgnoreRule {
  readonly matches: (file: string) => boolean;
  /** Absent for one that starts with `!`, and so brings files back. */
  readonly why?: string;
}

const IGNORE_FILE = '.sourceignore';
const ALWAYS = '.git/ .gitignore .gitmodules .gitattributes'.split(' ');
/** These hold only for a source that has no patterns of its own. */
const BY_DEFAULT = `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml
  appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml
  .flux.yaml`.split(/\s+/);

/** `own` is the source's `ignore`. The last pattern that matches decides, even below a folder that an earlier one left out. */
export function exclusionOf(root: string, own: string | undefined, sources: Sources): Exclusion {
  const read = new Map<string, readonly IgnoreRule[]>();
  const inFiles = (folder: string): readonly IgnoreRule[] =>
    getOrCompute(read, folder, () => {
      const file = path.join(folder, IGNORE_FILE);
      const text = sources.isFile(file) ? sources.text(file) : undefined;
      const above = folder === root ? [] : inFiles(path.dirname(folder));
      return [...above, ...patternsIn(linesOf(text), folder, sources.guard.name(file))];
    });
  const inSpec = patternsIn(linesOf(own), root, "its source's ignore");
  const always = patternsIn(ALWAYS, root, 'Flux');
  const byDefault = patternsIn(BY_DEFAULT, root, "Flux's default patterns");

  return (file, isLinked) => {
    if (file === root || !isInside(root, file) || sources.guard.topOf(file) !== sources.guard.topOf(root))
      return undefined;
    if (isLinked) return 'is a symbolic link, and Flux leaves those out';
    const given = [...inFiles(path.dirname(file)), ...inSpec];
    return [...always, ...(given.length > 0 ? given : byDefault)].findLast(({ matches }) => matches(file))?.why;
  };
}

function linesOf(text = ''): string[] {
  return text.split(/\r?\n/).filter((line) => line.trim() !== '' && !line.startsWith('#'));
}

/** Lines of one sign that follow each other are one pattern. */
function patternsIn(lines: readonly string[], folder: string, author: string): IgnoreRule[] {
  const starts = [...lines.keys()].filter(
    (index) => lines[index]?.startsWith('!') !== lines[index - 1]?.startsWith('!'),
  );
  return starts.map((start, index) => {
    const alike = lines.slice(start, starts[index + 1]);
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(
      alike.map((line) => line.replace(/^!/, '')),
    );
    return {
      matches: (file) => matcher.ignores(relativePath(folder, file)),
      why: alike[0]?.startsWith('!') ? undefined : `is left out by ${author}`,
    };
  });
}
