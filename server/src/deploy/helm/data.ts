// A chart's merged values, and what it takes to override one of them.
import { allEntriesOf, dataAt, type DataEntry } from '../../yaml/data';
import type { Change } from '../../yaml/edit';
import { type Data, isDataList } from '../../yaml/node';
import type { Path } from '../../yaml/value';

/** All below the top, at any depth. Helm copies `global` into each subchart, and only the original counts. */
export function entriesOf(values: Data): DataEntry[] {
  return allEntriesOf(values).filter(({ path }) => !path.includes('global', 1));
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
