// What Podmit renders for a helmfile is what the real Helmfile does. It runs without a network, on these projects only.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { folder } from '../support/folder';
import { deployment } from '../support/manifests';
import { chart, editorOn } from '../support/render';

type Files = Record<string, unknown>;

const ECHO = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  hasApi: {{ .Capabilities.APIVersions.Has "acme.test/v1" | quote }}
`;
const CHARTS = {
  ...chart('echo', { 'values.yaml': { a: 'chart', map: { x: 'chart', y: 'chart' } }, 'templates/echo.yaml': ECHO }),
  ...chart('web', { 'templates/web.yaml': deployment() }),
};

/** Without the keys that tell Podmit which patch has touched an object. */
const objectsIn = (text: string) =>
  parseAllDocuments(text.replace(/^podmit\w+: true$/gm, ''))
    .map((document) => document.toJS())
    .filter(Boolean)
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));

async function byHelmfile(cwd: string, environment: string) {
  const home = folder();
  const args = ['-rn', 'helmfile', '--quiet', '--environment', environment, 'template', '--skip-deps'];
  const env = { PATH: process.env.PATH, HOME: home, HELMFILE_UPGRADE_NOTICE_DISABLED: 'true' };
  return objectsIn((await promisify(execFile)('unshare', args, { cwd, env })).stdout);
}

async function expectSame(files: Files, environments: readonly string[]) {
  const cwd = folder({ ...CHARTS, ...files });
  const { workspace } = editorOn(cwd);
  await workspace.holding(Object.keys(files), () => workspace.renderProjectIn(cwd));
  const outputs = workspace.projectIn(cwd).admissions!.renderer.outputs.cache.values;
  const reasons = outputs.flatMap(({ error, rendering }) => error ?? rendering?.unrenderedParts ?? []);
  expect(reasons.map(({ message }) => message)).toEqual([]);
  for (const environment of environments) {
    const texts = outputs
      .filter(
        ({ target: { declaration } }) =>
          declaration && (!declaration.name.includes('(') || declaration.name.match(/\w+/g)!.includes(environment)),
      )
      .map(({ rendering }) => rendering!.text);
    expect(objectsIn(texts.join('\n---\n')), environment).toEqual(await byHelmfile(cwd, environment));
  }
}

test('environments, parts, bases and the helmfiles below', () =>
  expectSame(
    {
      'helmfile.yaml.gotmpl': `values:
  - { size: 1, tier: none, db: { enabled: false }, teams: [red] }
bases: [bases/environments.yaml]
environments:
  prod:
    values: [{ size: 3000000 }]
