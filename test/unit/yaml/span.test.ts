import { expect, test } from 'vitest';
import { applySplices, spliceBetween } from '../../../server/src/yaml/span';

const LINES = Array.from({ length: 3000 }, (_, n) => `key${n}: same\n`);

test.each([0, 1, 341, 1500, 2998, 2999])('the splice between two long texts is just their line %i', (line) => {
  const [before, after] = [LINES.join(''), LINES.with(line, 'other: text\n').join('')];
  const splice = spliceBetween(before, after);
  expect([before.slice(splice.start, splice.end), splice.text]).toEqual([LINES[line], 'other: text\n']);
});

test('where lines repeat, the start and the end of a splice do not cross', () => {
  const [before, after] = ['a: b\n'.repeat(5000), 'a: b\n'.repeat(3000)];
  expect(applySplices(before, [spliceBetween(before, after)])).toBe(after);
  expect(applySplices(after, [spliceBetween(after, before)])).toBe(before);
});
