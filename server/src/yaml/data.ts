// Reading and replacing parts of plain data, which is never changed in place.
import { weakMemo } from '../util/memo';
import { patched, toPatch } from './edit/change';
import { type Data, type DataMap, isDataList, isDataMap, type Node, type Pair } from './node';
import { type Path, Value } from './value';

export function childOf(parent: Data | undefined, step: string | number): Data | undefined {
  if (isDataList(parent)) return typeof step === 'number' ? parent[step] : undefined;
  return isDataMap(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
}

export function dataAt(data: Data | undefined, path: Path): Data | undefined {
  return path.reduce(childOf, data);
}

/** An empty map where there is none. */
export function mapAt(data: Data | undefined, ...path: Path): DataMap {
  const found = dataAt(data, path);
  return isDataMap(found) ? found : {};
}

/** An empty list where there is none. */
export function listAt(data: Data | undefined, ...path: Path): readonly Data[] {
  const found = dataAt(data, path);
  return isDataList(found) ? found : [];
}

export function stringAt(data: Data | undefined, ...path: Path): string | undefined {
  const found = dataAt(data, path);
  return typeof found === 'string' ? found : undefined;
}

/** The values of a key at any depth. */
export function valuesUnder(data: Data, key: string): Data[] {
  if (isDataList(data)) return data.flatMap((item) => valuesUnder(item, key));
  return Object.entries(mapAt(data)).flatMap(([name, value]) => [
    ...(name === key ? [value] : []),
    ...valuesUnder(value, key),
  ]);
}

/** A copy with another map at the path. */
export function withMapAt(data: DataMap, path: Path, map: DataMap): DataMap {
  return mapAt(patched(data, toPatch([{ op: 'set', path, value: map }])));
}

/** Data that is written nowhere, as a `Value`. Its spans are all empty, and it cannot be edited. */
export const asValue = weakMemo((data: DataMap): Value => Value.root(nodeOf(data), 0));

const NOWHERE = { start: 0, end: 0 };

export function nodeOf(data: Data): Node {
  const { start, end } = NOWHERE;
  if (isDataList(data)) return { type: 'list', start, end, flow: true, items: data.map(nodeOf) };
  if (!isDataMap(data)) return { type: 'scalar', start, end, value: data };
  const pairOf = ([key, child]: [string, Data]): Pair => ({
    key,
    keySpan: NOWHERE,
    merge: false,
    value: nodeOf(child),
  });
  return { type: 'map', start, end, flow: true, pairs: Object.entries(data).map(pairOf) };
}
