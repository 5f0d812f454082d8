// Podmit's reader beside the real kubectl, on generated and damaged documents.
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readDocument, readDocuments } from '../../server/src/yaml/document';
import { editDocument } from '../../server/src/yaml/edit';
import { applySplices } from '../../server/src/yaml/span';
import { changeTo } from '../support/arbitrary-change';
import { arbitraryData, arbitraryMap, arbitraryStyle, written } from '../support/arbitrary-yaml';
import { readByKubectl } from './cluster/kubectl-reader';

const HEAD = 'apiVersion: v1\nkind: Sample\nmetadata: {name: sample}\n';
const RUNS = 25 * fc.readConfigureGlobal().numRuns!;

/**
 * The known differences. Podmit reports text after a document's end, which kubectl drops. It may refuse an anchor or a
 * tag with no value. It takes `...` or `---#` right after JSON at the start of a file, which kubectl refuses. Values
 * differ for a block scalar of only spaces, for `!!binary` that is not UTF-8, and for text with U+2028 or U+2029.
 */
function isKnown({ text, kubectl, podmit }: { text: string; kubectl: unknown; podmit: unknown }) {
  const hasBareProperty = /[&!]\S*\s*(?:#.*\s*)?[,:?}]|&\w+[?%@]/.test(text);
  const dropsText = /^(?: {2}metadata.*|\})\n ---/m.test(text);
  const isOddAfterJson = /^\s*\{[^]*\n\}\n(?:\.\.\.|---#|---\n[%\uFEFF])/.test(text);
  if (isOddAfterJson) return true;
  if (typeof podmit === 'string' || typeof kubectl === 'string') return hasBareProperty || dropsText;
  const roughly = (data: unknown) =>
    JSON.parse(
      JSON.stringify(data)
        .replace(/\uFFFD+/g, '?')
        .replace(/"(?: |\\n)+"/g, '""'),
    );
  return /!!binary|[|>][-+]?\d/.test(text) && isDeepStrictEqual(roughly(kubectl), roughly(podmit));
}

function readByPodmit(text: string) {
  const documents = readDocuments(text);
  const problem = documents.find((document) => document.problem)?.problem;
  return problem?.message ?? documents.filter(({ root }) => !root.isUnset).map(({ root }) => root.toData());
}

/** The shortest texts on which the two disagree. Podmit takes `{{` for a template, and kubectl knows none. */
function differences(bodies: readonly string[], head = HEAD) {
  const texts = [...new Set(bodies)].filter((body) => !body.includes('{{')).map((body) => head + body);
  const results = readByKubectl(texts).map((kubectl, index) => {
    const text = texts[index]!;
    return { text: text.slice(head.length), kubectl, podmit: readByPodmit(text) };
  });
  const agree = ({ kubectl, podmit }: (typeof results)[number]) =>
    typeof kubectl === 'string' ? typeof podmit === 'string' : isDeepStrictEqual(kubectl, podmit);
  const differing = results
    .filter((result) => !agree(result) && !isKnown(result))
    .sort((a, b) => a.text.length - b.text.length);
  return differing.slice(0, 10);
}

// prettier-ignore
const piece = fc.constantFrom('\n', '\n', '\n ', '\n  ', '\n    ', '\r\n', ' ', ' ', '\t', '- ', '-', ': ', ':', '? ', '?', ',', ', ',
  '[', ']', '{', '}', '"', "'", '#', ' #', '|', '>', '|-', '|2', '>+', '&a ', '&a', '*a', '<<: ', '!!str ', '!!int ', '!x ', '! ', '%', '@', '\\',
  '/', '.', '~', '\x07', '\u00A0', '\uFEFF', 'é', 'a', 'b', 'b: ', '1');

test('valid documents in every style', () => {
  const samples = fc.sample(fc.tuple(arbitraryMap, arbitraryStyle), RUNS / 5);
  expect(differences(samples.map(([map, style]) => written({ spec: map }, { ...style, form: 'mixed' })))).toEqual([]);
});

test('documents with a piece put in, taken out or indented otherwise', () => {
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.oneof(piece, fc.constant('')));
  const samples = fc.sample(
    fc.tuple(arbitraryMap, arbitraryStyle, fc.array(damage, { minLength: 1, maxLength: 2 })),
    RUNS,
  );
  const texts = samples.map(([map, style, damages]) =>
    damages.reduce(
      (text, [place, removed, inserted]) => {
        const chars = Array.from(text);
        chars.splice(5 + (place % chars.length), removed, inserted);
        return chars.join('');
      },
      written({ spec: map }, { ...style, form: 'mixed' }),
    ),
  );
  expect(differences(texts)).toEqual([]);
});

