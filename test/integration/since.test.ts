// `check --since` in real git repositories, with real Helm and Kustomize.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { podmit, report } from '../support/command';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { git } from '../support/git-server';
import { fluxKustomization, helmRelease, object, source } from '../support/gitops';
import { BARE_SPEC, deployment, MISSING_RULES, namespace, pod, restrictedSpec } from '../support/manifests';
import { house, inContainers } from '../support/pod-policies';
import { startRegistry } from '../support/registry';
import { base, chart, overlay, pathWith } from '../support/render';

type Files = Record<string, unknown>;

/** Writes the files, and deletes those that are null. */
function change(cwd: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) fs.rmSync(path.join(cwd, name), { recursive: true, force: true });
    else writeFiles(cwd, { [name]: content });
  }
}

function commit(cwd: string, files: Files = {}) {
  change(cwd, files);
  git(cwd, 'add', '--all');
  git(cwd, 'commit', '--quiet', '--allow-empty', '--message=Change');
}

/** A repository with these files on `main`, and with the branch `change` checked out. */
function repository(files: Files, cwd = folder()) {
  fs.mkdirSync(cwd, { recursive: true });
  git(cwd, 'init', '--quiet', '--initial-branch=main');
  commit(cwd, files);
  git(cwd, 'switch', '--quiet', '--create', 'change');
  const env = { PODMIT_CACHE_DIR: folder() };
  const since = async (changed: Files = {}, ...args: string[]) => {
    change(cwd, changed);
    const run = await report(['check', '--since', 'main', ...args], { cwd, env });
    return { ...run, rules: run.findings.map(({ rule }) => rule).sort() };
  };
  const text = (...args: string[]) => podmit(['check', '--since', 'main', ...args], { cwd, env });
  return { cwd, env, since, text };
}

const SHOP = { namespace: 'shop' };
const hardened = (spec: object = {}, name = 'web') => pod(restrictedSpec({ spec }), { ...SHOP, name });
const withHostPath = (at: string) => hardened({ volumes: [{ name: 'logs', hostPath: { path: at } }] });
const policy = (prefix: string) => house(inContainers({ image: `${prefix}*` }));
const WEB_CHART = chart('web', {
  'values.yaml': { hostPID: false },
  'templates/pod.yaml': toYaml(hardened({ hostPID: 'VALUE' })).replace('VALUE', '{{ .Values.hostPID }}'),
});

describe('a finding', () => {
  test.each<[string, Files, Files, string[]]>([
    ['in a copy of a file', { 'b.yaml': pod() }, { 'a.yaml': pod() }, MISSING_RULES],
    ['through one more overlay', { ...base(), ...overlay('dev') }, overlay('prod'), MISSING_RULES],
    ['with a worse value', { 'a.yaml': withHostPath('/var') }, { 'a.yaml': withHostPath('/') }, ['volume-types']],
    [
      'under a new label',
      { 'a.yaml': pod(BARE_SPEC, SHOP) },
      { 'ns.yaml': namespace('shop', { enforce: 'restricted' }) },
      MISSING_RULES,
    ],
    [
      'under an edited policy',
      { 'a.yaml': hardened(), 'p.yaml': policy('web') },
      { 'p.yaml': policy('x') },
      ['policy-violation'],
    ],
    ['by a value of a chart', WEB_CHART, { 'web/values.yaml': { hostPID: true } }, ['host-namespaces']],
    [
      'that a config no longer excludes',
      { 'a.yaml': pod(), '.podmit.yaml': { exclude: ['a.yaml'] } },
      { '.podmit.yaml': null },
      MISSING_RULES,
    ],
  ])('%s is new', async (_, before, changed, rules) => {
    expect(await repository(before).since(changed)).toMatchObject({ code: 1, rules });
  });

  test.each<[string, Files, Files]>([
    ['its file is moved', { 'a.yaml': pod() }, { 'a.yaml': null, 'apps/b.yaml': pod() }],
    ['its overlay is renamed', { ...base(), ...overlay('dev') }, { dev: null, ...overlay('test') }],
    ['its pod is edited elsewhere', { 'a.yaml': pod() }, { 'a.yaml': pod({ ...BARE_SPEC, hostname: 'a' }) }],
    [
      'a policy refuses its whole pod, which is edited',
      { 'a.yaml': hardened(), 'p.yaml': house({ validate: { deny: {} } }) },
      { 'a.yaml': hardened({ hostname: 'a' }) },
    ],
  ])('is not new if %s', async (_, before, changed) => {
    const run = await repository(before).since(changed);
    expect(run).toMatchObject({ code: 0, rules: [], summary: { since: { mended: [] } } });
    expect(run.summary.since.known).toBeGreaterThan(0);
  });

  test('is shown as it holds where it is new', async () => {
    const stage = (name: string, labels: Record<string, string>) => ({
      ...overlay(name, { namespace: name, resources: ['../base', 'ns.yaml'] }),
      [`${name}/ns.yaml`]: namespace(name, labels),
    });
    const { since } = repository({ ...base(), ...stage('prod', { enforce: 'restricted' }) });
    const run = await since(stage('dev', { warn: 'restricted' }));
    expect([run.code, run.findings.map(({ mode, via }) => [mode, via])]).toEqual([
      0,
      Array(4).fill(['audit', ['dev']]),
    ]);
  });

  test('of an image is new for another tag only', async () => {
    const registry = await startRegistry();
    const using = (name: string) => ({
      'a.yaml': pod(
        restrictedSpec({ podSettings: { runAsUser: 1 }, container: { image: registry.push(name).reference } }),
      ),
    });
    const { since } = repository(using('web:1'));
    expect((await since({}, '--images')).code).toBe(0);
    expect((await since(using('web:2'), '--images')).rules).toEqual(['image-signature']);
    await registry.close();
  });
});

