// The format that people read.
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'fast-string-width';
import { describe, expect, test } from 'vitest';
import { podmit } from '../support/command';
import { folder, toYaml, writeFiles } from '../support/folder';
import { gitopsProject, helmRelease, source } from '../support/gitops';
import { deployment, namespace, pod, podText, restrictedSpec, yaml } from '../support/manifests';
import { chart, pathWithScript } from '../support/render';

const check = async (files: Record<string, unknown>, env?: Record<string, string>, args: string[] = []) =>
  (await podmit(['check', ...args], { cwd: folder(files), env })).stdout;
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, n) => make(n));
const occurrences = (text: string, part: string) => text.split(part).length - 1;
const headings = (output: string) => output.match(/^(?:error|warning|note)\b.*/gm);
const lastLines = (output: string, count: number) => output.trimEnd().split('\n').slice(-count);

const house = (validationFailureAction: string, message: string) => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name: 'house' },
  spec: {
    validationFailureAction,
    rules: [
      {
        name: 'tag',
        match: { any: [{ resources: { kinds: ['Pod'] } }] },
        validate: { message, pattern: { spec: { containers: [{ image: '*:2' }] } } },
      },
    ],
  },
});

test('a workload has a heading and a frame for each place, and the summary ends with the next step', async () => {
  const spec = { hostPID: true, containers: [{ name: 'web', image: 'web:1' }] };
  const files = {
    'ns.yaml': namespace('shop', { enforce: 'restricted' }),
    'web.yaml': pod(spec, { namespace: 'shop' }),
  };
  expect(await check(files)).toBe(yaml`
    error in Pod web: Namespace shop refuses this pod
       = The level is restricted:latest, from the enforce label of namespace shop.
         ns.yaml:6: pod-security.kubernetes.io/enforce: restricted
      --> web.yaml:7:12
     7 | hostPID: true
       |          ^^^^ host-namespaces: The pod shares the node's processes. Remove hostPID.
      --> web.yaml:9:13
     9 | - name: web
       |         ^^^ allow-privilege-escalation, capabilities, run-as-non-root, seccomp-profile: not set

    Where it says "not set":
      allow-privilege-escalation  Each container must set securityContext.allowPrivilegeEscalation to false.
      capabilities                Each container must list ALL in securityContext.capabilities.drop.
      run-as-non-root             Set securityContext.runAsNonRoot to true on the pod, or on each container.
      seccomp-profile             Set securityContext.seccompProfile.type to RuntimeDefault on the pod, or on each container.

    The API server calls this "host namespaces", "allowPrivilegeEscalation != false", "unrestricted capabilities", "runAsNonRoot != true", "seccompProfile".

    Checked 1 workload in 2 files: 5 errors.
    5 findings block.
    Run "podmit explain host-namespaces" to see what to do about it.
  `);
});

test('each further bare workload takes five lines, and what they share is said once', async () => {
  const bare = (count: number) =>
    check(Object.fromEntries(times(count, (n) => [`${n}.yaml`, deployment(undefined, { name: `web${n}` })])));
  const [two, thirty] = await Promise.all([bare(2), bare(30)]);
  expect(occurrences(thirty, '\n') - occurrences(two, '\n')).toBe(28 * 5);
  expect(occurrences(thirty, 'may refuse this pod [1]\n')).toBe(30);
  for (const once of ['[1] The level is restricted:latest, assumed because', 'capabilities.drop', '!= true'])
    expect(occurrences(thirty, once)).toBe(1);
});

test('a label names the containers where the frame does not show them', async () => {
  const containers = [
    { name: 'a', image: 'a:1' },
    { name: 'b', image: 'b:1', securityContext: { capabilities: { drop: ['NET_RAW'] } } },
  ];
  const output = await check({ 'web.yaml': pod({ containers }) });
  expect(output).toContain('^ allow-privilege-escalation, capabilities: not set\n');
  expect(output).toContain(' run-as-non-root, seccomp-profile: not set for containers "a", "b"\n');
  expect(output).toContain('allow-privilege-escalation: not set for container "b"\n');
  expect(output).toContain('^^^^ capabilities: Container "b" must list ALL');
});

