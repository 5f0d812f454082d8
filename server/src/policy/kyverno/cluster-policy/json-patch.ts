// `patchesJson6902`, with Kyverno's allowances: `add` creates missing parents, `remove` passes over what is not there,
// and an index may count from the end.
import {
  immutableJSONPatch,
  compileJSONPointer,
  parseJSONPointer,
  type JSONPatchOperation,
} from 'immutable-json-patch';
import { examine, spend } from '../../../expressions/bounded';
import { parseYaml } from '../../../expressions/jmespath-functions';
import { asText } from '../../../expressions/operators';
import { ExpressionFailure } from '../../../kubernetes/tristate';
import { dataAt, listAt } from '../../../yaml/data';
import { type DataMap, isDataMap } from '../../../yaml/node';
import type { Path } from '../../../yaml/value';

/** Throws an `ExpressionFailure` where Kyverno would fail. */
export function jsonPatch(object: DataMap, text: string): DataMap {
  const { root, problem } = parseYaml(text);
  if (problem) throw new ExpressionFailure('its JSON patch is not valid YAML');
  return listAt(root.toData())
    .filter(isDataMap)
    .reduce((current, operation) => {
      const patched = applyOperation(current, operation);
      // Each `copy` can double the object.
      examine(patched);
      return patched;
    }, object);
}

function applyOperation(object: DataMap, operation: DataMap): DataMap {
  const pointer = asText(operation.path ?? '');
  const op = asText(operation.op ?? '');
  // Each step of a pointer is looked up from the top.
  spend(pointer.split('/').length ** 2);
  const path = pathIn(object, pointer, op === 'add');
  const isThere = dataAt(object, path) !== undefined;
  if (op === 'remove' && !isThere) return object;
  const fails = (): never => {
    throw new ExpressionFailure(`its JSON patch cannot ${op} ${pointer}`);
  };
  if (op === 'replace' && !isThere) return fails();

  const parents = op === 'add' ? missingParents(object, path) : [];
  try {
    return immutableJSONPatch(object, [
      ...parents,
      { ...operation, path: compileJSONPointer(path.map(String)) } as JSONPatchOperation,
    ]);
  } catch {
    return fails();
  }
}

/** A step into a list becomes a number. `-` is the place after the last item. */
function pathIn(object: DataMap, pointer: string, isAdding: boolean): Path {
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
