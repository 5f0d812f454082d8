// What the real kubectl reads in a text. It has no network, and a kubeconfig that names no cluster.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { folder } from '../../support/folder';

const MARKER = 'apiVersion: v1\nkind: EndOfText\nmetadata: {name: end}\n';

/** For each text its objects, or the message with which kubectl refuses it. One run reads them all. */
export function readByKubectl(texts: readonly string[]): (object[] | string)[] {
  const nameOf = (index: number) => String(index).padStart(7, '0');
  const files = texts.flatMap((text, index) => [
    [`texts/${nameOf(index)}-a.yaml`, text],
    [`texts/${nameOf(index)}-b.yaml`, MARKER],
  ]);
  const cwd = folder({ ...Object.fromEntries(files), kubeconfig: 'apiVersion: v1\nkind: Config\n' });
  const patch = ['patch', '--local', '--type=merge', '--patch={}', '--filename=texts', '--output=jsonpath={@}{"\\n"}'];
  const { stdout, stderr } = spawnSync('unshare', ['-n', 'kubectl', ...patch], {
    cwd,
    env: { ...process.env, KUBECONFIG: path.join(cwd, 'kubeconfig') },
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  fs.rmSync(cwd, { recursive: true });
  const printed = stdout.split(/^\{"apiVersion":"v1","kind":"EndOfText".*\n/m).slice(0, -1);
  if (printed.length !== texts.length) throw new Error(`kubectl stopped early: ${stderr.slice(-1000)}`);
  const errors = new Map(Array.from(stderr.matchAll(/texts\/(\d+)-a\.yaml([^\n]*)/g), ([, name, why]) => [name, why]));
  const objectsIn = (lines: string) => lines.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
  return printed.map((lines, index) => errors.get(nameOf(index)) ?? objectsIn(lines));
}