test('workloads of one name stay apart', async () => {
  const files = { 'a.yaml': toYaml(pod(), pod(undefined, { namespace: 'shop' })), 'b.yaml': pod() };
  expect(headings(await check(files))).toHaveLength(3);
});

describe('what blocks comes first, then what went unchecked, then the rest', () => {
  const inNamespace = (name: string) => pod(restrictedSpec({ spec: { hostPID: true } }), { name, namespace: name });
  const audited = { 'a.yaml': toYaml(inNamespace('a'), namespace('a', { warn: 'baseline' })) };
  const unchecked = { ...audited, 'b/kustomization.yaml': { resources: ['https://127.0.0.1:1/a.yaml'] } };

  test('among the findings', async () => {
    const enforced = toYaml(inNamespace('d'), namespace('d', { enforce: 'baseline' }));
    expect(headings(await check({ ...unchecked, 'c.yaml': inNamespace('c'), 'd.yaml': enforced }))).toEqual([
      'error in Pod d: Namespace d refuses this pod',
      'warning in Pod c: Namespace c may refuse this pod',
      expect.stringContaining('note[not-rendered]: '),
      'warning in Pod a: Namespace a admits this pod, but reports it',
    ]);
  });

  test.each([
    [{ 'web.yaml': pod(restrictedSpec()) }, [], ['Checked 1 workload in 1 file: no findings.']],
    [audited, [], ['Nothing blocks.', expect.stringContaining('"podmit explain host-namespaces"')]],
    [audited, ['--strict'], ['1 finding blocks.', expect.stringContaining('"podmit explain host-namespaces"')]],
    [unchecked, [], ['Nothing blocks, but not everything was checked.', expect.stringContaining('"podmit fetch"')]],
    [
      { ...unchecked, 'c.yaml': pod() },
      [],
      ['4 findings block, and not everything was checked.', expect.stringContaining('"podmit fix --diff"')],
    ],
  ])('and in the last lines (%#)', async (files, flags, expected) => {
    expect(lastLines(await check(files, undefined, flags), 2)).toEqual(expected);
  });
});

test("a policy's long message and its place are said once, and each label has its own mode", async () => {
  const message = 'Use the tag 2. The wiki at https://wiki.test/tags says why.';
  const output = await check({
    'house.yaml': house('Audit', message),
    'pods.yaml': toYaml(pod(), pod(undefined, { name: 'db' })),
  });
  expect(occurrences(output, ' policy-violation/house (audit): Container "web": Use the tag 2. [2]\n')).toBe(2);
  expect(occurrences(output, 'Its image is web:1.')).toBe(2);
  expect(output).toMatch(/^\[2\] ClusterPolicy "house", rule "tag" admits .* says why\.\n {4}house\.yaml:\d+$/m);
  expect(occurrences(output, 'https://wiki.test/tags')).toBe(1);
});

test('a line break in a path starts no line', async ({ skip }) => {
  skip(process.platform === 'win32', 'Windows has no such names');
  const output = await check({
    'ns\nerror.yaml': namespace('shop', { enforce: 'restricted' }),
    'web\nerror.yaml': pod(undefined, { namespace: 'shop' }),
  });
  for (const place of ['ns error.yaml:6: ', '--> web error.yaml:8:13']) expect(output).toContain(place);
});

test('a finding outside any workload has its message as the heading', async () => {
  expect(await check({ 'ns.yaml': namespace('shop', { enforce: 'strict' }) })).toMatch(
    /^error\[namespace-label\]: .+\n {2}--> ns\.yaml:6:\d+\n 6 \| pod-security.*: strict\n {3}\| +\^{6}\n/,
  );
});

