import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { EarlierCheckout } from '../../../server/src/project/files/earlier-checkout';
import { MemoryTree } from '../../../server/src/project/files/memory-tree';
import { DISK, type FileTree } from '../../../server/src/project/files/tree';
import { Workspace } from '../../../server/src/service/workspace';
import { folder, toYaml, writeFiles } from '../../support/folder';
import { application, GIT } from '../../support/gitops';
import { namespace, pod } from '../../support/manifests';
import { needs } from '../../support/system';
import { house, READ_ONLY } from '../../support/pod-policies';

const FILES = {
  '.podmit.yaml': { exclude: ['vendor'] },
  'empty.yaml': '',
  'vendor/shop.yaml': namespace('shop', { enforce: 'restricted' }),
  'platform/shop.yaml': namespace('shop', { enforce: 'baseline' }),
  'platform/house.yaml': house(READ_ONLY),
  'argo.yaml': application({ source: { repoURL: GIT, path: 'apps' } }),
  'apps/a b.yaml': pod({ hostPID: true, containers: [{ name: 'web', image: 'web:1' }] }),
};

async function findingsIn(root: string, tree: FileTree) {
  const workspace = new Workspace({ folders: [root] }, (error) => expect.unreachable(String(error)), tree);
  const files = (await workspace.manifests()).sort();
  await workspace.render(files);
  const checked = await Promise.all(files.map((file) => workspace.check(file)));
  return checked.flatMap(({ file, report }) => report.findings.map(({ rule }) => `${path.basename(file)} ${rule}`));
}

const FINDINGS = ['a b.yaml host-namespaces', 'a b.yaml policy-violation'];

test('a project in memory is judged as one on the disk', async () => {
  const root = path.resolve('/nowhere');
  const texts = Object.entries(FILES).map(([name, data]) => [path.join(root, name), data && toYaml(data)] as const);
  expect((await findingsIn(root, new MemoryTree(new Map(texts)))).sort()).toEqual(FINDINGS);
  expect((await findingsIn(folder(FILES), DISK)).sort()).toEqual(FINDINGS);
});

test('a link in memory is followed, but not in a circle or out of the tree', () => {
  const at = (name: string) => path.resolve('/tree', name);
  const links = { there: 'real', loop: 'loop', out: '../..' };
  const tree = new MemoryTree(
    new Map([[at('real/a'), 'text']]),
    new Map(Object.entries(links).map(([name, to]) => [at(name), to])),
  );
  expect([tree.bytes(at('there/a')).toString(), tree.realPath(at('there/a'))]).toEqual(['text', at('real/a')]);
  expect([tree.info(at('loop')), tree.info(at('out/etc'))]).toEqual([undefined, undefined]);
});

describe('a commit', () => {
  test('is judged as it was, whatever the checkout holds now', async () => {
    needs('git');
    const root = folder({ ...FILES, '.gitignore': 'apps\n' });
    const git = (...args: string[]) => execFileSync('git', args, { cwd: root, stdio: 'ignore' });
    git('init');
    git('add', '-f', '.');
    git('-c', 'user.name=test', '-c', 'user.email=test@example.test', 'commit', '-m', 'first');
    fs.rmSync(path.join(root, 'platform'), { recursive: true });
    writeFiles(root, { 'apps/new.yaml': pod(), 'apps/a b.yaml': '' });
    expect((await findingsIn(root, EarlierCheckout.at(root, 'HEAD')!.tree)).sort()).toEqual(FINDINGS);
    expect(['no-such-branch', '--help'].map((name) => EarlierCheckout.at(root, name))).toEqual([undefined, undefined]);
  });
});
