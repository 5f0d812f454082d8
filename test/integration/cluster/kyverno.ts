// The real Kyverno CLI. It has no offline switch, so it runs with no network, except for a test's own registry.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { folder, read, toYaml } from '../../support/folder';
import { relayTo } from './relay-to';

interface ReportedResult {
  policy: string;
  result: 'pass' | 'fail' | 'warn' | 'error' | 'skip';
  resources: [{ name: string }];
}

async function apply(policies: object[], resources: object[], flags: string[], registry?: string) {
  const [exceptions, others] = [true, false].map((wanted) =>
    policies.filter((one) => ((one as { kind: string }).kind === 'PolicyException') === wanted),
  );
  const cwd = folder({
    'policies.yaml': toYaml(...others!),
    'exceptions.yaml': toYaml(...exceptions!),
    'resources.yaml': toYaml(...resources),
  });
  const args = ['kyverno', 'apply', 'policies.yaml', '--resource', 'resources.yaml', '--remove-color', ...flags];
  if (exceptions!.length > 0) args.push('--exceptions', 'exceptions.yaml');
  const relay = registry ? await relayTo(registry) : undefined;
  // It exits with 1 when a resource fails.
  const { stdout, stderr } = await promisify(execFile)('unshare', ['-n', ...(relay?.command ?? []), ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd },
    maxBuffer: 2 ** 28,
  }).catch((error: unknown) => error as { stdout: string; stderr: string });
  relay?.server.close();
  if (/^(?:panic|Error): /m.test(stderr) || /^(?:Policies Skipped|Invalid Policies)/m.test(stdout)) {
    throw new Error(`Kyverno did not take the policies:\n${stdout.slice(0, 2000)}\n${stderr.slice(0, 2000)}`);
  }
  return stdout;
}

/** For each policy by name, the names of the resources that fail it or give an error. */
export async function refusedByKyverno(policies: object[], resources: object[], registry?: string) {
  const stdout = await apply(policies, resources, ['--policy-report', '--output-format', 'json'], registry);
  const reports = stdout.match(/\{"kind":"\w*Report".*/g) ?? [];
  const results = reports.flatMap((line) => (JSON.parse(line) as { results?: ReportedResult[] }).results ?? []);
  const refusals = results.filter(({ result }) => !['pass', 'skip'].includes(result));
  return (name: string) =>
    [...new Set(refusals.filter(({ policy }) => policy === name).map((one) => one.resources[0].name))].sort();
}

/** The resource of each name as the policy leaves it. Nothing where the policy did not apply. */
export async function mutatedByKyverno(policy: object | object[], resources: object[]) {
  const output = folder();
  await apply([policy].flat(), resources, ['--output', output]);
  return (name: string) => {
    const file = path.join(output, `${name}-mutated.yaml`);
    return fs.existsSync(file) ? (parseAllDocuments(read(file))[0]!.toJS() as object) : undefined;
  };
}
