// The server's paths as they are on Windows, where VS Code writes a drive as `c%3A` and other editors as `C:`.
import { expect, test, vi } from 'vitest';
import { Documents, pathOf } from '../../../server/src/lsp/documents';
import { Files } from '../../../server/src/project/files/files';
import { isInside, isSamePath, relativePath, upwards } from '../../../server/src/project/files/paths';

vi.mock('node:path', async () => ({ default: (await vi.importActual<typeof import('node:path')>('node:path')).win32 }));
// None of these paths is on a disk, and no machine is to be asked for the share.
vi.mock('../../../server/src/project/files/spelling', () => ({ asOnDisk: (entry: string) => entry }));

const FILE = 'c:\\my repo\\apps\\web.yaml';

test.each(['file:///c%3A/my%20repo/apps/web.yaml', 'file:///C:/my%20repo/apps/web.yaml'])('%s is one file', (uri) => {
  expect(pathOf(uri)).toBe(FILE);
});

test('a file on a network share keeps its server', () => {
  expect(pathOf('file://server/share/web.yaml')).toBe('\\\\server\\share\\web.yaml');
});

test('a file is in its workspace folder however the drive is spelled, and is named with forward slashes', () => {
  const documents = new Documents();
  documents.changeFolders([{ uri: 'file:///C:/my%20repo/' }]);
  const [folder] = documents.folders;
  expect(isInside(folder!, FILE)).toBe(true);
  expect(isInside(folder!, 'c:\\my repository\\web.yaml')).toBe(false);
  expect(isInside('c:\\', FILE)).toBe(true);
  expect(relativePath(folder!, FILE)).toBe('apps/web.yaml');
  expect(isSamePath('C:\\Tools', 'c:\\tools\\')).toBe(true);
});

test('the way up ends at the drive, so a change to a folder reaches the files below it', () => {
  expect([...upwards('c:\\my repo\\apps')]).toEqual(['c:\\my repo\\apps', 'c:\\my repo', 'c:\\']);
  const files = new Files();
  files.changedOnDisk('c:\\my repo\\apps');
  expect(files.changedSince(FILE, 0)).toBe(true);
  expect(files.changedSince('c:\\my repo\\other\\web.yaml', 0)).toBe(false);
});
