import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { report } from '../support/command';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { CONTAINER_SETTINGS, MISSING_CHECKS, namespace } from '../support/manifests';
import { chart, contentsOf, pathWith, runIn } from '../support/render';
import { adding, shop, TEMPLATE } from '../support/render-chart';

const OF_POD = ['run-as-non-root', 'seccomp-profile'];
const OF_CONTAINER = ['allow-privilege-escalation', 'capabilities'];

const dependingOn = (dependency: object) =>
  chart('shop', {}, { dependencies: [{ name: 'db', version: '^1.0.0', ...dependency }] });

describe.each(['helm', 'helm3'])('with %s', (program) => {
  const env = { PATH: pathWith({ helm: program }) };
  const helm = (cwd: string, ...args: string[]) =>
    execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  const run = (cwd: string, ...args: string[]) => runIn(cwd, args, env);
  const check = (files: Record<string, unknown>) => run(folder(files), 'check');

  test('a policy in a chart gets advice on what it renders to', async () => {
    const policy = read('examples/kyverno-audit/policy.yaml').replace(': Audit', ': {{ .Values.action }}');
    const found = await check(chart('guard', { 'values.yaml': { action: 'Audit' }, 'templates/policy.yaml': policy }));
    expect(found.findings.map(({ rule }) => rule).sort()).toEqual(['policy-audit-blocks']);
  });

  test('a new chart is fixed in its values, and keeps its comments', async () => {
    const cwd = folder();
    helm(cwd, 'create', 'shop');
    const before = contentsOf(cwd);
    const found = await run(cwd, 'check');
    expect(found.workloads).toMatchObject([1, 2].map(() => ({ via: 'shop', checks: MISSING_CHECKS, complete: true })));
    expect(found.places).toEqual({
      'shop/values.yaml: podSecurityContext: {}': OF_POD,
      'shop/values.yaml: securityContext: {}': OF_CONTAINER,
      'shop/templates/tests/test-connection.yaml: - name: wget': [...OF_CONTAINER, ...OF_POD],
    });

    expect((await run(cwd, 'fix')).code).toBe(0);
    const rendered = await report(['check', '-'], { input: helm(cwd, 'template', 'shop') });
    expect(rendered).toMatchObject({ findings: [], workloads: [{ checks: [] }, { checks: [] }] });
    expect(read(cwd, 'shop/templates/deployment.yaml')).toBe(before['shop/templates/deployment.yaml']);
    expect(read(cwd, 'shop/values.yaml').match(/#.*/g)).toEqual(before['shop/values.yaml']!.match(/#.*/g));
  });

  test.each<[string, Record<string, unknown>, Record<string, string[]>]>([
    ['nothing in a chart that is admitted', shop(), {}],
    [
      'a value that fills in a line',
      shop({ debug: { processes: true } }),
      { 'shop/values.yaml: processes: true': ['host-namespaces'] },
    ],
    [
      'a value that switches a line on',
      shop({ hostNetwork: true }),
      { 'shop/values.yaml: hostNetwork: true': ['host-namespaces'] },
    ],
    [
      'a value within a map that is copied',
      shop({
        securityContext: { ...CONTAINER_SETTINGS, capabilities: { drop: ['ALL'], add: ['CHOWN', 'NET_BIND_SERVICE'] } },
      }),
      { 'shop/values.yaml: - CHOWN': ['capabilities'] },
    ],
    [
      'a container in the values',
      shop({ sidecars: [{ name: 'proxy', image: 'proxy:1' }] }),
      { 'shop/values.yaml: - name: proxy': OF_CONTAINER },
    ],
    [
      'a literal line of a template',
      shop({}, adding('  hostIPC: true')),
      { 'shop/templates/pod.yaml: hostIPC: true': ['host-namespaces'] },
    ],
    [
      'a value that the notes of the chart check',
      {
        ...shop({ debug: { processes: true } }),
        'shop/templates/NOTES.txt': '{{ if not (kindIs "bool" .Values.debug.processes) }}{{ fail "no" }}{{ end }}',
      },
      { 'shop/values.yaml: processes: true': ['host-namespaces'] },
    ],
    [
      'a line of a named template',
      {
        ...shop({}, adding('  {{- include "host" . | nindent 2 }}')),
        'shop/templates/_helpers.tpl': '{{- define "host" -}}\nhostIPC: true\n{{- end }}\n',
      },
      { 'shop/templates/_helpers.tpl: hostIPC: true': ['host-namespaces'] },
    ],
    [
      "a subchart's own values",
      { ...dependingOn({}), ...shop({ hostNetwork: true }, TEMPLATE, 'shop/charts/db') },
      { 'shop/charts/db/values.yaml: hostNetwork: true': ['host-namespaces'] },
    ],
    [
      "the parent's values for a subchart under an alias",
      {
        ...dependingOn({ alias: 'store' }),
        'shop/values.yaml': { store: { debug: { processes: true } } },
        ...shop({}, TEMPLATE, 'shop/charts/db'),
      },
      { 'shop/values.yaml: processes: true': ['host-namespaces'] },
    ],
    [
      'the values of a subchart that requirements.yaml gives an alias',
      {
        ...chart(
          'shop',
          { 'requirements.yaml': { dependencies: [{ name: 'db', version: '1.0.0', alias: 'store' }] } },
          { apiVersion: 'v1' },
        ),
        ...shop({ hostNetwork: true }, TEMPLATE, 'shop/charts/db'),
      },
      { 'shop/charts/db/values.yaml: hostNetwork: true': ['host-namespaces'] },
    ],
  ])('blames %s', async (_, files, places) => {
    expect((await check(files)).places).toEqual(places);
  });

  test('each listed release has its own values and namespace', async () => {
    const releases = ['dev', 'prod'].map((name) => ({ chart: 'shop', values: [`${name}.yaml`], namespace: name }));
    const found = await check({
      ...shop(),
      '.podmit.yaml': { helm: releases },
      'namespaces.yaml': toYaml(
        namespace('dev', { enforce: 'privileged' }),
        namespace('prod', { enforce: 'baseline' }),
      ),
      'dev.yaml': { hostNetwork: true },
      'prod.yaml': { hostNetwork: true },
    });
    expect(found.workloads.map(({ namespace: name, level }) => `${name} ${level}`)).toEqual([
      'dev privileged',
      'prod baseline',
    ]);
    expect(found.findings).toMatchObject([{ path: 'prod.yaml', rule: 'host-namespaces', severity: 'error' }]);
  });

  test('a packed subchart is fixed from the values of its parent', async () => {
    const cwd = folder(dependingOn({}));
    const source = folder(shop({ securityContext: {} }, TEMPLATE, 'db'));
    helm(source, 'package', 'db', '--destination', path.join(cwd, 'shop/charts'));
    writeFiles(cwd, { 'shop/values.yaml': '# Ours.\n' });
    expect((await run(cwd, 'check')).places).toEqual({ 'shop/Chart.yaml: - name: db': OF_CONTAINER });
    expect((await run(cwd, 'fix')).code).toBe(0);
    expect(read(cwd, 'shop/values.yaml')).toBe(`# Ours.\n${toYaml({ db: { securityContext: CONTAINER_SETTINGS } })}`);
  });

  test('a missing subchart stops the rendering only if it is turned on', async () => {
    const withDb = (enabled: boolean) => ({
      ...shop({ store: { enabled } }),
      ...dependingOn({ alias: 'store', condition: 'store.enabled' }),
    });
    expect(await check(withDb(false))).toMatchObject({ findings: [], workloads: [{ via: 'shop' }], code: 0 });
    expect(await check(withDb(true))).toMatchObject({
      whyNotRendered: [expect.stringContaining('missing in charts/')],
      code: 3,
    });
  });

  test('a failed rendering links to its line, and explicit bad values are still found', async () => {
    const required = 'priorityClassName: {{ required "Name a class" .Values.class }}';
    const found = await check(shop({}, adding(`  hostIPC: true\n  ${required}`)));
    expect(found.places).toEqual({
      'shop/Chart.yaml: apiVersion: v2': ['not-rendered'],
      'shop/templates/pod.yaml: hostIPC: true': ['host-namespaces'],
    });
    expect(found.whyNotRendered).toEqual([expect.stringContaining('Name a class')]);
    expect(found.placeOf(found.findings[0]!.related!)).toBe(`shop/templates/pod.yaml: ${required}`);
  });
});
