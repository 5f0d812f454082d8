// JSON patches. `patchesJson6902` has Kyverno's allowances: `add` creates missing parents, and `remove` passes over what
// is not there. In any patch an index may count from the end.
import { isDeepStrictEqual } from 'node:util';
import {
  immutableJSONPatch,
  compileJSONPointer,
  parseJSONPointer,
  type JSONPatchOperation,
} from 'immutable-json-patch';
import { examine, spend } from '../../../expressions/bounded';
import { parseYaml } from '../../../expressions/parse-yaml';
import { asText } from '../../../expressions/operators';
import { ExpressionFailure } from '../../../kubernetes/tristate';
import { dataAt, listAt } from '../../../yaml/data';
import { type DataMap, isDataList, isDataMap } from '../../../yaml/node';
import type { Path } from '../../../yaml/value';

/** Throws an `ExpressionFailure` where Kyverno would fail. */
export function jsonPatch(object: DataMap, text: string): DataMap {
  const { root, problem } = parseYaml(text);
  if (problem) throw new ExpressionFailure('its JSON patch is not valid YAML');
  return listAt(root.toData())
    .filter(isDataMap)
    .reduce((current, operation) => applyOperation(current, operation, true), object);
}

/** For a policy in CEL. A `test` that is not met is no error there: it drops the whole patch. */
export function strictJsonPatch(object: DataMap, operations: readonly DataMap[]): DataMap {
  let current = object;
  for (const operation of operations) {
    const path = pathIn(current, asText(operation.path ?? ''), false);
    const isTest = operation.op === 'test' && dataAt(current, path.slice(0, -1)) !== undefined;
    if (!isTest) current = applyOperation(current, operation, false);
    else if (!isDeepStrictEqual(dataAt(current, path) ?? null, operation.value ?? null)) return object;
  }
  return current;
}

function applyOperation(object: DataMap, operation: DataMap, isLenient: boolean): DataMap {
  const pointer = asText(operation.path ?? '');
  const op = asText(operation.op ?? '');
  const path = pathIn(object, pointer, op === 'add');
  const isThere = dataAt(object, path) !== undefined;
  const fails = (): never => {
    throw new ExpressionFailure(`its JSON patch cannot ${op} ${pointer}`);
  };
  if (op === 'remove' && !isThere) return isLenient ? object : fails();
  const parent = dataAt(object, path.slice(0, -1));
  // The library that the policies in CEL use lets `replace` add a key to a map.
  if (op === 'replace' && !isThere && (isLenient || !isDataMap(parent))) return fails();
  if (!isLenient && (parent === undefined || (isDataList(parent) && Number(path.at(-1)) > parent.length)))
    return fails();

  const parents = op === 'add' ? missingParents(object, path) : [];
  const own = {
    ...operation,
    op: op === 'replace' && !isThere ? 'add' : op,
    path: compileJSONPointer(path.map(String)),
  };
  let patched: DataMap;
  try {
    patched = immutableJSONPatch(object, [...parents, own as JSONPatchOperation]);
  } catch {
    return fails();
  }
  // Each `copy` can double the object.
  examine(patched);
  return patched;
}

/** A step into a list becomes a number. `-` is the place after the last item. */
function pathIn(object: DataMap, pointer: string, isAdding: boolean): Path {
  // Each step of a pointer is looked up from the top.
  spend(pointer.split('/').length ** 2);
  return parseJSONPointer(pointer).reduce<Path>((path, step) => {
    const parent = dataAt(object, path);
    if (isDataMap(parent) || !/^(?:-|-?\d+)$/.test(step)) return [...path, step];
    const { length } = listAt(parent);
    const index = step === '-' ? length : Number(step);
    return [...path, index < 0 ? index + length + Number(isAdding) : index];
  }, []);
}

function missingParents(object: DataMap, path: Path): JSONPatchOperation[] {
  return path.flatMap((step, length) => {
    const parent = path.slice(0, length);
    if ((dataAt(object, parent) ?? null) !== null) return [];
    return { op: 'add', path: compileJSONPointer(parent.map(String)), value: typeof step === 'number' ? [] : {} };
  });
}
