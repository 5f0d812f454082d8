import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { helmRelease } from '../support/gitops';
import { BARE_SPEC, deployment, MISSING_RULES, namespace, pod, restrictedSpec, yaml } from '../support/manifests';
import { house, inContainers } from '../support/pod-policies';
import { startRegistry } from '../support/registry';

/** A repository whose findings are all in its baseline. `since` changes files, and gives what is new. */
async function accepted(files: Record<string, unknown>, ...flags: string[]) {
  const cwd = folder({ '.git/HEAD': '', ...files });
  const write = (...args: string[]) => podmit(['check', '--write-baseline', 'known.json', ...flags, ...args], { cwd });
  expect(await write()).toMatchObject({ code: 0, stdout: expect.stringContaining('to the baseline known.json') });
  const since = async (changed: Record<string, unknown> = {}, ...args: string[]) => {
    writeFiles(cwd, changed);
    const run = await report(['check', '--baseline', 'known.json', ...flags, ...args], { cwd });
    return { ...run, rules: run.findings.map(({ rule }) => rule).sort() };
  };
  return { cwd, write, since };
}

const containers = (...names: string[]) => deployment({ containers: names.map((name) => ({ name, image: 'web:1' })) });
const withHostPath = (at: string) =>
  pod(restrictedSpec({ spec: { volumes: [{ name: 'logs', hostPath: { path: at } }] } }));

test('format version 2 is sorted, with one finding on each line and only a digest of its value', async () => {
  const { cwd } = await accepted({
    'b.yaml': pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'shop' }),
    'a.yaml': pod(restrictedSpec({ settings: { capabilities: undefined } })),
    '.podmit.yaml': { podSecurity: { namespaces: { shop: 'baseline' } } },
  });
  expect(read(cwd, 'known.json')).toBe(yaml`
    {
      "version": 2,
      "findings": [
        {"path":"a.yaml","rule":"capabilities","resource":"Pod web","subject":"/containers/web/securityContext/capabilities/drop","mode":"assumed"},
        {"path":"b.yaml","rule":"host-namespaces","namespace":"shop","resource":"Pod web","subject":"/hostPID","mode":"enforce","value":"1c28f2eb0958"}
      ]
    }
  `);
});

describe('a baseline of format 1', () => {
  const entry = { path: 'web.yaml', rule: 'volume-types', resource: 'Pod web', subject: '/volumes/logs/hostPath' };
  const stored = (...findings: object[]) => ({ 'known.json': JSON.stringify({ version: 1, findings }) });
  const check = (cwd: string, ...args: string[]) => podmit(['check', '--baseline', 'known.json', ...args], { cwd });

  test('passes any value, cluster and mode but one that was audited, and advises writing it again', async () => {
    const files = { 'web.yaml': withHostPath('/'), '.podmit.yaml': { clusters: { a: {}, b: {} } } };
    expect(await check(folder({ ...files, ...stored(entry) }), '--level', 'baseline')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/entries of format 1/),
    });
    expect((await check(folder({ ...files, ...stored({ ...entry, audit: true }) }))).code).toBe(1);
  });

  test('is written again in format 2, and keeps its meaning for what that run did not check', async () => {
    const paths = ['a/web.yaml', 'b/web.yaml'];
    const files = (at: string) => Object.fromEntries(paths.map((file) => [file, withHostPath(at)]));
    const cwd = folder({ ...files('/var/log'), ...stored(...paths.map((file) => ({ ...entry, path: file }))) });
    const write = async (named: string) => {
      await podmit(['check', '--write-baseline', 'known.json', named], { cwd });
      return JSON.parse(read(cwd, 'known.json'));
    };
    expect(await write('a')).toMatchObject({
      version: 2,
      findings: [{ path: 'a/web.yaml' }],
      fromFormat1: [{ path: 'b/web.yaml' }],
    });
    writeFiles(cwd, files('/'));
    expect([(await check(cwd, 'a')).code, (await check(cwd, 'b')).code]).toEqual([1, 0]);
    expect(await write('.')).not.toHaveProperty('fromFormat1');
  });
});

test.each([
  ['a worse value', { 'web.yaml': withHostPath('/') }],
  ['a level that is no longer only assumed', { '.podmit.yaml': { podSecurity: { level: 'baseline' } } }],
  ['a cluster', { '.podmit.yaml': { clusters: { prod: {} } } }],
])('%s is new', async (_, changed) => {
  const { since } = await accepted({ 'web.yaml': withHostPath('/var/log') });
  expect(await since(changed)).toMatchObject({ code: 1, rules: ['volume-types'] });
});

test('a finding is new only in the clusters that the baseline does not list it for', async () => {
  const clusters = { '.podmit.yaml': { clusters: { dev: {}, prod: {} } } };
  const { write, since } = await accepted({ 'web.yaml': withHostPath('/'), ...clusters }, '--level', 'baseline');
  // A run for one cluster neither drops nor uses the entries of the other.
  await write('--cluster', 'dev');
  const run = await since({ '.podmit.yaml': { clusters: { dev: {}, prod: {}, edge: {} } } });
  expect(run.findings).toMatchObject([{ clusters: ['edge'] }]);
});

