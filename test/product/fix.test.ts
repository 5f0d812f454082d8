import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { applyPatch } from 'diff';
import { describe, expect, test } from 'vitest';
import { COMMAND, podmit } from '../support/command';
import { hardened } from '../support/engine';
import { folder, read, toYaml } from '../support/folder';
import { BARE_SPEC, pod } from '../support/manifests';

const BARE = `# café\n${toYaml(pod())}`;
const FIXED = hardened(BARE);

test('fixes what only lacks settings, and lists what needs a decision', async () => {
  const agent = toYaml(pod({ ...BARE_SPEC, hostPID: true }, { name: 'agent' }));
  const cwd = folder({ 'agent.yaml': agent, 'web.yaml': BARE });
  const { code, stdout } = await podmit(['fix'], { cwd });
  expect([code, read(cwd, 'agent.yaml'), read(cwd, 'web.yaml')]).toEqual([1, agent, FIXED]);
  expect(stdout).toContain('Fixed 1 workload in web.yaml.');
  expect(stdout).toContain('Left alone, as they need a decision: Pod agent (agent.yaml).');
});

test('warns of the image only when it sets runAsNonRoot', async () => {
  const summaryFor = async (input: string) => (await podmit(['fix', '-'], { input })).stderr;
  expect(await summaryFor(BARE)).toContain('numeric non-root user');
  expect(await summaryFor(FIXED.replace('ALL', 'all'))).toMatch(/^Fixed 1 workload in -\.\n/);
});

test('--diff prints a patch that applies, and writes nothing', async () => {
  const cwd = folder({ 'web.yaml': BARE });
  const { stdout } = await podmit(['fix', '--diff'], { cwd });
  expect([applyPatch(BARE, stdout), read(cwd, 'web.yaml')]).toEqual([FIXED, BARE]);
});

test.each([
  ['fixed', BARE, FIXED],
  ['unchanged', FIXED, FIXED],
  ['even if it is broken', `${BARE}  - "`, `${BARE}  - "`],
])('standard input goes to standard output, %s', async (_, input, output) => {
  expect((await podmit(['fix', '-'], { input })).stdout).toBe(output);
});

test.each<[string, (text: string) => Buffer]>([
  ['UTF-8 with a byte-order mark', (text) => Buffer.from(`\uFEFF${text}`)],
  ['UTF-16LE with CRLF', (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['Latin-1', (text) => Buffer.from(text, 'latin1')],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
])('keeps %s', async (_, encode) => {
  const cwd = folder({ 'web.yaml': encode(BARE) });
  expect((await podmit(['fix'], { cwd })).code).toBe(0);
  expect(fs.readFileSync(path.join(cwd, 'web.yaml'))).toEqual(encode(FIXED));
});

test('a read-only file is left with an error, and the others are fixed', async () => {
  const cwd = folder({ 'a.yaml': BARE, 'b.yaml': BARE });
  fs.chmodSync(path.join(cwd, 'a.yaml'), 0o444);
  const { code, stderr } = await podmit(['fix'], { cwd });
  expect([code, stderr]).toEqual([1, 'error: a.yaml was left as it is: it is read-only\n']);
  expect([read(cwd, 'a.yaml'), read(cwd, 'b.yaml')]).toEqual([BARE, FIXED]);
});

describe.runIf(process.platform !== 'win32')('with POSIX files and signals', () => {
  test('keeps the mode and a symbolic link', async () => {
    const cwd = folder({ 'real/web.yaml': BARE });
    const [link, target] = [path.join(cwd, 'link.yaml'), path.join(cwd, 'real/web.yaml')];
    fs.chmodSync(target, 0o640);
    fs.symlinkSync(target, link);
    await podmit(['fix', 'link.yaml'], { cwd });
    expect([fs.readlinkSync(link), fs.statSync(target).mode & 0o777, read(target)]).toEqual([target, 0o640, FIXED]);
  });

  test('a write that fails half way, as on a full disk, loses nothing and leaves nothing', () => {
    const large = `# ${'x'.repeat(100_000)}\n${BARE}`;
    const cwd = folder({ 'web.yaml': large });
    const limited = ['-c', 'ulimit -f 8 && exec "$@"', 'sh', process.execPath, COMMAND, 'fix'];
    const { stderr } = spawnSync('sh', limited, { cwd, encoding: 'utf8' });
    expect(stderr).toBe('error: web.yaml was left as it is: file too large\n');
    expect([fs.readdirSync(cwd), read(cwd, 'web.yaml')]).toEqual([['web.yaml'], large]);
  });

  test('after an interrupt, each file is whole and there are no others', async () => {
    const names = Array.from({ length: 300 }, (_, n) => `${n}.yaml`);
    const cwd = folder(Object.fromEntries(names.map((name) => [name, BARE])));
    const child = spawn(process.execPath, [COMMAND, 'fix'], { cwd, stdio: 'ignore' });
    const watcher = fs.watch(cwd).once('change', () => child.kill('SIGINT'));
    await once(child, 'close');
    watcher.close();
    expect(fs.readdirSync(cwd).sort()).toEqual(names.toSorted());
    expect(names.filter((name) => ![BARE, FIXED].includes(read(cwd, name)))).toEqual([]);
  });
});
