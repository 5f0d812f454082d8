import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readDocument, readDocuments } from '../../../server/src/yaml/document';
import { arbitraryMap, arbitraryNoise, arbitraryStyle, written } from '../../support/arbitrary-yaml';

const data = (text: string) => readDocument(text).root.toData();

describe('a scalar is typed as kubectl types it', () => {
  test.each<[unknown, string[]]>([
    [true, ['yes', 'on', 'y', 'True', 'TRUE', '!!bool "true"']],
    [false, ['no', 'off', 'n', 'N', 'No', 'FALSE']],
    [null, ['', '~', 'null', 'NULL']],
    [0, ['0x0', '00', '0o0', '0b0', '-0', '+0', '0.0', '0e0', '0_0', '0_']],
    [493, ['0755', '0o755']],
    [1000, ['1_000', '1e3']],
    [8, ['08']],
    [16, ['0X10']],
    ['Host', ['!!binary SG9zdA==']],
    ['true', ['"true"', "'true'", '!!str true', '>-\n  true']],
  ])('%j', (expected, spellings) => {
    expect(spellings.map((text) => data(`a: ${text}`))).toEqual(spellings.map(() => ({ a: expected })));
  });

  test.each(['fAlse', '1:30', '2001-01-01', 'e3', '1.2.3'])('%s is a string', (text) => {
    expect(data(`a: ${text}`)).toEqual({ a: text });
  });
});

describe('duplicates and merges', () => {
  const anchors = 'a: &a {p: 1, q: 1}\nb: &b {p: 2}\n';
  test.each([
    ['the last duplicate wins whole', '{p: {x: 1}, p: {z: 2}}', { p: { z: 2 } }],
    ['a key after a merge wins', '{<<: *a, p: 3}', { p: 3, q: 1 }],
    ['a merge after a key wins', '{p: 3, <<: *a}', { p: 1, q: 1 }],
    ['the first of a merged list wins', '{<<: [*b, *a]}', { p: 2, q: 1 }],
    ['the later of two merges wins', '{<<: *b, <<: *a}', { p: 1, q: 1 }],
    ['a quoted << is an ordinary key', '{"<<": *b}', { '<<': { p: 2 } }],
  ])('%s', (_, text, expected) => {
    expect(readDocument(`${anchors}it: ${text}`).root.get('it').toData()).toEqual(expected);
  });
});

test.each(['\r', '\u0085', '\u2028', '\u2029'])('the line break %j ends a comment', (lineBreak) => {
  expect(data(`a: 1 # note${lineBreak}b: 2`)).toEqual({ a: 1, b: 2 });
});

test.each([
  ['an alias without an anchor', 'a: *b', /needs an anchor/],
  ['an alias inside its own anchor', 'a: &a [*a]', /needs an anchor/],
  ['an alias to another document', 'a: &a 1\n---\nb: *a', /needs an anchor/],
  ['a merge of a scalar', '<<: 1', /needs a map/],
  ['content on the --- line', '--- {a: 1}', /Only a comment/],
  ['100,000 brackets', '['.repeat(100_000), /limit of 200/],
  ['100,000 dashes', '- '.repeat(100_000), /limit of 200/],
  ['a no-break space after a key', 'a:\n  b:\u00a0c\n  d: e\n', /no-break space/],
])('%s is a problem', (_, text, message) => {
  expect(readDocuments(text).at(-1)?.problem?.message).toMatch(message);
});

