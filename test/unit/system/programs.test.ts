// On Windows, each of these programs is a `.cmd` script.
import { once } from 'node:events';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findOnPath, runProgram, startProgram } from '../../../server/src/system/programs';
import { folder } from '../../support/folder';
import { pathWithScript } from '../../support/render';
import { isRunning, needs } from '../../support/system';

const toolThat = (script: string) => findOnPath('tool', pathWithScript('tool', script))!;

async function expectUnchanged(args: string[]) {
  const echo = toolThat('console.log(JSON.stringify(process.argv.slice(2)))');
  expect(JSON.parse(await text(startProgram(echo, args, {}).stdout!))).toEqual(args);
  expect(JSON.parse(runProgram(echo, args, {}).stdout.toString())).toEqual(args);
}

test('arguments arrive as they are', () =>
  expectUnchanged(['a b', '', 'a "b" c', '"', 'a&b', 'a"&b', 'HEAD^', 'a|b>c', '(a)', '!OS!', 'a=b,c;d', 'a\\', 'é']));

test('a percent sign does too', async () => {
  needs('percent signs in arguments');
  await expectUnchanged(['100%', '%OS%', '%1', 'a%20b']);
});

test('a program in the working folder is not found, and hides none on the PATH', () => {
  const [project, installed, before] = [pathWithScript('tool', ''), pathWithScript('tool', ''), process.cwd()];
  process.chdir(project);
  onTestFinished(() => process.chdir(before));
  expect(findOnPath('tool', ['.', '', folder()].join(path.delimiter))).toBeUndefined();
  expect(path.dirname(findOnPath('tool', ['.', installed].join(path.delimiter))!)).toBe(installed);
});

test('a folder of the PATH may be in quotes, and in another letter case', () => {
  needs('Windows');
  const installed = pathWithScript('tool', `console.log('found')`);
  const file = findOnPath('tool', `"${installed.toLowerCase()}\\"`)!;
  expect(runProgram(file, [], {}).stdout.toString()).toBe('found\n');
});

test('a script is told not to look for programs in its working folder', () => {
  needs('Windows');
  const tool = toolThat('console.log(process.env.NoDefaultCurrentDirectoryInExePath)');
  expect(runProgram(tool, [], {}).stdout.toString()).toBe('1\n');
});

test("a version manager's shim does not start the manager that a project has", () => {
  needs('Windows');
  needs('a search without the working folder');
  const installed = folder({ 'tool.cmd': '@manager %*\r\n', 'manager.cmd': '@echo installed\r\n' });
  const options = { cwd: folder({ 'manager.cmd': '@echo project\r\n' }), env: { PATH: installed } };
  expect(runProgram(findOnPath('tool', installed)!, [], options).stdout.toString()).toBe('installed\r\n');
});

test('ending a script ends the program that it has started', async () => {
  const stop = new AbortController();
  const tool = toolThat('console.log(String(process.pid)); setTimeout(() => {}, 60_000)');
  const child = startProgram(tool, [], { signal: stop.signal }).on('error', () => {});
  const pid = Number(await once(child.stdout!, 'data'));
  expect(isRunning(pid)).toBe(true);
  stop.abort();
  await vi.waitFor(() => expect(isRunning(pid)).toBe(false), 20_000);
});
