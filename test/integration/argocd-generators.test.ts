// What an ApplicationSet gives where its clusters are not all known, and where its findings and fixes go.
import { describe, expect, test } from 'vitest';
import { webChart } from '../support/chart-repository';
import { toYaml } from '../support/folder';
import { GIT, gitopsProject, HARDENED, object, within } from '../support/gitops';
import { deployment, restrictedSpec } from '../support/manifests';
import { editorOn } from '../support/render';

const set = (generator: object, source: object, more: object = {}, server = '{{server}}') => ({
  'set.yaml': object(
    'argoproj.io/v1alpha1',
    'ApplicationSet',
    'set',
    {
      spec: {
        generators: [generator],
        template: {
          metadata: { name: 'web' },
          spec: { source: { repoURL: GIT, ...source }, destination: { server, namespace: 'shop' } },
        },
        ...more,
      },
    },
    'argocd',
  ),
});
const secret = (name: string, labels: object, server = `https://${name}.example.test`) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'argocd', labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels } },
  stringData: { name, server, config: '{"bearerToken": "opensesame"}' },
});
const ENVS = {
  'envs/base/web.yaml': deployment(restrictedSpec(), { name: 'base' }),
  'envs/frankfurt/web.yaml': deployment(undefined, { name: 'frankfurt' }),
};
const members = { selector: { matchLabels: { role: 'member' } } };
const byName = { path: 'envs/{{name}}' };
const checkSet = (files: object) => gitopsProject({ ...ENVS, ...files }).check('set.yaml');

describe('clusters that the project does not list', () => {
  test.each([[{}], [members]])('are judged once if all get the same, with %j', async (clusters) => {
    const run = await checkSet(set({ clusters }, { path: 'envs/frankfurt' }));
    expect(run).toMatchObject({ verdicts: ['shop/frankfurt refused'], whyNotRendered: [], code: 1 });
  });

  test('get the defaults of a merge, and each override that has a folder', async () => {
    const elements = ['frankfurt', 'elsewhere'].map((name) => ({ nameNormalized: name, 'values.folder': name }));
    const generators = [{ clusters: { ...members, values: { folder: 'base' } } }, { list: { elements } }];
    const run = await checkSet(
      set({ merge: { mergeKeys: ['nameNormalized'], generators } }, { path: 'envs/{{values.folder}}' }),
    );
    expect(run).toMatchObject({ verdicts: ['shop/base admitted', 'shop/frankfurt refused'], whyNotRendered: [] });
  });

  test('are found by the names in a selector', async () => {
    const selector = { matchExpressions: [{ key: 'name', operator: 'In', values: ['frankfurt'] }] };
    expect((await checkSet(set({ clusters: members, selector }, byName))).verdicts).toEqual(['shop/frankfurt refused']);
  });

  test('are none if no cluster could be selected', async () => {
    const matchExpressions = ['Exists', 'DoesNotExist'].map((operator) => ({ key: 'none', operator }));
    const run = await checkSet(set({ clusters: { selector: { matchExpressions } } }, byName));
    expect(run).toMatchObject({ verdicts: [], code: 0 });
  });

  test('do not hide a path that is wrong for all', async () => {
    expect(await checkSet(set({ clusters: members }, { path: 'envs/typo' }))).toMatchObject({ code: 3 });
  });

  test.each([
    ['a name', set({ clusters: members }, byName)],
    [
      'a name in a matrix',
      set(
        { matrix: { generators: [{ clusters: members }, { git: { repoURL: GIT, directories: [byName] } }] } },
        { path: '{{path}}' },
      ),
    ],
    ['a label', set({ clusters: members }, { path: 'envs/{{metadata.labels.site}}' })],
    [
      'a name, with a Secret that is encrypted',
      {
        ...set({ clusters: members }, byName),
        'secret.yaml': secret('a', { role: 'member' }, 'ENC[AES256_GCM,data:x]'),
      },
    ],
  ])('have one note if the source goes by %s, and the config cures it', async (_, files) => {
    const run = await checkSet(files);
    expect(run).toMatchObject({ whyNotRendered: [expect.stringContaining('under clusters in .podmit.yaml')], code: 3 });
    expect(run.lines).toEqual(['set.yaml: - clusters:']);

    const clusters = { frankfurt: { labels: { role: 'member', site: 'frankfurt' } }, hub: { labels: { role: 'hub' } } };
    const cured = await checkSet({ ...files, '.podmit.yaml': { clusters } });
    expect(cured).toMatchObject({ verdicts: ['shop/frankfurt refused'], whyNotRendered: [] });
    expect(cured.findings[0]).toMatchObject({ clusters: ['frankfurt'] });
  });

  test('are judged as far as can be, with a note, where a Go template branches on a label', async () => {
    const path = 'envs/{{ if eq (index .metadata.labels "tier") "edge" }}frankfurt{{ else }}base{{ end }}';
    const run = await checkSet(set({ clusters: members }, { path }, { goTemplate: true }, '{{ .server }}'));
    expect(run).toMatchObject({ verdicts: ['shop/base admitted'], whyNotRendered: { length: 1 }, code: 3 });
  });
});

