import { expect, test } from 'vitest';
import { skippedBranches, type Term } from '../../../../server/src/deploy/helm/branches';

const VALUES: Record<string, Term> = { on: true, off: false, mode: 'soft', blank: '', 'a.b': 0 };

/** The words of the lines that are skipped. */
function skipped(...lines: string[]) {
  const template = lines.join('\n');
  const spans = skippedBranches(template, (path) => VALUES[path.join('.')]);
  return spans.map(({ start, end }) => template.slice(start, end).trim());
}

test.each([
  ['if .Values.off', true],
  ['if .Values.on', false],
  ['if .Values.unknown', false],
  ['with $.Values.a.b', true],
  ['range $key, $value := .Values.off', true],
  ['if not .Values.on', true],
  ['if not (empty .Values.blank)', true],
  ['if not .Values.unknown', false],
  ['if and .Values.unknown .Values.off', true],
  ['if and .Values.unknown .Values.on', false],
  ['if or .Values.off (and .Values.on .Values.blank)', true],
  ['if or .Values.off (include "x" .)', false],
  ['if eq .Values.mode "hard"', true],
  ['if eq .Values.mode "hard" "soft"', false],
  ['if ne .Values.mode "soft"', true],
  ['if .Values.off | default true', false],
  ['if default true .Values.off', false],
  ['define "x"', false],
])('{{ %s }} skips its lines: %s', (action, skips) => {
  expect(skipped(`{{- ${action} }}`, 'body', '{{- end }}')).toEqual(skips ? ['body'] : []);
});

test('skips the branches after one that is taken', () => {
  const chain = (first: string) =>
    skipped(`{{ if ${first} }}`, 'a', '{{ else if .Values.on }}', 'b', '{{ else }}', 'c', '{{ end }}');
  expect(['.Values.on', '.Values.off', '.unknown'].map(chain)).toEqual([['b', 'c'], ['a', 'c'], ['c']]);
});

test('pairs each end with its own block, and with none in a comment or a string', () => {
  const inside = ['{{ range .items }}', 'a', '{{ end }}', '{{/* {{ end }} */}}', '{{ print "{{ end }}" }}'];
  expect(skipped('{{ if .Values.off }}', ...inside, '{{ end }}', 'b')).toEqual([inside.join('\n')]);
});

test('keeps a key whose entries follow the branch', () => {
  expect(skipped('{{ if .Values.off }}', 'a: 1', 'affinity:', '{{ end }}', '  b: 2')).toEqual(['a: 1']);
});

test('skips nothing within a line, or in a block that has no end yet', () => {
  expect(skipped('a: {{ if .Values.off }}1{{ end }}', '{{ if .Values.off }}', 'b')).toEqual([]);
});
