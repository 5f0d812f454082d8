import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseChallenges } from '../../../server/src/registry/token';

const parse = (header: string) =>
  parseChallenges(header).map(({ scheme, parameters }) => [scheme, Object.fromEntries(parameters)]);

it.each([
  [
    'Bearer realm="https://auth.test/token",scope="repository:a/b:pull,push"',
    [['bearer', { realm: 'https://auth.test/token', scope: 'repository:a/b:pull,push' }]],
  ],
  [
    'BASIC Realm = "say \\"hi\\"", Bearer realm=https://auth.test/t?a=b',
    [
      ['basic', { realm: 'say "hi"' }],
      ['bearer', { realm: 'https://auth.test/t?a=b' }],
    ],
  ],
  [
    'Negotiate, Basic',
    [
      ['negotiate', {}],
      ['basic', {}],
    ],
  ],
  ['realm="no scheme"', []],
  ['', []],
])('reads %s', (header, expected) => {
  expect(parse(header)).toEqual(expected);
});

it('reads back any list of challenges', () => {
  const token = fc.stringMatching(/^[a-z][a-z\d-]{0,8}$/);
  const challenges = fc.array(fc.tuple(token, fc.dictionary(token, fc.string())));
  fc.assert(
    fc.property(challenges, fc.constantFrom(',', ', ', ' ,\t'), (expected, comma) => {
      const written = expected.map(([scheme, parameters]) => {
        const pairs = Object.entries(parameters).map(([name, value]) => `${name}="${value.replace(/["\\]/g, '\\$&')}"`);
        return `${scheme.toUpperCase()} ${pairs.join(comma)}`;
      });
      expect(parse(written.join(comma))).toEqual(expected);
    }),
  );
});

it('gives only well-formed schemes, whatever the header', () => {
  const header = fc.string({ unit: fc.constantFrom('"', '\\', '=', ',', ' ', 'a', 'Bearer', 'é') });
  fc.assert(fc.property(header, (text) => parseChallenges(text).every(({ scheme }) => /^[^\s,="A-Z]+$/.test(scheme))));
});
