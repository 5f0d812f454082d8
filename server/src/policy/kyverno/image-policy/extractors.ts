// `spec.images`. An expression gives texts and not places, so the places are read from the expression's own shape.
import { codeOf } from '../../expressions/cel-text';

const FIELDS = String.raw`((?:\.\w+)+)`;
const FIELD = new RegExp(String.raw`^\[object${FIELDS},?\]$`);
const LIST = new RegExp(String.raw`^object${FIELDS}(?:\.map\((\w+),\2((?:\.\w+)*)\))?$`);

/** The paths that an extractor reads, as `select` takes them. Nothing unless it is a sum of lists of plain fields. */
export function pathsRead(expression: string): string[] | undefined {
  const plain = codeOf(expression)
    .replace(/\s|(?<=\.)\?/g, '')
    .replaceAll('.orValue([])', '')
    .replaceAll(',object.', ']+[object.');
  const paths = plain.split('+').map((term) => {
    const [, list, , below = ''] = LIST.exec(term) ?? [];
    return (list ? `${list}[]${below}` : FIELD.exec(term)?.[1])?.slice(1);
  });
  return paths.every((path) => path !== undefined) ? paths : undefined;
}
