import { expect, test } from 'vitest';
import {
  generatorFilePattern,
  generatorFolderPattern,
  sourceFilePattern,
} from '../../../server/src/deploy/argocd/patterns';

test.each([
  // The pattern and the name, then whether it matches in a source, among a generator's folders and among its files.
  ['*.yaml', 'a/b.yaml', true, false, true],
  ['a/**', 'a/b/c', true, false, true],
  ['a/**/c', 'a/c', false, false, false],
  ['{*.yaml}', 'a.yaml', true, false, false],
  ['{a,{b,c}d}', 'cd', true, false, false],
  ['a?b', 'a/b', true, false, true],
  ['[!a]', 'b', true, false, true],
  ['[^a]', 'b', false, true, true],
  ['[a-c]\\*', 'b*', true, true, true],
  ['a', 'a/b', false, false, true],
  ['*a'.repeat(40), `${'a'.repeat(200)}b`, false, false, false],
])('%s and %s', (pattern, name, ...expected) => {
  const kinds = [sourceFilePattern, generatorFolderPattern, generatorFilePattern];
  expect(kinds.map((compile) => compile(pattern)(name))).toEqual(expected);
});
