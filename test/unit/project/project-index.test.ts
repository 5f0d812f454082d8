import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { bufferOf } from '../../../server/src/project/files/text';
import { Workspace } from '../../../server/src/service/workspace';
import { folder, toYaml, writeFiles } from '../../support/folder';
import { namespace, pod } from '../../support/manifests';
import { house, inContainers, READ_ONLY } from '../../support/pod-policies';
import { needs } from '../../support/system';

function open(files: Record<string, unknown>, untrusted = false) {
  const root = folder(files);
  const workspace = new Workspace({ folders: [root], untrusted }, (error) => expect.unreachable(String(error)));
  const at = (name: string) => path.join(root, name);
  const project = () => workspace.projectIn(root);
  const contents = async () => (await project().update(), project().index.contents);
  return {
    root,
    workspace,
    project,
    at,
    contents,
    levels: async () => (await contents()).namespaces.map(({ labels }) => [...labels.values()][0]?.value),
    type: (name: string, text?: string) =>
      workspace.setBuffer(at(name), text === undefined ? undefined : bufferOf(text)),
    manifests: async () =>
      (await workspace.manifests()).map((file) => path.relative(root, file).replaceAll(path.sep, '/')).sort(),
    git: (...args: string[]) => execFileSync('git', args, { cwd: root, stdio: 'ignore' }),
  };
}

const shop = (enforce: string) => namespace('shop', { enforce });

test('ignored, excluded and templated definitions do not count', async () => {
  const { levels, contents, at } = open({
    '.gitignore': 'out\n',
    '.podmit.yaml': { exclude: ['vendor'] },
    'a.yaml': { apiVersion: 'v1', kind: 'List', items: [shop('baseline')] },
    'out/b.yaml': shop('restricted'),
    'vendor/c.yaml': shop('restricted'),
    'chart/Chart.yaml': '',
    'chart/templates/d.yaml': shop('{{ .Values.level }}'),
    'base/Kustomization': '',
  });
  expect(await levels()).toEqual(['baseline']);
  expect((await contents()).targetFiles).toEqual([at('base/Kustomization'), at('chart/Chart.yaml')]);
});

test('it follows buffers, and the environment gets a new ID only when something in it has changed', async () => {
  const { levels, type, workspace, at } = open({ 'a.yaml': shop('baseline'), 'b.yaml': pod() });
  const version = async () => (await levels(), await workspace.check(at('b.yaml'))).facts[0]!.environment.id;
  const first = await version();
  type('b.yaml', toYaml(pod({ hostPID: true })));
  expect(await version()).toBe(first);
  type('a.yaml', toYaml(shop('restricted')));
  expect([await levels(), (await version()) > first]).toEqual([['restricted'], true]);
  type('a.yaml');
  expect(await levels()).toEqual(['baseline']);
});

test('it follows whole folders that come and go', async () => {
  const { levels, workspace, root, at } = open({});
  expect(await levels()).toEqual([]);
  writeFiles(root, { 'new/deep/a.yaml': shop('baseline') });
  workspace.changedOnDisk(at('new'));
  expect(await levels()).toEqual(['baseline']);
  fs.rmSync(at('new'), { recursive: true });
  workspace.changedOnDisk(at('new'));
  expect(await levels()).toEqual([]);
});

test('symbolic links neither loop nor lead out of the project', async () => {
  needs('symbolic links');
  const { levels, root, at } = open({ 'a.yaml': shop('baseline') });
  fs.symlinkSync(root, at('loop'), 'junction');
  fs.symlinkSync(path.join(folder({ 'b.yaml': shop('restricted') }), 'b.yaml'), at('outside.yaml'));
  expect(await levels()).toEqual(['baseline']);
});

describe('in a git repository', () => {
  beforeEach(() => needs('git'));

  const files = {
    '.gitignore': 'kustomize\n*.gen.yaml\n',
    'kustomize/base/a.yaml': '',
    'kustomize/b.yaml': '',
    'c.gen.yaml': '',
  };

  test('a tracked file counts although a pattern matches it, and an untracked one beside it does not', async () => {
    const { git, manifests, workspace, at } = open(files);
    git('init');
    git('add', '-f', 'kustomize/base');
    expect(await manifests()).toEqual(['kustomize/base/a.yaml']);
    git('add', '-f', 'c.gen.yaml');
    workspace.changedOnDisk(at('.git/index'));
    expect(await manifests()).toEqual(['c.gen.yaml', 'kustomize/base/a.yaml']);
  });

  test("the repository's own file monitor is not started", async () => {
    const { git, manifests, at } = open(files);
    git('init');
    git('add', '-f', '.');
    git('config', 'core.fsmonitor', 'touch started; false');
    expect([await manifests(), fs.existsSync(at('started'))]).toEqual([expect.arrayContaining(['c.gen.yaml']), false]);
  });

  test('in an untrusted workspace git is not asked, and that is known', async () => {
    const { git, manifests, project } = open(files, true);
    git('init');
    git('add', '-f', '.');
    expect([await manifests(), project().index.gitignore.isUnsure]).toEqual([[], true]);
  });
});

test('an edit to one policy counts at once, and has no other parsed again', async () => {
  const images = (image: string) => toYaml(house(inContainers({ image }), {}, 'images'));
  const { workspace, project, at, type } = open({
    'app.yaml': pod(),
    'images.yaml': images('web:*'),
    'house.yaml': house(READ_ONLY),
  });
  const failed = async () =>
    (await workspace.check(at('app.yaml'))).report.workloads[0]?.policies.map(({ name }) => name);
  const parsed = () => project().allFacts[0]!.policies.policies.find(({ file }) => file === at('house.yaml'))!.resource;
  await workspace.index([at('app.yaml')]);
  expect(await failed()).toEqual(['house']);

  const before = parsed();
  type('images.yaml', images('db:*'));
  expect(await failed()).toEqual(['house', 'images']);
  expect(parsed()).toBe(before);
});