test('a file may move, but a copy of it is new, even where only the copy is checked', async () => {
  const { cwd, since } = await accepted({ 'b/web.yaml': pod() });
  expect((await since({ 'a/web.yaml': pod() })).findings.map((one) => one.path)).toEqual(Array(4).fill('a/web.yaml'));
  expect((await since({}, 'a')).code).toBe(1);
  fs.rmSync(path.join(cwd, 'b'), { recursive: true });
  expect((await since()).code).toBe(0);
});

test('an edit to a file that cannot be read is new', async () => {
  const broken = (name: string) => ({ 'web.yaml': `${toYaml(pod(BARE_SPEC, { name }))}  x: [\n` });
  const { since } = await accepted(broken('a'));
  expect((await since({ 'web.yaml': broken('a')['web.yaml'].replaceAll('\n', '\r\n') })).code).toBe(0);
  expect((await since(broken('b'))).rules).toEqual(['unreadable']);
});

test('known findings stay known when lines move, containers swap, the version changes or the mode gets milder', async () => {
  const { since } = await accepted({
    'web.yaml': containers('a', 'b'),
    '.podmit.yaml': { podSecurity: { level: 'restricted' } },
  });
  const moved = `# moved\n${toYaml(namespace('other'), containers('b', 'a'))}`;
  const run = await since({ 'web.yaml': moved, '.podmit.yaml': '' }, '--kube-version', 'v1.30');
  expect(run).toMatchObject({ code: 0, rules: [], summary: { baseline: { known: 6, stale: 0 } } });
});

test('it holds from any folder of the repository', async () => {
  const { cwd } = await accepted({ 'apps/web.yaml': pod() });
  expect(await podmit(['check', '--baseline', '../known.json'], { cwd: path.join(cwd, 'apps') })).toMatchObject({
    code: 0,
  });
});

test.each([
  ['another container', toYaml(containers('a', 'b')), ['allow-privilege-escalation', 'capabilities']],
  ['a second copy of the workload', toYaml(containers('a'), containers('a')), MISSING_RULES],
])('%s is new', async (_, text, rules) => {
  const { since } = await accepted({ 'web.yaml': containers('a') });
  expect(await since({ 'web.yaml': text })).toMatchObject({ code: 1, rules });
});

test('another policy that fails on the same field is new', async () => {
  const policy = (name: string) => house(inContainers({ image: `${name}/*` }), {}, name);
  const { since } = await accepted({ 'web.yaml': pod(restrictedSpec(), { namespace: 'shop' }), 'a.yaml': policy('a') });
  expect((await since({ 'b.yaml': policy('b') })).findings).toMatchObject([{ related: { path: 'b.yaml' } }]);
});

test('a finding that was only audited is new once it is enforced', async () => {
  const { since } = await accepted({
    'web.yaml': pod(BARE_SPEC, { namespace: 'shop' }),
    'ns.yaml': namespace('shop', { warn: 'restricted' }),
  });
  expect((await since()).rules).toEqual([]);
  expect(await since({ 'ns.yaml': namespace('shop', { enforce: 'restricted' }) })).toMatchObject({
    code: 1,
    rules: MISSING_RULES,
  });
});

test('an unsigned image is kept by a run that verifies none, and another tag is new', async () => {
  const registry = await startRegistry();
  const using = (name: string) => ({
    'web.yaml': pod(
      restrictedSpec({ podSettings: { runAsUser: 1 }, container: { image: registry.push(name).reference } }),
    ),
  });
  const { cwd, since } = await accepted(using('web:1'), '--images');
  expect((await podmit(['check', '--write-baseline', 'known.json'], { cwd })).code).toBe(0);
  expect((await since()).summary.baseline).toMatchObject({ known: 1, stale: 0 });
  expect((await since(using('web:2'))).rules).toEqual(['image-signature']);
  await registry.close();
});

test('what went unchecked is never accepted', async () => {
  const { since } = await accepted({ 'release.yaml': helmRelease() });
  expect(await since()).toMatchObject({ code: 3, rules: ['not-rendered'] });
});

test('entries that no longer occur are counted, and dropped, only for the paths that are checked', async () => {
  const { cwd, write, since } = await accepted({ 'a/web.yaml': pod(), 'ab/web.yaml': pod() });
  expect((await since({ 'a/web.yaml': pod(restrictedSpec()) }, 'a')).summary.baseline).toMatchObject({
    known: 0,
    stale: 4,
  });
  expect((await podmit(['check', '--baseline', 'known.json'], { cwd })).stdout).toContain('No longer found: 4');
  await write('a');
  expect((await since()).summary.baseline).toMatchObject({ known: 4, stale: 0 });
});

test.each([
  ['{ "version": 3, "entries": {} }', /format version 3.*Upgrade Podmit/],
  ['{ "name": "package" }', /is no baseline/],
  ['<<<<<<< HEAD', /is not JSON/],
])('%s is neither used nor replaced', async (text, message) => {
  const cwd = folder({ 'web.yaml': pod(), 'known.txt': text });
  for (const flag of ['--baseline', '--write-baseline']) {
    expect(await podmit(['check', flag, 'known.txt'], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  }
  expect(read(cwd, 'known.txt')).toBe(text);
});

test.each([
  [['--baseline', 'absent.json'], /no such file/],
  [['--write-baseline', 'absent/known.json'], /was not written/],
  [['--baseline', 'a', '--write-baseline', 'b'], /cannot be used with/],
])('%s is an error', async (flags, message) => {
  expect(await podmit(['check', ...flags])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
