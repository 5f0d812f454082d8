// Runs one program within limits, and never lets it outlive Podmit.
import type { ChildProcess } from 'node:child_process';
import { onExit } from 'signal-exit';
import { IS_WINDOWS, startProgram } from '../../system/programs';
import { NotRendered, Overrun } from '../not-rendered';

export interface Limits {
  readonly seconds: number;
  readonly outputBytes: number;
  /** Linux enforces it. Other systems accept it and do not. */
  readonly memoryBytes: number;
}

export interface ProgramCall {
  /** As messages name the program. */
  readonly name: string;
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  /** A folder to remove if Podmit is killed while the program runs. */
  readonly scratch: string;
}

export interface Exit {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * Sets the memory limit, and starts the program beside a watcher. The watcher reads a pipe from Podmit, which ends only
 * when Podmit does, even by SIGKILL. It then removes the folder and kills the process group. The program and its
 * arguments come as positional parameters, so the shell interprets none of them.
 */
const SUPERVISOR = `
  ulimit -d "$1" 2>/dev/null
  scratch=$2
  shift 2
  exec 3<&0
  "$@" </dev/null 3<&- &
  program=$!
  (read -r _; command -p rm -rf "$scratch"; kill -KILL 0) <&3 >/dev/null 2>&1 &
  watcher=$!
  wait $program
  status=$?
  kill $watcher
  wait $watcher 2>/dev/null
  exit $status`;

function start({ file, args, cwd, env, scratch }: ProgramCall, { memoryBytes }: Limits): ChildProcess {
  if (IS_WINDOWS) return startProgram(file, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const kilobytes = String(Math.floor(memoryBytes / 1024));
  return startProgram('/bin/sh', ['-c', SUPERVISOR, 'podmit', kilobytes, scratch, file, ...args], {
    cwd,
    env,
    detached: true,
  });
}

function notStarted(name: string, { message }: Error): NotRendered {
  return new NotRendered(`${name} could not be started: ${message}`);
}

/** With all that it has started. */
function kill(child: ChildProcess): void {
  try {
    if (IS_WINDOWS || child.pid === undefined) child.kill('SIGKILL');
    else process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}

/** Rejects with `NotRendered` if the program cannot start or passes a limit, and with the signal's reason if aborted. */
export function execute(call: ProgramCall, limits: Limits, signal?: AbortSignal): Promise<Exit> {
  const { name } = call;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    let child: ChildProcess;
    try {
      child = start(call, limits);
    } catch (error) {
      return reject(notStarted(name, error as Error));
    }
    const forgetChild = onExit(() => kill(child));
    const output: Record<'stdout' | 'stderr', Buffer[]> = { stdout: [], stderr: [] };
    let bytes = 0;
    let stoppedBy: unknown;

    // The promise settles only on `close`: until then Windows would not let go of the working folder.
    const stop = (reason: unknown): void => {
      stoppedBy ??= reason;
      kill(child);
      // A wrapper script's own children may hold the pipes open.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    const abort = (): void => stop(signal?.reason);
    const late = (): void => stop(new Overrun(`${name} did not finish within ${limits.seconds} seconds`));
    const timer = setTimeout(late, limits.seconds * 1000);
    signal?.addEventListener('abort', abort);

    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream]?.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= limits.outputBytes) output[stream].push(chunk);
        else stop(new Overrun(`${name} wrote more than ${limits.outputBytes / 2 ** 20} MB`));
      });
    }
    child.on('error', (error) => stop(notStarted(name, error)));
    child.on('close', (code) => {
      clearTimeout(timer);
      forgetChild();
      signal?.removeEventListener('abort', abort);
      const stdout = Buffer.concat(output.stdout).toString();
      const stderr = Buffer.concat(output.stderr).toString();
      const ranOutOfMemory = code !== 0 && /^fatal error: .*(?:out of|cannot allocate) memory/m.test(stderr);
      if (ranOutOfMemory)
        stoppedBy ??= new Overrun(`${name} needed more than ${limits.memoryBytes / 2 ** 20} MB of memory`);
      if (stoppedBy === undefined) resolve({ ok: code === 0, stdout, stderr });
      else reject(stoppedBy);
    });
  });
}
