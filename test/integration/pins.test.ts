// What a pin does to each rendering of a chart or a base, with the real Helm and Kustomize.
import { afterAll, describe, expect, test } from 'vitest';
import { folder, toYaml } from '../support/folder';
import { GIT, helmRelease, source } from '../support/gitops';
import { connect, eventually } from '../support/lsp';
import { AUTO } from '../support/lsp-images';
import { deployment } from '../support/manifests';
import { generateKey, startRegistry } from '../support/registry';
import { trusting } from '../support/registry/project';
import { overlay, runIn } from '../support/render';
import { shop, TEMPLATE } from '../support/render-chart';

const [registry, key] = [await startRegistry(), generateKey()];
afterAll(registry.close);
const [v1, v2] = [registry.push('web:v1', { user: '7' }), registry.push('web:v2', { user: '7' })];
const [unsigned, mirrored] = [registry.push('web:v3'), registry.push('mirror:v1')];
await registry.sign(v1, key);
await registry.sign(v2, key);
const [repository, mirror] = [`${registry.host}/web`, `${registry.host}/mirror`];
const stale = `${v2.reference}@${v1.digest}`;

const WITH_DIGEST = TEMPLATE.replace('.tag }}', '$&{{ with .Values.image.digest }}@{{ . }}{{ end }}');
const WITH_SHA = TEMPLATE.replace('.tag }}', '$&{{ with .Values.image.sha }}@sha256:{{ . }}{{ end }}');
const IN_PLACE = TEMPLATE.replace(
  ':{{ .Values.image.tag }}',
  '{{ with .Values.image.digest }}@{{ . }}{{ else }}$&{{ end }}',
);
const WHOLE = TEMPLATE.replace(/\.repository }}.*/, ' }}');
const chartWith = (image: object, template = WITH_DIGEST) =>
  shop({ image: { repository, tag: 'v1', ...image } }, template);
const prod = (image: object) => ({ 'shop/values-prod.yaml': { image } });
const baseWith = (image: string, fields: object = {}) => ({
  'base/web.yaml': deployment({ containers: [{ name: 'web', image }] }),
  'base/kustomization.yaml': { resources: ['web.yaml'], ...fields },
  ...overlay('dev'),
});
const entry = (fields: object) => ({ images: [{ name: repository, ...fields }] });

/** The images that are deployed after `verify --pin`, and why any was declined. */
async function pin(cwd: string) {
  const { images, summary } = await runIn(cwd, ['verify', '--pin']);
  return { images: [...new Set(images.map(({ image }) => image))].sort(), warnings: summary.warnings };
}
const project = (files: Record<string, unknown>) => folder({ ...trusting(key), ...files });

describe('a stale pin is found and pinned again', () => {
  test.each([
    ['in a value for the digest', chartWith({ tag: 'v2', digest: v1.digest })],
    ['in a value for the hash', chartWith({ tag: 'v2', sha: v1.digest.slice('sha256:'.length) }, WITH_SHA)],
    ['in the value for the tag', chartWith({ tag: `v2@${v1.digest}`, digest: '' })],
    ['in a value for the whole image', shop({ image: stale }, WHOLE)],
    ['in a base', baseWith(stale)],
    ['in an entry of images', baseWith(repository, entry({ newTag: 'v2', digest: v1.digest }))],
    ['in its newTag', baseWith(repository, entry({ newTag: `v2@${v1.digest}` }))],
  ])('%s', async (_, files) => {
    const cwd = project(files);
    expect((await runIn(cwd, ['verify'])).findings).toMatchObject([{ rule: 'image-tag' }]);
    expect(await pin(cwd)).toEqual({ images: [v2.pinned], warnings: [] });
  });
});

describe('where a chart writes the digest in place of the tag', () => {
  const bare = ({ digest }: { digest: string }) => `${repository}@${digest}`;
  const defaults = (tag: string, template = IN_PLACE) => chartWith({ tag, digest: v1.digest }, template);
  const shared = [expect.stringContaining('also serves another tag')];
  test.each([
    ['the right tag is no finding', defaults('v1'), [], [v1], []],
    ['a changed tag is pinned again', defaults('v2'), ['image-tag'], [v2], []],
    ['a tag below the digest says nothing', { ...defaults('v1'), ...prod({ digest: v2.digest }) }, [], [v1, v2], []],
    ['a tag that overrides it counts', { ...defaults('v1'), ...prod({ tag: 'v2' }) }, ['image-tag'], [v1], shared],
    [
      'a digest for two tags stays',
      { ...defaults('v2'), ...prod({ repository, tag: 'v1' }) },
      ['image-tag'],
      [v1],
      shared,
    ],
    [
      'so does one for a tag with a suffix',
      defaults('v2', IN_PLACE.replace('.tag }}', '$&-slim')),
      ['image-tag'],
      [v1],
      shared,
    ],
  ])('%s', async (_, files, rules, images, warnings) => {
    const cwd = project(files);
    expect((await runIn(cwd, ['verify'])).findings.map(({ rule }) => rule)).toEqual(rules);
    expect(await pin(cwd)).toEqual({ images: images.map(bare).sort(), warnings });
  });
});

