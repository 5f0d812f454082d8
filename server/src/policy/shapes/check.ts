// Compares a policy with its shape.
import { isPlaceholder } from '../../kubernetes/resource';
import { Unknown } from '../../kubernetes/tristate';
import { decision, set } from '../../rules/proposals';
import { isDefined } from '../../util/collections';
import { isMasked } from '../../util/mask';
import { weakMemo } from '../../util/memo';
import { misspeltFor } from '../../util/spelling';
import { eitherOf } from '../../util/words';
import type { Change } from '../../yaml/edit';
import type { Value } from '../../yaml/value';
import { InvalidPolicy, nameOf } from '../reader';
import { Checked, type MapShape, isEmpty, type PolicyShape } from './shape';

/** A key that is like none of the shape's. A newer version of the engine may have it. */
export class UnknownField extends Unknown {}

type PlainShape = Exclude<PolicyShape, Checked | ((value: Value) => PolicyShape)>;

/** A map that the walk is inside. */
interface Enclosing {
  readonly map: Value;
  readonly fields: MapShape;
}

/** How many levels of indentation a misplaced key may be off by. */
const REACH = 2;

/** Other keys are directives of a patch, or are written by a template or a test. */
const PLAIN_KEY = /^[a-z][\w-]*$/i;

const SCALARS: Readonly<Record<string, readonly [wanted: string, fits: (value: Value) => boolean]>> = {
  text: ['a string', ({ string }) => string !== undefined],
  flag: ['true or false, without quotes', ({ boolean }) => boolean !== undefined],
  integer: ['a whole number, without quotes', ({ number }) => Number.isInteger(number)],
};

/** Gives an `InvalidPolicy` for each mistake, and an `UnknownField` for each key that may be none. */
export function checkShape(value: Value, shape: PolicyShape, above: readonly Enclosing[] = []): Unknown[] {
  if (!value.isSet || shape === 'any') return [];
  if (typeof shape === 'function') return checkShape(value, shape(value), above);
  if (shape instanceof Checked) {
    const found = checkShape(value, shape.shape, above);
    if (found.some((one) => one instanceof InvalidPolicy)) return found;
    const mistakes = shape.checks.flatMap((check) => check(value) ?? []);
    return [...found.filter(({ field }) => !mistakes.some((mistake) => mistake.field === field)), ...mistakes];
  }
  if (comesLater(value)) return [];
  if (typeof shape === 'string') return checkScalar(value, shape);
  if (!isList(shape)) return value.kind === 'map' ? checkMap(value, shape, above) : [wrongType(value, 'a map')];
  if (value.kind === 'list') return value.items.flatMap((item) => checkShape(item, shape[0], above));
  const data = fits(value, shape[0]) ? value.toData() : undefined;
  const proposals = data === undefined ? [] : [decision(`Change ${value.step} to a list`, set(value, [data]))];
  return [new InvalidPolicy(`${nameOf(value)} must be a list`, value, { proposals })];
}

