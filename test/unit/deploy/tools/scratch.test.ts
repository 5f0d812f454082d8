import fs from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { NotRendered } from '../../../../server/src/deploy/not-rendered';
import { withScratch, writeFiles } from '../../../../server/src/deploy/tools/scratch';
import { folder } from '../../../support/folder';
import { contentsOf } from '../../../support/render';
import { needs } from '../../../support/system';

afterEach(() => void vi.restoreAllMocks());

const filesNamed = (...names: string[]) => new Map(names.map((name) => [name, name]));

test('a folder that cannot be removed hides neither the result of the work nor its failure', async () => {
  const remove = vi.spyOn(fs.promises, 'rm').mockRejectedValue(new Error('EBUSY'));
  onTestFinished(() => remove.mock.calls.forEach(([top]) => fs.rmSync(top, { recursive: true })));
  const workThat = (end: () => Promise<string>) => withScratch('key', new Map(), (open) => (open(), end()));
  expect(await workThat(() => Promise.resolve('done'))).toBe('done');
  await expect(workThat(() => Promise.reject(new Error('it took too long')))).rejects.toThrow('it took too long');
  expect(remove).toHaveBeenCalledTimes(2);
});

test('a file does not replace one whose name differs only in letter case', () => {
  needs('a disk that ignores case');
  expect(() => writeFiles(folder(), filesNamed('templates/pod.yaml', 'templates/Pod.yaml'))).toThrow(
    new NotRendered(
      'templates/Pod.yaml cannot be copied to a temporary folder: another file has the same name, apart from letter case',
    ),
  );
});

test.each(['rbac/system:pod.yaml', 'templates/nul.yaml', 'AUX/pod.yaml', 'pod.yaml.', 'apps /pod.yaml'])(
  'no tool is given %s, which it would not see',
  (name) => {
    needs('Windows');
    expect(() => writeFiles(folder(), filesNamed(name))).toThrow('Windows allows no such name');
  },
);

test('names that only resemble those are copied', () => {
  const [dir, files] = [folder(), filesNamed('config.yaml', 'null/auxiliary.yaml', 'my apps/.helmignore', 'a.con')];
  writeFiles(dir, files);
  expect(contentsOf(dir)).toEqual(Object.fromEntries(files));
});
