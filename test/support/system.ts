// What a test may need of its machine, and why a machine lacks it.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { TestRunner } from 'vitest';
import which from 'which';
import { attempt } from '../../server/src/util/attempt';
import { folder, read } from './folder';

const IS_WINDOWS = process.platform === 'win32';
/** `.ci/windows` sets it. */
const IS_WINE = process.env.PODMIT_TEST_WINE !== undefined;
/** A test may change the PATH afterwards. */
const HAS_GIT = which.sync('git', { nothrow: true }) !== null;

function canLink() {
  const dir = folder({ file: '' });
  attempt(() => fs.symlinkSync(path.join(dir, 'file'), path.join(dir, 'link')));
  return fs.existsSync(path.join(dir, 'link'));
}

const driveOf = (entry: string) => path.parse(entry).root.toUpperCase();

/** Each gives the reason if this machine lacks it. */
const LACKS = {
  git: () => !HAS_GIT && 'git is not installed',
  'symbolic links': () => !canLink() && 'Wine makes no symbolic links, and Windows only in Developer Mode',
  signals: () => IS_WINDOWS && 'Windows has no signal that one process can send and another can handle',
  'file modes': () => IS_WINDOWS && 'Windows has no file modes',
  'a POSIX shell': () => IS_WINDOWS && 'Windows has no sh and no ulimit',
  'any character in a name': () => IS_WINDOWS && 'Windows allows no colon, quote or control character in a file name',
  'a disk that ignores case': () => !fs.existsSync(path.join(folder({ a: '' }), 'A')) && 'letter case counts here',
  Windows: () => !IS_WINDOWS && 'only Windows has this',
  'a second drive': () =>
    driveOf(process.cwd()) === driveOf(os.tmpdir()) && 'the project and the temporary folders are on one drive',
  'percent signs in arguments': () => IS_WINE && "Wine's cmd.exe expands an escaped % too",
  'a search without the working folder': () => IS_WINE && "Wine's cmd.exe ignores NoDefaultCurrentDirectoryInExePath",
};

/** Skips the running test, with the reason, on a machine that lacks this. It also works in `beforeEach`. */
export function needs(what: keyof typeof LACKS) {
  const reason = LACKS[what]();
  if (reason) TestRunner.getCurrentTest()!.context.skip(reason);
}

export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    // In a container, nothing may be there to collect a process that has ended.
    return process.platform !== 'linux' || !read(`/proc/${pid}/stat`).includes(') Z');
  } catch {
    return false;
  }
}