describe('cluster Secrets', () => {
  const secrets = {
    'clusters/a.yaml': secret('base', { role: 'member' }),
    'clusters/b.yaml': secret('frankfurt', { role: 'member' }),
  };

  test('are gathered from all files, and their names are not masked', async () => {
    const run = await checkSet({
      ...secrets,
      'clusters/c.yaml': secret('hub', {}),
      ...set({ clusters: members }, byName),
    });
    expect(run).toMatchObject({ verdicts: ['shop/base admitted', 'shop/frankfurt refused'], whyNotRendered: [] });
    expect(run.findings[0]).toMatchObject({ clusters: ['frankfurt'] });
  });

  test('still hold while a fix in the template is tried', async () => {
    const project = gitopsProject({
      ...secrets,
      ...within('web', webChart()),
      ...set(
        { clusters: members },
        {
          path: 'web',
          helm: {
            releaseName: '{{name}}',
            valuesObject: { podSecurityContext: { fsGroup: 1 }, securityContext: { runAsUser: 1 } },
          },
        },
      ),
    });
    expect(await project.fix()).toMatchObject({
      verdicts: ['shop/base admitted', 'shop/frankfurt admitted'],
      summary: { changed: ['set.yaml'] },
    });
  });

  test('count as soon as they are typed', async () => {
    const { cwd } = gitopsProject({
      ...ENVS,
      ...secrets,
      'clusters/b.yaml': '',
      ...set({ clusters: members }, byName),
    });
    const editor = editorOn(cwd);
    expect(await editor.workspace.renderProjectIn(cwd)).toEqual(['base']);
    editor.type('clusters/b.yaml', toYaml(secrets['clusters/b.yaml']));
    await editor.render('set.yaml');
    expect(await editor.workspace.renderProjectIn(cwd)).toEqual(['base', 'frankfurt']);
  });
});

describe('a value from a generator', () => {
  const local = 'https://kubernetes.default.svc';
  const helm = (name: string, value: string) => ({
    path: 'web',
    helm: { valuesObject: HARDENED, parameters: [{ name, value }] },
  });
  const files = { git: { repoURL: GIT, files: [{ path: 'sites/*.yaml' }] } };
  const ESCALATES = 'securityContext.allowPrivilegeEscalation';
  const project = (more: object) => gitopsProject({ ...within('web', webChart()), ...more });

  test('has its finding on the element that wins a merge', async () => {
    const generators = [
      { list: { elements: [{ env: 'a', debug: 'false' }] } },
      { list: { elements: [{ env: 'a', debug: 'true' }] } },
    ];
    const run = await project(
      set({ merge: { mergeKeys: ['env'], generators } }, helm('debug', '{{debug}}'), {}, local),
    ).check();
    expect(run.lines).toEqual(['set.yaml: debug: "true"']);
  });

  test('has its finding and its fix in the file that supplies it, and stays a boolean there', async () => {
    const sites = { 'sites/a.yaml': { may: { escalate: true } }, 'sites/b.yaml': { may: { escalate: false } } };
    const one = project({
      ...sites,
      ...set(files, helm(ESCALATES, '{{ .may.escalate }}'), { goTemplate: true }, local),
    });
    expect((await one.check('sites/a.yaml')).lines).toEqual(['sites/a.yaml: escalate: true']);
    const editor = editorOn(one.cwd);
    await editor.render('sites/a.yaml');
    editor.apply((await editor.menu('sites/a.yaml')).fixes[0]!);
    expect(editor.text('sites/a.yaml')).toBe(toYaml({ may: { escalate: false } }));
  });

  test('has no fix where the template makes something else of it', async () => {
    const one = project({
      'sites/a.yaml': { safe: false },
      ...set(files, helm(ESCALATES, '{{ not .safe }}'), { goTemplate: true }, local),
    });
    const editor = editorOn(one.cwd);
    await editor.render('sites/a.yaml');
    expect(await editor.underlined('sites/a.yaml')).toEqual(['allow-privilege-escalation: false']);
    expect((await editor.menu('sites/a.yaml')).fixes).toEqual([]);
  });
});

test.each([
  ['{{ .env | slugify }}', 'its template {{ .env | slugify }} cannot be filled in: function "slugify" not defined.'],
  ['{{ fail "No such site." }}', 'its template cannot be filled in: No such site.'],
])('the template %s has a note that does not speak of a chart', async (path, fault) => {
  const run = await checkSet(set({ list: { elements: [{ env: 'a' }] } }, { path }, { goTemplate: true }, ''));
  expect(run.lines).toEqual(['set.yaml: template:']);
  expect(run.whyNotRendered[0]).toContain(fault);
  expect(run.whyNotRendered[0]).not.toMatch(/helm|\.tpl/i);
});
