import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readDocument } from '../../../server/src/yaml/document';
import { editDocument, type Change } from '../../../server/src/yaml/edit';
import type { Data } from '../../../server/src/yaml/node';
import { applySplices } from '../../../server/src/yaml/span';
import { changeTo } from '../../support/arbitrary-change';
import {
  arbitraryData,
  arbitraryMap,
  arbitraryNoise,
  arbitraryStyle,
  notesIn,
  written,
} from '../../support/arbitrary-yaml';

function edited(text: string, ...changes: Change[]) {
  const splices = editDocument(readDocument(text), changes);
  return splices && applySplices(text, splices);
}

const at = (path: string) => path.split('.').map((step) => (/^\d$/.test(step) ? Number(step) : step));
const set = (path: string, value: Data): Change => ({ op: 'set', path: at(path), value });
const append = (path: string, value: Data): Change => ({ op: 'append', path: at(path), value });
const remove = (path: string): Change => ({ op: 'remove', path: at(path) });

describe('new text looks like its neighbours', () => {
  test.each<[string, string, Change, string]>([
    ['a comment for the next key', 'a:\n  b: 1\n# on c\nc: 2\n', set('a.x', 1), 'a:\n  b: 1\n  x: 1\n# on c\nc: 2\n'],
    ['a map on a dash line', '-   &k b: 1\n', set('0.x', 1), '-   &k b: 1\n    x: 1\n'],
    ['a key without a value', 'a: # note\nb: 1\n', set('a.x', 1), 'a: # note\n  x: 1\nb: 1\n'],
    ['null', 'a: ~ # note\n', set('a.x', 1), 'a: # note\n  x: 1\n'],
    ['an empty map', 'a: {}\n', set('a.x', 1), 'a:\n  x: 1\n'],
    ['a flow map', 'a: { b: 1 }\n', set('a.x.z', 1), 'a: { b: 1, x: {z: 1} }\n'],
    ['an empty value that ends a flow map', 'a: { b: 1, c: }\n', set('a.x', 1), 'a: { b: 1, c: , x: 1 }\n'],
    ['the same, on lines of their own', 'a: {\n  c:\n}\n', set('a.x', 1), 'a: {\n  c: ,\n  x: 1\n}\n'],
    ['brackets at the margin', 'a:\n  b: [\nc,\n]\n  d: 1\n', append('a.b', 'x'), 'a:\n  b: [\nc,\nx,\n]\n  d: 1\n'],
    ['quoted text at the margin', 'a:\n  b: "c\nd"\n', set('a.x', 1), 'a:\n  b: "c\nd"\n  x: 1\n'],
    ['a | below its key', 'a:\n  b:\n  |-\n   c\nd: 1\n', set('a.x', 1), 'a:\n  b:\n  |-\n   c\n  x: 1\nd: 1\n'],
    ['a trailing comma', 'a: [\n  b, # note\n]\n', append('a', 'c'), 'a: [\n  b, # note\n  c,\n]\n'],
    ['JSON', '{\n\t"a": 1\n}', set('b.c', 'x'), '{\n\t"a": 1,\n\t"b": {\n\t\t"c": "x"\n\t}\n}'],
    ['four spaces', 'a:\n    b: 1\n', set('c.d', 1), 'a:\n    b: 1\nc:\n    d: 1\n'],
    ['dashes at the margin', 'a:\n- 1\n', append('b', 2), 'a:\n- 1\nb:\n- 2\n'],
    ['CRLF', 'a: 1\r\n', set('b.c', 1), 'a: 1\r\nb:\r\n  c: 1\r\n'],
    ['no final line break', 'a: 1', set('b', 2), 'a: 1\nb: 2'],
    ['blank lines that are data', '- a: |+\n    x\n\n- 1\n', set('0.b', 2), '- a: |+\n    x\n\n  b: 2\n- 1\n'],
    ['the same at the end', 'a: |+\n  x\n\n', set('b', 2), 'b: 2\na: |+\n  x\n\n'],
    ['a block scalar without its line break', 'a: |\n  x', set('b', 2), 'b: 2\na: |\n  x'],
    ['quotes', "a: 'x'\n", set('a', 'z'), "a: 'z'\n"],
    ['a tag', 'a: !!str 1\n', set('a', true), 'a: true\n'],
    ['a string that looks like a boolean', 'a: 1\n', set('a', 'no'), 'a: "no"\n'],
    ['duplicate keys', 'a: {b: 1}\na: {c: 1}\n', set('a.x', 1), 'a: {b: 1}\na: {c: 1, x: 1}\n'],
  ])('%s', (_, before, change, after) => {
    expect(edited(before, change)).toBe(after);
  });
});