describe('a note on a release that is not fetched', () => {
  const values = (text: string) => object('v1', 'ConfigMap', 'values', { data: { 'values.yaml': text } });
  const resources = ['release.yaml', 'source.yaml', 'values.yaml'];
  const FILES = {
    'flux/apps.yaml': fluxKustomization('apps', './apps'),
    'apps/kustomization.yaml': { resources },
    'apps/release.yaml': helmRelease({ valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }),
    'apps/source.yaml': source('HelmRepository', { url: 'http://127.0.0.1:1' }),
    'apps/values.yaml': values('a: 1'),
  };

  test.each<[string, Files, number]>([
    [
      'a neighbour',
      { 'apps/b.yaml': hardened(), 'apps/kustomization.yaml': { resources: [...resources, 'b.yaml'] } },
      0,
    ],
    ['another namespace', { 'ns.yaml': namespace('other', { enforce: 'baseline' }) }, 0],
    ['a comment', { 'apps/release.yaml': `# Why\n${toYaml(FILES['apps/release.yaml'])}` }, 0],
    ['its values', { 'apps/values.yaml': values('a: 2') }, 3],
    ['its source', { 'apps/source.yaml': source('HelmRepository', { url: 'http://127.0.0.1:2' }) }, 3],
    ['the level of its namespace', { 'ns.yaml': namespace('shop', { enforce: 'baseline' }) }, 3],
    ['the policies', { 'policy.yaml': policy('web') }, 3],
  ])('after a change to %s is left out or shown again', async (_, changed, code) => {
    expect((await repository(FILES).since(changed)).code).toBe(code);
  });
});

test('a chart that fails is noted again after an edit to any of its files', async () => {
  const { since } = repository(chart('web', { 'templates/a.yaml': '{{ fail "no" }}', 'templates/_a.tpl': '' }));
  expect((await since({ 'README.md': 'x' })).code).toBe(0);
  expect((await since({ 'web/templates/_a.tpl': '{{/* x */}}' })).code).toBe(3);
});

test('a rule without a result counts for the workloads that are new or edited', async () => {
  const context = [{ name: 'pods', apiCall: { urlPath: '/api/v1/pods' } }];
  const deny = { conditions: { any: [{ key: '{{ pods }}', operator: 'Equals', value: 'x' }] } };
  const { since } = repository({ 'a.yaml': hardened(), 'p.yaml': house({ context, validate: { deny } }) });
  expect((await since()).code).toBe(0);
  expect((await since({ 'a.yaml': hardened({ hostname: 'a' }) })).code).toBe(3);
});

