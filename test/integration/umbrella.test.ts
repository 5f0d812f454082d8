// Findings and fixes reach the user's own values through charts that write the values of other charts.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { gitopsProject, HARDENED, helmRelease, within } from '../support/gitops';
import { editorOn } from '../support/render';

const chartAt = (chart: string) => ({ spec: { chart, sourceRef: { kind: 'GitRepository', name: 'flux-system' } } });
const metadata = (name: string) => ({ 'Chart.yaml': { apiVersion: 'v2', name, version: '1.0.0' } });

const WEB = within('web', {
  ...metadata('web'),
  'values.yaml': { debug: false, podSecurityContext: {}, securityContext: {} },
  'templates/pod.yaml': `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  hostPID: {{ .Values.debug }}
  securityContext: {{ toJson .Values.podSecurityContext }}
  containers:
    - name: web
      image: example.test/web:1
      securityContext: {{ toJson .Values.securityContext }}
`,
});

/** A chart that releases the packed chart `child`, with the entries of a Secret as its values. */
const umbrella = (name: string, child: string, body: string, defaults: object, keys = ['values.yaml']) =>
  within(name, {
    ...metadata(name),
    'values.yaml': defaults,
    'templates/secret.yaml': `apiVersion: v1\nkind: Secret\nmetadata:\n  name: ${child}\n${body}\n`,
    'templates/release.yaml': helmRelease(
      {
        chart: chartAt(`${child}-1.0.0.tgz`),
        valuesFrom: keys.map((valuesKey) => ({ kind: 'Secret', name: child, valuesKey })),
      },
      child,
    ),
  });

/** All the charts are packed, and so are somebody else's. Only `mine.yaml` is the user's. */
function operator(charts: Record<string, unknown>, values: object, spec: object = {}) {
  const files = { ...WEB, ...charts };
  const release = helmRelease({ chart: chartAt('top-1.0.0.tgz'), values, ...spec }, 'top');
  const project = gitopsProject({ ...files, 'mine.yaml': release });
  for (const name of new Set(Object.keys(files).map((file) => file.replace(/\/.*/, '')))) {
    execFileSync('helm', ['package', name], { cwd: project.cwd });
    fs.rmSync(`${project.cwd}/${name}`, { recursive: true });
  }
  const linesOf = async (rule: string) => {
    const { places, lines } = await project.run('check');
    return lines.filter((line) => places[line]?.includes(rule));
  };
  return { ...project, linesOf };
}

const asText = (expression: string) => `stringData:\n  values.yaml: |\n    {{- ${expression} | nindent 4 }}`;
const USUAL = { web: { values: {} } };
const LAYERED = `stringData:
  defaults: |
    debug: {{ .Values.insecure }}
    securityContext: {capabilities: {drop: [NET_RAW]}}
  overlays: {{ toYaml .Values.web.values | quote }}`;
const layered = (insecure: boolean) =>
  umbrella('top', 'web', LAYERED, { ...USUAL, insecure }, ['defaults', 'overlays']);
const inWeb = (values: object) => ({ web: { values } });

const SHAPES: [string, Record<string, unknown>, (values: object) => object, object?][] = [
  ['stringData', umbrella('top', 'web', asText('toYaml .Values.web.values'), USUAL), inWeb],
  ['base64', umbrella('top', 'web', 'data:\n  values.yaml: {{ toYaml .Values.web.values | b64enc }}', USUAL), inWeb],
  ['a map of any name', umbrella('top', 'web', asText('toYaml .Values.shop'), { shop: {} }), (shop) => ({ shop })],
  ['defaults and overlays', layered(false), inWeb],
  [
    'a post-renderer',
    umbrella('top', 'web', asText('toYaml .Values.web.values'), USUAL),
    inWeb,
    { postRenderers: [{ kustomize: { images: [] } }], commonMetadata: { labels: { team: 'a' } } },
  ],
  [
    'two umbrellas',
    {
      ...umbrella('top', 'middle', asText('toYaml .Values.middle.values'), { middle: { values: {} } }),
      ...umbrella('middle', 'web', asText('toYaml .Values.web.values'), USUAL),
    },
    (values) => ({ middle: { values: inWeb(values) } }),
  ],
];

