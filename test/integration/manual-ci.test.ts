// Runs the scripts of docs/ci.md in clones such as GitHub and GitLab make.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { COMMAND, podmit } from '../support/command';
import { folder, read, writeFiles } from '../support/folder';
import { git } from '../support/git-server';
import { pod } from '../support/manifests';
import { pathWithScript } from '../support/render';

const PAGE = path.resolve('docs/ci.md');
const blocksOf = (language: string) =>
  read(PAGE).match(new RegExp(`(?<=^\`\`\`${language}\\n)[^]*?(?=^\`\`\`$)`, 'gm')) ?? [];
const [workflow, codeScanning, pipeline] = blocksOf('yaml').map((block) => parse(block));
const isInstall = (script: string) => script.startsWith('npm install');

function commit(cwd: string, files: Record<string, unknown> = {}) {
  writeFiles(cwd, files);
  git(cwd, 'add', '--all');
  git(cwd, 'commit', '--quiet', '--allow-empty', '--message=Change');
  return git(cwd, 'rev-parse', 'HEAD');
}

function repository() {
  const cwd = folder();
  git(cwd, 'init', '--quiet', '--initial-branch=main');
  return cwd;
}

test('the page shows what its command prints', async () => {
  const cwd = repository();
  fs.cpSync('examples/guides/gitops', cwd, { recursive: true });
  git(cwd, 'add', '--all', '--', '.', ':!clusters/prod');
  git(cwd, 'commit', '--quiet', '--message=Start');
  const { code, stdout } = await podmit(['check', '--since', 'main'], { cwd });
  const output = stdout.replace(/(?<=main \()\w{7}/, '4f2a9c1');
  const page = read(PAGE).replace(/(?<=^\$ podmit check --since main\n)[^]*?(?=^```$)/m, () => output);
  await expect(page).toMatchFileSnapshot(PAGE);
  expect(code).toBe(1);
});

test('no recipe lets a failure pass', () => {
  expect(blocksOf('yaml').join()).not.toMatch(/allow_failure|continue-on-error|\|\|/);
});

const clusters = (...names: string[]) => ({
  '.podmit.yaml': { clusters: Object.fromEntries(names.map((name) => [name, { paths: [name] }])) },
  ...Object.fromEntries(names.map((name) => [`${name}/old.yaml`, pod(undefined, { name: 'old' })])),
});

/** A request whose target branch has old findings, and has got another since the request left it. */
function pullRequest(change: Record<string, unknown>) {
  const origin = repository();
  const base = commit(origin, { '.gitignore': '.podmit-cache\n', ...clusters('staging', 'prod') });
  git(origin, 'switch', '--quiet', '--create', 'change');
  commit(origin, change);
  git(origin, 'switch', '--quiet', 'main');
  const target = commit(origin, { 'prod/later.yaml': pod(undefined, { name: 'later' }) });
  git(origin, 'switch', '--quiet', '--create', 'merged');
  git(origin, 'merge', '--quiet', '--no-edit', 'change');
  const checkOut = (branch: string, depth: number | undefined) => {
    const cwd = folder();
    const shallow = depth === 0 ? [] : [`--depth=${depth ?? 1}`];
    git(cwd, 'clone', '--quiet', ...shallow, `--branch=${branch}`, pathToFileURL(origin).href, '.');
    return cwd;
  };
  return { base, target, checkOut };
}

function bash(flags: string[], script: string, cwd: string, env: Record<string, string> = {}) {
  const bin = pathWithScript('podmit', `import(${JSON.stringify(pathToFileURL(COMMAND).href)})`);
  const PATH = [bin, process.env.PATH].join(path.delimiter);
  const all = { ...process.env, PATH, PODMIT_CACHE_DIR: folder(), ...env };
  return spawnSync('bash', [...flags, '-c', script], { cwd, env: all, encoding: 'utf8' });
}

const UNFETCHABLE = { 'prod/remote/kustomization.yaml': { resources: ['http://127.0.0.1:1/a.yaml'] } };

describe.runIf(process.platform !== 'win32').each([
  // The exit codes of the jobs for all clusters, for staging and for prod, and a rule that the first one names.
  ['nothing new', { 'README.md': 'Shop' }, [0, 0, 0], undefined],
  ['a new finding', { 'prod/web.yaml': pod() }, [1, 0, 1], 'run-as-non-root'],
  ['a cluster that has no job', clusters('staging', 'prod', 'lab'), [1, 0, 0], 'run-as-non-root'],
  ['a fetch that fails', UNFETCHABLE, [3, 3, 3], 'not-rendered'],
  ['something unchecked', { 'prod/app/kustomization.yaml': { resources: ['gone.yaml'] } }, [3, 0, 3], 'not-rendered'],
])('with %s', (_, change, codes, rule) => {
  test('on GitHub', () => {
    const { strategy, steps } = workflow.jobs.podmit;
    const cwd = pullRequest(change).checkOut('merged', steps[0].with?.['fetch-depth']);
    const scripts: string[] = steps.flatMap(({ run }: { run?: string }) => (run && !isInstall(run) ? run : []));
    const jobs = (strategy.matrix.cluster as string[]).map((CLUSTER) => {
      const env = { CLUSTER, GITHUB_BASE_REF: 'main', GITHUB_STEP_SUMMARY: path.join(folder(), 'summary') };
      // GitHub's default shell has no pipefail.
      const [annotate, summarize] = scripts.map((script) => bash(['-e'], script, cwd, env));
      expect(summarize!.status).toBe(annotate!.status);
      return { ...annotate!, summary: read(env.GITHUB_STEP_SUMMARY) };
    });
    expect(jobs.map(({ status }) => status)).toEqual(codes);
    expect(jobs[0]!.stdout).toMatch(rule ? new RegExp(`^::\\w+ title=.*${rule}`) : /^podmit: .*no new findings/);
    expect(jobs[0]!.summary).toContain(rule ?? 'Nothing blocks');
    expect(jobs[1]!.summary).toMatch(/Passed over: what is deployed only in the clusters? .*prod/);
  });

  test('on GitLab', () => {
    const { variables, script, artifacts } = pipeline.podmit;
    const { base, target, checkOut } = pullRequest(change);
    const job = (branch: string, env: Record<string, string>) => {
      const cwd = checkOut(branch, variables.GIT_DEPTH);
      const PODMIT_CACHE_DIR = variables.PODMIT_CACHE_DIR.replace('$CI_PROJECT_DIR', cwd);
      const lines = (script as string[]).filter((line) => !isInstall(line)).join('\n');
      const { status } = bash(['-eo', 'pipefail'], lines, cwd, { PODMIT_CACHE_DIR, ...env });
      const report: { check_name: string }[] = JSON.parse(read(cwd, artifacts.reports.codequality));
      return { status, rules: report.map((entry) => entry.check_name) };
    };
    const request = { CI_MERGE_REQUEST_DIFF_BASE_SHA: base, CI_COMMIT_BEFORE_SHA: '0'.repeat(40) };
    const names: string[] = ['', ...pipeline['podmit-cluster'].parallel.matrix[0].CLUSTER];
    const jobs = names.map((CLUSTER) => job('change', { ...request, CLUSTER }));
    expect(jobs.map(({ status }) => status)).toEqual(codes);
    expect(jobs[0]!.rules.find((one) => !rule || one === rule)).toBe(rule);
    // A pipeline for merged results, and then the push to the default branch.
    expect(job('merged', { ...request, CI_MERGE_REQUEST_TARGET_BRANCH_SHA: target })).toEqual(jobs[0]);
    expect(job('merged', { CI_COMMIT_BEFORE_SHA: target })).toEqual(jobs[0]);
  });
});

describe.runIf(process.platform !== 'win32')('without --since', () => {
  test.each([
    [0, {}],
    [1, { 'web.yaml': pod() }],
    [3, UNFETCHABLE],
  ])('the step for code scanning ends with %i, and leaves a report', (code, files) => {
    const cwd = folder(files);
    expect(bash(['-e'], codeScanning[0].run, cwd).status).toBe(code);
    expect(JSON.parse(read(cwd, codeScanning[1].with.sarif_file)).runs).toHaveLength(1);
  });

  test('a baseline accepts old findings, but not what went unchecked', () => {
    const script = blocksOf('sh').find((block) => block.includes('--baseline'))!;
    expect(bash(['-e'], script, folder({ 'web.yaml': pod() })).status).toBe(0);
    expect(bash(['-e'], script, folder(UNFETCHABLE)).status).toBe(3);
  });

  test('a tool that fails before a pipe fails the script', () => {
    const script = blocksOf('sh').find((block) => block.includes('helm template'))!;
    expect(bash([], script, folder())).toMatchObject({ status: 1, stdout: expect.stringContaining('no findings') });
  });
});