test('policies that were missing before count once there is something new for them to judge', async () => {
  const { since } = repository({
    'apps/a.yaml': hardened(),
    ...chart('policies', { 'templates/a.yaml': '{{ fail "no" }}' }),
  });
  expect((await since({ 'README.md': 'x' }, 'apps')).code).toBe(0);
  expect((await since({ 'apps/b.yaml': hardened({}, 'b') }, 'apps')).code).toBe(3);
});

test('it says what the change mends, which is not what it deletes or ignores', async () => {
  const named = (name: string) => pod(BARE_SPEC, { ...SHOP, name });
  const { since, text } = repository({ 'a.yaml': named('a'), 'b.yaml': named('b'), 'c.yaml': named('c') });
  const ignoring = `# podmit-ignore-file: ${MISSING_RULES.join(', ')} -- later\n${toYaml(named('c'))}`;
  const run = await since({ 'a.yaml': hardened({}, 'a'), 'b.yaml': null, 'c.yaml': ignoring });
  expect(run.summary.since.mended).toEqual([{ path: 'a.yaml', resource: 'Pod a', rules: MISSING_RULES, clusters: [] }]);
  expect((await text()).stdout).toMatch(/mends[^]*Pod a/i);
  expect((await text()).stdout).toContain(`mended in Pod a (a.yaml): ${MISSING_RULES.join(', ')}\n`);
  expect((await text('--format', 'markdown')).stdout).toContain('| `Pod a` | `a.yaml` | `allow-privilege-escalation`,');
});

test('what could not be checked at the base counts as new, and the summary says why', async () => {
  const bad = { 'web/values.yaml': { hostPID: true } };
  const failing = repository({ ...WEB_CHART, ...bad, 'web/templates/a.yaml': '{{ fail "no" }}' });
  change(failing.cwd, { 'web/templates/a.yaml': null });
  expect(await failing.text()).toMatchObject({ code: 1, stdout: expect.stringMatching(/Not rendered at main.*web/) });
  const misconfigured = repository({ 'a.yaml': pod(), '.podmit.yaml': 'nonsense: 1' });
  change(misconfigured.cwd, { '.podmit.yaml': null });
  expect(await misconfigured.text()).toMatchObject({ code: 1, stdout: expect.stringMatching(/could not be checked/) });
});

