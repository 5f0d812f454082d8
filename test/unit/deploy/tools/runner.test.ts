import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { NotRendered, Overrun, ToolError } from '../../../../server/src/deploy/not-rendered';
import { Runner, type Job } from '../../../../server/src/deploy/tools/runner';
import { folder, read, toYaml } from '../../../support/folder';
import { deployment, restrictedSpec } from '../../../support/manifests';
import { base, editorOn, pathWithScript } from '../../../support/render';

const HANG = 'setTimeout(() => {}, 60_000)';
const jobOf = (text = 'a', ...args: string[]): Job => ({
  tool: 'kustomize',
  folder: 'in',
  args,
  files: new Map([['in/file', text]]),
});

afterEach(() => vi.unstubAllEnvs());

/** Installs a script as `kustomize`. Gives the working folder of each run so far. */
function install(script: string) {
  const log = path.join(folder({ log: '' }), 'log');
  const prelude = `const fs = require('fs'); fs.appendFileSync(${JSON.stringify(log)}, process.cwd() + '\\n');`;
  vi.stubEnv('PATH', pathWithScript('kustomize', prelude + script));
  return () => read(log).split('\n').slice(0, -1);
}

test('runs on a copy that is gone afterwards, and passes arguments as they are', async () => {
  const runs = install(`console.log(fs.readFileSync('file', 'utf8'), ...process.argv.slice(2))`);
  expect(await new Runner().run(jobOf('text', '$HOME; *'))).toBe('text build $HOME; *\n');
  expect(runs().map((cwd) => fs.existsSync(cwd))).toEqual([false]);
});

test('runs once for the same input', async () => {
  const [runs, runner] = [install(''), new Runner()];
  for (const text of ['a', 'b', 'a']) await runner.run(jobOf(text));
  expect(runs()).toHaveLength(2);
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
  await expect(new Runner(limits).run(jobOf())).rejects.toStrictEqual(new Overrun(`kustomize ${message}`));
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
