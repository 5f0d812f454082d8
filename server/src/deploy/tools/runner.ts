// Runs Helm, Kustomize or OPA on a temporary copy of its input, unless what it prints for that input is known.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { cacheFolder } from '../../registry/disk-store';
import { getOrCompute } from '../../util/collections';
import { mask } from '../../util/mask';
import { SharedWork, untilAborted } from '../../util/tasks';
import { NotRendered, ToolError, unless } from '../not-rendered';
import { digestOfFiles, type Job } from './job';
import { execute, type Exit, type Limits } from './process';
import { findProgram, isShim, type Program, sealedEnvironment, shimCure, type Tool } from './programs';
import { type Scratch, withScratch, writeFiles } from './scratch';
import { StoredOutput } from './stored-output';

const LIMITS: Limits = { seconds: 30, outputBytes: 50 * 2 ** 20, memoryBytes: 2 ** 30 };
const CHARACTERS_IN_MEMORY = 32 * 2 ** 20;
const MAX_ERROR_LENGTH = 400;

/** Any smaller file is a script or a launcher, which may start another version tomorrow. */
const MIN_PROGRAM_BYTES = 10 * 2 ** 20;

/** Kustomize says of every base on the way to an error that it is no file, and that it went into it. */
const DETOURS =
  /accumulating \w+: |accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': |recursed accumulation of path '[^']*': (?=.*recursed accumulation)/g;

/** Shared by all the projects of a process. With one more than there are cores, none waits while a copy is written. */
const inTurn = pLimit(Math.min(4, os.availableParallelism() + 1));

export interface RunOptions {
  readonly signal?: AbortSignal;
  /** The tool runs even if its output is known, and that output is not kept. */
  readonly afresh?: boolean;
}

export class Runner {
  private readonly stored: StoredOutput;
  private readonly running = new SharedWork<Exit>();
  private readonly versions = new Map<string, Promise<string | undefined>>();
  /** A failure is kept only here, and so only for as long as this process lives. */
  private readonly recent = new LRUCache<string, Exit>({
    maxSize: CHARACTERS_IN_MEMORY,
    sizeCalculation: ({ stdout, stderr }) => stdout.length + stderr.length + 1,
  });

  constructor(
    cacheDir = cacheFolder(),
    private readonly limits: Limits = LIMITS,
  ) {
    this.stored = new StoredOutput(cacheDir);
  }

  async run(job: Job, { signal, afresh }: RunOptions = {}): Promise<string> {
    signal?.throwIfAborted();
    const program = findProgram(job.tool);
    const exit = await (afresh ? this.start(program, job, signal) : this.recall(program, job, signal));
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

  private async recall(program: Program, job: Job, signal: AbortSignal | undefined): Promise<Exit> {
    const version = await untilAborted(this.versionOf(program, job.tool), signal);
    const fingerprint = JSON.stringify([program.name, version, job.folder, job.args, digestOfFiles(job.files)]);
    const obtain = async (stop: AbortSignal): Promise<Exit> => {
      const stdout = version && (await this.stored.read(fingerprint));
      const exit = stdout === undefined ? await this.start(program, job, stop) : { ok: true, stdout, stderr: '' };
      if (version && stdout === undefined && exit.ok) await this.stored.write(fingerprint, exit.stdout);
      this.recent.set(fingerprint, exit);
      return exit;
    };
    return this.recent.get(fingerprint) ?? this.running.share(fingerprint, obtain, signal);
  }

  /** As the program tells it. Nothing if it does not, and then none of its output goes to the disk. */
  private versionOf(program: Program, tool: Tool): Promise<string | undefined> {
    const { ino, size, ctimeMs } = fs.statSync(program.file);
    const stamp = `version ${program.file} ${ino} ${size} ${ctimeMs}`;
    const isItself = size >= MIN_PROGRAM_BYTES && !isShim(program);
    return getOrCompute(this.versions, stamp, async () => {
      const known = isItself ? await this.stored.read(stamp) : undefined;
      if (known) return known;
      const job = { tool, files: new Map(), folder: '.', args: [] };
      const exit = await unless(NotRendered, () => this.start({ ...program, command: program.versionCommand }, job));
      const version = (exit?.ok && exit.stdout) || undefined;
      if (version && isItself) await this.stored.write(stamp, version);
      return version;
    });
  }

  private start(program: Program, job: Job, signal?: AbortSignal): Promise<Exit> {
    const { shared } = job;
    if (shared === undefined) {
      return withScratch(randomUUID(), job.files, (open) => inTurn(() => this.runIn(open, program, job, signal)));
    }
    const isShared = ([name]: readonly [string, unknown]): boolean => name.startsWith(`${shared}/`);
    const common = new Map([...job.files].filter(isShared));
    const own = new Map([...job.files].filter((file) => !isShared(file)));
    const folder = randomUUID();
    return withScratch(digestOfFiles(common), common, (open) => {
      const openOwn = (): Scratch => {
        writeFiles(path.join(open().copy, folder), own);
        return open();
      };
      return inTurn(() => this.runIn(openOwn, program, { ...job, folder }, signal));
    });
  }

  private async runIn(open: () => Scratch, program: Program, job: Job, signal?: AbortSignal): Promise<Exit> {
    signal?.throwIfAborted();
    const { name, file, command } = program;
    const { top, copy } = open();
    const args = [...command, ...job.args];
    const call = { name, file, args, cwd: path.join(copy, job.folder), env: sealedEnvironment(top), scratch: top };
    const exit = await execute(call, this.limits, signal);
    const stdout = exit.ok && job.output ? writtenTo(path.join(call.cwd, job.output), name) : exit.stdout;
    return { ...exit, stdout, stderr: exit.stderr.replaceAll(copy + path.sep, '').replaceAll(copy, '.') };
  }
}

function writtenTo(file: string, program: string): string {
  if (!fs.existsSync(file)) throw new NotRendered(`${program} wrote no ${path.basename(file)}`);
  return fs.readFileSync(file, 'base64');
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