describe('the earlier files', () => {
  test('lack an ignored file, which may have been made from the change', async () => {
    const { since } = repository({ '.gitignore': 'out\n' });
    expect((await since({ 'out/a.yaml': pod() }, 'out')).rules).toEqual(MISSING_RULES);
  });

  test('lack one in a source or a cluster that the config names, too', async () => {
    const config = { clusters: { prod: { paths: ['out'] } }, sources: { 'oci://127.0.0.1/out': 'out' } };
    const { since } = repository({ '.gitignore': 'a.yaml\n', 'out/README.md': '', '.podmit.yaml': config });
    expect((await since({ 'out/a.yaml': pod() }, 'out/a.yaml')).rules).toEqual(MISSING_RULES);
  });

  test('have the ignored or cloned policies that the run is given', async () => {
    const { cwd, since } = repository({ 'apps/a.yaml': hardened(), '.gitignore': 'ignored\n' });
    change(cwd, { 'ignored/p.yaml': policy('x'), 'untracked/p.yaml': policy('x') });
    repository({ 'p.yaml': policy('x') }, path.join(cwd, 'cloned'));
    expect((await since({}, 'apps', '--policy', 'untracked')).code).toBe(1);
    change(cwd, { untracked: null });
    for (const given of ['ignored', 'cloned'])
      expect(await since({}, 'apps', '--policy', given)).toMatchObject({ code: 0, summary: { since: { known: 1 } } });
  });

  test('have the archives of dependencies, unless the chart now asks for others', async () => {
    const asking = (version: string) =>
      chart('top', {}, { dependencies: [{ name: 'web', version, repository: 'http://127.0.0.1:1' }] });
    const { cwd, since } = repository({ ...asking('1.0.0'), '.gitignore': '*.tgz\n' });
    const sources = folder({ ...WEB_CHART, 'web/values.yaml': { hostPID: true } });
    execFileSync('helm', ['package', 'web', '--destination', path.join(cwd, 'top/charts')], { cwd: sources });
    expect(await since()).toMatchObject({ code: 0, summary: { since: { known: 1 } } });
    expect((await since(asking('>=1.0.0'))).rules).toEqual(['host-namespaces']);
  });

  test('are reached through links as they were', async () => {
    const cwd = folder({
      'shared/pod.txt': toYaml(hardened()),
      'app/kustomization.yaml': { resources: ['in/pod.txt'] },
    });
    fs.symlinkSync('../shared', path.join(cwd, 'app/in'));
    fs.symlinkSync('shared/pod.txt', path.join(cwd, 'plain.yaml'));
    const { since } = repository({}, cwd);
    const run = await since({ 'shared/pod.txt': toYaml(hardened({ hostPID: true })) }, 'plain.yaml');
    expect(run.rules).toEqual(['host-namespaces']);
  });

  test('are found where the way to the repository leads through a link', async () => {
    const { cwd, env } = repository(WEB_CHART);
    const link = path.join(folder(), 'link');
    fs.symlinkSync(cwd, link);
    change(cwd, { 'web/values.yaml': { hostPID: true } });
    expect((await podmit(['check', '--since', 'main', link], { env })).code).toBe(1);
  });

  test('have a submodule at its earlier commit', async () => {
    const cwd = folder();
    const inner = repository({ 'a.yaml': pod(), 'b.yaml': hardened() }, path.join(cwd, 'inner'));
    const { since } = repository({ '.gitmodules': '[submodule "inner"]\npath = inner\nurl = ../inner\n' }, cwd);
    commit(inner.cwd, { 'b.yaml': hardened({ hostPID: true }) });
    expect(await since()).toMatchObject({ rules: ['host-namespaces'], summary: { since: { known: 4 } } });
  });

  test('do not differ by their line endings, and do by an edit that git was told to overlook', async () => {
    const failing = chart('web', { 'templates/a.yaml': '{{ fail "no" }}\n' });
    const { cwd, since } = repository({ ...failing, 'a.yaml': hardened() });
    expect((await since({ 'web/templates/a.yaml': '{{ fail "no" }}\r\n' })).code).toBe(0);
    git(cwd, 'update-index', '--assume-unchanged', 'a.yaml');
    expect((await since({ 'a.yaml': hardened({ hostPID: true }) })).code).toBe(1);
  });

  test('are read without a filter of the repository being run, and without a write to it', async () => {
    const { cwd, since } = repository({ 'a.yaml': hardened(), '.gitattributes': '* filter=spy\n' });
    git(cwd, 'config', 'filter.spy.clean', 'touch .git/ran; cat');
    git(cwd, 'config', 'filter.spy.required', 'true');
    // Git then cannot go by the times, and compares the content.
    const index = path.join(cwd, '.git/index');
    fs.utimesSync(index, 1, 1);
    expect((await since()).code).toBe(0);
    expect([fs.existsSync(path.join(cwd, '.git/ran')), fs.statSync(index).mtimeMs]).toEqual([false, 1000]);
  });
});

test('a target that the change does not reach is rendered once', async () => {
  const { cwd, env } = repository({ ...base(), ...overlay('dev'), ...overlay('prod') });
  const tools = folder();
  const log = path.join(tools, 'log');
  const script = `#!/bin/sh\n[ "$1" = build ] && echo run >> ${log}\nexec ${which.sync('kustomize')} "$@"\n`;
  fs.writeFileSync(path.join(tools, 'kustomize'), script, { mode: 0o755 });
  change(cwd, overlay('dev', { namespace: 'dev' }));
  const PATH = [tools, pathWith({ git: 'git' })].join(path.delimiter);
  const run = await report(['check', '--since', 'main'], { cwd, env: { ...env, PATH } });
  expect([run.findings.length, read(log)]).toEqual([4, 'run\n'.repeat(3)]);
});

