import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { writeEdits } from '../../../server/src/project/files/replace';
import { Files } from '../../../server/src/project/files/files';
import { TrackedReads } from '../../../server/src/project/files/tracked-reads';
import { decode, encode, type Text } from '../../../server/src/project/files/text';
import { folder, read, writeFiles } from '../../support/folder';

test('any bytes are written back as they were read', () => {
  const mark = fc.constantFrom<number[]>([], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]);
  fc.assert(
    fc.property(mark, fc.uint8Array(), (start, rest) => {
      const bytes = Buffer.from([...start, ...rest]);
      expect(encode(decode(bytes) as Text)).toEqual(bytes);
    }),
  );
});

test('if one file has changed since it was read, none is written', () => {
  const dir = folder({ 'a.yaml': 'as read', 'b.yaml': 'theirs' });
  const edits = ['a.yaml', 'b.yaml'].map((name) => ({
    file: path.join(dir, name),
    text: 'as read',
    splices: [{ start: 0, end: 2, text: 'not' }],
  }));
  expect(() => writeEdits(edits)).toThrow('it changed since it was read');
  expect([fs.readdirSync(dir), read(dir, 'a.yaml'), read(dir, 'b.yaml')]).toEqual([
    ['a.yaml', 'b.yaml'],
    'as read',
    'theirs',
  ]);
});

test.each([
  ['a file that was read is written', { 'in/a.yaml': 'new' }, 'in/a.yaml', false],
  ['it is written with the same text', { 'in/a.yaml': 'old' }, 'in/a.yaml', true],
  ['only its folder is reported', { 'in/a.yaml': 'new' }, 'in', false],
  [
    'a folder that was looked for arrives, and only a file in it is reported',
    { 'later/b.yaml': '' },
    'later/b.yaml',
    false,
  ],
  ['another file is written', { 'in/b.yaml': '' }, 'in/b.yaml', true],
])('whether what was read is current when %s', (_, written, reported, expected) => {
  const [dir, files] = [folder({ 'in/a.yaml': 'old' }), new Files()];
  const reads = new TrackedReads(files);
  expect([reads.text(path.join(dir, 'in/a.yaml')), reads.exists(path.join(dir, 'later'))]).toEqual(['old', false]);
  writeFiles(dir, written);
  files.changedOnDisk(path.join(dir, reported));
  expect(reads.isCurrent()).toBe(expected);
});
