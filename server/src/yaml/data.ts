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

export interface DataEntry {
  readonly path: Path;
  readonly data: Data;
}

/** Everything below the top, at any depth. */
export function allEntriesOf(data: Data, path: Path = []): DataEntry[] {
  const children = isDataList(data) ? [...data.entries()] : isDataMap(data) ? Object.entries(data) : [];
  return children.flatMap(([step, child]) => [
    { path: [...path, step], data: child },
    ...allEntriesOf(child, [...path, step]),
  ]);
}

/** Maps are merged, and anything else in `over` replaces what is under it. */
export function mergedData(under: Data | undefined, over: Data | undefined): Data {
  if (!isDataMap(under) || !isDataMap(over)) return (over === undefined ? under : over) ?? null;
  const keys = new Set([...Object.keys(under), ...Object.keys(over)]);
  return Object.fromEntries(Array.from(keys, (key) => [key, mergedData(dataAt(under, [key]), dataAt(over, [key]))]));
}

/** The same as a JSON merge patch: a null in `over` takes the key away, and is itself lost. */
export function mergePatched(under: Data | undefined, over: Data): Data {
  if (!isDataMap(over)) return over;
  const kept = Object.entries(mapAt(under)).filter(([key]) => !Object.hasOwn(over, key));
  const set = Object.entries(over).filter(([, value]) => value !== null);
  const patched = set.map(([key, value]) => [key, mergePatched(dataAt(under, [key]), value)] as const);
  return Object.fromEntries([...kept, ...patched]);
}

/** Creates the maps and lists on the way. */
export function withValue(data: Data | undefined, [step, ...rest]: Path, value: Data): Data {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const map = isDataMap(data) ? data : {};
    return { ...map, [step]: withValue(dataAt(map, [step]), rest, value) };
  }
  const items = isDataList(data) ? data : [];
  const length = Math.max(items.length, step + 1);
  return Array.from({ length }, (_, index) =>
    index === step ? withValue(items[index], rest, value) : (items[index] ?? null),
  );
}

/** A copy with each string changed. With `inKeys`, the keys of maps are changed too. */
export function mapStrings(data: Data, change: (text: string, path: Path) => string, { inKeys = false } = {}): Data {
  const visit = (one: Data, path: Path): Data => {
    if (typeof one === 'string') return change(one, path);
    if (isDataList(one)) return one.map((item, index) => visit(item, [...path, index]));
    if (!isDataMap(one)) return one;
    const entries = Object.entries(one);
    return Object.fromEntries(
      entries.map(([key, child]) => [inKeys ? change(key, path) : key, visit(child, [...path, key])]),
    );
  };
  return visit(data, []);
}