describe('notes with one cause are one list', () => {
  test('of releases that wait for a fetch', async () => {
    const releases = times(12, (n) => [`${n}.yaml`, helmRelease(undefined, `web-${n}`)]);
    const files = { 'source.yaml': source('HelmRepository', { url: 'http://127.0.0.1:1' }) };
    const { stdout } = await gitopsProject({ ...files, ...Object.fromEntries(releases) }).text('check');
    expect(headings(stdout)).toEqual([
      'note[not-rendered]: 12 HelmReleases were not checked, each because it waits for a fetch.',
    ]);
    expect(stdout.match(/^ {2}--> (\d+)\.yaml:\d+:\d+: HelmRelease web-\1 needs the chart web/gm)).toHaveLength(10);
    expect(stdout).toContain('and 2 more, which --format concise lists');
  });

  test('of charts that lack a program', async () => {
    const output = await check({ ...chart('a', {}), ...chart('b', {}) }, { PATH: folder() });
    expect(output).toMatch(
      /^note\[not-rendered\]: 2 charts were not rendered, each because helm was not found.*\n {2}--> a\/Chart\.yaml:1:1\n {2}--> b\/Chart\.yaml:1:1\n\n/,
    );
  });
});

describe('on a terminal', () => {
  const preload = path.resolve('test/support/terminal.cjs');
  const terminal = (columns: number) => ({
    NODE_OPTIONS: `--require ${JSON.stringify(preload)}`,
    TERM: 'xterm',
    COLUMNS: String(columns),
  });
  const long = 'Tags move, and whoever reads this needs to know why that matters to us. '.repeat(3);
  const files = {
    'house.yaml': house('Enforce', long),
    'a.yaml': toYaml(pod(), pod(undefined, { name: 'db' })),
    'b.yaml': podText(
      `{ hostname: ${'a'.repeat(60)}, subdomain: "界界界", hostPID: true, nodeName: ${'b'.repeat(60)} }`,
    ),
  };

  test.each([80, 120])('lines fit %i columns, and lose no word', async (columns) => {
    const [wrapped, piped] = await Promise.all([check(files, terminal(columns)), check(files)]);
    const lines = stripVTControlCharacters(wrapped).split('\n');
    expect(lines.filter((line) => stringWidth(line) > columns)).toEqual([]);
    const prose = (text: string) => text.replace(/^ *\d+ \|.*/gm, '').replace(/[\s|]+/g, ' ');
    expect(prose(lines.join('\n'))).toBe(prose(piped));

    const code = lines.findIndex((line) => line.includes('hostPID: true'));
    const underline = lines[code + 1]!.indexOf('^^^^');
    expect(underline).toBe(stringWidth(lines[code]!.slice(0, lines[code]!.indexOf('true'))));
  });

  test('a slow rendering shows progress on standard error, which is cleared, and a pipe gets none', async () => {
    const PATH = pathWithScript('helm', 'setTimeout(() => process.exit(1), 1200)');
    const cwd = folder(chart('shop', { 'templates/pod.yaml': pod() }));
    const [attended, piped] = await Promise.all(
      [terminal(80), {}].map((env) => podmit(['check'], { cwd, env: { PATH, ...env } })),
    );
    expect(attended!.stderr).toContain('\r\x1B[KRendering: 0 of 1');
    expect(attended!.stderr.endsWith('\r\x1B[K')).toBe(true);
    expect(attended!.stdout).not.toContain('Rendering');
    expect(piped!.stderr).toBe('');
  });
});

test('suggests exclude when most findings are under test folders that were not asked for', async () => {
  const cwd = folder({ 'web.yaml': pod(), 'tests/a.yaml': pod(), 'pkg/testdata/b.yaml': pod() });
  expect((await podmit(['check'], { cwd })).stdout).toContain('exclude: ["**/testdata", tests]');
  expect((await podmit(['check', 'tests'], { cwd })).stdout).not.toContain('exclude');
  writeFiles(cwd, { '.podmit.yaml': 'exclude: ["**/testdata", tests]' });
  expect((await podmit(['check'], { cwd })).stdout).toMatch(/Checked 1 workload(?![^]*exclude)/);
});

test('is coloured only on request, and a file cannot send its own escapes', async () => {
  const files = { 'web.yaml': podText('hostPID: true # \x1B[2J') };
  const coloured = await check(files, { FORCE_COLOR: '1' });
  expect(coloured).toContain('\x1B[33m');
  expect(coloured).not.toContain('\x1B[2J');
  expect(await check(files)).not.toContain('\x1B');
});
