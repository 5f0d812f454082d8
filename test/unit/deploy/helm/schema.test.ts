// A chart's schema is untrusted input.
import { expect, test } from 'vitest';
import { CHART_FOLDER } from '../../../../server/src/deploy/helm/job';
import { schemaErrors } from '../../../../server/src/deploy/helm/schema';

const errorsOf = (schema: object, name: string) =>
  schemaErrors(new Map([[`${CHART_FOLDER}/values.schema.json`, JSON.stringify(schema)]]), { name });

test('a pattern that would backtrack for ever is answered', () => {
  const schema = { properties: { name: { $ref: '#/$defs/name' } }, $defs: { name: { pattern: '^(a+)+$' } } };
  expect(errorsOf(schema, 'aaa')).toEqual([]);
  expect(errorsOf(schema, `${'a'.repeat(100)}!`)[0]).toBe('name (#/properties/name/$ref/pattern)');
});

test("a pattern is Go's, whatever the text holds and however long it is", () => {
  const schema = { properties: { name: { pattern: '(?i)^[[:alpha:]]' } } };
  for (const name of ['A.(b|[\\', `a${'😀\n'.repeat(50_000)}`]) expect(errorsOf(schema, name)).toEqual([]);
  for (const name of ['', '1'.repeat(50_000)])
    expect(errorsOf(schema, name)[0]).toBe('name (#/properties/name/pattern)');
});

test('patterns for keys decide which are allowed, and an error names the one that was written', () => {
  const patternProperties = { '(?i)NA': { maxLength: 1 }, me: { minLength: 1 } };
  expect(errorsOf({ patternProperties, additionalProperties: false }, 'a')).toEqual([]);
  expect(errorsOf({ patternProperties }, 'ab')[0]).toBe('name (#/patternProperties/(?i)NA/maxLength)');
  expect(errorsOf({ patternProperties: { '^x': {} }, additionalProperties: false }, 'a')).not.toEqual([]);
});

test('references that multiply come to an end', () => {
  const twice = (level: number) => ({ allOf: [{ $ref: `#/$defs/${level + 1}` }, { $ref: `#/$defs/${level + 1}` }] });
  const $defs = { ...Object.fromEntries(Array.from({ length: 40 }, (_, level) => [level, twice(level)])), 40: {} };
  expect(errorsOf({ $ref: '#/$defs/0', $defs }, 'a')).toEqual([]);
});
