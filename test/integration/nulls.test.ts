// A null takes a chart's default away only if it reaches Helm.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { application, fluxKustomization, GIT, gitopsProject, object } from '../support/gitops';
import { POD_SETTINGS } from '../support/manifests';
import { editorOn } from '../support/render';
import { shop, TEMPLATE } from '../support/render-chart';

const ROOTED = shop({ podSecurityContext: { ...POD_SETTINGS, runAsUser: 0 } }, TEMPLATE, 'charts/shop');
const NULLED = { podSecurityContext: { runAsUser: null } };

async function runsAsRoot(files: Record<string, unknown>) {
  const project = gitopsProject({ ...ROOTED, ...files });
  const { workloads } = await project.run('check');
  expect(workloads).toHaveLength(1);
  return { ...project, isRoot: workloads[0]!.checks.includes('runAsUser') };
}

const inflating = ['override', 'merge', 'replace'].flatMap((valuesMerge) => [
  { valuesMerge, valuesInline: NULLED },
  { valuesMerge, valuesInline: NULLED, valuesFile: 'other.yaml' },
  { valuesMerge, valuesInline: NULLED, valuesFile: 'user.yaml' },
  { valuesMerge, valuesInline: { enabled: true }, valuesFile: 'nulled.yaml' },
  { valuesMerge, valuesInline: { enabled: true }, valuesFile: 'blank.yaml' },
  { valuesMerge, valuesFile: 'nulled.yaml' },
  { valuesMerge, valuesInline: { enabled: true }, additionalValuesFiles: ['nulled.yaml'] },
]);

test.each(inflating)('as the real Kustomize: %j', async (entry) => {
  const { cwd, isRoot } = await runsAsRoot({
    'kustomization.yaml': { helmCharts: [{ name: 'shop', releaseName: 'shop', ...entry }] },
    'other.yaml': { enabled: true },
    'user.yaml': { podSecurityContext: { runAsUser: 7 } },
    'nulled.yaml': NULLED,
    'blank.yaml': 'podSecurityContext:\n  runAsUser:\n',
  });
  const real = execFileSync('kustomize', ['build', '--enable-helm', cwd], { encoding: 'utf8' });
  expect(isRoot).toBe(real.includes('runAsUser: 0'));
});

const source = (helm: object) => ({ source: { repoURL: GIT, path: 'charts/shop', helm } });
const child = application(source({ valuesObject: NULLED }));
const parent = (...syncOptions: string[]) =>
  application({ source: { repoURL: GIT, path: 'apps' }, syncPolicy: { syncOptions } }, 'argocd', 'root');
const annotations = { 'argocd.argoproj.io/sync-options': 'Prune=false, ServerSideApply=true' };
const set = object('argoproj.io/v1alpha1', 'ApplicationSet', 'set', {
  spec: {
    generators: [{ list: { elements: [{}] } }],
    template: { metadata: { name: 'web' }, spec: (child as { spec?: object }).spec },
  },
});

test.each([
  ['applied by hand', { 'web.yaml': child }, true],
  ['below another', { 'apps/web.yaml': child, 'root.yaml': parent() }, true],
  ['made by an ApplicationSet', { 'set.yaml': set }, true],
  ['applied on the server', { 'apps/web.yaml': child, 'root.yaml': parent('ServerSideApply=true') }, false],
  [
    'that asks to be applied on the server',
    { 'apps/web.yaml': { ...child, metadata: { ...child.metadata, annotations } }, 'root.yaml': parent() },
    false,
  ],
  ['applied by Flux', { 'apps/web.yaml': child, 'root.yaml': fluxKustomization('root', 'apps') }, false],
  ['with its values as text', { 'web.yaml': application(source({ values: JSON.stringify(NULLED) })) }, false],
])('an Application %s', async (_, files, isRoot) => {
  expect(await runsAsRoot(files)).toMatchObject({ isRoot });
});

test('the lightbulb offers no null that would be dropped', async () => {
  const valuesInline = { podSecurityContext: { runAsUser: 0 } };
  const { cwd } = await runsAsRoot({ 'kustomization.yaml': { helmCharts: [{ name: 'shop', valuesInline }] } });
  const editor = editorOn(cwd);
  await editor.render('kustomization.yaml');
  expect(await editor.underlined('kustomization.yaml')).toEqual(['run-as-user: 0']);
  expect((await editor.menu('kustomization.yaml')).fixes).toEqual([]);
});
