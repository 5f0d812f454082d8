// Checks the shape of a config, and says what is wrong in the file's own terms.
import { closest, distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { show } from '../../rules/proposals';
import type { Document } from '../../yaml/document';
import { isDataList, isDataMap, type Data } from '../../yaml/node';
import { formatPath, type Path, type Value } from '../../yaml/value';
import type { ConfigProblem } from './config';
import { configSchema, type ConfigData } from './schema';

const TYPE_NAMES: Readonly<Record<string, string>> = {
  Object: 'a map',
  Array: 'a list',
  string: 'a string',
  boolean: 'true or false',
};

export function validate({ root, problem }: Document): ConfigData | ConfigProblem[] {
  if (problem && !problem.isValidYaml) return [{ span: problem, message: problem.message }];
  const data = root.toData();
  if (data === undefined)
    return [{ span: root.focus, message: 'It cannot hold template actions or this many aliases' }];
  if (isDataList(data)) return [problemAt(root, 'must be a map, but is a list')];
  const result = v.safeParse(configSchema, withoutNulls(data ?? {}));
  return result.success ? result.output : result.issues.map((issue) => explain(issue, root));
}

export function problemAt(value: Value, predicate: string): ConfigProblem {
  return { span: value.focus, message: `${formatPath(value.path) || 'The file'} ${predicate}` };
}

/** A key with nothing after it is as good as absent. */
function withoutNulls(data: Data): Data {
  if (isDataList(data)) return data.map(withoutNulls);
  if (!isDataMap(data)) return data;
  return Object.fromEntries(
    Object.entries(data).flatMap(([key, value]) => (value === null ? [] : [[key, withoutNulls(value)]])),
  );
}

function explain(issue: v.BaseIssue<unknown>, root: Value): ConfigProblem {
  const path: Path = issue.path?.map(({ key }) => (typeof key === 'number' ? key : String(key))) ?? [];
  const value = root.get(...path);
  if (issue.kind === 'validation') return problemAt(value, issue.message);
  if (value.parent?.kind === 'list' && typeof value.step === 'string')
    return problemAt(value.parent, 'must be a map, but is a list');
  if (issue.expected === 'never') return unknownKey(value);
  if (value.isUnset) return problemAt(value, 'is required');
  const expected =
    TYPE_NAMES[issue.expected ?? ''] ?? `one of ${issue.expected?.replace(/[()"]/g, '').replaceAll(' |', ',')}`;
  return problemAt(value, `must be ${expected}, but is ${show(value)}`);
}

function unknownKey(value: Value): ConfigProblem {
  const key = String(value.step);
  const known = keysAt(configSchema, value.path.slice(0, -1));
  const meant = closest(key, known);
  const hint =
    known.length > 0 && distance(key, meant) <= 3 ? `Did you mean ${meant}?` : `Expected one of ${known.join(', ')}`;
  return { span: value.keySpan ?? value.focus, message: `Unknown key ${formatPath(value.path)}. ${hint}` };
}

interface Shape {
  readonly type: string;
  readonly wrapped?: Shape;
  readonly item?: Shape;
  readonly value?: Shape;
  readonly entries?: Readonly<Record<string, Shape>>;
}

function keysAt(shape: Shape | undefined, path: Path): string[] {
  const [step, ...rest] = path;
  if (shape?.wrapped) return keysAt(shape.wrapped, path);
  if (step === undefined) return Object.keys(shape?.entries ?? {});
  return keysAt(typeof step === 'number' ? shape?.item : (shape?.entries?.[step] ?? shape?.value), rest);
}