test.each<[string, unknown]>([
  ['a:\n  b: [\n  "c",\nd\n]\n  e: 1', { a: { b: ['c', 'd'], e: 1 } }],
  ['a:\n  b: "one\ntwo"\n  c: 1', { a: { b: 'one two', c: 1 } }],
  ['a: "b"# note\nc: [# note\n]', { a: 'b', c: [] }],
  ['{a:, b: 1}', { 'a:': null, b: 1 }],
  ['a: [cat, -]', { a: ['cat', '-'] }],
  ['a: {?b: 1}', { a: { b: 1 } }],
  ['a: &k b\n*k: 1', { a: 'b', b: 1 }],
  ['a: "it\\\'s \\\\\'"', { a: "it's \\'" }],
  ['a: "b\\\n\n  c"', { a: 'b\nc' }],
  ['a:\n- ? b\n  : 1', { a: [{ b: 1 }] }],
  ['a:\n  b:\n  |-\n    c\n  d: 1', { a: { b: 'c', d: 1 } }],
  ['a: b\n \t\nc:\td', { a: 'b', c: 'd' }],
  ['{"a": "\\/"}', { a: '/' }],
])('%j is read as kubectl reads it', (text, expected) => {
  const { root, problem } = readDocument(text);
  expect([root.toData(), problem]).toEqual([expected, undefined]);
});

test.each([
  ['a: {path: /up?full=1}', '/up?full=1'],
  ['a: [:80]', ':80'],
  ['a: "b"\n\t\nc: 1', '\t'],
  ['a: |\n  \tb', '\t'],
  ['a: "\\/"', '\\/'],
  ['a: "\\ud83d\\ude00"', '\\ud83d'],
  ['---\n{"a": "\\/"}', '\\/'],
  ['a: b # \x1B', '\x1B'],
  ['a: &b.c 1', '&b.c'],
  ['a: {b\n  c: 1}', 'b\n  c'],
  ['null: 1', 'null'],
  ['a: .inf', '.inf'],
  ['a: !!int b', 'b'],
  ['%YAML 1.2\n---\na: 1', '%YAM'],
])('%j is valid YAML, and kubectl refuses the %j', (text, culprit) => {
  const { problem } = readDocuments(text).at(-1)!;
  expect([text.slice(problem?.start, problem?.end), problem?.isValidYaml]).toEqual([culprit, true]);
});

test.each(['"open', '[open'])('the error of %s stays near it', (open) => {
  const text = `early: [\n1\n]\na:\n  b: ${open}\n  c: 1\n  d: "x"\n`;
  const { problem } = readDocument(text);
  expect(problem?.start).toBeGreaterThan(text.indexOf(open));
  expect(problem?.start).toBeLessThanOrEqual(text.indexOf('c: 1'));
});

test('lines that are indented too little move no span', () => {
  const text = 'a:\n  b: ["c\nd",\ne]\n  f:\n  |\n   g\n  h: i\n';
  const a = readDocument(text).root.get('a');
  const spans = [a.get('b', 0), a.get('b', 1), a.get('f'), a.get('h')].map(({ span }) =>
    text.slice(span.start, span.end),
  );
  expect(spans).toEqual(['"c\nd"', 'e', '|\n   g', 'i']);
});

test('only a document that has changed is parsed again, and spans still count from the start of the file', () => {
  const known = readDocuments('a: 1\n---\nb: 2\n');
  const text = 'a: 1000\n---\nb: 2\n';
  const [, after] = readDocuments(text, { known });
  expect(after!.tree).toBe(known[1]!.tree);
  expect(after!.root.get('b').span.start).toBe(text.indexOf('2'));
});

test('data is read the same in every style', () => {
  fc.assert(
    fc.property(arbitraryMap, arbitraryStyle, (map, style) => {
      expect(data(written(map, style))).toEqual(map);
    }),
  );
});

test('any text gives documents in order, whose problems lie within the file', () => {
  fc.assert(
    fc.property(arbitraryNoise('{{', '}}'), fc.boolean(), (text, template) => {
      let end = 0;
      for (const document of readDocuments(text, { template })) {
        expect(document.start).toBeGreaterThanOrEqual(end);
        expect(document.text).toBe(text.slice(document.start, document.end));
        expect(document.problem?.start ?? 0).toBeLessThanOrEqual(text.length);
        end = document.end;
      }
    }),
  );
});
