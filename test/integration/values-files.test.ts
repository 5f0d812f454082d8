import { describe, expect, test } from 'vitest';
import { webChart } from '../support/chart-repository';
import { gitopsProject, within } from '../support/gitops';
import { pod } from '../support/manifests';
import { editorOn } from '../support/render';

const project = (beside: Record<string, unknown>, config: object = {}, more: object = {}) =>
  gitopsProject({
    '.podmit.yaml': { podSecurity: { level: 'baseline' }, ...config },
    ...within('web', { ...webChart(), ...beside }),
    ...more,
  });
const DEBUG = { debug: true };

describe('values files beside a chart', () => {
  test('each is rendered, and a finding names the one that it holds for', async () => {
    const names = ['ci/host.yaml', 'edge-values.yaml', 'values-prod.yaml', 'values.test.yml'];
    const { run, text } = project({ ...Object.fromEntries(names.map((name) => [name, DEBUG])), 'other.yaml': DEBUG });
    const { code, findings } = await run('check');
    expect(code).toBe(1);
    expect(findings).toMatchObject(
      names.map((name) => ({ path: `web/${name}`, via: ['web'], valuesFiles: [`web/${name}`] })),
    );
    expect((await text('check')).stdout).toContain('rendered through web with web/values-prod.yaml');
  });

  test('a resource among them is judged as it is written', async () => {
    const { run } = project({ 'ci/helper.yaml': pod({ hostPID: true, containers: [{ name: 'a', image: 'a' }] }) });
    expect((await run('check')).findings).toMatchObject([{ path: 'web/ci/helper.yaml', via: [] }]);
  });

  test('those that fail for one reason share a note', async () => {
    const { run } = project({ 'templates/a.yaml': '{{ fail "broken" }}', 'ci/a.yaml': DEBUG, 'ci/b.yaml': DEBUG });
    expect((await run('check')).findings).toMatchObject([
      { rule: 'not-rendered', valuesFiles: ['web/ci/a.yaml', 'web/ci/b.yaml'] },
    ]);
  });

  test('an encrypted one leaves the workloads incomplete, and a switch in it gets a note', async () => {
    const encrypted = (values: object) => ({ 'values.secret.yaml': { ...values, sops: { version: '3.9.0' } } });
    const password = await project(encrypted({ password: 'ENC[data:AA==,type:str]' })).run('check');
    expect(password.findings).toEqual([]);
    expect(password.workloads.filter(({ complete }) => !complete)).toHaveLength(1);
    const { whyNotRendered } = await project(encrypted({ debug: 'ENC[data:AA==,type:bool]' })).run('check');
    expect(whyNotRendered).toEqual([expect.stringContaining('debug is among the secrets of web/values.secret.yaml')]);
  });

  test('the editor follows an edit to one', async () => {
    const editor = editorOn(project({ 'values-prod.yaml': { debug: false } }).cwd);
    await editor.render('web/values-prod.yaml');
    editor.type('web/values-prod.yaml', 'debug: true\n');
    await editor.render('web/values-prod.yaml');
    expect(await editor.underlined('web/values-prod.yaml')).toEqual(['host-namespaces: true']);
  });
});

describe('values in the config', () => {
  const envs = { 'envs/a.yaml': DEBUG, 'envs/b.yaml': { debug: false }, 'common.yaml': DEBUG };

  test('a pattern gives one rendering for each match, and the files beside the chart do not count', async () => {
    const helm = [{ chart: 'web', values: ['common.yaml', 'envs/*.yaml'] }];
    const { findings, workloads } = await project({ 'values-prod.yaml': DEBUG }, { helm }, envs).run('check');
    expect(workloads).toHaveLength(2);
    expect(findings).toMatchObject([{ path: 'envs/a.yaml', valuesFiles: ['common.yaml', 'envs/a.yaml'] }]);
  });

  test('a pattern without a match is no pass', async () => {
    const { code, whyNotRendered } = await project({}, { helm: [{ chart: 'web', values: ['no/*.yaml'] }] }).run(
      'check',
    );
    expect(code).toBe(3);
    expect(whyNotRendered).toEqual([expect.stringContaining('no/*.yaml')]);
  });
});
