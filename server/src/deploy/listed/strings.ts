import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Path } from '../../yaml/value';

/** A copy with each string changed, and the keys as they are. */
export function withStringsChanged(data: Data, change: (text: string, path: Path) => string, path: Path = []): Data {
  if (typeof data === 'string') return change(data, path);
  if (isDataList(data)) return data.map((item, index) => withStringsChanged(item, change, [...path, index]));
  if (!isDataMap(data)) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, one]) => [key, withStringsChanged(one, change, [...path, key])]),
  );
}
