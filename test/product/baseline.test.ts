import path from 'node:path';
import { expect, test } from 'vitest';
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

test('format version 1 is sorted, with one finding on each line', async () => {
  const { cwd } = await accepted({
    'b.yaml': pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'shop' }),
    'a.yaml': deployment(restrictedSpec({ settings: { capabilities: { drop: ['ALL'], add: ['KILL'] } } })),
  });
  expect(read(cwd, 'known.json')).toBe(yaml`
    {
      "version": 1,
      "findings": [
        {"path":"a.yaml","rule":"capabilities","resource":"Deployment web","subject":"/containers/web/securityContext/capabilities/add/KILL"},
        {"path":"b.yaml","rule":"host-namespaces","namespace":"shop","resource":"Pod web","subject":"/hostPID"}
      ]
    }
  `);
});

test('known findings stay known when lines move, containers swap, or the level and version change', async () => {
  const { since } = await accepted({ 'web.yaml': containers('a', 'b') });
  const moved = `# moved\n${toYaml(namespace('other'), containers('b', 'a'))}`;
  const run = await since({ 'web.yaml': moved }, '--level', 'restricted', '--kube-version', 'v1.30');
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

test('an unsigned image stays known under a new tag, and is kept by a run that verifies none', async () => {
  const registry = await startRegistry();
  const using = (name: string) => ({
    'web.yaml': pod(
      restrictedSpec({ podSettings: { runAsUser: 1 }, container: { image: registry.push(name).reference } }),
    ),
  });
  const { cwd, since } = await accepted(using('web:1'), '--images');
  expect((await podmit(['check', '--write-baseline', 'known.json'], { cwd })).code).toBe(0);
  expect((await since(using('web:2'))).summary.baseline).toMatchObject({ known: 1, stale: 0 });
  expect((await since(using('other:1'))).rules).toEqual(['image-signature']);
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
  ['{ "version": 2, "entries": {} }', /format version 2.*Upgrade Podmit/],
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
