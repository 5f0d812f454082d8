import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { NotRendered, Overrun, ToolError } from '../../../../server/src/deploy/not-rendered';
import type { Job } from '../../../../server/src/deploy/tools/job';
import { Runner } from '../../../../server/src/deploy/tools/runner';
import { folder, read, toYaml } from '../../../support/folder';
import { deployment, restrictedSpec } from '../../../support/manifests';
import { base, editorOn, pathWithScript } from '../../../support/render';
import { needs } from '../../../support/system';

const HANG = 'setTimeout(() => {}, 60_000)';
const jobOf = (text = 'a', ...args: string[]): Job => ({
  tool: 'kustomize',
  folder: 'in',
  args,
  files: new Map([['in/file', text]]),
});

afterEach(() => vi.unstubAllEnvs());

/** Installs a script as `kustomize`, with an empty cache. Gives the working folder of each run so far. */
function install(script: string, version = 'v1', cache = folder()) {
  const log = path.join(folder({ log: '' }), 'log');
  const prelude = `const fs = require('fs'); fs.appendFileSync(${JSON.stringify(log)}, process.cwd() + '\\n');`;
  const tell = `if (process.argv[2] === 'version') { console.log('${version}'); return; }`;
  vi.stubEnv('PATH', pathWithScript('kustomize', tell + prelude + script));
  vi.stubEnv('PODMIT_CACHE_DIR', cache);
  return () => read(log).split('\n').slice(0, -1);
}

test('runs on a copy that is gone afterwards, and passes arguments as they are', async () => {
  const runs = install(`console.log(fs.readFileSync('file', 'utf8'), ...process.argv.slice(2))`);
  expect(await new Runner().run(jobOf('text', '$HOME; * "a" & b^'))).toBe('text build $HOME; * "a" & b^\n');
  expect(runs().map((cwd) => fs.existsSync(cwd))).toEqual([false]);
});

test('an argument that a .cmd script cannot be given is a reason, and no fault', async () => {
  needs('Windows');
  const runs = install('');
  const running = new Runner().run(jobOf('a', 'two\nlines'));
  await expect(running).rejects.toBeInstanceOf(NotRendered);
  await expect(running).rejects.toThrow(/^kustomize could not be started: .*line breaks/);
  expect(runs()).toEqual([]);
});

test('runs once for the same input', async () => {
  const [runs, runner] = [install(''), new Runner()];
  for (const text of ['a', 'b', 'a']) await runner.run(jobOf(text));
  expect(runs()).toHaveLength(2);
});

test('jobs that are under way at once share one run, which goes on if only one of them gives up', async () => {
  const [runs, runner, controller] = [
    install(`setTimeout(() => console.log('done'), 200)`),
    new Runner(),
    new AbortController(),
  ];
  const [first, second] = [runner.run(jobOf(), { signal: controller.signal }), runner.run(jobOf())];
  await vi.waitFor(() => expect(runs()).toHaveLength(1), 20_000);
  controller.abort();
  await Promise.allSettled([first]);
  expect([await second, runs().length]).toEqual(['done\n', 1]);
});

test('a shared folder is written once for jobs that run at once', async () => {
  const runs = install(`console.log(fs.readFileSync('../chart/a', 'utf8'), fs.readFileSync('own', 'utf8'))`);
  const runner = new Runner();
  const jobWith = (own: string): Job => ({
    ...jobOf(),
    shared: 'chart',
    files: new Map([
      ['chart/a', 'same'],
      ['own', own],
    ]),
  });
  expect(await Promise.all(['x', 'y'].map((own) => runner.run(jobWith(own))))).toEqual(['same x\n', 'same y\n']);
  const copies = new Set(runs().map((cwd) => path.dirname(cwd)));
  expect([...copies].map((copy) => fs.existsSync(copy))).toEqual([false]);
});

describe('between processes', () => {
  const ECHO = `console.log('password: hunter2')`;
  const entriesOf = (cache: string) =>
    fs
      .readdirSync(cache, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => path.join(entry.parentPath, entry.name));
  const runsOf = async (script: string, version: string, cache: string, job = jobOf()) => {
    const runs = install(script, version, cache);
    await new Runner().run(job).catch(() => {});
    return runs().length;
  };

  test('the output is kept for the same files, arguments and version', async () => {
    const cache = folder();
    expect(await runsOf(ECHO, 'v1', cache)).toBe(1);
    expect(await runsOf(ECHO, 'v1', cache)).toBe(0);
    expect(await new Runner().run(jobOf())).toBe('password: hunter2\n');
    expect(await runsOf(ECHO, 'v2', cache)).toBe(1);
    expect(await runsOf(ECHO, 'v1', cache, jobOf('b'))).toBe(1);
    expect(await runsOf(ECHO, 'v1', cache, jobOf('a', '--flag'))).toBe(1);
  });

  test('a failure is not', async () => {
    const cache = folder();
    await runsOf('process.exit(1)', 'v1', cache);
    expect(entriesOf(cache)).toEqual([]);
  });

  test('an entry is encrypted, and is made again if it is damaged', async () => {
    const cache = folder();
    await runsOf(ECHO, 'v1', cache);
    const [entry = ''] = entriesOf(cache);
    const bytes = fs.readFileSync(entry);
    expect([bytes.includes('hunter2'), bytes.includes(Buffer.from([0x1f, 0x8b, 8, 0]))]).toEqual([false, false]);
    fs.writeFileSync(entry, bytes.subarray(0, -1));
    expect(await runsOf(ECHO, 'v1', cache)).toBe(1);
  });
});

