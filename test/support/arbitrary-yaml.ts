// Random data, written in the many ways that people write YAML.
import fc from 'fast-check';
import { Document, isCollection, isScalar, visit } from 'yaml';

const key = fc.constantFrom('a', 'b', 'c', 'name', 'two words', 'x/y.z');
// The package would write a "?" without quotes even within brackets, where kubectl refuses it.
const scalar = fc.oneof(
  fc.constantFrom<unknown>(null, true, false, 0, 8080, '', 'text', 'yes', '007', 'a: b', '# not', 'é😀', 'one\ntwo\n'),
  fc.stringMatching(/^[a-z][ -~]{0,12}$/).filter((text) => !/\{\{|\?/.test(text)),
);

export const { data: arbitraryData, map: arbitraryMap } = fc.letrec<{ data: unknown; map: object }>((tie) => ({
  data: fc.oneof({ maxDepth: 3 }, scalar, tie('map'), fc.array(tie('data'), { maxLength: 3 })),
  map: fc.dictionary(key, tie('data'), { maxKeys: 4, noNullPrototype: true }),
}));

export const arbitraryStyle = fc.record({
  form: fc.constantFrom('block', 'block', 'mixed', 'flow', 'json', 'compact json'),
  indent: fc.constantFrom(2, 3, 4),
  indentSeq: fc.boolean(),
  comments: fc.boolean(),
  /** A key with no value stands for null. */
  bareKeys: fc.boolean(),
  eol: fc.constantFrom('\n', '\r\n'),
  finalBreak: fc.boolean(),
  dice: fc.array(fc.nat(5), { minLength: 7, maxLength: 7 }),
});
export type Style = typeof arbitraryStyle extends fc.Arbitrary<infer T> ? T : never;

/** An object that occurs twice in the data becomes an anchor and an alias. Comments are `# note N`. */
export function written(data: unknown, style: Style) {
  const text = style.form.endsWith('json')
    ? `${JSON.stringify(data, undefined, style.form === 'json' ? style.indent : 0)}\n`
    : writtenAsYaml(data, style);
  // Without its line break, a block scalar at the end would be other data.
  return (style.finalBreak || text.includes('|') ? text : text.trimEnd()).replaceAll('\n', style.eol);
}

function writtenAsYaml(data: unknown, { form, indent, indentSeq, comments, bareKeys, dice }: Style) {
  const document = new Document(data, { version: '1.1' });
  let count = 0;
  visit(document, {
    Node(place, node, ancestors) {
      const die = dice[count++ % dice.length];
      const inline = form === 'flow' || (form === 'mixed' && ancestors.length > 1 && die === 0);
      if (isCollection(node)) node.flow = inline || node.items.length === 0;
      if (!comments || !isScalar(node)) return;
      if (place === 'key' && die === 1) node.commentBefore = ` note ${count}`;
      if (place !== 'key' && die === 2) node.comment = ` note ${count}`;
    },
  });
  const text = document.toString({ indent, indentSeq, directives: false, lineWidth: 60 });
  return bareKeys ? text.replace(/: null(?=,| [}#]|\n)/g, ': ') : text;
}

export const notesIn = (text: string) => (text.match(/# note \d+/g) ?? []).sort();

/** Text made of the pieces that parsers trip over. */
export const arbitraryNoise = (...pieces: string[]) =>
  fc
    .array(
      fc.oneof(
        // prettier-ignore
        fc.constantFrom('\n', '\r\n', '\r', '\u2028', ' ', '  ', '\t', '- ', ': ', '? ', ',', '[', ']', '{', '}', '"', "'",
          '#', '|', '>', '&a ', '*a', '<<', '!!str ', '---', '...', '%', '\\', '\uFEFF', 'a', ...pieces),
        fc.string({ unit: 'binary', maxLength: 2 }),
      ),
      { maxLength: 40, size: 'max' },
    )
    .map((parts) => parts.join(''));
