import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replaceText } from '../../../server/src/project/files/replace';
import { decode, encode, type Text } from '../../../server/src/project/files/text';
import { folder, read } from '../../support/folder';

test('any bytes are written back as they were read', () => {
  const mark = fc.constantFrom<number[]>([], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]);
  fc.assert(
    fc.property(mark, fc.uint8Array(), (start, rest) => {
      const bytes = Buffer.from([...start, ...rest]);
      expect(encode(decode(bytes) as Text)).toEqual(bytes);
    }),
  );
});

test('a file that changed since it was read is not replaced', () => {
  const dir = folder({ 'a.yaml': 'theirs' });
  expect(() => replaceText(path.join(dir, 'a.yaml'), 'as read', 'ours')).toThrow('it changed since it was read');
  expect([fs.readdirSync(dir), read(dir, 'a.yaml')]).toEqual([['a.yaml'], 'theirs']);
});
