import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readDocument } from '../../../server/src/yaml/document';
import { maskActions, PLACEHOLDER } from '../../../server/src/yaml/template';
import { arbitraryNoise } from '../../support/arbitrary-yaml';

test.each([
  ['a: {{ .x }}', 'a: ________'],
  ['a: x-{{ .x }}-y', 'a: x-________-y'],
  ['  {{- if .x }}\n', '              \n'],
  ['{{ a }} {{ b }} # c', '                # c'],
  ['a: {{ "}}" }}!', 'a: __________!'],
  ['{{/* }}\nb: 1 */}}\nc: 2', '       \n         \nc: 2'],
  ['a: {{ .half\nb: 1', 'a: ________\nb: 1'],
])('masks %j', (text, expected) => {
  expect(maskActions(text).replaceAll(PLACEHOLDER, '_')).toBe(expected);
});

test('what an action writes is unknown, and the literal text around it is read', () => {
  const { root, templated } = readDocument('a: {{ .a }}\n{{- if .b }}\nb: true\n{{- end }}\n');
  expect(templated).toBe(true);
  expect([root.get('a').kind, root.get('a', 'below').kind, root.get('b').boolean]).toEqual([
    'unknown',
    'unknown',
    true,
  ]);
});

test.each(['a: "{{ .x }}"', 'a: |\n  {{ .x }}', 'a: x {{ .x }}', 'a: 1 # {{ .x }}'])('%j is no template', (text) => {
  expect(readDocument(text).templated).toBe(false);
});

test('masking moves no offset and no line break, and leaves no action', () => {
  fc.assert(
    fc.property(arbitraryNoise('{{', '{{-', '}}', '/*', '*/', '`'), (text) => {
      const masked = maskActions(text);
      const skeleton = (of: string) => of.replace(/[^\r\n]/g, '.');
      expect(skeleton(masked)).toBe(skeleton(text));
      expect(masked).not.toContain('{{');
    }),
  );
});
