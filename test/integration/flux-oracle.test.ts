// What Podmit takes a Flux Kustomization to deploy, against what the real Flux CLI builds.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { envsubst, faultIn } from '../../server/src/deploy/flux/envsubst';
import { folder, toYaml } from '../support/folder';
import { fluxKustomization, within } from '../support/gitops';
import { deployment, restrictedSpec } from '../support/manifests';
import { editorOn } from '../support/render';

/** What Flux prints. Nothing if it fails. */
function flux(args: string[], options: { cwd?: string; input?: string; env?: object }) {
  const { status, stdout, stderr, error } = spawnSync('unshare', ['-n', 'flux', ...args], {
    ...options,
    env: { PATH: process.env.PATH, ...options.env },
    encoding: 'utf8',
  });
  if (error ?? (status !== 0 && !stderr.includes('✗'))) throw error ?? new Error(stderr);
  return status === 0 ? stdout : undefined;
}

describe('envsubst', () => {
  const env = { a: 'one.two.three', up: 'LOUD', slash: 'x/y/z', accent: 'éa', empty: '' };
  const ours = (text: string) =>
    faultIn(text) === undefined ? `${envsubst(text, (name) => env[name as 'a'] ?? '')}\n` : undefined;
  const theirs = (text: string) => flux(['envsubst'], { input: `${text}\n`, env });

  const { use } = fc.letrec<{ use: string; operand: string }>((tie) => {
    const text = fc.constantFrom('x', '.', '*.', '.*', '*', 'one', 'three', 'o?e', '$$', 'a b', ':', '$');
    const number = fc.constantFrom('0', '2', '4', '-3', '-30', '40', ' 1', 'x');
    const join = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((all) => all.join(''));
    const one = (...texts: string[]) => fc.constantFrom(...texts);
    const operation = fc.oneof(
      one('', '^', '^^', ',', ',,', ',^', ':=', '#', '-x', '.b', '/x'),
      join(one(':=', ':-', ':+', ':?', '=', '#', '##', '%', '%%'), tie('operand')),
      join(one(':='), tie('operand'), tie('operand')),
      join(one(':'), number, one('', ':0', ':3', '::3', ':30', ':x')),
      join(
        one('/', '//', '/#', '/%'),
        fc.oneof(one('\\/'), tie('operand')),
        one('/', '//'),
        fc.oneof(one('', '\\/'), tie('operand')),
      ),
    );
    return {
      use: fc.oneof(
        {
          arbitrary: join(one('${'), one('a', 'a', 'up', 'slash', 'empty', 'unset', '1'), operation, one('}')),
          weight: 9,
        },
        one('${#a}', '${#accent}', '${accent^}', '${}', '${ a}', '${a'),
      ),
      operand: fc.oneof({ maxDepth: 2 }, text, text, tie('use')),
    };
  });
  const line = fc.array(fc.oneof(use, use, fc.constantFrom('$', '$$', '$a', '}', ' ', '\\\\')), { maxLength: 3 });

  test('gives what Flux gives, and fails where it fails', () => {
    const texts = [...new Set(fc.sample(line, 1500).map((parts) => `<${parts.join('')}>`))];
    const sound = texts.filter((text) => ours(text) !== undefined);
    const unsound = texts.filter((text) => ours(text) === undefined).slice(0, 60);
    expect(sound.length).toBeGreaterThan(300);
    const printed = theirs(sound.join('\n'))?.split(/(?<=\n)/) ?? sound.map(theirs);
    expect(sound.map((text) => [text, ours(text)])).toEqual(sound.map((text, index) => [text, printed[index]]));
    expect(unsound.filter((text) => theirs(text) !== undefined)).toEqual([]);
  });
});

/** The `spec` of a Kustomization whose path is `app`, and the files around that. */
interface Case {
  spec?: object;
  files: Record<string, unknown>;
}

/** In one order, and without Podmit's marks. */
function objectsIn(text: string) {
  const documents = parseAllDocuments(text, { version: '1.1' });
  if (documents.some(({ errors }) => errors.length > 0)) return 'fails';
  const objects = documents.flatMap((document) => document.toJS() ?? []);
  const idOf = ({ kind, metadata }: { kind: string; metadata: Record<string, string> }) =>
    `${kind} ${metadata.namespace} ${metadata.name}`;
  return objects
    .sort((a, b) => idOf(a).localeCompare(idOf(b)))
    .map((object) => Object.fromEntries(Object.entries(object).filter(([key]) => !key.startsWith('podmit'))));
}

