import { expect, test } from 'vitest';
import { keysOfImage, partsOf, partsOfOthers } from '../../../server/src/service/image-parts';

const DIGEST = `sha256:${'4f'.repeat(32)}`;

/** The further parts of an image whose result is on `main`, from all lines. */
function parts(text: string, main: string, reference: string): string[] {
  const start = text.indexOf(main);
  const images = [{ reference, span: { start, end: start + main.length } }];
  const lineStarts = Array.from(text.matchAll(/^./gm), ({ index }) => index);
  return lineStarts.flatMap((at) =>
    partsOf(images, text, at).map(({ span }) => text.slice(span.start, span.end).trim()),
  );
}

test.each([
  [
    'each key of the map',
    `image:\n  registry: r.test:5000\n  repository: shop/web\n  tag: 1.10\n  digest: ${DIGEST}\n  pullPolicy: Always\n`,
    `r.test:5000/shop/web:1.10@${DIGEST}`,
    ['registry: r.test:5000', 'tag: 1.10', `digest: ${DIGEST}`],
  ],
  ['a tag that is left to the chart', 'image:\n  repository: shop/web\n  tag: ""\n', 'shop/web:2', ['tag: ""']],
  ['a null tag', 'image:\n  repository: shop/web\n  tag:\nother: 1\n', 'shop/web:2', ['tag:']],
  ['flat keys', 'name: web\nimage: shop/web\nimageTag: v1\nproxyTag: v1\n', 'shop/web:v1', ['imageTag: v1']],
  ['a flow map', 'image: { repository: shop/web, tag: v1 }\n', 'shop/web:v1', ['tag: v1']],
  ['no tag of another image', 'a:\n  repository: shop/web\nb:\n  repository: db\n  tag: v1\n', 'shop/web:v1', []],
  ['no tag that was overridden', 'image:\n  repository: shop/web\n  tag: v1\n', 'shop/web:v10', []],
  [
    'a global',
    'global:\n  imageRegistry: r.test\n  tag: v9\nimage: shop/web\n',
    'r.test/shop/web:v1',
    ['imageRegistry: r.test'],
  ],
  ['an overlay', 'images:\n  - name: app\n    newName: shop/web\n    newTag: v1\n', 'shop/web:v1', ['newTag: v1']],
  [
    'a block of text',
    'a: 1\n---\nvalues: |\n  image:\n    repository: shop/web\n    tag: v1\n',
    'shop/web:v1',
    ['tag: v1'],
  ],
  ['CRLF', 'image:\r\n  repository: shop/web\r\n  tag: v1\r\n', 'shop/web:v1', ['tag: v1']],
])('%s', (_, text, reference, expected) => {
  expect(parts(text, 'shop/web', reference)).toEqual(expected);
});

test('a whole reference has no further part', () => {
  expect(parts('image: web:v1\nversion: v1\ntag: ""\n', 'web:v1', 'web:v1')).toEqual([]);
});

test("a name is a part in the image's own map, and not in a container", () => {
  expect(parts('image:\n  name: web\n  tag: v1\n', 'v1', 'web:v1')).toEqual(['name: web']);
  expect(parts('containers:\n  - name: web\n    image: ${IMAGE}\n', '${IMAGE}', 'web:v1')).toEqual([]);
  expect(parts('containers:\n  - name: web\n    image: {{ .Values.x }}\n', '{{ .Values.x }}', 'web:v1')).toEqual([]);
});

test.each([
  ['under the same keys', 'web:\n  image:\n    tag: v1\n', ['tag: v1']],
  ["in a release's values", 'spec:\n  values:\n    web:\n      image: { tag: v1 }\n', ['tag: v1']],
  ['under global', 'global:\n  imageTag: v1\n', ['imageTag: v1']],
  ['not under the keys of another image', 'db:\n  image:\n    tag: v1\n', []],
  ['not at the top', 'version: v1\n', []],
  ['not if it was overridden', 'web:\n  image:\n    tag: v0\n', []],
])('a part in another file than the result is found %s', (_, text, expected) => {
  const [values, reference] = ['web:\n  image:\n    repository: shop/web\n', 'shop/web:v1'];
  const start = values.indexOf('shop/web');
  const keys = keysOfImage({ reference, span: { start, end: values.length - 1 } }, values);
  const found = partsOfOthers([{ reference, keys }], text, text.length - 2);
  expect(found.map(({ span }) => text.slice(span.start, span.end))).toEqual(expected);
});
