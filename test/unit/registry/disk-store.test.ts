import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DiskStore } from '../../../server/src/registry/disk-store';
import { folder } from '../../support/folder';
import { filesIn } from '../../support/registry/files';

const entry = (content: string | Buffer, at = 1) => ({ at, content: Buffer.from(content) });

it('gives back what it was given, under any key', async () => {
  const dir = folder();
  await fc.assert(
    fc.asyncProperty(fc.string(), fc.uint8Array(), fc.nat(), async (key, bytes, at) => {
      await new DiskStore(dir).write(key, { at, content: bytes });
      expect(await new DiskStore(dir).read(key)).toEqual(entry(Buffer.from(bytes), at));
    }),
  );
});

it('has nothing for a file that is cut short or altered anywhere', async () => {
  const dir = folder();
  const store = new DiskStore(dir);
  await store.write('key', entry('content'));
  const file = filesIn(dir)[0]!;
  const sound = fs.readFileSync(file);
  for (const position of sound.keys()) {
    for (const damaged of [sound.subarray(0, position), sound.map((byte, at) => (at === position ? byte ^ 1 : byte))]) {
      fs.writeFileSync(file, damaged);
      expect(await store.read('key')).toBeUndefined();
    }
  }
});

it("does not take one key's file for another's", async () => {
  const dir = folder();
  const store = new DiskStore(dir);
  await Promise.all([store.write('a', entry('a')), store.write('b', entry('b'))]);
  const [first, second] = filesIn(dir);
  fs.copyFileSync(first!, second!);
  expect([await store.read('a'), await store.read('b')].filter(Boolean)).toHaveLength(1);
});

it('never shows half of a write', async () => {
  const dir = folder();
  const versions = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(600_000));
  await new DiskStore(dir).write('key', entry(versions[0]!));
  const seen = await Promise.all(
    versions.map(async (version) => {
      const store = new DiskStore(dir);
      const [, during] = await Promise.all([store.write('key', entry(version)), store.read('key')]);
      return [during, await store.read('key')];
    }),
  );
  expect(seen.flat().every((found) => found && versions.includes(Buffer.from(found.content).toString()))).toBe(true);
  expect(filesIn(dir)).toHaveLength(1);
});

it('carries on when its folder is deleted', async () => {
  const dir = folder();
  const store = new DiskStore(dir);
  await store.write('key', entry('old'));
  fs.rmSync(dir, { recursive: true });
  expect(await store.read('key')).toBeUndefined();
  expect(await store.write('key', entry('new'))).toBe(true);
});

it('stays within its limit by dropping the oldest of its own files', async () => {
  const [dir, limit] = [folder(), 100_000];
  const store = new DiskStore(dir, limit);
  await store.write('oldest', entry('x'));
  const oldest = filesIn(dir)[0]!;
  const foreign = path.join(path.dirname(oldest), 'notes.txt');
  fs.writeFileSync(foreign, '');
  for (const file of [oldest, foreign]) fs.utimesSync(file, 1, 1);

  for (let index = 0; index < 30; index++) await store.write(`key ${index}`, entry(Buffer.alloc(10_000)));
  expect(filesIn(dir).reduce((total, file) => total + fs.statSync(file).size, 0)).toBeLessThanOrEqual(limit);
  expect([fs.existsSync(oldest), fs.existsSync(foreign)]).toEqual([false, true]);
  expect(filesIn(dir).length).toBeGreaterThan(4);
});