describe('a pin leaves another rendering its own image', () => {
  const release = (name: string, values: object) =>
    helmRelease(
      { chart: { spec: { chart: './shop', sourceRef: { kind: 'GitRepository', name: 'src' } } }, values },
      name,
    );
  const releases = {
    'apps/source.yaml': source('GitRepository', { url: GIT }),
    'apps/dev.yaml': release('dev', {}),
    'apps/prod.yaml': release('prod', { image: { tag: 'v3' } }),
  };
  test.each([
    ['with another tag', { ...chartWith({ digest: '' }), ...prod({ tag: 'v3' }) }, unsigned.reference],
    ['with another tag that is pinned too', { ...chartWith({ digest: '' }), ...prod({ tag: 'v2' }) }, v2.pinned],
    ['with another repository', { ...chartWith({}, TEMPLATE), ...prod({ repository: mirror }) }, mirrored.reference],
    ['that had the digest of the defaults', { ...chartWith({ digest: v1.digest }), ...prod({ tag: 'v2' }) }, v2.pinned],
    ['that shared a stale digest', { ...chartWith({ digest: v2.digest }), ...prod({ tag: 'v2' }) }, v2.pinned],
    ['of another release', { ...chartWith({ digest: '' }), ...releases }, unsigned.reference],
    [
      'of an overlay with a tag',
      { ...baseWith(v1.reference), ...overlay('prod', entry({ newTag: 'v3' })) },
      unsigned.reference,
    ],
    [
      'of an overlay with a name',
      { ...baseWith(v1.reference), ...overlay('prod', entry({ newName: mirror })) },
      mirrored.reference,
    ],
  ])('%s', async (_, files, other) => {
    expect(await pin(project(files))).toEqual({ images: [v1.pinned, other].sort(), warnings: [] });
  });

  test.each([
    [
      'no value can keep that image',
      WITH_DIGEST.replace('{{ .Values.image.tag }}', '{{ if .Values.next }}v3{{ else }}v1{{ end }}'),
      /it would also change .*web:v3, which no value of its own can keep/,
    ],
    [
      'that one does not render',
      `{{ if .Values.next }}{{ fail "no password" }}{{ end }}\n${WITH_DIGEST}`,
      /reads shop\/values\.yaml does not render/,
    ],
  ])('or is declined, if %s', async (_, template, reason) => {
    const files = { ...chartWith({ digest: '' }, template), 'shop/values-prod.yaml': { next: true } };
    const { images, warnings } = await pin(project(files));
    expect(images).toContain(v1.reference);
    expect(warnings).toContainEqual(expect.stringMatching(reason));
  });
});

test('a release that is not fetched does not hold up a pin beside it', async () => {
  const objects = [
    source('HelmRepository', { url: 'https://charts.example.test' }),
    helmRelease(),
    deployment({ containers: [{ name: 'web', image: v1.reference }] }),
  ];
  const { images } = await pin(project({ 'all.yaml': objects.map((one) => toYaml(one)).join('---\n') }));
  expect(images).toEqual([v1.pinned]);
});

test('the editor notices a changed tag that the chart leaves out, and pins it again', async () => {
  const files = { ...trusting(key), ...chartWith({ digest: v1.digest }, IN_PLACE) };
  const client = await connect(files, AUTO);
  const values = 'shop/values.yaml';
  const expectHint = (hint: string) =>
    eventually(async () => expect((await client.hints(values)).join()).toContain(hint));
  await client.open(values);
  await expectHint('✓ verified');
  await client.replace(values, 'tag: v1', 'tag: v2');
  await expectHint('STALE PIN');
  const again = (await client.actions(values, repository)).find(({ title }) => title === 'Pin again');
  await client.apply(again!.edit!);
  expect(client.text(values)).toContain(v2.digest);
});
