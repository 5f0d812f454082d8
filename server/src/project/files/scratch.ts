// The temporary files that stand beside a file while it is replaced. The name of each says which process made it.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { attempt } from '../../util/attempt';
import { sha256 } from '../../util/digest';
import { lazy } from '../../util/memo';

const SCRATCH_NAME = /^\.podmit-(\d+)-(\d+)-\d+-([\da-f]+)\.tmp$/;
/** A process on another machine cannot be asked. None takes this long to write a file. */
const ABANDONED_AFTER_MS = 24 * 3_600_000;

/** A process ID means something only on one machine and, on Linux, in one container. */
const thisMachine = lazy(() => {
  const container = attempt(() => fs.readlinkSync('/proc/self/ns/pid'))?.value;
  return sha256(`${os.hostname()} ${container}`).slice(0, 8);
});

export function scratchBeside(target: string, ordinal: number): string {
  return path.join(path.dirname(target), `.podmit-${process.pid}-${Date.now()}-${ordinal}-${thisMachine()}.tmp`);
}

/** Removes what killed processes have left beside these files. Call it while this process is writing none. */
export function removeAbandoned(files: Iterable<string>): void {
  for (const folder of new Set(Array.from(files, (file) => path.dirname(file)))) {
    const names = attempt(() => fs.readdirSync(folder))?.value ?? [];
    for (const name of names.filter(isAbandoned)) discard(path.join(folder, name));
  }
}

/** If that fails, a later run tries again. */
export function discard(scratch: string): void {
  attempt(() => fs.unlinkSync(scratch));
}

function isAbandoned(name: string): boolean {
  const [, pid, madeAt, machine] = SCRATCH_NAME.exec(name) ?? [];
  if (pid === undefined) return false;
  if (machine !== thisMachine()) return Date.now() - Number(madeAt) > ABANDONED_AFTER_MS;
  return Number(pid) === process.pid || !isRunning(Number(pid));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // Another user's process is there, but may not be signalled.
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