describe('removing', () => {
  test.each<[string, string, Change, string]>([
    ['keeps comments', 'a: 1 # note\nb: 2\n', remove('a'), '# note\nb: 2\n'],
    ['the first key after a dash', '- a: 1\n  b: 2\n', remove('0.a'), '- b: 2\n'],
    ['the only key', 'a:\n  b: 1\n', remove('a.b'), 'a: {}\n'],
    ['from a flow list', 'a: [x, y2, z]\n', remove('a.1'), 'a: [x, z]\n'],
    ['what follows an empty value', 'a: {b: , c: 1}\n', remove('a.c'), 'a: {b: }\n'],
    ['every duplicate', 'a: 1\nb: 2\na: 3\n', remove('a'), 'b: 2\n'],
  ])('%s', (_, before, change, after) => {
    expect(edited(before, change)).toBe(after);
  });
});

describe('anchors', () => {
  const shared = 'a: &s\n  p: 1\nb: *s\n';

  test('a change that all users want is made once, at the anchor', () => {
    expect(edited(shared, set('a.q', 2), set('b.q', 2))).toBe('a: &s\n  p: 1\n  q: 2\nb: *s\n');
    expect(edited('a: &s x\nb: *s\n', set('a', 'z'), set('b', 'z'))).toBe('a: &s z\nb: *s\n');
    expect(edited('a: &s [x]\nb: *s\n', append('a', 'z'), append('b', 'z'))).toBe('a: &s [x, z]\nb: *s\n');
  });

  test('a change to one alias overrides the anchor there', () => {
    expect(edited(shared, set('b.q', 2))).toBe('a: &s\n  p: 1\nb:\n  <<: *s\n  q: 2\n');
  });

  test('a change to the anchor alone leaves its aliases their old data', () => {
    expect(parse(edited(shared, set('a.p', 2))!)).toEqual({ a: { p: 2 }, b: { p: 1 } });
  });

  test('an override goes after the merge, since Kubernetes lets the later entry win', () => {
    const text = 'a: &s {p: 1}\nb:\n  p: 0\n  <<: *s\n';
    expect(readDocument(edited(text, set('b.p', 2))!).root.toData()).toEqual({ a: { p: 1 }, b: { p: 2 } });
  });
});

test.each(['a: "open\n', 'a: {{ .x }}\n', 'a: {b: c?}\n'])('%j is not edited', (text) => {
  expect(edited(text, set('b', 1))).toBeUndefined();
});

test('in any style, an edit changes only what it means to and keeps every comment, as another reader confirms', () => {
  const tally = { tried: 0, offered: 0 };
  const arbitraries = [arbitraryMap, arbitraryStyle, fc.nat(), fc.boolean(), arbitraryData] as const;
  fc.assert(
    fc.property(...arbitraries, (map, style, pick, removes, value) => {
      const before = written(map, style);
      const { change, expected } = changeTo(map, pick, removes, value);
      const after = edited(before, change);
      tally.tried++;
      if (after === undefined) return;
      tally.offered++;
      const json = style.form.endsWith('json');
      expect(json ? JSON.parse(after) : parse(after, { version: '1.1' })).toEqual(expected);
      expect(readDocument(after).root.toData()).toEqual(expected);
      expect(notesIn(after)).toEqual(notesIn(before));
      expect(after.includes('\r\n') && /(?<!\r)\n/.test(after), 'mixed line endings').toBe(false);
    }),
  );
  expect(tally.offered / tally.tried).toBeGreaterThan(0.95);
});

test('in noise, an edit is either right or not offered', () => {
  fc.assert(
    fc.property(arbitraryNoise('a: ', '\na:\n  ', 'b: 1'), (noise) => {
      const after = edited(`a: ${noise}`, set('z', 1));
      if (after === undefined) return;
      expect(readDocument(after).root.get('z').number).toBe(1);
    }),
  );
});

test('beside empty values within brackets, every edit is made, and no colon comes to touch a comma or a bracket', () => {
  const gap = fc.constantFrom(' ', '  ', '\n', '\n    ', ' # note\n  ');
  const entry = fc.tuple(fc.constantFrom('', ' 1', ' &x', ' ~'), gap);
  const arbitraries = [
    fc.array(entry, { minLength: 1, maxLength: 3 }),
    gap,
    fc.boolean(),
    fc.nat(),
    fc.boolean(),
  ] as const;
  fc.assert(
    fc.property(...arbitraries, (entries, lead, trailingComma, pick, removes) => {
      const body = entries.map(([value, after], index) => `${lead}k${index}:${value}${after}`).join(',');
      const map = Object.fromEntries(entries.map(([value], index) => [`k${index}`, value === ' 1' ? 1 : null]));
      const { change, expected } = changeTo({ a: map }, pick, removes, 2);
      fc.pre(change.path.length > 1 && Object.keys(expected.a).length > 0);
      const after = edited(`a: {${body}${trailingComma ? ',' : ''}}\n`, change);
      expect(after).not.toMatch(/:[,}]/);
      expect(readDocument(after!).root.toData()).toEqual(expected);
    }),
  );
});
