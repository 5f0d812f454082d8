import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PositionMap } from '../../../server/src/deploy/position-map';

const spanOf = (text: string, word: string) => ({ start: text.indexOf(word), end: text.indexOf(word) + word.length });

test('follows a line past changes on both sides, and keeps the columns of one that changed', () => {
  const [before, after] = ['z: 0\na: 1\nb: 2\nc: 3\n', '# new\nz: 0\na: 10\nb: 2\nd: 4\nc: 3\n'];
  const positions = new PositionMap(before, after);
  expect(['a', 'b', 'c'].map((key) => positions.follow(spanOf(before, key)))).toEqual(
    ['a', 'b', 'c'].map((key) => spanOf(after, key)),
  );
  expect(['a', 'b', 'd'].map((key) => positions.isOld(spanOf(after, key)))).toEqual([false, true, false]);
});

test('a span always lands within one line of the new text', () => {
  const lines = fc.array(fc.constantFrom('a: 1\n', 'a: 11\n', '  a: 1\n', 'b: 2\r\n', '\n'), { maxLength: 12 });
  fc.assert(
    fc.property(lines, lines, (earlier, later) => {
      const [before, after] = [earlier.join(''), later.join('')];
      const positions = new PositionMap(before, after);
      for (const { index, 0: line } of before.matchAll(/.+/g)) {
        const { start, end } = positions.follow({ start: index, end: index + line.length });
        expect(0 <= start && start <= end && end <= after.length).toBe(true);
        expect(after.slice(start, end)).not.toMatch(/[\r\n]/);
      }
    }),
  );
});
