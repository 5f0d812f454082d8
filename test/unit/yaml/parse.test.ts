import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from '../../../server/src/yaml/parse';
import { normalizeBreaks } from '../../../server/src/yaml/split';
import { arbitraryStyle, written } from '../../support/arbitrary-yaml';
import { deployment, pod } from '../../support/manifests';

/** A tree without the links to parents, which would make a comparison go in circles. */
const plain = (tree: object) =>
  JSON.parse(JSON.stringify(tree, (key, value) => (key === 'parent' ? value?.start : key === 'text' ? '' : value)));

test('JSON gives the tree that the YAML parser gives', () => {
  const scalar = fc.oneof(fc.string(), fc.integer(), fc.boolean(), fc.constant(null));
  const { map } = fc.letrec((tie) => ({
    map: fc.dictionary(fc.string(), tie('value'), { maxKeys: 4 }),
    value: fc.oneof({ maxDepth: 3 }, scalar, tie('map'), fc.array(tie('value'), { maxLength: 3 })),
  }));
  fc.assert(
    fc.property(map, fc.constantFrom(0, 2), (data, indent) => {
      const text = JSON.stringify(data, undefined, indent);
      // A comment is what makes it YAML and not JSON.
      expect(plain(parse(text).root)).toEqual(plain(parse(`${text} # yaml`).root));
    }),
  );
});

test('a List that is parsed item by item gives the tree that it gives as a whole, whatever is wrong with it', () => {
  const list = { apiVersion: 'v1', items: [pod(), deployment(), pod()], kind: 'List' };
  const damage = fc.constantFrom('', '"', '- ', '\n', ' ', '[', '#', '|', '{{', '&a ', '*a', '\n-x: 1\n', '\n- ');
  fc.assert(
    fc.property(arbitraryStyle, fc.nat(), damage, (style, place, inserted) => {
      const whole = written(list, style);
      const at = place % whole.length;
      const text = normalizeBreaks(whole.slice(0, at) + inserted + whole.slice(at));
      fc.pre(!text.trimStart().startsWith('{'));
      expect(plain(parse(text, 0))).toEqual(plain(parse(text)));
    }),
  );
});

test('aliases that multiply past the limit are a problem that names it', () => {
  const aliases = (name: string) => `[${Array(400).fill(`*${name}`).join()}]`;
  expect(parse(`a: &a x\nb: &b ${aliases('a')}\n`).problem).toBeUndefined();
  expect(parse(`a: &a x\nb: &b ${aliases('a')}\nc: ${aliases('b')}\n`).problem?.message).toContain('limit of 100000');
});
