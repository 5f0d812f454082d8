import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { SCRATCH } from './inputs';

export type Command = readonly [program: string, ...args: string[]];

export const PODMIT: Command = [process.execPath, path.resolve('dist/podmit.js')];

export interface Sample {
  readonly ms: number;
  /** The peak resident memory. */
  readonly megabytes?: number;
}

export interface RunOptions {
  readonly cwd: string;
  readonly env?: Readonly<Record<string, string>>;
  /** A run counts only if it printed this, so that a quick failure cannot pass for speed. */
  readonly prints: RegExp;
}

/** One whole process, under GNU time. */
export async function timeProcess(command: Command, { cwd, env, prints }: RunOptions): Promise<Sample> {
  const usage = path.join(SCRATCH, 'usage');
  const start = performance.now();
  const child = spawn('time', ['-q', '-f', '%M', '-o', usage, ...command], { cwd, env: { ...process.env, ...env } });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const ms = performance.now() - start;
  if (!prints.test(stdout))
    throw new Error(`${command.join(' ')} did not print ${prints}:\n${stderr}${stdout.slice(-2000)}`);
  return { ms, megabytes: Number(fs.readFileSync(usage, 'utf8')) / 1024 };
}

type Measure = () => Promise<Sample>;

/** The first run only warms up. */
export async function median(runs: number, measure: Measure): Promise<Sample> {
  const samples: Sample[] = [];
  while (samples.length <= runs) samples.push(await measure());
  return middleOf(samples.slice(1));
}

/** The two take turns, so that a slow minute of the machine costs both alike. The first turn only warms up. */
export async function medians(runs: number, first: Measure, second: Measure): Promise<[Sample, Sample]> {
  const turns: [Sample, Sample][] = [];
  while (turns.length <= runs) turns.push([await first(), await second()]);
  return [middleOf(turns.slice(1).map(([sample]) => sample)), middleOf(turns.slice(1).map(([, sample]) => sample))];
}

function middleOf(samples: readonly Sample[]): Sample {
  const middle = (values: number[]): number | undefined => values.sort((a, b) => a - b)[values.length >> 1];
  return {
    ms: middle(samples.map(({ ms }) => ms)) ?? NaN,
    megabytes: middle(samples.flatMap(({ megabytes }) => megabytes ?? [])),
  };
}
