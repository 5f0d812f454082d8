// What the command and the server put out is whole, holds no credential, and is only text.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { beforeEach, describe, expect, test } from 'vitest';
import { COMMAND, podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, expectRules } from '../support/lsp';
import { pod, restrictedSpec } from '../support/manifests';
import { needs } from '../support/system';

const FORMATS = ['text', 'concise', 'json', 'sarif', 'github', 'gitlab', 'markdown'];
const PODS = toYaml(...Array.from({ length: 40 }, (_, n) => pod(undefined, { name: `web${n}` })));

const denying = (message: string, expression = 'false', more: object = {}, binding: object = {}) => {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'p' } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const spec = { matchConstraints: { resourceRules }, validations: [{ expression, message }], ...more };
  return toYaml(
    { ...head, kind: 'ValidatingAdmissionPolicy', spec },
    {
      ...head,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: 'p', validationActions: ['Deny'], ...binding },
    },
  );
};
const GOOD_POD = pod(restrictedSpec(), { namespace: 'shop' });

async function everyFormat(cwd: string) {
  const runs = await Promise.all(FORMATS.map((format) => podmit(['check', '--format', format], { cwd })));
  return runs.map(({ stdout, stderr }) => stdout + stderr);
}

describe('output that is cut off', () => {
  beforeEach(() => needs('a POSIX shell'));

  const inShell = (script: string, args: string[]) =>
    spawnSync('sh', ['-c', script, 'sh', process.execPath, COMMAND, ...args], {
      cwd: folder(),
      input: PODS,
      encoding: 'utf8',
    });

  test.each([
    'fix -',
    'fix --diff -',
    'namespaces - --format json',
    'explain',
    '--help',
    ...FORMATS.map((format) => `check - --format ${format}`),
  ])('by a full disk gives exit code 2, and no claim: %s', (command) => {
    const { status, stderr } = inShell('ulimit -f 1 && exec "$@" >out', command.split(' '));
    expect([status, stderr]).toEqual([2, 'error: the output was not written whole: file too large\n']);
  });

  test('on standard error gives exit code 2', () => {
    expect(inShell('ulimit -f 0 && exec "$@" 2>err', ['fix', '-']).status).toBe(2);
  });

  test('in a baseline gives exit code 2, and leaves no file', () => {
    const { stdout, stderr } = inShell('ulimit -f 1; "$@"; echo $?; ls -A', ['check', '-', '--write-baseline', 'b']);
    expect([stdout, stderr]).toEqual(['2\n', 'error: b was not written: file too large\n']);
  });
});

test('output that its reader cuts off is no fault', async () => {
  const child = spawn(process.execPath, [COMMAND, 'check', '-'], { cwd: folder() });
  child.stdout.destroy();
  child.stdin.end(PODS);
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  expect([code, stderr]).toEqual([1, '']);
});