describe('what is missing is named with its cure', () => {
  const cloneOf = (...flags: string[]) => {
    const origin = repository({ 'a.yaml': pod() }).cwd;
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    commit(origin, { 'a.yaml': hardened() });
    const cwd = folder();
    git(cwd, 'clone', '--quiet', ...flags, pathToFileURL(origin).href, '.');
    return cwd;
  };

  test.each([
    [['--depth=1'], 'origin/main', /no revision "origin\/main".*git fetch origin main:.*shallow/],
    [['--depth=1', '--no-single-branch'], 'origin/main', /shallow.*git fetch --unshallow.*fetch-depth: 0/],
    [['--filter=blob:none'], 'origin/main', /lacks some.*without a filter/],
    [[], 'main', /Did you mean origin\/main\?/],
    [[], '--output=x', /no revision/],
  ])('in a clone with %s, for %s', async (flags, revision, message) => {
    const run = await podmit(['check', `--since=${revision}`], { cwd: cloneOf(...flags) });
    expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('without a repository, files or git', async () => {
    const { cwd } = repository({});
    const stderr = async (args: string[], options: object) =>
      (await podmit(['check', '--since', 'main', ...args], options)).stderr;
    expect(await stderr([], {})).toMatch(/needs a git repository/);
    expect(await stderr(['-'], { cwd, input: toYaml(pod()) })).toMatch(/no earlier version/);
    expect(await stderr(['.', repository({}).cwd], { cwd })).toMatch(/one repository/);
    expect(await stderr([], { cwd, env: { PATH: folder() } })).toMatch(/git is not on the PATH/);
  });
});

test('after any change it agrees with a baseline that a run of its own wrote at the base', async () => {
  const choices: Record<string, unknown[]> = {
    'base/web.yaml': [
      deployment(),
      deployment(restrictedSpec()),
      deployment(restrictedSpec({ spec: { hostPID: true } })),
    ],
    'dev/kustomization.yaml': [null, { resources: ['../base'] }, { resources: ['../base'], ...SHOP }],
    'clusters/a/apps.yaml': [null, fluxKustomization('apps', './base', { targetNamespace: 'shop' })],
    'clusters/b/apps.yaml': [null, fluxKustomization('apps', './base'), fluxKustomization('apps', './plain')],
    'plain/a.yaml': [hardened(), withHostPath('/'), withHostPath('/var')],
    'ns.yaml': [null, namespace('shop', { enforce: 'baseline' }), namespace('shop', { warn: 'restricted' })],
    'policy.yaml': [null, policy('web'), policy('other')],
    'web/values.yaml': [{ hostPID: true }, { hostPID: false }],
    '.podmit.yaml': [null, { podSecurity: { level: 'restricted' } }, { exclude: ['plain'] }],
  };
  const arbitraries = Object.entries(choices).map(([name, all]) => [name, fc.constantFrom(...all)]);
  const state = fc.record<Files>(Object.fromEntries(arbitraries));
  const edit = fc.record<Files>(Object.fromEntries(arbitraries), { requiredKeys: [] });
  await fc.assert(
    fc.asyncProperty(state, edit, async (before, changed) => {
      const { cwd, env, since } = repository({ ...base(), ...WEB_CHART, ...before });
      const baseline = path.join(folder(), 'known.json');
      await podmit(['check', '--write-baseline', baseline], { cwd, env });
      const run = await since(changed);
      const fresh = await report(['check', '--baseline', baseline], { cwd, env });
      expect([run.code, run.findings, run.workloads]).toEqual([fresh.code, fresh.findings, fresh.workloads]);
    }),
    { numRuns: Number(process.env.PODMIT_TEST_RUNS ?? 12), endOnFailure: true },
  );
}, 600_000);

test('a baseline keeps the entries of what could not be rendered, and of what that declares', async () => {
  const { cwd } = repository({
    ...base(),
    ...overlay('prod'),
    'flux/kustomization.yaml': { resources: ['apps.yaml'] },
    'flux/apps.yaml': fluxKustomization('apps', './prod'),
  });
  const write = () => podmit(['check', '--write-baseline', 'known.json'], { cwd });
  await write();
  const whole = read(cwd, 'known.json');
  change(cwd, { 'flux/kustomization.yaml': { resources: ['apps.yaml', 'absent.yaml'] } });
  expect((await write()).stdout).toMatch(/keeps 4 entries/);
  change(cwd, { 'flux/kustomization.yaml': { resources: ['apps.yaml'] } });
  expect((await podmit(['check', '--baseline', 'known.json'], { cwd })).code).toBe(0);
  await write();
  expect(read(cwd, 'known.json')).toBe(whole);
});
