import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { COMMAND, podmit } from '../support/command';
import { folder, read } from '../support/folder';
import { barePod, MISSING } from '../support/lsp-manifests';

test('Neovim shows the findings, and its code action menu fixes the pod', async () => {
  const [cwd, home] = [folder({ 'pod.yaml': barePod() }), folder()];
  const env = { ...process.env, NODE: process.execPath, PODMIT: COMMAND, XDG_CACHE_HOME: home, XDG_STATE_HOME: home };
  const args = ['--headless', '--clean', '-n', 'pod.yaml', '-S', path.resolve('test/integration/neovim.lua')];
  const { stdout } = await promisify(execFile)('nvim', args, { cwd, env, timeout: 150_000 });
  const shown = stdout.trim().split('\n');
  expect(shown.map((line) => line.split(' ')[1]!).sort()).toEqual(MISSING);
  expect(shown).toContain('8 capabilities');
  expect(read(cwd, 'pod.yaml')).toContain('# the only one');
  expect((await podmit(['check'], { cwd })).code).toBe(0);
});
