// Runs Helm or Kustomize on a temporary copy of its input, and remembers what it printed.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { onExit } from 'signal-exit';
import { mask } from '../../util/mask';
import { timeSlicer } from '../../util/tasks';
import { NotRendered, ToolError } from '../not-rendered';
import { execute, type Exit, type Limits } from './process';
import { findProgram, isShim, type Program, sealedEnvironment, shimCure, type Tool } from './programs';

/** All that a run can see. */
export interface Job {
  readonly tool: Tool;
  /** By relative name, with `/`. */
  readonly files: ReadonlyMap<string, string | Buffer>;
  /** The working folder, named as the files are. */
  readonly folder: string;
  readonly args: readonly string[];
}

/** Resolves to the rendered text, or rejects with `NotRendered`. */
export type RunJob = (job: Job) => Promise<string>;

const LIMITS: Limits = { seconds: 30, outputBytes: 50 * 2 ** 20, memoryBytes: 2 ** 30 };
const CACHED_CHARACTERS = 32 * 2 ** 20;
const MAX_ERROR_LENGTH = 400;
/** Kustomize says of every base on the way to an error that it is no file, and that it went into it. */
const DETOURS =
  /accumulating \w+: |accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': |recursed accumulation of path '[^']*': (?=.*recursed accumulation)/g;

/** Shared by all the projects of a process. With one more than there are cores, none waits while a copy is written. */
const inTurn = pLimit(Math.min(4, os.availableParallelism() + 1));

export class Runner {
  private readonly exits = new LRUCache<string, Exit>({
    maxSize: CACHED_CHARACTERS,
    sizeCalculation: ({ stdout, stderr }) => stdout.length + stderr.length + 1,
  });

  constructor(private readonly limits: Limits = LIMITS) {}

  async run(job: Job, signal?: AbortSignal): Promise<string> {
    signal?.throwIfAborted();
    const program = findProgram(job.tool);
    const key = `${program.file} ${fingerprint(job)}`;
    const exit = this.exits.get(key) ?? (await inTurn(() => this.runInCopy(program, job, signal)));
    this.exits.set(key, exit);
    if (!exit.ok && isShim(program) && !/^Error: /m.test(exit.stderr)) {
      throw new NotRendered(
        `${program.name} is a version manager's shim, and failed: ${complaint(exit.stderr)}`,
        undefined,
        shimCure(program),
      );
    }
    if (!exit.ok) throw new ToolError(`${program.name} failed: ${complaint(exit.stderr)}`);
    return exit.stdout;
  }

  private async runInCopy({ name, file, subcommand }: Program, job: Job, signal?: AbortSignal): Promise<Exit> {
    signal?.throwIfAborted();
    const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-render-')));
    const removal = { recursive: true, force: true, maxRetries: 3 };
    const forgetScratch = onExit(() => fs.rmSync(scratch, removal), { alwaysLast: true });
    try {
      const copy = path.join(scratch, 'copy');
      fs.writeFileSync(path.join(scratch, 'kubeconfig'), '');
      await writeFiles(copy, job.files);
      const args = [subcommand, ...job.args];
      const call = { name, file, args, cwd: path.join(copy, job.folder), env: sealedEnvironment(scratch), scratch };
      const exit = await execute(call, this.limits, signal);
      return { ...exit, stderr: exit.stderr.replaceAll(copy + path.sep, '').replaceAll(copy, '.') };
    } finally {
      await fs.promises.rm(scratch, removal);
      forgetScratch();
    }
  }
}

/** Equal for jobs that must render alike. */
function fingerprint({ tool, files, folder, args }: Job): string {
  const hash = createHash('sha256').update(JSON.stringify([tool, folder, args]));
  for (const [name, content] of files) hash.update(JSON.stringify([name, content.length])).update(content);
  return hash.digest('hex');
}

/** Each write is synchronous, so that none is under way when the folder is removed on the way out. */
async function writeFiles(folder: string, files: Job['files']): Promise<void> {
  const yieldIfDue = timeSlicer();
  const parents = new Set([...files.keys()].map((name) => path.dirname(path.join(folder, name))));
  for (const parent of parents) fs.mkdirSync(parent, { recursive: true });
  for (const [name, content] of files) {
    fs.writeFileSync(path.join(folder, name), content);
    await yieldIfDue();
  }
}

/** One line, without the warnings before the error and the advice after it. A long one keeps both its ends. */
function complaint(stderr: string): string {
  const error = stderr.slice(Math.max(0, stderr.search(/^error: /im))).replace(/^error: |^Use --debug flag.*/gim, '');
  const line =
    // Once it is cut short, a login may no longer look like one.
    mask(error)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .replace(DETOURS, '')
      .replace('recursed accumulation of path', 'in')
      .trim() || 'it gave no reason';
  const half = MAX_ERROR_LENGTH / 2;
  return line.length > MAX_ERROR_LENGTH ? `${line.slice(0, half)} … ${line.slice(-half)}` : line;
}