describe('credentials', () => {
  test.each([
    ['a login', `https://oauth2:hunter2${'x'.repeat(200)}@127.0.0.1:1/org/repo.git//base?ref=v1`],
    ['a token', 'https://127.0.0.1:1/a.yaml?private_token=hunter2'],
  ])('no format shows %s in an address', async (_, address) => {
    const cwd = folder({ 'kustomization.yaml': { resources: [address] } });
    const { stdout, stderr } = await podmit(['fetch'], { cwd });
    const outputs = [...(await everyFormat(cwd)), (await podmit(['namespaces'], { cwd })).stdout];
    for (const output of outputs) expect(output).toContain('127.0.0.1:1/');
    expect([...outputs, stdout, stderr].join()).not.toContain('hunter2');
  });

  test.each(['"hunter2', '*hunter2', '|hunter2', '!a!hunter2 x'])(
    'a line that cannot be read is neither shown nor stored: %s',
    async (value) => {
      const cwd = folder({ 'pod.yaml': `${toYaml(pod())}password: ${value}\n` });
      const outputs = await everyFormat(cwd);
      await podmit(['check', '--write-baseline', 'known'], { cwd });
      for (const output of [...outputs, read(cwd, 'known')]) {
        expect(output).toContain('unreadable');
        expect(output).not.toContain('hunter2');
      }
      expect((await podmit(['check', '--baseline', 'known'], { cwd })).code).toBe(0);
    },
  );

  test('nor is such a line of a kustomization', async () => {
    const cwd = folder({ 'kustomization.yaml': 'resources: []\ncommonAnnotations:\n  token: *hunter2\n' });
    const { stdout } = await podmit(['check'], { cwd });
    expect(stdout).toContain('3 | token: ********\n');
    expect(stdout).not.toContain('hunter2');
  });

  test('a baseline that holds such a line still matches, and loses it when it is written again', async () => {
    const findings = ['a.yaml', 'b.yaml'].map((path) => ({ path, rule: 'unreadable', subject: 'password: *hunter2' }));
    const broken = `${toYaml(GOOD_POD)}password: *hunter2\n`;
    const cwd = folder({ 'a.yaml': broken, 'b.yaml': broken, known: JSON.stringify({ version: 1, findings }) });
    expect((await podmit(['check', '--baseline', 'known'], { cwd })).code).toBe(0);
    await podmit(['check', 'a.yaml', '--write-baseline', 'known'], { cwd });
    expect(read(cwd, 'known')).not.toContain('hunter2');
    expect((await podmit(['check', '--baseline', 'known'], { cwd })).code).toBe(0);
  });

  test('a policy that quotes a Secret does not show it', async () => {
    const validations = [{ expression: 'false', messageExpression: '"The key is " + params.data.key' }];
    const paramRef = { name: 's', parameterNotFoundAction: 'Deny' };
    const cwd = folder({
      'policy.yaml': denying('', '', { validations, paramKind: { apiVersion: 'v1', kind: 'Secret' } }, { paramRef }),
      'secret.yaml': { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, data: { key: btoa('hunter2') } },
      'pod.yaml': GOOD_POD,
    });
    expect((await report(['check'], { cwd })).findings).toMatchObject([{ message: expect.stringContaining('is ***') }]);
  });

  test('a manifest keeps them', async () => {
    const input = toYaml(pod(undefined, { annotations: { proxy: 'https://bob:hunter2@proxy.test/?token=x' } }));
    expect((await podmit(['fix', '-'], { input })).stdout).toContain('https://bob:hunter2@proxy.test/?token=x');
  });
});

describe('text stays text', () => {
  const message = 'See [this](https://bob:hunter2@a.test) {0} ##[error]x ##vso[task.complete] \u001b[2J\u009b\u202e';
  const files = { 'policy.yaml': denying(message).replace('\u009b', '\\u009b'), 'pod.yaml': GOOD_POD };

  test('in SARIF', async () => {
    const { stdout } = await podmit(['check', '--format', 'sarif'], { cwd: folder(files) });
    expect(JSON.parse(stdout).runs[0].results[0].message.text).toContain('See [this] (https://***@a.test) {{0}}');
  });

  test('in the log of a CI job', async () => {
    needs('any character in a name');
    const cwd = folder({ ...files, '::error::a.yaml': pod(), ' ::error::b\n::error::c.yaml': pod() });
    const failures = await Promise.all(
      [
        ['check', '::error::x'],
        ['check', '--x\n ::error::y'],
      ].map((args) => podmit(args)),
    );
    const others = [...failures, await podmit(['namespaces'], { cwd }), await podmit(['fix', '--diff'], { cwd })];
    const outputs = [...(await everyFormat(cwd)), ...others.map(({ stdout, stderr }) => stdout + stderr)];
    const lines = outputs.flatMap((output) => output.split('\n'));
    const isOwn = (line: string) => /^::\w+ title=podmit /.test(line);
    expect(lines.filter((line) => !isOwn(line) && /^\s*::|##(?:vso)?\[/.test(line))).toEqual([]);
    expect(lines.filter((line) => /[\p{Cc}\u202e]/u.test(line))).toEqual([]);
    expect(outputs[FORMATS.indexOf('concise')]).toContain('\n./::error::a.yaml:');
  });

  test('in the editor', async () => {
    const client = await connect(files);
    await client.open('pod.yaml');
    await expectRules(client, 'pod.yaml', 'policy-violation');
    const [diagnostic] = client.diagnostics('pod.yaml')!;
    expect(diagnostic!.message).toContain('https://***@a.test');
    expect(diagnostic!.message).not.toMatch(/[\p{Cc}\u202e]/u);
  });
});
