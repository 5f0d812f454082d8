import { expect, test } from 'vitest';
import { boundedEach } from '../../../server/src/expressions/bounded';

const wait = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const waitForEach = (times: number[]) =>
  boundedEach(
    times,
    (ms) => (wait(ms), 'done'),
    () => 'stopped',
  );

test('only the item that does not end is stopped', () => {
  expect(waitForEach([0, Infinity, 0])).toEqual(['done', 'stopped', 'done']);
});

test('no item is stopped for the time that those before it took', () => {
  expect(waitForEach(Array(60).fill(20))).toEqual(Array(60).fill('done'));
});