/** What each side deploys for each case, all in one project. */
async function deployed(cases: readonly Case[]) {
  const all = cases.map(({ spec, files }, index) => {
    const declaration = fluxKustomization(`c${index}`, `./c${index}/app`, { interval: '1h', prune: true, ...spec });
    return within(`c${index}`, { ...files, 'sync.yaml': declaration });
  });
  const cwd = folder(Object.assign({}, ...all));
  const editor = editorOn(cwd, undefined, folder());
  await editor.render('c0/sync.yaml');
  const { project } = await editor.workspace.check(path.join(cwd, 'c0/sync.yaml'));
  const outputs = project.deployment.outputsIn(undefined);
  return cases.map((_, index) => {
    const name = `c${index}`;
    const { rendering } = outputs.find(({ target }) => target.declaration?.name === name)!;
    const options = [`--path=${name}/app`, `--kustomization-file=${name}/sync.yaml`, '--namespace=shop', '--dry-run'];
    const built = flux(['build', 'kustomization', name, ...options], { cwd });
    return {
      ours: rendering && !rendering.unrenderedParts?.length ? objectsIn(rendering.text) : 'fails',
      theirs: built === undefined ? 'fails' : objectsIn(built),
    };
  });
}

const web = (name = 'web', container: object = {}, metadata: object = {}) =>
  deployment(restrictedSpec({ container }), { name, ...metadata });
const WEB = { 'app/web.yaml': web() };
const listing = (fields: object = {}) => ({ 'app/kustomization.yaml': { resources: ['web.yaml'], ...fields } });
const adding = (field: string, value: unknown, target: object = { kind: 'Deployment' }) => ({
  target,
  patch: toYaml([{ op: 'add', path: `/spec/template/spec/${field}`, value }]),
});
const COMPONENT = {
  'extra/kustomization.yaml': {
    apiVersion: 'kustomize.config.k8s.io/v1alpha1',
    kind: 'Component',
    patches: [adding('hostIPC', true)],
  },
};
const OPT_OUT = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
const SUBSTITUTES = { postBuild: { substitute: { A: 'a' } } };

const BUILDS: Record<string, Case> = {
  'manifests at any depth, and a base among them': {
    files: {
      ...WEB,
      'app/.hidden/a.yml': web('a'),
      'app/b.json': JSON.stringify(web('b')),
      'app/base/kustomization.yml': { resources: ['c.yaml'], namePrefix: 'base-' },
      'app/base/c.yaml': web('c'),
      'app/base/unlisted.yaml': web('unlisted'),
    },
  },
  'files with nothing in them': {
    files: { ...WEB, 'app/a.yaml': '# none\n---\n', 'app/b.yaml': '{}\n', 'app/c.yaml': '' },
  },
  'an empty folder': { files: { 'app/README.md': 'Nothing yet.' } },
  'an empty kustomization': { files: { ...WEB, ...listing({ resources: [] }) } },
  'a List': { files: { 'app/all.yaml': { apiVersion: 'v1', kind: 'List', items: [web('a'), web('b')] } } },
  'common metadata, which beats a patch and is not substituted': {
    spec: {
      ...SUBSTITUTES,
      commonMetadata: { labels: { team: 'shop', live: 'true' }, annotations: { price: '$$5 ${A}', count: '1' } },
      patches: [{ patch: toYaml({ ...web(), metadata: { name: 'web', labels: { team: 'patched' } } }) }],
    },
    files: WEB,
  },
  'an image that the kustomization has too': {
    spec: { images: [{ name: 'web', newTag: 'flux' }] },
    files: { ...WEB, ...listing({ images: [{ name: 'web', newTag: 'own' }] }) },
  },
  'a component that may be missing': {
    spec: { components: ['../extra', '../none'], ignoreMissingComponents: true },
    files: { ...WEB, ...COMPONENT },
  },
  'the opt-out, only where it is metadata': {
    spec: SUBSTITUTES,
    files: {
      'app/a.yaml': web('a', { args: ['${A}', '${a.b}'] }, { annotations: OPT_OUT }),
      'app/b.yaml': { ...web('b', { args: ['${A}'] }), status: { notes: OPT_OUT } },
    },
  },
  'no variables, and so no escapes': {
    spec: { postBuild: {} },
    files: { 'app/web.yaml': web('web', { args: ['$$ ${A}'] }) },
  },
};