/** A template, a variable or a snapshot's mask stands for the value. */
export function comesLater(value: Value): boolean {
  const { string = '' } = value;
  return isPlaceholder(value) || /\{\{|\$\(|^\$[A-Z_]+$/.test(string) || isMasked(string);
}

function isList(shape: PlainShape): shape is readonly [PolicyShape] {
  return Array.isArray(shape);
}

function fits(value: Value, shape: PolicyShape): boolean {
  return value.isSet && checkShape(value, shape).length === 0;
}

function wrongType(value: Value, wanted: string): InvalidPolicy {
  return new InvalidPolicy(`${nameOf(value)} must be ${wanted}`, value);
}

function checkScalar(value: Value, shape: string): InvalidPolicy[] {
  const [wanted, isRight] = SCALARS[shape] ?? [];
  if (wanted && isRight) return isRight(value) ? [] : [wrongType(value, wanted)];
  const words = shape.split('|');
  if (value.string === '' || words.some((word) => word === value.string)) return [];
  const meant = misspeltFor(value.string ?? '', words);
  const proposals = meant ? [decision(`Change to ${meant}`, set(value, meant))] : [];
  return [new InvalidPolicy(`${nameOf(value)} must be ${eitherOf(words)}`, value, { proposals })];
}

/** The shapes by their keys, without the marks. */
const shapesOf = weakMemo(
  (fields: MapShape): ReadonlyMap<string, PolicyShape> =>
    new Map(Object.entries(fields).map(([key, shape]) => [key.replace(/[!+]$/, ''), shape])),
);

function checkMap(map: Value, fields: MapShape, above: readonly Enclosing[]): Unknown[] {
  const shapes = shapesOf(fields);
  const levels = [{ map, fields }, ...above];
  const found = map.entries.flatMap(([key, field]) => {
    const shape = shapes.get(key) ?? shapes.get('*');
    if (shape) return checkShape(field, shape, levels);
    return PLAIN_KEY.test(key) ? [strayKey(field, key, { map, fields }, above)] : [];
  });
  // A key that is misspelt or misplaced may well be the one that is missing.
  const hasStray = found.some((one) => one instanceof InvalidPolicy && one.finding.span && one.field?.parent === map);
  return hasStray ? found : [...found, ...missingFrom(map, fields)];
}

function missingFrom(map: Value, fields: MapShape): InvalidPolicy[] {
  return Object.keys(fields)
    .filter((key) => /[!+]$/.test(key))
    .flatMap((key) => {
      const field = map.get(key.slice(0, -1));
      if (field.isUnset) return [new InvalidPolicy(`${nameOf(map)} needs ${field.step}`, field, { missing: true })];
      const isRefused = key.endsWith('+') && isEmpty(field);
      return isRefused ? [new InvalidPolicy(`${field.step} may not be empty`, field, { missing: true })] : [];
    });
}

function strayKey(field: Value, key: string, { map, fields }: Enclosing, above: readonly Enclosing[]): Unknown {
  const span = field.keySpan;
  const lacking = [...shapesOf(fields).keys()].filter((known) => map.get(known).kind === 'absent');
  const meant = misspeltFor(key, lacking);
  const place = [placeAbove(key, above), placeBelow(key, fields, field)].filter(isDefined).join(', or ');
  const shape = meant && shapesOf(fields).get(meant);
  const changes = shape && renaming(field, meant, shape);
  if (meant && (changes || !place)) {
    const proposals = changes ? [decision(`Change ${key} to ${meant}`, ...changes)] : [];
    return new InvalidPolicy(`there is no field ${key}. Did you mean ${meant}`, field, { span, proposals });
  }
  if (place) return new InvalidPolicy(`${key} is misplaced. It belongs ${place}`, field, { span });
  return new UnknownField(key, field);
}

/** Nothing unless the value suits the new key, as it is or as the one item of a list. */
function renaming(field: Value, to: string, shape: PolicyShape): Change[] | undefined {
  const rename: Change = { op: 'rename', path: field.path, to };
  const plain = plainOf(shape, field);
  if (typeof plain === 'string') return field.kind !== 'map' || plain === 'any' ? [rename] : undefined;
  if (field.isUnset || field.kind === (isList(plain) ? 'list' : 'map')) return [rename];
  return isList(plain) && field.string && fits(field, plain[0]) ? [rename, set(field, [field.string])] : undefined;
}

function plainOf(shape: PolicyShape, value: Value): PlainShape {
  if (typeof shape === 'function') return plainOf(shape(value), value);
  return shape instanceof Checked ? plainOf(shape.shape, value) : shape;
}

/** The fields of a map, or of the items of a list. */
function fieldsIn(shape: PolicyShape, value: Value): MapShape | undefined {
  const plain = plainOf(shape, value);
  if (typeof plain === 'string') return undefined;
  return isList(plain) ? fieldsIn(plain[0], value) : plain;
}

function placeBelow(key: string, fields: MapShape, field: Value): string | undefined {
  let level = [{ path: [] as string[], fields }];
  for (let depth = 0; depth < REACH; depth++) {
    level = level.flatMap((outer) =>
      [...shapesOf(outer.fields)].flatMap(([step, shape]) => {
        const inner = fieldsIn(shape, field);
        return inner ? [{ path: [...outer.path, step], fields: inner }] : [];
      }),
    );
    const places = level.filter((inner) => shapesOf(inner.fields).has(key)).map(({ path }) => path.join('.'));
    if (places.length > 0) return `under ${eitherOf(places.slice(0, 3))}`;
  }
  return undefined;
}

function placeAbove(key: string, above: readonly Enclosing[]): string | undefined {
  const inner = above.slice(0, REACH).find(({ map, fields }) => map.parent && shapesOf(fields).has(key));
  return inner && `further out, in ${nameOf(inner.map).replace(/^each/, 'the')}`;
}
