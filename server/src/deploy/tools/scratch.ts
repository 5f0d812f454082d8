// The temporary folders that the tools run in.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import { describeError } from '../../project/files/text';
import { IS_WINDOWS } from '../../system/programs';
import { attempt } from '../../util/attempt';
import { getOrCompute } from '../../util/collections';
import { lazy } from '../../util/memo';
import { NotRendered } from '../not-rendered';
import type { JobFiles } from './job';

const REMOVAL = { recursive: true, force: true, maxRetries: 3 };

/** Windows takes these for a hidden part of another file, for a device, or for the name without its last character. */
const NO_FILE_ON_WINDOWS = /:|(?:^|[\\/])(?:con|prn|aux|nul|com\d|lpt\d) *(?:[.\\/]|$)|[^\\/.][. ]+(?:[\\/]|$)/i;

export interface Scratch {
  readonly top: string;
  /** The folder in it that has the files. */
  readonly copy: string;
}

interface ScratchInUse {
  users: number;
  readonly open: () => Scratch;
  remove?: () => Promise<void>;
}

const inUse = new Map<string, ScratchInUse>();

/** Work with the same key has the same folder. It is written when the first opens it, and goes when the last is done. */
export async function withScratch<T>(
  key: string,
  files: JobFiles,
  work: (open: () => Scratch) => Promise<T>,
): Promise<T> {
  const create = (): Scratch => {
    const top = fs.realpathSync.native(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-render-')));
    const forget = onExit(() => void attempt(() => fs.rmSync(top, REMOVAL)), { alwaysLast: true });
    // On Windows, any process can hold on to the folder. That is no failure of the work, and the exit tries again.
    scratch.remove = () => fs.promises.rm(top, REMOVAL).then(forget, () => {});
    fs.writeFileSync(path.join(top, 'kubeconfig'), '');
    writeFiles(path.join(top, 'copy'), files);
    return { top, copy: path.join(top, 'copy') };
  };
  const scratch: ScratchInUse = getOrCompute(inUse, key, () => ({ users: 0, open: lazy(create) }));
  scratch.users++;
  try {
    return await work(scratch.open);
  } finally {
    if (--scratch.users === 0) {
      inUse.delete(key);
      await scratch.remove?.();
    }
  }
}

/** Each write is synchronous, so that none is under way when the folder is removed on the way out. */
export function writeFiles(folder: string, files: JobFiles): void {
  fs.mkdirSync(folder, { recursive: true });
  const made = new Set([folder]);
  for (const [name, content] of files) {
    const file = path.join(folder, name);
    try {
      if (IS_WINDOWS && NO_FILE_ON_WINDOWS.test(name)) throw new Error('Windows allows no such name');
      if (!made.has(path.dirname(file))) fs.mkdirSync(path.dirname(file), { recursive: true });
      made.add(path.dirname(file));
      // Where letter case does not count, `Pod.yaml` of a fetched chart must not silently replace its `pod.yaml`.
      fs.writeFileSync(file, content, { flag: 'wx' });
    } catch (error) {
      const isTwin = (error as NodeJS.ErrnoException).code === 'EEXIST';
      const why = isTwin ? 'another file has the same name, apart from letter case' : describeError(error);
      throw new NotRendered(`${name} cannot be copied to a temporary folder: ${why}`);
    }
  }
}
