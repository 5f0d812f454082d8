import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseInFull } from '../../../server/src/yaml/parse';
import { tryShortcut } from '../../../server/src/yaml/shortcut';
import { normalizeBreaks } from '../../../server/src/yaml/split';
import { arbitraryMap, arbitraryNoise, arbitraryStyle, written } from '../../support/arbitrary-yaml';
import { yaml } from '../../support/manifests';

const PLAIN_STYLE = yaml`
  # Every form that the shortcut reads.
  plain: a b#c http://d:1 # note
  empty:   # note
  on: yes
  quoted: "a \\" b"
  map:
      flow: { a: [1, 'it''s', -x, {}], b: "c", }

    # note
      list:
      - --flag=$(A)
      -   a: 1
          b: |
            one

              # two

      - - >-
          folded
          text
        - []
  last: ~
`;

/** Whether the shortcut read the text. It throws if it read it differently. */
function agrees(source: string) {
  const text = normalizeBreaks(source);
  const tree = tryShortcut(text);
  if (!tree) return false;
  const { problem, ...full } = parseInFull(text);
  expect(problem).toBeUndefined();
  expect(isDeepStrictEqual(tree, full)).toBe(true);
  return true;
}

/** The share of texts that the shortcut read. Were it nil, the property would hold for nothing. */
function shareRead(texts: fc.Arbitrary<string>) {
  const outcomes: boolean[] = [];
  fc.assert(
    fc.property(texts, (text) => void outcomes.push(agrees(text))),
    { numRuns: 10 * fc.readConfigureGlobal().numRuns! },
  );
  return outcomes.filter(Boolean).length / outcomes.length;
}

test.each(['\n', '\r\n'])('the plain style with %j is read as the package reads it', (eol) => {
  expect(agrees(PLAIN_STYLE.replaceAll('\n', eol))).toBe(true);
});

test.each(['a: &b 1', 'a: b\n  c', 'a: b: c', 'a:\n\t- b', 'a: [b,\n  c]', 'a: {{ b }}', 'a: "\\q"', '- '.repeat(99)])(
  '%j is left to the package',
  (text) => {
    expect(tryShortcut(text)).toBeUndefined();
  },
);

test('data in any style is read as the package reads it, or left to the package', () => {
  expect(shareRead(fc.tuple(arbitraryMap, arbitraryStyle).map(([map, style]) => written(map, style)))).toBeGreaterThan(
    0.05,
  );
});

test('so is the plain style after any slips of the hand', () => {
  const slip = fc.tuple(
    fc.noBias(fc.nat(PLAIN_STYLE.length)),
    fc.nat(3),
    arbitraryNoise('|\n', '\n  ', '\n- ', 'k: '),
    fc.nat(3),
  );
  const mistyped = fc
    .array(slip, { minLength: 1, maxLength: 2 })
    .map((slips) =>
      slips.reduce(
        (text, [at, deleted, noise, typed]) => text.slice(0, at) + noise.slice(0, typed) + text.slice(at + deleted),
        PLAIN_STYLE,
      ),
    );
  expect(shareRead(mistyped)).toBeGreaterThan(0.1);
});