test('pieces of syntax in every kind of place', () => {
  // prettier-ignore
  const place = fc.constantFrom('k: §\n', 'k:\n  j: §\n  z: 1\n', 'k:\n- §\n- z\n', 'k:\n  j: [§]\n', 'k: {§}\n', 'k: {j: §}\n', 'k:\n  j: "§"\n',
    "k: '§'\n", 'k:\n  - j: |\n      x§\nz: 1', 'k: >\n§\n  x\n', 'i: &a {p: 1}\nk:\n  §: 1\n', 'i: &a v\nk: [x, §, y]');
  const samples = fc.sample(fc.tuple(place, fc.array(piece, { minLength: 1, maxLength: 4 })), RUNS * 2);
  expect(differences(samples.map(([text, pieces]) => text.replace('§', pieces.join(''))))).toEqual([]);
});

test('scalars and escapes', () => {
  // prettier-ignore
  const part = fc.constantFrom('0', '1', '8', '_', '.', '-', '+', 'e', 'E', '0x', '0o', '0b', 'f', ':', 'inf', 'NaN', 'y', 'No', 'null', '999', '2001-01-01', 'QQ==');
  const tag = fc.constantFrom(
    '',
    '',
    '',
    '',
    '!!str ',
    '!!int ',
    '!!float ',
    '!!bool ',
    '!!null ',
    '!!binary ',
    '!!map ',
    '!!set ',
    '!own ',
  );
  const scalars = fc.sample(fc.tuple(tag, fc.array(part, { minLength: 1, maxLength: 4 })), RUNS);
  const ascii = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
  const escapes = [...ascii, 'x41', 'xe9', 'x4', 'u00e9', 'ud83d\\ude00', 'U0001F600', 'U00110000', '\\/'];
  const texts = [
    ...scalars.map(([name, parts]) => `k: ${name}${parts.join('')}\n`),
    ...escapes.map((escape) => `k: "a\\${escape}z"\n`),
    ...ascii.flatMap((char) => [`k: ${char}a\n`, `k: [a${char}b]\n`, `k: 1 # ${char}\n`]),
  ];
  expect(differences(texts)).toEqual([]);
});

test('files of several documents', () => {
  const json = JSON.stringify({ apiVersion: 'v1', kind: 'Sample', metadata: { name: 'sample' }, k: 'a/b' }, null, '\t');
  const document = fc.constantFrom(
    HEAD,
    HEAD.replace(/^(?=.)/gm, '  '),
    `${HEAD}k: |+\n  x\n\n`,
    `${json}\n`,
    `${json.replace('/', '\\/')}\n`,
  );
  // prettier-ignore
  const separator = fc.constantFrom('---\n', '---\r\n', '--- # c\n', '---#c\n', '---\t\n', '---\n\uFEFF', '---\n---\n', '---\n# c\n---\n', '...\n---\n',
    '... # c\n---\n', '----\n', '--- x\n', '--- |\n', ' ---\n', '---\n\n', '---\n\t\n', '---\n%YAML 1.1\n---\n');
  const samples = fc.sample(
    fc.tuple(fc.constantFrom('', '\uFEFF', '---\n', '# c\n', '\n'), document, separator, document),
    RUNS / 2,
  );
  expect(
    differences(
      samples.map((parts) => parts.join('')),
      '',
    ),
  ).toEqual([]);
});

test('kubectl reads an edited document as the edit meant it, however its brackets and quotes are indented', () => {
  const arbitraries = [arbitraryMap, arbitraryStyle, fc.nat(), fc.nat(), fc.boolean(), arbitraryData] as const;
  const edits = fc.sample(fc.tuple(...arbitraries), RUNS / 2).flatMap(([map, style, line, pick, removes, value]) => {
    const lines = written({ spec: map }, { ...style, form: 'mixed' }).split('\n');
    const text = HEAD + lines.map((one, index) => (index === line % lines.length ? one.trimStart() : one)).join('\n');
    const document = readDocument(text);
    const { apiVersion, kind, metadata, ...rest } = (document.root.toData() ?? {}) as Record<string, unknown>;
    const { change, expected } = changeTo(rest, pick, removes, value);
    const splices = editDocument(document, [change]);
    return splices ? [{ text: applySplices(text, splices), read: [{ apiVersion, kind, metadata, ...expected }] }] : [];
  });
  expect(edits.length).toBeGreaterThan(RUNS / 4);
  const results = readByKubectl(edits.map(({ text }) => text));
  expect(edits.filter(({ read }, index) => !isDeepStrictEqual(read, results[index])).slice(0, 3)).toEqual([]);
});
