import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { COMMAND, podmit, report } from '../support/command';
import { folder, toYaml } from '../support/folder';
import { BARE_SPEC, MISSING_CHECKS, namespace, pod, restrictedSpec } from '../support/manifests';

const BARE = toYaml(pod());
const paths = (entries: { path: string }[]) => [...new Set(entries.map((entry) => entry.path))];

describe('exit codes', () => {
  const audited = toYaml(namespace('shop', { warn: 'restricted' }), pod(BARE_SPEC, { namespace: 'shop' }));
  test.each([
    [0, 'an admitted pod', toYaml(pod(restrictedSpec())), []],
    [0, 'nothing at all', '', []],
    [1, 'an assumed finding', BARE, []],
    [0, 'a lower level', BARE, ['--level', 'baseline']],
    [0, 'an audit finding', audited, []],
    [1, 'an audit finding with --strict', audited, ['--strict']],
    [1, 'a broken manifest', `${BARE}  - "`, ['--level', 'privileged']],
  ])('%i for %s', async (code, _, input, flags) => {
    expect(await podmit(['check', '-', ...flags], { input })).toMatchObject({ code, stderr: '' });
  });

  test.each([
    [['check', 'nowhere.yaml'], /nowhere\.yaml does not exist/],
    [['check', '--config', 'nowhere.yaml'], /nowhere\.yaml does not exist/],
    [['check', '--level', 'strict'], /privileged, baseline, restricted/],
    [['check', '--pss-version', '1.30'], /such as v1\.34/],
    [['verify', '--timeout', '0'], /positive number/],
    [['chek'], /Did you mean check/],
    [['explain', 'capability'], /Did you mean capabilities/],
  ])('2 for %j', async (args, message) => {
    expect(await podmit(args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  });
});

test('JSON has the fields of the contract', async () => {
  const cwd = folder({ 'deploy/web.yaml': `# The shop\n${BARE}` });
  const { stdout } = await podmit(['check', '--format', 'json', '--namespace', 'shop', '--pss-version', 'v1.34'], {
    cwd,
  });
  const { version, files } = JSON.parse(stdout);
  expect([version, paths(files)]).toEqual([1, ['deploy/web.yaml']]);
  expect(files[0].workloads).toEqual([
    {
      kind: 'Pod',
      cluster: null,
      name: 'web',
      namespace: 'shop',
      line: 2,
      level: 'restricted',
      version: 'v1.34',
      checks: MISSING_CHECKS,
      complete: true,
      policies: [],
      via: null,
      valuesFiles: [],
    },
  ]);
  expect(files[0].findings[0]).toEqual({
    rule: 'allow-privilege-escalation',
    clusters: [],
    severity: 'warning',
    mode: 'assumed',
    message: expect.any(String),
    explanation: expect.stringMatching(/^Namespace shop may refuse this pod/),
    line: 8,
    column: 13,
    endLine: 8,
    endColumn: 16,
    via: [],
    valuesFiles: [],
    renderedThrough: [],
  });
});

describe('which files are checked', () => {
  const names = [
    'a.YML',
    'b.txt',
    'c.bak.yaml',
    'apps/kept.bak.yaml',
    'out/d.yaml',
    'vendor/e.yaml',
    'node_modules/f.yaml',
  ];
  const project = () =>
    folder({
      '.git/HEAD': '',
      '.gitignore': 'out/\n*.bak.yaml\n',
      '.podmit.yaml': { exclude: ['vendor/**'] },
      'apps/.gitignore': '!kept.bak.yaml\n',
      ...Object.fromEntries(names.map((name) => [name, BARE])),
      'g.json': JSON.stringify(pod()),
    });

  test('a walk honours .gitignore and exclude', async () => {
    const { workloads } = await report(['check'], { cwd: project() });
    expect(paths(workloads)).toEqual(['a.YML', 'apps/kept.bak.yaml', 'g.json']);
  });

  test('what is named is checked although git ignores it, and an excluded file is mentioned', async () => {
    const { workloads, summary } = await report(['check', 'b.txt', 'out', 'vendor/e.yaml'], { cwd: project() });
    expect(paths(workloads)).toEqual(['b.txt', 'out/d.yaml']);
    expect(summary.warnings).toEqual([expect.stringMatching(/vendor\/e\.yaml was not checked/)]);
  });
});

test('a Namespace elsewhere in the repository sets the level, and the finding links to its label', async () => {
  const root = folder({
    '.git/HEAD': '',
    'platform/namespaces.yaml': toYaml(namespace('shop', { enforce: 'baseline', 'istio-injection': 'enabled' })),
    'apps/web.yaml': pod({ ...BARE_SPEC, hostPID: true }, { namespace: 'shop' }),
  });
  const { findings } = await report(['check', 'web.yaml'], { cwd: path.join(root, 'apps') });
  expect(findings).toMatchObject([
    { rule: 'injected-sidecar', severity: 'info', related: { path: '../platform/namespaces.yaml', line: 7 } },
    { rule: 'host-namespaces', severity: 'error', related: { path: '../platform/namespaces.yaml', line: 6 } },
  ]);
});

test('a template whose chart is outside the project is not passed as checked', async () => {
  const root = folder({ 'Chart.yaml': { name: 'shop' }, 'templates/web.yaml': BARE });
  const { summary } = await report(['check'], { cwd: path.join(root, 'templates') });
  expect(summary.warnings).toEqual([expect.stringMatching(/^web\.yaml was not rendered/)]);
});

describe('config', () => {
  const files = {
    '.podmit.yaml': { podSecurity: { level: 'baseline' } },
    'a.yaml': BARE,
    'strict/.podmit.yaml': { podSecurity: { level: 'restricted', version: 'v1.30' } },
    'strict/b.yaml': BARE,
  };
  const levels = async (...args: string[]) =>
    (await report(['check', ...args], { cwd: folder(files) })).workloads.map(({ level }) => level);

  test('the nearest one applies, unless --config names one', async () => {
    expect(await levels()).toEqual(['baseline', 'restricted']);
    expect(await levels('--config', '.podmit.yaml')).toEqual(['baseline', 'baseline']);
  });

  test('a broken one stops the command, with its place', async () => {
    const cwd = folder({ '.podmit.yaml': 'podSecurity:\n  levle: baseline\n', 'a.yaml': BARE });
    expect(await podmit(['check'], { cwd })).toMatchObject({
      code: 2,
      stderr: 'error: .podmit.yaml:2:3: Unknown key podSecurity.levle. Did you mean level?\n',
    });
  });
});

test('what is past a limit is refused by name, and other files are still checked', async () => {
  const cwd = folder({
    'deep.yaml': `${BARE}  x: ${'['.repeat(5000)}`,
    'huge.yaml': Buffer.alloc(50_000_001, '#'),
    'unmarked.yaml': Buffer.from(BARE, 'utf16le'),
    'web.yaml': BARE,
  });
  const { findings, workloads } = await report(['check', '--level', 'baseline'], { cwd });
  expect(findings.map(({ rule, message }) => `${rule}: ${message}`)).toEqual([
    expect.stringMatching(/^unreadable: .*limit of 200 levels/),
    expect.stringMatching(/^unreadable: .*limit of 50 MB/),
    expect.stringMatching(/^unreadable: .*byte-order mark/),
  ]);
  expect(paths(workloads)).toEqual(['web.yaml']);
});

test('a closed pipe ends quietly, with the exit code of the findings', async () => {
  const child = spawn(process.execPath, [COMMAND, 'check'], { cwd: folder({ 'a.yaml': `${BARE}---\n`.repeat(500) }) });
  child.stdout.once('data', () => child.stdout.destroy());
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  expect({ stderr, code }).toEqual({ stderr: '', code: 1 });
});

test('explain lists the rules and prints a page', async () => {
  expect((await podmit(['explain'])).stdout).toMatch(/^host-ports +Containers must not bind/m);
  expect((await podmit(['explain', 'catalog-source'])).stdout).toMatch(/^# catalog-source\n[^]*## Fix/);
});
