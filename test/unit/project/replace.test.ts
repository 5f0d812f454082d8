import fs from 'node:fs';
import path from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeEdits, writeWhole } from '../../../server/src/project/files/replace';
import { folder, read } from '../../support/folder';
import { needs } from '../../support/system';

afterEach(() => void vi.restoreAllMocks());

/** Edits three files while some renames, counted from 1, fail. */
function editWithFailing(fails: (ordinal: number) => boolean) {
  const names = ['a', 'b', 'c'];
  const dir = folder(Object.fromEntries(names.map((name) => [name, 'old'])));
  const splices = [{ start: 0, end: 3, text: 'new' }];
  const edits = names.map((name) => ({ file: path.join(dir, name), text: 'old', splices }));
  const rename = fs.renameSync;
  let renames = 0;
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (fails(++renames)) throw new Error('it is busy');
    rename(from, to);
  });
  let error: unknown;
  try {
    writeEdits(edits);
  } catch (thrown) {
    error = thrown;
  }
  return { edits, error, texts: fs.readdirSync(dir).map((name) => read(dir, name)) };
}

test.each([1, 2, 3])('if rename %i fails, every file is as it was', (failing) => {
  const { edits, error, texts } = editWithFailing((ordinal) => ordinal === failing);
  expect(error).toMatchObject({ file: edits[failing - 1]!.file, message: 'it is busy', written: [] });
  expect(texts).toEqual(['old', 'old', 'old']);
});

test('what cannot be taken back is named', () => {
  const { edits, error, texts } = editWithFailing((ordinal) => ordinal >= 2);
  expect(error).toMatchObject({ file: edits[1]!.file, written: [edits[0]] });
  expect(texts).toEqual(['new', 'old', 'old']);
});

test("another machine's scratch file stays for a day, and other files for good", () => {
  const staying = [`.podmit-4194999-${Date.now()}-0-0.tmp`, '.podmit-notes.tmp'];
  const stale = `.podmit-${process.ppid}-${Date.now() - 25 * 3_600_000}-0-0.tmp`;
  const dir = folder(Object.fromEntries([...staying, stale].map((name) => [name, ''])));
  writeWhole(path.join(dir, 'out'), 'text');
  expect(fs.readdirSync(dir).sort()).toEqual([...staying, 'out']);
});

describe('a file that another program has open', () => {
  beforeEach(() => needs('Windows'));

  test('is replaced once that has let go', () => {
    const file = path.join(folder({ a: 'old' }), 'a');
    const descriptor = fs.openSync(file, 'r');
    vi.spyOn(Atomics, 'wait').mockImplementationOnce(() => (fs.closeSync(descriptor), 'timed-out'));
    writeWhole(file, 'new');
    expect(read(file)).toBe('new');
  });

  test('stays as it is otherwise, with the reason', () => {
    const dir = folder({ a: 'old' });
    const descriptor = fs.openSync(path.join(dir, 'a'), 'r');
    onTestFinished(() => fs.closeSync(descriptor));
    expect(() => writeWhole(path.join(dir, 'a'), 'new')).toThrow('another program has it open');
    expect([fs.readdirSync(dir), read(dir, 'a')]).toEqual([['a'], 'old']);
  });
});
