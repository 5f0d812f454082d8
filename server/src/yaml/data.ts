// Reading and replacing parts of plain data, which is never changed in place.
import { weakMemo } from '../util/memo';
import { reread } from './document';
import { patched, toPatch } from './edit/change';
import { type Data, type DataMap, isDataList, isDataMap } from './node';
import type { Path, Value } from './value';

export function dataAt(data: Data | undefined, path: Path): Data | undefined {
  return path.reduce<Data | undefined>((parent, step) => {
    if (isDataList(parent)) return typeof step === 'number' ? parent[step] : undefined;
    return isDataMap(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
  }, data);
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

/** A copy with another map at the path. */
export function withMapAt(data: DataMap, path: Path, map: DataMap): DataMap {
  return mapAt(patched(data, toPatch([{ op: 'set', path, value: map }])));
}

/** Data that is written nowhere, as a `Value`. Its spans mean nothing. */
export const asValue = weakMemo((data: DataMap): Value => reread(JSON.stringify(data), 0).root);
