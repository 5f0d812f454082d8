// The rules of docs/architecture.md that a reader could not check by eye.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../scripts/generated';
import { read } from '../support/folder';

/** From the bottom up. A layer may import those before it. */
const LAYERS = [
  'util',
  'system',
  'yaml',
  'kubernetes',
  'findings',
  'expressions',
  'rules',
  'registry',
  'signatures',
  'images',
  'policy',
  'engine',
  'project',
  'deploy',
  'cluster',
  'fix',
  'service',
  'lsp',
  'cli',
];

const imports = ['server/src', 'client/src', 'shared'].flatMap((root) =>
  fs
    .readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => path.posix.join(root, ...name.split(path.sep)))
    .flatMap((file) =>
      [...read(file).matchAll(/(?:\bfrom |\bimport\(|^import )'([^']+)'/gm)].map(([, name]) => ({
        file,
        target: name!.startsWith('.') ? path.posix.join(file, '..', name!) : name!,
      })),
    ),
);
const layerOf = (file: string) => /^server\/src\/(\w+)/.exec(file)?.[1] ?? file.split('/')[0]!;
const importers = (pattern: RegExp) =>
  [...new Set(imports.filter(({ target }) => pattern.test(target)).map(({ file }) => layerOf(file)))].sort();

test('every folder of the server is a layer', () => {
  expect(fs.readdirSync('server/src').sort()).toEqual(LAYERS.toSorted());
});

test('imports run one way', () => {
  const rank = (file: string) => LAYERS.indexOf(layerOf(file));
  const inServer = imports.filter(({ target }) => target.startsWith('server/'));
  expect(inServer.length).toBeGreaterThan(100);
  expect(inServer.filter(({ file, target }) => rank(file) < rank(target))).toEqual([]);
});

test('no file imports itself, however indirectly, not even for a type', () => {
  const fileOf = (target: string) => [`${target}.ts`, `${target}/index.ts`].find((one) => fs.existsSync(one));
  let edges = imports.map(({ file, target }) => [file, fileOf(target)]);
  expect(edges.filter(([, to]) => to).length).toBeGreaterThan(1000);
  // A file that imports nothing is in no circle. Once all such are taken out, only what leads into a circle is left.
  for (let before = Infinity; edges.length < before;) {
    before = edges.length;
    const importing = new Set(edges.map(([from]) => from));
    const imported = new Set(edges.map(([, to]) => to));
    edges = edges.filter(([from, to]) => importing.has(to) && imported.has(from));
  }
  expect(edges).toEqual([]);
});

test("a project's files are read only through the file tree", () => {
  const onDisk = imports
    .filter(({ target }) => target.startsWith('node:fs'))
    .map(({ file }) => file.slice('server/src/'.length));
  // The others write files, or look at what is no part of a project.
  expect(onDisk.filter((file) => /^(?:project|deploy|cluster|fix|service)\//.test(file)).sort()).toEqual([
    'deploy/remote/git-session.ts',
    'deploy/tools/runner.ts',
    'deploy/tools/scratch.ts',
    'project/files/replace.ts',
    'project/files/scratch.ts',
    'project/files/tree.ts',
    'service/logins.ts',
  ]);
});

test.each([
  [/^yaml$/, ['yaml']],
  [/^(?:@sigstore\/|sigstore$|tuf-js)/, ['signatures']],
  [/^vscode-languageserver(?:\/|$)/, ['lsp', 'shared']],
  [/^(?:node:child_process|cross-spawn|which)$/, ['deploy', 'system']],
  [/^vscode$/, ['client']],
  [/^node:(?:https?|net|dns.*)$/, ['registry', 'shared']],
  [/^client\//, ['client']],
])('only some layers import %s', (pattern, layers) => {
  expect(importers(pattern)).toEqual(layers);
});

test('only some layers can reach a disk, a process or the network', () => {
  const effectful = importers(/^node:(?:fs|child_process|worker_threads|os|https?|net|dns|tls)\b/);
  expect(effectful).toEqual([
    'cli',
    'deploy',
    'lsp',
    'project',
    'registry',
    'service',
    'shared',
    'signatures',
    'system',
  ]);
});

test('the engine runs the table of rules, and imports no single rule', () => {
  const fromRules = imports.filter(({ file, target }) => layerOf(file) === 'engine' && layerOf(target) === 'rules');
  expect(new Set(fromRules.map(({ target }) => target))).toEqual(
    new Set([
      'server/src/rules',
      'server/src/rules/rule',
      'server/src/rules/pod-security/checks',
      'server/src/rules/validation',
    ]),
  );
});

test('the entry points run nothing of the analysis, the rendering or the fix engine, except through the service', () => {
  const runs =
    /import \{[^}]*\b(analyse|analyseFile|analyseText|fixInBulk|QuickFixes|Draft|Runner|loadPolicyCode|ImageVerifier)\b/;
  const files = new Set(imports.map(({ file }) => file).filter((file) => ['lsp', 'cli'].includes(layerOf(file))));
  expect([...files].filter((file) => runs.test(read(file)))).toEqual([]);
});

test('`check` loads the code for policies, signatures and rendering only when it needs it', () => {
  const loaded = new Set(['server/src/cli/main.ts', 'server/src/cli/check.ts']);
  for (const file of loaded) {
    for (const [, name] of read(file).matchAll(/^import (?!type )[^;]*'(\.[^']*)';/gm)) {
      const target = path.posix.join(file, '..', name!);
      loaded.add([`${target}.ts`, `${target}/index.ts`, target].find((one) => fs.existsSync(one))!);
    }
  }
  expect(loaded).toContain('server/src/engine/analyse.ts');
  expect([...loaded].filter((file) => /\/(?:expressions|policy|signatures|fix|helm|kustomize)\//.test(file))).toEqual(
    [],
  );
});

test('no two types have the same name', () => {
  const files = fs
    .readdirSync('server/src', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'));
  const names = files.flatMap(
    (name) => read('server/src', name).match(/(?<=^(?:export )?(?:interface|type|class) )\w+/gm) ?? [],
  );
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

test('the unit tests mirror the source tree', () => {
  const folders = fs
    .readdirSync('test/unit', { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isDirectory());
  const names = folders.map((entry) => path.relative('test/unit', path.join(entry.parentPath, entry.name)));
  expect(names.filter((name) => !fs.existsSync(path.join('server/src', name)))).toEqual([]);
});

test('the generated files are up to date (npm run generate)', async () => {
  const generated = await generatedFiles();
  const pages = fs.readdirSync('docs/rules').map((name) => `docs/rules/${name}`);
  const files = new Set([...generated.keys(), ...pages]);
  expect([...files].filter((file) => !fs.existsSync(file) || read(file) !== generated.get(file))).toEqual([]);
});

test('the lock file names no registry', () => {
  expect(read('package-lock.json')).not.toContain('"resolved"');
});
