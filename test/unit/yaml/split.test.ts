import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resourcesOf } from '../../../server/src/kubernetes/resource';
import { readDocuments } from '../../../server/src/yaml/document';
import { mayHold } from '../../../server/src/yaml/split';
import { arbitraryMap, arbitraryStyle, written } from '../../support/arbitrary-yaml';

const contents = (text: string) => readDocuments(text).flatMap(({ root }) => (root.isUnset ? [] : [root.toData()]));

test.each([
  ['a comment on the --- line', 'a: 1\n---#c\nb: 2', [{ a: 1 }, { b: 2 }]],
  ['--- in a block scalar', 'a: |\n  x\n---\nb: 2', [{ a: 'x\n' }, { b: 2 }]],
  ['an indented ---', 'a: |\n  ---\nb: 2', [{ a: '---\n', b: 2 }]],
  ['text after ...', 'a: 1\n...\nlost: 1\n---\nb: 2', [{ a: 1 }, { b: 2 }]],
  ['a byte-order mark', '\uFEFF---\n- 1', [[1]]],
  ['one in a later document', 'a: 1\n---\n\uFEFFb: 2', [{ a: 1 }, { b: 2 }]],
  ['JSON objects in a row', '{"a": "}{"}\n{"b": 2}', [{ a: '}{' }, { b: 2 }]],
])('cuts as kubectl does: %s', (_, text, expected) => {
  expect(contents(text)).toEqual(expected);
});

test('joined documents come apart again', () => {
  const separator = fc.constantFrom('---\n', '--- # note\n', '---\r\n', '...\n---\n', '---\n---\n');
  fc.assert(
    fc.property(fc.array(fc.tuple(separator, arbitraryMap, arbitraryStyle), { maxLength: 4 }), (parts) => {
      const text = parts.map(([line, map, style]) => line + written(map, { ...style, finalBreak: true })).join('');
      expect(contents(text)).toEqual(parts.map(([, map]) => map));
    }),
  );
});

const isPod = (kind: string) => kind === 'Pod';

test.each([
  'apiVersion: v1\nkind: ConfigMap\ndata:\n  pod: |\n    kind: Pod\n',
  '{"apiVersion": "v1", "kind": "Service"}',
  'services:\n  web:\n    privileged: true\n',
])('skips %j unparsed', (text) => {
  expect(mayHold(text, isPod)).toBe(false);
});

test.each([' Pod ', 'Ｐｏｄ', 'P\\u006fd'])('does not skip JSON whose kind is written %j', (kind) => {
  expect(mayHold(`{"apiVersion": "v1", "kind": "${kind}"}`, isPod)).toBe(true);
});

test('never skips a document that holds a wanted kind', () => {
  // prettier-ignore
  const line = fc.constantFrom('kind: Pod', 'kind: ConfigMap', '"kind": Pod', 'kind: "P\\x6fd"', 'kind: !!str Pod',
    'kind:\n  Pod', 'kind: >-\n  Pod', 'a: "x\nkind: Secret\n"', '? kind\n: Pod', '<<: {kind: Pod}', 'k: &k Pod\nkind: *k',
    'items: [{apiVersion: v1, kind: Pod}]', 'items:\n- apiVersion: v1\n  kind: Pod', '# kind: Secret', 'kind : Pod');
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 3 }), (lines) => {
      const text = ['apiVersion: v1', ...lines].join('\n');
      const [document] = readDocuments(text);
      fc.pre(!document!.problem && resourcesOf(document!).some(({ kind }) => isPod(kind)));
      expect(mayHold(text, isPod)).toBe(true);
    }),
  );
});
