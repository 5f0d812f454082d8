// Runs one program, without a shell and within limits.
import spawn from 'cross-spawn';
import { NotRendered, Overrun } from '../not-rendered';

export interface Limits {
  readonly seconds: number;
  readonly outputBytes: number;
}

export interface Command {
  /** As messages name the program. */
  readonly name: string;
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export interface Exit {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

/** Rejects with `NotRendered` if the program cannot start or passes a limit, and with the signal's reason if aborted. */
export function execute({ name, file, args, cwd, env }: Command, limits: Limits, signal?: AbortSignal): Promise<Exit> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const child = spawn(file, [...args], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true });
    const output: Record<'stdout' | 'stderr', Buffer[]> = { stdout: [], stderr: [] };
    let bytes = 0;
    let stoppedBy: unknown;

    // The promise settles only on `close`: until then Windows would not let go of the working folder.
    const stop = (reason: unknown): void => {
      stoppedBy ??= reason;
      child.kill('SIGKILL');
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
    child.on('error', ({ message }) => (stoppedBy ??= new NotRendered(`${name} could not be started: ${message}`)));
    child.on('close', (code) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      const [stdout, stderr] = [Buffer.concat(output.stdout).toString(), Buffer.concat(output.stderr).toString()];
      if (stoppedBy === undefined) resolve({ ok: code === 0, stdout, stderr });
      else reject(stoppedBy);
    });
  });
}
