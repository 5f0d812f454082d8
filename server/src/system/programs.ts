// Finds and starts the user's programs, in the same way on every system. On Windows, one may be a `.cmd` script.
import type { ChildProcess, SpawnOptions, SpawnSyncOptions, SpawnSyncReturns } from 'node:child_process';
import path from 'node:path';
import spawn from 'cross-spawn';
import which from 'which';

export const IS_WINDOWS = process.platform === 'win32';

/** The path of a program on PATH. One in the working folder does not count, since that is the untrusted project. */
export function findOnPath(name: string, searched = process.env.PATH ?? ''): string | undefined {
  // Windows looks in the working folder first, as does a relative entry of PATH.
  const folders = searched.split(path.delimiter).map((entry) => entry.replaceAll('"', ''));
  const isOnPath = (file: string): boolean =>
    folders.some((folder) => path.isAbsolute(folder) && path.relative(folder, path.dirname(file)) === '');
  const file = which.sync(name, { path: searched, all: true, nothrow: true })?.find(isOnPath);
  return file && path.resolve(file);
}

/** `file` is from `findOnPath`. Throws for an argument that a script cannot be given, such as one with a line break. */
export function startProgram(file: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  const child = spawn(file, args, forThisSystem(options));
  if (!IS_WINDOWS) return child;
  // A script runs in cmd.exe. Ending only that would leave the real program running, and holding its working folder.
  const killOne = child.kill.bind(child);
  child.kill = (signal) => {
    const taskkill = path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    const isRunning = child.pid !== undefined && child.exitCode === null && child.signalCode === null;
    if (isRunning) runProgram(taskkill, ['/pid', String(child.pid), '/t', '/f'], { stdio: 'ignore' });
    return killOne(signal);
  };
  return child;
}

/** The same, but it waits for the end. */
export function runProgram(
  file: string,
  args: readonly string[],
  options: Omit<SpawnSyncOptions, 'encoding'>,
): SpawnSyncReturns<Buffer> {
  return spawn.sync(file, args, forThisSystem(options));
}

function forThisSystem<Options extends SpawnOptions>(options: Options): Options {
  if (!IS_WINDOWS) return options;
  // A script that calls another program by its name would else get the one in the working folder.
  const env = { ...(options.env ?? process.env), NoDefaultCurrentDirectoryInExePath: '1' };
  return { ...options, env, windowsHide: true };
}
