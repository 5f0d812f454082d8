// The temporary folders that the tools run in.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import { getOrCompute } from '../../util/collections';
import { lazy } from '../../util/memo';
import type { JobFiles } from './job';

const REMOVAL = { recursive: true, force: true, maxRetries: 3 };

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
    const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-render-')));
    const forget = onExit(() => fs.rmSync(top, REMOVAL), { alwaysLast: true });
    scratch.remove = () => fs.promises.rm(top, REMOVAL).finally(forget);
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
  const parents = new Set([folder, ...[...files.keys()].map((name) => path.dirname(path.join(folder, name)))]);
  for (const parent of parents) fs.mkdirSync(parent, { recursive: true });
  for (const [name, content] of files) fs.writeFileSync(path.join(folder, name), content);
}
