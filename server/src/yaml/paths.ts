// Moving between values, paths and spans.
import { childOf } from './data';
import type { Data, Scalar } from './node';
import type { Span } from './span';
import type { Path, Value } from './value';

/** The values on the way from `top` down to `value`, with the latter and without the former. */
export function chainTo(value: Value, top: Value): Value[] {
  const chain: Value[] = [];
  for (let link = value; link.parent; link = link.parent) chain.unshift(link);
  return chain.slice(top.path.length);
}

/** The value itself, or the nearest one above it that is written. */
export function nearestWritten(value: Value): Value {
  return value.kind === 'absent' && value.parent ? nearestWritten(value.parent) : value;
}

/** What to underline for something that a map lacks: the name of a list item, otherwise the map's key. */
export function focusOfLack(map: Value): Span {
  const name = map.get('name');
  return typeof map.step === 'number' && name.isSet ? name.focus : (map.keySpan ?? map.focus);
}

/** What to underline for a value, be it there or not. */
export function focusOf(value: Value): Span {
  return value.kind === 'absent' || value.kind === 'null' ? focusOfLack(nearestWritten(value)) : value.focus;
}

export function firstKeyOf(map: Value): Span {
  return map.entries[0]?.[1].keySpan ?? map.focus;
}

/**
 * The path to a value, from `top` if the value is below that and otherwise from the root. List items go by their name
 * where they have one, so the path outlasts their reordering: `/spec/containers/web/image`.
 */
export function namedPath(value: Value, top?: Value): string {
  if (value === top || !value.parent) return '';
  const step = typeof value.step === 'number' ? (value.get('name').string ?? value.scalar ?? value.step) : value.step;
  return `${namedPath(value.parent, top)}/${step}`;
}

/** The innermost value whose text or key holds the span. */
export function valueAt(top: Value, { start, end }: Span): Value {
  const children = [...top.items, ...top.entries.map(([, value]) => value)];
  const child = children.find(({ keySpan, span }) => (keySpan ?? span).start <= start && end <= span.end);
  return child ? valueAt(child, { start, end }) : top;
}

/** The scalars at and below a value, in order. */
export function leavesOf(value: Value): Value[] {
  if (value.kind === 'scalar') return [value];
  return [...value.items, ...value.entries.map(([, child]) => child)].flatMap(leavesOf);
}

/**
 * The same place in another version of an object: the value below `to` that corresponds to `value` below `from`. Items
 * of a list are found by their name, since they may have moved.
 */
export function samePlaceIn(to: Value, value: Value, from: Value): Value {
  return chainTo(value, from).reduce(
    (parent, link) =>
      typeof link.step === 'number' ? itemNamed(parent, nameOf(link), link.step) : parent.get(link.step ?? ''),
    to,
  );
}

/** The same, where the other version is plain data: the value below `to` that corresponds to the path in `from`. */
export function placeOfData(to: Value, path: Path, from: Data): Value {
  let place = to;
  let data: Data | undefined = from;
  for (const step of path) {
    data = childOf(data, step);
    place = typeof step === 'number' ? itemNamed(place, nameOfData(data), step) : place.get(step);
  }
  return place;
}

/** The item at the index if it has the name, or else the first that has. Failing both, an absent value at -1. */
function itemNamed(list: Value, name: Scalar | undefined, index: number): Value {
  const inPlace = list.get(index);
  return nameOf(inPlace) === name ? inPlace : (list.items.find((item) => nameOf(item) === name) ?? list.get(-1));
}

function nameOf(item: Value): Scalar | undefined {
  return item.get('name').scalar ?? item.scalar;
}

function nameOfData(item: Data | undefined): Scalar | undefined {
  const name = childOf(item, 'name') ?? item;
  return typeof name === 'object' ? undefined : name;
}

/** The steps of a JSON pointer, such as `/metadata/labels/a~1b`. */
export function stepsOfPointer(pointer = ''): string[] {
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}
