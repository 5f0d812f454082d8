import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { folder } from './folder';

export const COMMAND = path.resolve('dist/podmit.js');

/** The preload and the environment with which the server starts as it does in desktop VS Code. */
export const ELECTRON = path.resolve('test/support/electron.cjs');
export const ELECTRON_ENV = { ELECTRON_RUN_AS_NODE: '1', ELECTRON_NO_ASAR: '1' };

interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
}

/** Runs the built command, by default in an empty folder and with an empty cache. */
export async function podmit(args: string[], { cwd = folder(), env, input }: RunOptions = {}) {
  const child = spawn(process.execPath, [COMMAND, ...args], {
    cwd,
    env: { ...process.env, PODMIT_CACHE_DIR: folder(), NO_COLOR: undefined, FORCE_COLOR: undefined, ...env },
  });
  child.stdin.on('error', () => {}).end(input);
  const [bytes, stderr, [code]] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code: code as number, stdout: bytes.toString(), stderr, bytes };
}

interface Located {
  path: string;
  line: number;
}
export interface JsonWorkload extends Located {
  kind: string;
  name: string;
  namespace: string | null;
  level: string;
  version: string;
  checks: string[];
  complete: boolean;
  policies: { kind: string; name: string; rule: string | null; result: string }[];
  via: string | null;
  cluster: string | null;
}
export interface JsonImage extends Located {
  image: string;
  status: string;
  reason: string | null;
  digest: string | null;
  signers: Record<string, string>[];
  via: string[];
}
export interface JsonFinding extends Located {
  rule: string;
  severity: string;
  mode: string;
  message: string;
  column: number;
  endLine: number;
  endColumn: number;
  via: string[];
  clusters: string[];
  related?: Located & { message: string };
}

/** Runs with `--format json`, and flattens the files' lists, giving each entry its file's path. */
export async function report(args: string[], options?: RunOptions) {
  const run = await podmit([...args, '--format', 'json'], options);
  if (!run.stdout.startsWith('{')) throw new Error(`exit code ${run.code} and no JSON: ${run.stderr}`);
  const { files, summary } = JSON.parse(run.stdout);
  const all = (key: string) =>
    files.flatMap((file: Record<string, object[]>) => file[key]!.map((entry) => ({ ...entry, path: file.path })));
  const workloads: JsonWorkload[] = all('workloads');
  const images: JsonImage[] = all('images');
  const findings: JsonFinding[] = all('findings');
  return { ...run, summary, workloads, images, findings };
}
