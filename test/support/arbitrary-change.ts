// Changes to random data, for the properties of edits.
import type { Change } from '../../server/src/yaml/edit';
import type { Data } from '../../server/src/yaml/node';
import type { Path } from '../../server/src/yaml/value';

function pathsIn(data: unknown, path: Path = []): Path[] {
  const entries = Array.isArray(data)
    ? [...data.entries()]
    : Object.entries(typeof data === 'object' ? { ...data } : {});
  return entries.flatMap(([step, child]) => [[...path, step], ...pathsIn(child, [...path, step])]);
}

/** A change to some place in the data, and the data that it should leave. */
export function changeTo(original: object, pick: number, removes: boolean, value: unknown) {
  const expected = JSON.parse(JSON.stringify(original));
  const paths = [...pathsIn(original), ['new']];
  const path = paths[pick % paths.length]!;
  const [parent, step] = [path.slice(0, -1).reduce((data, key) => data[key], expected), path.at(-1)!];
  const old = parent[step];
  let change: Change = { op: 'set', path, value: value as Data };
  if (removes && old !== undefined) {
    change = { op: 'remove', path };
    if (Array.isArray(parent)) parent.splice(Number(step), 1);
    else delete parent[step];
  } else if (Array.isArray(old) && pick % 2 === 0) {
    change = { op: 'append', path, value: 'added' };
    old.push('added');
  } else if (old?.constructor === Object && pick % 2 === 0) {
    change = { op: 'set', path: [...path, 'added'], value: value as Data };
    old.added = value;
  } else {
    parent[step] = value;
  }
  return { change, expected };
}
