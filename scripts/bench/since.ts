// `check --since` beside a plain second run, both with every rendering in the cache.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { folderOf, overlays, pod, releases, repository } from './inputs';
import { medians, PODMIT, type Sample, timeProcess } from './measure';

/** `folder` is a real repository. */
export async function* sinceRows(folder: string | undefined): AsyncGenerator<string[]> {
  yield ['Repository', '`check`', '`check --since`', 'Factor'];
  yield await row('441 plain files', repository(441), 5);
  yield await row('100 overlays on one base', overlays(100), 5);
  yield await row('100 releases of one chart', await releases(100), 5);
  if (folder !== undefined) yield await row(path.basename(folder), folder, 1);
}

async function row(name: string, folder: string, runs: number): Promise<string[]> {
  const cwd = changedCopyOf(folder);
  const check = (prints: RegExp, ...flags: string[]): Promise<Sample> =>
    timeProcess([...PODMIT, 'check', ...flags], { cwd, prints });
  const [plain, since] = await medians(
    runs,
    () => check(/Checked [1-9]/),
    () => check(/added\.yaml[^]*left out [1-9]/, '--since', 'HEAD'),
  );
  const shown = [plain, since].map(
    ({ ms, megabytes = 0 }) => `${(ms / 1000).toFixed(2)} s, ${megabytes.toFixed(0)} MB`,
  );
  return [name, ...shown, (since.ms / plain.ms).toFixed(1)];
}

/** Since its only commit, the copy has got one failing pod, and a comment in its last YAML file. */
function changedCopyOf(folder: string): string {
  const cwd = folderOf([]);
  fs.cpSync(folder, cwd, { recursive: true, verbatimSymlinks: true, filter: (file) => path.basename(file) !== '.git' });
  const git = (...args: string[]): string => execFileSync('git', args, { cwd, encoding: 'utf8' });
  git('init', '--quiet');
  git('add', '--all');
  git('-c', 'user.name=bench', '-c', 'user.email=bench@example.com', 'commit', '--quiet', '--message', 'Base');
  const last = git('ls-files', '*.yaml').trimEnd().split('\n').at(-1) ?? '';
  fs.appendFileSync(path.join(cwd, last), '\n# Edited.\n');
  fs.writeFileSync(path.join(cwd, 'added.yaml'), pod('added'));
  return cwd;
}
