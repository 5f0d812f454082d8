import path from 'node:path';
import Ajv from 'ajv';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { parseImageReference } from '../../../server/src/kubernetes/image-reference';
import { Declined } from '../../../server/src/fix/draft';
import { addTrustRule } from '../../../server/src/fix/trust-rule';
import { loadConfig } from '../../../server/src/project/config/load';
import { Files } from '../../../server/src/project/files/files';
import { TrackedReads } from '../../../server/src/project/files/tracked-reads';
import { DISK } from '../../../server/src/project/files/tree';
import { applySplices } from '../../../server/src/yaml/span';
import { folder, read } from '../../support/folder';
import { yaml } from '../../support/manifests';
import { generateKey } from '../../support/registry';
import { authority } from '../../support/registry/pki';
import { needs } from '../../support/system';

const { pem } = generateKey();

function load(text: string, files: Record<string, unknown> = {}) {
  const root = folder({ '.podmit.yaml': text, ...files });
  return { root, config: loadConfig(path.join(root, '.podmit.yaml'), new TrackedReads(new Files())) };
}

test('the example in the docs loads whole, and fits the JSON schema', () => {
  const text = /```yaml\n([^]*?)```/.exec(read('docs/configuration.md'))![1]!;
  const { root, config } = load(text, {
    'keys/cosign.pub': pem,
    'kubernetes/.keep': '',
    'platform/kyverno/.keep': '',
    'charts/shop/Chart.yaml': '',
  });
  expect(config).toMatchObject({
    problems: [],
    podSecurity: { level: 'restricted', version: 'v1.34', mode: 'enforce' },
    policies: [path.join(root, 'platform/kyverno')],
    images: {
      trust: [{ key: { pem }, requireLog: false, annotations: { env: 'prod' }, mode: 'enforce' }],
      uncovered: 'audit',
    },
    helm: [{ chart: path.join(root, 'charts/shop'), values: [path.join(root, 'envs/*.yaml')], namespace: 'shop' }],
    kinds: [{ groups: ['acme.example.com'], kind: 'Worker' }],
  });
  const validate = new Ajv().compile(JSON.parse(read('schemas/podmit.schema.json')));
  expect([validate(parse(text)), validate({ podSecurity: { level: 'strict' } })]).toEqual([true, false]);
});

test.each([
  ['images', { images: { trust: [{ keyless: { subject: 'https://github.com/acme/*' }, requireLog: true }, {}] } }],
  ['gitops', {}],
])('the example in the guide on %s loads', (guide, expected) => {
  const text = /```yaml\n([^]*?)```/.exec(read(`docs/${guide}.md`))![1]!;
  const files = { 'keys/root.crt': authority().pem, 'clusters/prod/.keep': '' };
  expect(load(text, files).config).toMatchObject({ problems: [], ...expected });
});

test.each(['', '# nothing yet\n', '---\npodSecurity:\nimages:\n  trust:\n'])('%j is the defaults', (text) => {
  expect(load(text).config).toMatchObject({ problems: [], discoverPolicies: true, images: { trust: [] } });
});

test.each([
  ['podSecurity: { level: strict }', 'strict', /must be one of privileged, baseline, restricted/],
  ['podSecurity: { version: "1.30" }', '"1.30"', /must be latest or v1.N/],
  ['exclude: vendor', 'vendor', /exclude must be a list/],
  ['exlude: []', 'exlude', /Did you mean exclude/],
  ['policies: [gone]', 'gone', /does not exist/],
  ['images: { trust: [{ images: [a] }] }', 'images', /needs either key or keyless/],
  ['images: { trust: [{ images: [a], key: .podmit.yaml }] }', '.podmit.yaml', /not a public key/],
  ['images: { trust: [{ images: [a], keyless: { issuer: a } }] }', 'keyless', /keyless.subject is required/],
  ['exclude: []\n---\npolicies: []', 'policies', /only one YAML document/],
])('%j is refused at the fault', (text, place, message) => {
  const { problems } = load(text).config;
  expect(problems.map(({ span }) => text.slice(span.start, span.end))).toEqual([place]);
  expect(problems[0]?.message).toMatch(message);
});

test('a file of several keys is refused, since only one would count', () => {
  const { config } = load('images: { trust: [{ images: [a], key: all.pub }] }', { 'all.pub': pem + generateKey().pem });
  expect(config.problems).toMatchObject([{ message: expect.stringContaining('several keys') }]);
});

test('exclude patterns are relative to the config, and cover what is in a folder', () => {
  const { root, config } = load('exclude: [./vendor/, "**/*.test.yaml"]');
  const excluded = ['vendor/a/b.yaml', 'a/.b/c.test.yaml', 'a/vendor/b.yaml', 'a.yaml'].map((name) =>
    config.excludes(path.join(root, name)),
  );
  expect(excluded).toEqual([true, true, false, false]);
});

describe('trusting a signer', () => {
  const image = parseImageReference('ghcr.io/acme/web:1')!;
  const signer = { issuer: 'https://issuer.example', subject: 'ci@example.com' };
  function trusting(text: string, keyless = signer) {
    const edit = addTrustRule({ file: '', text }, image, { keyless }, true);
    return edit instanceof Declined ? edit : applySplices(text, edit.splices);
  }

  test('adds a rule for that repository and keeps the comments', () => {
    const before = yaml`
      images: # ours
        ignore: [a] # for now
    `;
    expect(trusting(before)).toBe(yaml`
      images: # ours
        ignore: [a] # for now
        trust:
          - images:
              - ghcr.io/acme/web
            keyless:
              issuer: https://issuer.example
              subject: ci@example.com
    `);
  });

  test('can start a config', () => {
    expect(load(trusting('')).config.images.trust).toMatchObject([{ keyless: signer }]);
  });

  test('is refused for an identity that would act as a wildcard', () => {
    expect(trusting('', { ...signer, subject: '*' })).toBeInstanceOf(Declined);
  });
});

test('YAML that only kubectl refuses is fine, since a config goes to no cluster', () => {
  const { config } = load('podSecurity: { level: "baseline" }\n\t\nexclude: [old-?.yaml]\n');
  expect(config).toMatchObject({ problems: [], podSecurity: { level: 'baseline' } });
});

test.each([
  'policies: [SHARE]',
  'cluster: { snapshot: SHARE }',
  'helm: [{ chart: ., values: [SHARE] }]',
  'images: { keys: { a: SHARE } }',
])('a network share is refused without a look at it: %s', (text) => {
  needs('Windows');
  const asked: string[] = [];
  for (const question of ['info', 'list', 'bytes', 'realPath'] as const) {
    const answer = DISK[question].bind(DISK);
    const spy = vi.spyOn(DISK, question).mockImplementation(((entry: string) => {
      return entry.includes('share.test') ? void asked.push(entry) : answer(entry);
    }) as never);
    onTestFinished(() => spy.mockRestore());
  }
  for (const share of ['//share.test/a/b', String.raw`\\?\UNC\share.test\a\b`]) {
    const { problems } = load(text.replace('SHARE', `'${share}'`)).config;
    expect(problems).toMatchObject([{ message: expect.stringContaining('is on a network share') }]);
  }
  expect(asked).toEqual([]);
});
