import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { applyPatch } from 'diff';
import { describe, expect, onTestFinished, test } from 'vitest';
import { COMMAND, podmit, report } from '../support/command';
import { hardened } from '../support/engine';
import { folder, read, toYaml } from '../support/folder';
import { BARE_SPEC, pod } from '../support/manifests';
import { registryForTest } from '../support/registry/inspect';
import { needs } from '../support/system';

const BARE = `# café\n${toYaml(pod())}`;
const FIXED = await hardened(BARE);

test('fixes what only lacks settings, and lists what needs a decision', async () => {
  const agent = toYaml(pod({ ...BARE_SPEC, hostPID: true }, { name: 'agent' }));
  const cwd = folder({ 'agent.yaml': agent, 'web.yaml': BARE });
  const { code, stdout } = await podmit(['fix'], { cwd });
  expect([code, read(cwd, 'agent.yaml'), read(cwd, 'web.yaml')]).toEqual([1, agent, FIXED]);
  expect(stdout).toContain('Fixed 1 workload in web.yaml.');
  expect(stdout).toContain('Left alone, as it needs a decision on host-namespaces: Pod agent (agent.yaml).');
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

describe('a file is replaced safely', () => {
  test('keeps the mode and a symbolic link', async () => {
    needs('file modes');
    const cwd = folder({ 'real/web.yaml': BARE });
    const [link, target] = [path.join(cwd, 'link.yaml'), path.join(cwd, 'real/web.yaml')];
    fs.chmodSync(target, 0o640);
    fs.symlinkSync(target, link);
    await podmit(['fix', 'link.yaml'], { cwd });
    expect([fs.readlinkSync(link), fs.statSync(target).mode & 0o777, read(target)]).toEqual([target, 0o640, FIXED]);
  });

  test('a write that fails half way, as on a full disk, loses nothing and leaves nothing', () => {
    needs('a POSIX shell');
    const large = `# ${'x'.repeat(100_000)}\n${BARE}`;
    const cwd = folder({ 'web.yaml': large });
    const limited = ['-c', 'ulimit -f 8 && exec "$@"', 'sh', process.execPath, COMMAND, 'fix'];
    const { status, stderr } = spawnSync('sh', limited, { cwd, encoding: 'utf8' });
    expect([status, stderr]).toEqual([2, 'error: web.yaml was left as it is: file too large\n']);
    expect([fs.readdirSync(cwd), read(cwd, 'web.yaml')]).toEqual([['web.yaml'], large]);
  });

  test('what a killed run has left goes with the next, and what a running one is writing stays', async () => {
    const cwd = folder({ 'web.yaml': BARE });
    const atRename = (action: string) => {
      const preload = `require('node:fs').renameSync = () => { ${action} };`;
      return ['--require', path.join(folder({ 'preload.cjs': preload }), 'preload.cjs'), COMMAND, 'fix'];
    };
    const wait = `require('node:fs').writeSync(1, '.'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
    const running = spawn(process.execPath, atRename(wait), { cwd });
    onTestFinished(() => void running.kill('SIGKILL'));
    await once(running.stdout, 'data');
    await podmit(['fix'], { cwd });
    expect(fs.readdirSync(cwd).sort()).toEqual([expect.stringContaining(`.podmit-${running.pid}-`), 'web.yaml']);
    running.kill('SIGKILL');
    await once(running, 'close');
    await podmit(['fix'], { cwd });
    expect(fs.readdirSync(cwd)).toEqual(['web.yaml']);
  });

  test('after an interrupt, each file is whole and there are no others', async () => {
    needs('signals');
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

describe('what is counted and advised', () => {
  test('fix counts what it mends and what it leaves', async () => {
    const generated = `# Code generated by a tool. DO NOT EDIT.\n${BARE}`;
    const cwd = folder({
      'a.yaml': BARE,
      'b.yaml': BARE,
      'generated.yaml': generated,
      'host.yaml': pod({ ...BARE_SPEC, hostPID: true }),
    });
    const { summary } = await report(['fix'], { cwd });
    expect(summary).toMatchObject({
      fixed: ['Pod web', 'Pod web'],
      imagesAtRisk: ['web:1'],
      skipped: [
        { kind: 'Pod', name: 'web', path: 'generated.yaml', reason: 'generated.yaml is marked as generated' },
        { path: 'host.yaml', reason: 'it needs a decision on host-namespaces' },
      ],
    });
    expect((await podmit(['check'], { cwd })).stdout).not.toContain('podmit fix');
    expect((await podmit(['fix', 'generated.yaml'], { cwd })).code).toBe(0);
  });

  test('--run-as-user sets the UID where none is, also after an earlier fix', async () => {
    const own = pod({ ...BARE_SPEC, securityContext: { runAsUser: 7 } });
    const cwd = folder({ 'bare.yaml': BARE, 'fixed.yaml': FIXED, 'own.yaml': own });
    expect(await report(['fix', '--run-as-user', '10001'], { cwd })).toMatchObject({
      code: 0,
      findings: [],
      summary: { imagesAtRisk: [] },
    });
    const uids = ['bare.yaml', 'fixed.yaml', 'own.yaml'].map((name) => read(cwd, name).match(/runAsUser: \d+/g));
    expect(uids).toEqual([['runAsUser: 10001'], ['runAsUser: 10001'], ['runAsUser: 7']]);
  });

  test.each(['0', '-1', 'nginx', '1.5', '2147483648'])('--run-as-user %s is refused', async (uid) => {
    expect(await podmit(['fix', `--run-as-user=${uid}`])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('whole number'),
    });
  });

  test('a workload is left alone once verify has seen that its image runs as root', async () => {
    const registry = await registryForTest();
    const text = BARE.replace('web:1', registry.push('web:1').reference);
    const options = { cwd: folder({ 'web.yaml': text }), env: { PODMIT_CACHE_DIR: folder() } };
    await podmit(['verify'], options);
    registry.requests.length = 0;
    expect((await report(['fix'], options)).summary.skipped).toMatchObject([
      { reason: expect.stringContaining('runs as root') },
    ]);
    expect([read(options.cwd, 'web.yaml'), registry.requests]).toEqual([text, []]);
    expect((await podmit(['fix', '--run-as-user', '101'], options)).code).toBe(0);
  });
});

test.each<[string, string, (text: string) => Buffer]>([
  ['a byte-order mark', 'a.yaml', (text) => Buffer.from(`\uFEFF${text}`)],
  ['Latin-1', 'a.yaml', (text) => Buffer.from(text, 'latin1')],
  ['CRLF', 'a.yaml', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['CR', 'a.yaml', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['no final line break', 'a.yaml', (text) => Buffer.from(text.trimEnd())],
  ['an unusual name', 'my dir/größe 日本.yaml', (text) => Buffer.from(text)],
])('git apply takes the diff of a file with %s', async (_, name, encode) => {
  needs('git');
  // The first line is near enough to the edit to be part of the diff.
  const before = encode(
    '{apiVersion: v1, kind: Pod, metadata: {name: café},\n spec: {containers: [{name: c, image: i}]}}\n',
  );
  const [patched, fixed] = [folder({ [name]: before }), folder({ [name]: before })];
  const { bytes } = await podmit(['fix', '--diff'], { cwd: patched });
  expect(spawnSync('git', ['apply', '--whitespace=nowarn'], { cwd: patched, input: bytes }).status).toBe(0);
  await podmit(['fix'], { cwd: fixed });
  expect(fs.readFileSync(path.join(patched, name))).toEqual(fs.readFileSync(path.join(fixed, name)));
});

test('check suggests the fix only for a workload that lacks nothing but settings, in a file that may be edited', async () => {
  const adviceOn = async (text: string) => (await podmit(['check'], { cwd: folder({ 'pod.yaml': text }) })).stdout;
  expect(await adviceOn(BARE)).toContain('Run "podmit fix --diff" to see');
  expect(await adviceOn(`# DO NOT EDIT\n${BARE}`)).not.toContain('podmit fix');
  expect(await adviceOn(`${BARE}  hostPID: true\n`)).not.toContain('podmit fix');
});

test("a role and its binding in other files keep a workload that relies on OpenShift's anyuid from the bulk fix", async () => {
  const rbac = (kind: string, rest: object) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name: 'own' },
    ...rest,
  });
  const cwd = folder({
    'role.yaml': rbac('Role', {
      rules: [{ apiGroups: ['security.openshift.io'], resources: ['*'], resourceNames: ['anyuid'], verbs: ['use'] }],
    }),
    'binding.yaml': rbac('RoleBinding', {
      roleRef: { kind: 'Role', name: 'own' },
      subjects: [{ kind: 'ServiceAccount', name: 'default' }],
    }),
    'web.yaml': pod(),
    '.podmit.yaml': { cluster: { platform: 'openshift' } },
  });
  expect((await report(['fix'], { cwd })).summary).toMatchObject({
    changed: [],
    skipped: [{ reason: expect.stringContaining('anyuid') }],
  });
});