const FAILS: Record<string, Case> = {
  'a file of values': { files: { ...WEB, 'app/deep/values.yaml': { debug: false } } },
  'a file that is a list': { files: { ...WEB, 'app/patch.yaml': [{ op: 'remove', path: '/spec' }] } },
  'a chart': { files: { ...WEB, 'app/chart/Chart.yaml': { apiVersion: 'v2', name: 'chart', version: '1.0.0' } } },
  'a resource that is there twice': { files: { ...WEB, 'app/again.yaml': web() } },
  'a missing component': { spec: { components: ['../none'] }, files: WEB },
  'an absolute component': { spec: { components: ['/extra'] }, files: { ...WEB, ...COMPONENT } },
  "a variable's name": { spec: { postBuild: { substitute: { 'my-name': 'a' } } }, files: WEB },
  "a shell's form that Flux lacks": { spec: SUBSTITUTES, files: { 'app/web.yaml': web('web', { args: ['${A-x}'] }) } },
  'a value that breaks the YAML': {
    spec: { postBuild: { substitute: { A: 'a: b: c' } } },
    files: { 'app/web.yaml': web('web', { workingDir: '${A}' }) },
  },
};

test('hand-written projects deploy the same', async () => {
  const names = Object.keys({ ...BUILDS, ...FAILS });
  const results = await deployed(Object.values({ ...BUILDS, ...FAILS }));
  for (const [index, { ours, theirs }] of results.entries()) {
    expect.soft(ours, names[index]).toEqual(theirs);
    expect.soft(theirs === 'fails', names[index]).toBe(names[index]! in FAILS);
  }
});

test('generated projects deploy the same', async () => {
  const some = (model: Record<string, unknown[]>) =>
    fc.record(Object.fromEntries(Object.entries(model).map(([key, all]) => [key, fc.constantFrom(...all)])), {
      requiredKeys: [],
      noNullPrototype: true,
    });
  const common = {
    namePrefix: ['a-', 'b-'],
    nameSuffix: ['-y', '-z'],
    components: [['../extra']],
    patches: [[adding('hostPID', true)], [adding('hostPID', false), adding('hostname', '${A:=none}', { name: 'web' })]],
  };
  const spec = some({
    ...common,
    targetNamespace: ['open'],
    images: [[{ name: 'web', newName: 'flux', newTag: '2' }], [{ name: 'own', digest: `sha256:${'0'.repeat(64)}` }]],
    commonMetadata: [{ labels: { team: 'flux' } }, { annotations: { team: '${A}' } }],
    postBuild: [
      { substitute: { A: 'true', B: 'two\nlines' } },
      { substitute: { A: '"01"' } },
      { substitute: { B: 'no' } },
    ],
  });
  const own = some({
    ...common,
    namespace: ['own'],
    images: [[{ name: 'web', newName: 'own' }]],
    labels: [[{ pairs: { team: 'own' }, includeSelectors: true }]],
    commonAnnotations: [{ team: 'own' }],
    configMapGenerator: [[{ name: 'settings', literals: ['a=${B}'] }]],
  });
  const container = some({
    args: [
      ['${A}', '$${A}', 'cost $$1'],
      ['${B:=1.10}', '${UNSET}', '${B^^}-${A:0:2}'],
    ],
    tty: ['${A:=false}'],
    envFrom: [[{ configMapRef: { name: 'settings' } }]],
  });
  const metadata = some({ namespace: ['written'], labels: [OPT_OUT, { team: 'written' }] });
  const project = fc.record({ spec, own: fc.option(own, { freq: 3 }), container, metadata }).map((one) => ({
    spec: one.spec,
    files: { ...COMPONENT, 'app/web.yaml': web('web', one.container, one.metadata), ...(one.own && listing(one.own)) },
  }));
  const cases = fc.sample(project, 40);
  const results = await deployed(cases);
  for (const [index, { ours, theirs }] of results.entries()) expect.soft(ours, toYaml(cases[index])).toEqual(theirs);
  expect(results.filter(({ theirs }) => theirs !== 'fails').length).toBeGreaterThan(30);
});