---
bases: [bases/common.yaml.gotmpl]
helmfiles:
  - path: below/*.gotmpl
    values: [{ given: {{ .Values.tier }}, both: above }]
releases:
{{- range $index, $team := .Values.teams }}
  - name: {{ $team }}-{{ $index }}
    namespace: {{ $.Environment.Name }}
    chart: ./echo
    values:
      - size: {{ $.Values.size }}
        isOne: {{ eq $.Values.size 1 }}
{{- end }}
  - { name: db, chart: ./echo, condition: db.enabled }
  - { name: sometimes, chart: ./echo, installed: {{ ne .Environment.Name "prod" }} }
`,
      'bases/environments.yaml': {
        environments: { default: {}, prod: { values: ['envs/prod*.yaml', 'envs/more.yaml.gotmpl'] } },
      },
      'bases/common.yaml.gotmpl': 'releases:\n  - { name: common-{{ .Values.tier }}, chart: ./echo }\n',
      'envs/prod.yaml': { size: 2, tier: 'gold', db: { enabled: true } },
      'envs/more.yaml.gotmpl': 'teams: [blue, {{ .Environment.Name }}]\n',
      'below/one.yaml.gotmpl': `environments:
  default: { values: [{ both: below }] }
  prod: { values: [{ both: below }] }
---
releases:
  - name: below
    chart: ../echo
    values: [{ given: {{ .Values.given }}, both: {{ .Values.both }} }, files/below.gotmpl]
`,
      'below/files/below.gotmpl': 'inFile: {{ .Values.both }}\n',
    },
    ['default', 'prod'],
  ));

test('templates, inheritance and settings, in helmfile.d', () =>
  expectSame(
    {
      'helmfile.d/a.yaml': `apiVersions: [acme.test/v1]
commonLabels: { team: red }
templates:
  anchored: &anchored
    chart: ../echo
    namespace: "{{ .Release.Name }}-{{ .Release.Labels.team }}"
    missingFileHandler: Warn
    values: ["../values/{{ .Release.Name }}.yaml", ../values/none.yaml]
  installed: { installed: true }
  inner: { namespace: inner, values: [{ a: inner, b: inner }], set: [{ name: c, value: inner }] }
  outer: { chart: ../echo, inherit: [{ template: inner, except: [set] }], values: [{ b: outer }] }
releases:
  - { <<: *anchored, name: one }
  - { name: two, namespace: own, inherit: [{ template: outer }], values: [{ map: { x: null } }] }
  - name: three
    chart: ../echo
    valuesTemplate: [{ a: "{{ .Release.Name | upper }}", b: first }]
    values: [{ b: "{{ .Release.Name }}" }]
    setTemplate: [{ name: named, value: "{{ .Release.Name }}" }]
    set:
      - { name: number, value: 10 }
      - { name: version, value: 1.10 }
      - { name: 'map.with\\.dot', value: "a,b{c}" }
      - { name: list, values: [1, two] }
      - { name: file, file: ../values/text.txt }
    setString: [{ name: flag, value: true }]
  - { name: six, chart: ../echo, installed: false, inherit: [{ template: installed }] }
  - { name: four, chart: ../echo, installedTemplate: '{{ eq .Release.Name "other" }}' }
`,
      'helmfile.d/b.yaml': { namespace: 'all', releases: [{ name: 'five', namespace: 'own', chart: '../echo' }] },
      'values/one.yaml': { a: 'one' },
      'values/text.txt': 'some\ntext\n',
    },
    ['default'],
  ));

test("Helmfile's own functions", () =>
  expectSame(
    {
      'helmfile.yaml': {
        values: [{ db: { port: 5432, hosts: ['a', 'b'], off: false }, name: 'text.txt' }],
        releases: [{ name: 'one', namespace: 'shop', chart: './echo', values: ['values/one.yaml.gotmpl'] }],
      },
      'values/one.yaml.gotmpl': `{{/* A comment with }} and a " */}}
{{- define "twice" }}{{ . }}{{ . }}{{ end -}}
got: {{ .Values | get "db.port" 1 | add 1 }}
fallback: {{ get "db.none.deeper" "plain" .Values }}
kept: {{ .Values | get "db.off" true }}
absent: {{ if getOrNil "none" .Values }}1{{ else if hasKey .Values.db "port" }}2{{ else }}3{{ end }}
sprig: {{ sprigGet .Values.db "port" }}
copied: {{ toYaml .Values.db | nindent 2 }}
hosts:
{{ .Values.db.hosts | toYaml | indent 2 -}}
{{ "" }}
text: {{ readFile .Values.name | quote }}
parsed: {{ (readFile "more.yaml" | fromYaml | setValueAtPath "x.y" "new").x.y }}
filled: {{ tpl (readFile "inner.txt") . }}
kinds: [{{ isFile "text.txt" }}, {{ isFile "none" }}, {{ isDir "." }}]
included: {{ include "twice" .Release.Namespace }}
helped: {{ template "helper" . }}
variable: {{ env "PODMIT_NOT_SET" | default "unset" }}
raw: {{ \`"{{ a }}"\` }}
{{- with $port := .Values.db.port }}
port: {{ $port }}
{{- end }}
`,
      'values/_helpers.tpl': '{{ define "helper" }}{{ .Values | get "db.port" }}{{ end }}',
      'values/text.txt': 'hello',
      'values/more.yaml': { x: { y: 'old' } },
      'values/inner.txt': '{{ .Values | get "db.port" 0 }}-{{ .Release.Name }}',
    },
    ['default'],
  ));

