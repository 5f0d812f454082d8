import fc from 'fast-check';
import { expect, test } from 'vitest';
import { driftBetween } from '../../../server/src/project/render/drift';

const spanOf = (text: string, word: string) => ({ start: text.indexOf(word), end: text.indexOf(word) + word.length });

test('follows a line past changes on both sides, and drops one that changed', () => {
  const [before, after] = ['a: 1\nb: 2\nc: 3\n', '# new\na: 10\nb: 2\nd: 4\nc: 3\n'];
  const drift = driftBetween(before, after);
  expect(['a', 'b', 'c'].map((key) => drift.follow(spanOf(before, key)))).toEqual([
    undefined,
    spanOf(after, 'b'),
    spanOf(after, 'c'),
  ]);
  expect(['a', 'b', 'd'].map((key) => drift.isOld(spanOf(after, key)))).toEqual([false, true, false]);
});

test('a span is followed onto an equal line, or not at all', () => {
  const lines = fc.array(fc.constantFrom('a: 1\n', 'a: 11\n', '  a: 1\n', 'b: 2\r\n', '\n'), { maxLength: 12 });
  fc.assert(
    fc.property(lines, lines, (earlier, later) => {
      const [before, after] = [earlier.join(''), later.join('')];
      const drift = driftBetween(before, after);
      for (const { index: start, 0: line } of before.matchAll(/.+/g)) {
        const span = drift.follow({ start, end: start + line.length });
        const lineThere = span && after.slice(after.lastIndexOf('\n', span.start) + 1).split(/\r?\n/)[0];
        expect([undefined, line]).toContain(lineThere);
      }
    }),
  );
});