test.each(SHAPES)('through %s, a finding is on the value that causes it', async (_, charts, nest, spec) => {
  const values = { other: { values: { debug: false } }, ...nest({ ...HARDENED, debug: true }) };
  expect(await operator(charts, values, spec).linesOf('host-namespaces')).toEqual(['mine.yaml: debug: true']);
});

test.each(SHAPES)("through %s, a fix adds what is missing to the user's values", async (_, charts, nest, spec) => {
  const project = operator(charts, nest({}), spec);
  await project.run('fix');
  expect(project.data('mine.yaml').spec.values).toMatchObject(
    nest({ podSecurityContext: HARDENED.podSecurityContext }),
  );
  expect((await project.run('check')).verdicts).toEqual(['shop/web admitted']);
});

test('a single value that the umbrella fills in is found', async () => {
  const charts = umbrella('top', 'web', 'stringData:\n  values.yaml: |\n    debug: {{ .Values.insecure }}', {});
  expect(await operator(charts, { insecure: true }).linesOf('host-namespaces')).toEqual(['mine.yaml: insecure: true']);
});

test("what the umbrella's own defaults cause is shown where the user would override it", async () => {
  expect(await operator(layered(true), inWeb(HARDENED)).linesOf('host-namespaces')).toEqual(['mine.yaml: values:']);
});

test("a name from the umbrella's own files is not masked, though it passes through a Secret as the user's value does", async () => {
  const pod = (WEB['web/templates/pod.yaml'] as string).replace('- name: web', '- name: {{ .Values.container }}');
  const charts = {
    ...umbrella('top', 'web', asText('toYaml .Values.web'), { web: { container: 'kestrel' } }),
    'web/templates/pod.yaml': pod,
  };
  const textOf = async (values: object) =>
    (await operator(charts, values).run('check')).findings.map(({ message }) => message).join();
  expect(await textOf({})).toContain('"kestrel"');
  expect(await textOf({ web: { container: 'goshawk' } })).toContain('"***"');
});

test('a switch of a packed subchart is found', async () => {
  const template = WEB['web/templates/pod.yaml'] as string;
  const switched = template.replace(/  hostPID: .*/, '  {{- if .Values.host.enabled }}\n  hostPID: true\n  {{- end }}');
  const project = gitopsProject({
    ...WEB,
    'web/templates/pod.yaml': switched,
    ...within('top', metadata('top')),
    'mine.yaml': helmRelease({ chart: chartAt('top.tgz'), values: { web: { ...HARDENED, host: { enabled: true } } } }),
  });
  execFileSync('helm', ['package', 'web', '--destination', 'top/charts'], { cwd: project.cwd });
  execFileSync('tar', ['-czf', 'top.tgz', 'top'], { cwd: project.cwd });
  for (const name of ['web', 'top']) fs.rmSync(`${project.cwd}/${name}`, { recursive: true });
  expect((await project.run('check')).places).toEqual({ 'mine.yaml: enabled: true': ['host-namespaces'] });
});

const FIXED_DEFAULT = LAYERED.replace('{{ .Values.insecure }}', 'true');

test.each([
  ['turns off a value that the user has set', layered(false), { debug: true }, 'debug: false'],
  ["turns off the umbrella's own switch", layered(true), {}, 'insecure: false'],
  [
    'overrides what the umbrella spells out',
    umbrella('top', 'web', FIXED_DEFAULT, USUAL, ['defaults', 'overlays']),
    {},
    'debug: false',
  ],
])('the lightbulb %s', async (_, charts, values, written) => {
  const editor = editorOn(operator(charts, inWeb({ ...HARDENED, ...values })).cwd);
  await editor.render('mine.yaml');
  editor.apply((await editor.menu('mine.yaml')).fixes[0]!);
  await editor.render('mine.yaml');
  expect(editor.text('mine.yaml')).toContain(written);
  expect(await editor.findings('mine.yaml')).toEqual([]);
});

test('a text that the umbrella only passes on is looked into', async () => {
  const charts = umbrella('top', 'web', 'stringData:\n  values.yaml: {{ quote .Values.text }}', {});
  const project = operator(charts, { text: 'replicas: 1\ndebug: true\n' });
  expect(await project.linesOf('host-namespaces')).toEqual(['mine.yaml: debug: true']);
});