test('patches and transformers', () => {
  const pod = (spec: object) => ({ ...deployment(), spec: { template: { spec } } });
  const target = { group: 'apps', version: 'v1', kind: 'Deployment', name: 'web' };
  const add = (key: string) => ({ op: 'add', path: `/spec/template/spec/${key}`, value: true });
  const release = {
    name: 'web',
    chart: './web',
    jsonPatches: [{ target, patch: [add('hostPID'), add('hostIPC')] }],
    strategicMergePatches: [pod({ hostIPC: false }), 'patch.yaml.gotmpl'],
    transformers: [
      {
        apiVersion: 'builtin',
        kind: 'LabelTransformer',
        metadata: { name: 'team' },
        labels: { team: 'red' },
        fieldSpecs: [{ path: 'metadata/labels', create: true }],
      },
    ],
  };
  const patch = stringify(pod({ hostname: 'NAME' })).replace('NAME', '{{ .Release.Name }}');
  return expectSame({ 'helmfile.yaml': { releases: [release] }, 'patch.yaml.gotmpl': patch }, ['default']);
});

const scalar = fc.constantFrom<unknown>(true, false, 0, 7, 1000000, '', 'text', 'no', [], ['p'], ['q', 'r']);
const inner = fc.dictionary(fc.constantFrom('x', 'w', 'z'), scalar, { noNullPrototype: true });
const values = fc.record({ a: scalar, b: scalar, map: inner }, { requiredKeys: [], noNullPrototype: true });
/** Each is written in place, in a file, or in a template. */
const layers = fc.array(fc.tuple(values, fc.constantFrom('', '.yaml', '.yaml.gotmpl')), { maxLength: 3 });
const settings = fc.array(
  fc.record(
    { name: fc.constantFrom('a', 'b', 'map.x'), value: fc.constantFrom('true', '5', 'word') },
    { noNullPrototype: true },
  ),
  { maxLength: 2 },
);
const release = fc.record({
  values: layers,
  set: settings,
  setString: settings,
  inherits: fc.boolean(),
  printsAt: fc.nat(3),
});
const project = fc.record({
  defaults: layers,
  base: layers,
  first: layers,
  second: layers,
  template: release,
  releases: fc.array(release, { minLength: 2, maxLength: 3 }),
});

test('generated projects', () =>
  fc.assert(
    fc.asyncProperty(project, async (given) => {
      const files: Files = {
        'state.yaml.gotmpl': 'state: {{ toJson .Values }}\nb: {{ .Values | get "map.x" "none" | toJson }}\n',
      };
      const written = (all: typeof given.base) =>
        all.map(([data, ending]) => {
          const name = `values/${Object.keys(files).length}${ending}`;
          if (ending) files[name] = stringify(data);
          return ending ? name : data;
        });
      const inProd = (all: typeof given.base) => ({ environments: { prod: { values: written(all) } } });
      const fieldsOf = (one: typeof given.template) => ({
        values: written(one.values).toSpliced(one.printsAt, 0, 'state.yaml.gotmpl'),
        set: one.set,
        setString: one.setString,
      });
      const releases = given.releases.map((one, index) => ({
        name: `r${index}`,
        chart: './echo',
        inherit: one.inherits ? [{ template: 'shared' }] : [],
        ...fieldsOf(one),
      }));
      files['base.yaml'] = inProd(given.base);
      files['helmfile.yaml.gotmpl'] = [
        { bases: ['base.yaml'], values: written(given.defaults), ...inProd(given.first) },
        inProd(given.second),
        { templates: { shared: fieldsOf(given.template) }, releases },
      ]
        .map((part) => stringify(part, { aliasDuplicateObjects: false }))
        .join('---\n');
      await expectSame(files, ['prod']);
    }),
    { numRuns: Number(process.env.PODMIT_TEST_RUNS ?? 8), endOnFailure: true },
  ));
