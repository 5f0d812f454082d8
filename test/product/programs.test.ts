// Which programs Podmit starts. On Windows, each of these is a `.cmd` script in a folder of the PATH.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { podmit } from '../support/command';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { constraint, rego, template } from '../support/gatekeeper';
import { connect, eventually } from '../support/lsp';
import { verify } from '../support/lsp-images';
import { basicAuth } from '../support/registry';
import { signedImage } from '../support/registry/inspect';
import { podOf } from '../support/registry/project';
import { base, chart, pathWithScript } from '../support/render';

const PROGRAMS = ['docker-credential-test', 'git', 'helm', 'kubectl', 'kustomize', 'opa'];

/** A project that needs each of the programs and has one of each name itself, and a machine that has them installed. */
async function setUp() {
  const { registry, image } = await signedImage();
  registry.intercept(basicAuth('robot:secret'));
  const log = path.join(folder({ log: '' }), 'log');
  const logging = (name: string) =>
    `require('fs').appendFileSync(${JSON.stringify(log)}, JSON.stringify(['${name}', ...process.argv.slice(2)]) + '\\n')`;
  const installed = PROGRAMS.map((name) => pathWithScript(name, logging(name)));
  const calls = () =>
    read(log)
      .split('\n')
      .slice(0, -1)
      .map((line): string[] => JSON.parse(line));
  return {
    files: {
      ...base(),
      ...chart('shop', { 'values.yaml': '' }),
      '.git/index': '',
      '.gitignore': 'ignored.yaml\n',
      'ignored.yaml': '',
      'policy.yaml': toYaml(template('House', rego('msg := "no"')), constraint('House')),
      'pod.yaml': podOf(image.reference),
    },
    addOwnPrograms: (root: string) => {
      // Windows starts a script through cmd.exe.
      writeFiles(root, { 'cmd.exe': '' });
      for (const name of PROGRAMS) fs.cpSync(pathWithScript(name, logging('own')), root, { recursive: true });
    },
    env: {
      [process.platform === 'win32' ? 'Path' : 'PATH']: ['.', ...installed].join(path.delimiter),
      DOCKER_CONFIG: folder({ 'config.json': JSON.stringify({ credsStore: 'test' }) }),
    },
    calls,
    started: () => [...new Set(calls().map(([name]) => name!))].sort(),
  };
}

test("the command starts the installed programs, and none of the project's", async () => {
  const { files, addOwnPrograms, env, calls, started } = await setUp();
  const cwd = folder(files);
  addOwnPrograms(cwd);
  await podmit(['check', '--images'], { cwd, env });
  const context = 'my "first" cluster & co^';
  await podmit(['snapshot', '--context', context], { cwd, env });
  expect(started()).toEqual(PROGRAMS);
  expect(calls().find(([name]) => name === 'kubectl')).toContain(`--context=${context}`);
  expect(calls().find(([name]) => name === 'git')).toContain(':(icase)*.yaml');
});

test("the server starts the installed programs, and none of the project's", async () => {
  const { files, addOwnPrograms, env, started } = await setUp();
  const client = await connect(files, { env });
  addOwnPrograms(client.root);
  await client.open('pod.yaml');
  await verify(client, 'pod.yaml');
  await client.run('podmit.takeSnapshot');
  await eventually(() => expect(started()).toEqual(PROGRAMS));
});
