import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ConfigStore } from '../../../server/src/project/config/store';
import { FileSource } from '../../../server/src/project/files/source';
import { ProjectIndex } from '../../../server/src/project/project-index';
import { folder, toYaml, writeFiles } from '../../support/folder';
import { namespace, pod } from '../../support/manifests';

function open(files: Record<string, unknown>, background = false) {
  const [root, source] = [folder(files), new FileSource()];
  const index = new ProjectIndex(root, { source, configs: new ConfigStore(source), background });
  const levels = () => index.namespaces('shop').map(({ labels }) => [...labels.values()][0]?.value);
  return { root, source, index, levels, at: (name: string) => path.join(root, name) };
}
const shop = (enforce: string) => namespace('shop', { enforce });

test('ignored, excluded and templated definitions do not count', () => {
  const { levels, index, at } = open({
    '.gitignore': 'out\n',
    '.podmit.yaml': { exclude: ['vendor'] },
    'a.yaml': { apiVersion: 'v1', kind: 'List', items: [shop('baseline')] },
    'out/b.yaml': shop('restricted'),
    'vendor/c.yaml': shop('restricted'),
    'chart/Chart.yaml': '',
    'chart/templates/d.yaml': shop('{{ .Values.level }}'),
    'base/Kustomization': '',
  });
  expect(levels()).toEqual(['baseline']);
  expect([index.charts(), index.kustomizations()]).toEqual([[at('chart/Chart.yaml')], [at('base/Kustomization')]]);
});

test('in the background, a question never waits for the scan', async () => {
  const { levels, index } = open({ 'a.yaml': shop('baseline') }, true);
  expect(levels()).toEqual([]);
  await index.scan(new AbortController().signal);
  expect(levels()).toEqual(['baseline']);
});

test('it follows buffers, and says when a change matters to other files', () => {
  const { levels, index, source, at } = open({ 'a.yaml': shop('baseline'), 'b.yaml': pod() });
  const type = (name: string, text?: string) => (source.setBuffer(at(name), text), index.update(at(name)).facts);
  expect(levels()).toEqual(['baseline']);
  expect([type('a.yaml', toYaml(shop('restricted'))), levels()]).toEqual([true, ['restricted']]);
  expect(type('b.yaml', toYaml(pod({ hostPID: true })))).toBe(false);
  expect([type('a.yaml'), levels()]).toEqual([true, ['baseline']]);
});

test('a ConfigMap matters to other files only once a policy has asked for it', () => {
  const signers = (subject: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'signers' },
    data: { subject },
  });
  const { index, source, at } = open({ 'a.yaml': signers('one') });
  const type = (text: string) => (source.setBuffer(at('a.yaml'), text), index.update(at('a.yaml')).facts);
  const subjects = () =>
    index.dataHolders('ConfigMap', 'signers').map(({ value }) => value.get('data', 'subject').string);
  expect([type(toYaml(signers('two'))), subjects()]).toEqual([false, ['two']]);
  expect([type(''), subjects()]).toEqual([true, []]);
  expect([type(toYaml(signers('three'))), subjects()]).toEqual([true, ['three']]);
});

test('it follows whole folders that come and go', () => {
  const { levels, index, root, at } = open({});
  expect(levels()).toEqual([]);
  writeFiles(root, { 'new/deep/a.yaml': shop('baseline'), 'new/kustomization.yaml': '' });
  expect([index.update(at('new')), levels()]).toEqual([{ facts: true, builds: true }, ['baseline']]);
  fs.rmSync(at('new'), { recursive: true });
  expect([index.update(at('new')), levels()]).toEqual([{ facts: true, builds: true }, []]);
});

test('symbolic links neither loop nor lead out of the project', () => {
  const { levels, root, at } = open({ 'a.yaml': shop('baseline') });
  fs.symlinkSync(root, at('loop'), 'junction');
  fs.symlinkSync(path.join(folder({ 'b.yaml': shop('restricted') }), 'b.yaml'), at('outside.yaml'));
  expect(levels()).toEqual(['baseline']);
});
