// Plain data, such as a chart's merged values.
import { dataAt, mapAt } from '../../yaml/data';
import type { Change } from '../../yaml/edit';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Path } from '../../yaml/value';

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

/** The same for a chart's values. Helm copies `global` into each subchart, and only the original counts. */
export function entriesOf(values: Data): DataEntry[] {
  return allEntriesOf(values).filter(({ path }) => !path.includes('global', 1));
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

/** The outermost list that a change reaches into. Helm merges maps, but takes a list whole from one file. */
export function listAround({ op, path }: Change): Path | undefined {
  const index = path.findIndex((step) => typeof step === 'number');
  return index >= 0 ? path.slice(0, index) : op === 'append' ? path : undefined;
}

/** A change for a file that lacks the list it is in: the list as it stands comes along. */
export function withItsList(change: Change, values: Data): Change[] {
  const path = listAround(change);
  const value = path && dataAt(values, path);
  return path && isDataList(value) ? [{ op: 'set', path, value }, change] : [change];
}

/** A change that was meant for these values, as changes to a file that overrides them. */
export function overriding(change: Change, values: Data): Change[] {
  const { path } = change;
  if (change.op === 'set' || listAround(change)) return withItsList(change, values);
  const erase: Change = { op: 'set', path, value: null };
  if (change.op !== 'rename') return [erase];
  return [erase, { op: 'set', path: [...path.slice(0, -1), change.to], value: dataAt(values, path) ?? null }];
}