test("hides the user's cluster and plugins", async () => {
  install('console.log(JSON.stringify([process.env.HELM_PLUGINS, fs.readFileSync(process.env.KUBECONFIG, "utf8")]))');
  vi.stubEnv('HELM_PLUGINS', 'plugins');
  vi.stubEnv('KUBECONFIG', path.join(folder({ config: 'secret' }), 'config'));
  expect(JSON.parse(await new Runner().run(jobOf()))).toEqual([null, '']);
});

test('gives an error as one line, without warnings or the path of the copy', async () => {
  install(
    `console.error('Warning: old\\nError: cannot read', require('path').resolve('../x'), '\\n  at all'); process.exit(1)`,
  );
  await expect(new Runner().run(jobOf())).rejects.toStrictEqual(
    new ToolError('kustomize failed: cannot read x at all'),
  );
});

test.each([
  [HANG, { seconds: 0.2, outputBytes: 2 ** 20 }, 'did not finish within 0.2 seconds'],
  [`console.log('x'.repeat(2 ** 21)); ${HANG}`, { seconds: 60, outputBytes: 2 ** 20 }, 'wrote more than 1 MB'],
])('ends a program that passes a limit (%#)', async (script, limits, message) => {
  install(script);
  await expect(new Runner(undefined, limits).run(jobOf())).rejects.toStrictEqual(new Overrun(`kustomize ${message}`));
});

test('does not wait again for an overlay that overran, until one of its files changes', async () => {
  const run = vi.spyOn(Runner.prototype, 'run').mockRejectedValue(new Overrun('it took too long'));
  onTestFinished(() => run.mockRestore());
  const editor = editorOn(folder(base()));
  await editor.render('base/web.yaml');
  editor.workspace.changedOnDisk();
  await editor.render('base/web.yaml');
  expect(run).toHaveBeenCalledTimes(1);
  editor.type('base/web.yaml', toYaml(deployment(restrictedSpec())));
  await editor.render('base/web.yaml');
  expect(run).toHaveBeenCalledTimes(2);
});

test('says which programs it looked for', async () => {
  vi.stubEnv('PATH', folder());
  await expect(new Runner().run(jobOf())).rejects.toStrictEqual(
    new NotRendered('kustomize or kubectl was not found on the PATH', undefined, 'Install it.'),
  );
});

test('a rendering that no file needs any more is stopped: that ends the program, removes the copy, and is no failure', async () => {
  const [runs, editor] = [install(HANG), editorOn(folder(base(restrictedSpec())))];
  const rendering = editor.render('base/web.yaml');
  await vi.waitFor(() => expect(runs()).toHaveLength(1), 20_000);
  editor.workspace.retain([]);
  await rendering;
  expect(fs.existsSync(runs()[0]!)).toBe(false);
  expect(await editor.findings('base/kustomization.yaml')).toEqual([]);
});

test('typing runs nothing, and rendering runs only for a change', async () => {
  const [runs, editor] = [install(''), editorOn(folder(base(restrictedSpec())))];
  await Promise.all([editor.render('base/web.yaml'), editor.render('base/kustomization.yaml')]);
  editor.type('base/web.yaml', toYaml(deployment(restrictedSpec({ spec: { hostPID: true } }))));
  expect(await editor.underlined('base/web.yaml')).toEqual(['host-namespaces: true']);
  expect(runs()).toHaveLength(1);
  await editor.render('base/web.yaml');
  expect(runs()).toHaveLength(2);
});

test('nothing runs in a workspace that is not trusted', async () => {
  const [runs, editor] = [install(''), editorOn(folder(base()), 'the workspace is not trusted')];
  await editor.render('base/web.yaml');
  await editor.menu('base/web.yaml');
  expect(await editor.findings('base/kustomization.yaml')).toMatchObject([
    { message: expect.stringContaining('not trusted') },
  ]);
  expect(runs()).toEqual([]);
});
