// Which fields a mutation may write, for when it cannot be evaluated. Only its patches count: not its conditions, its
// comments, or the texts that it sets.
import { withoutVariables } from '../expressions/variables';
import { lazy } from '../util/memo';
import { listAt, stringAt } from '../yaml/data';
import { readDocument } from '../yaml/document';
import { type Data, isDataList, isDataMap } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { parseKey } from './kyverno/cluster-policy/anchors';

/** Whether a mutation may set the field at a path. It goes by the field's name, wherever that stands in the patch. */
export type Writes = (path: Path) => boolean;

/** Takes the place of a variable. In a list of names, `securityContext.$` stands for all below that field. */
const VARIABLE = '$';
const ANYTHING = `spec.${VARIABLE}`;

/** For a rule of a ClusterPolicy or Policy. */
export function writesOfRule(rule: Value): Writes {
  return writesOf(() => namesInMutation(rule.get('mutate')));
}

/** For a MutatingPolicy or MutatingAdmissionPolicy. */
export function writesOfExpressions(spec: Value): Writes {
  return writesOf(() => {
    const patches = spec.get('mutations').items.flatMap((item) => item.entries.map(([, patch]) => patch));
    return [...patches, ...spec.get('variables').items].flatMap((item) =>
      namesInCel(item.get('expression').string ?? ''),
    );
  });
}

/** For a mutator of Gatekeeper. */
export function writesOfMutator(spec: Value): Writes {
  // The brackets of `containers[name: web].image` only select an item.
  const location = (spec.get('location').string ?? '').replace(/\[[^[\]]*\]/g, '');
  return writesOf(() => [...location.split('.'), ...namesInData(spec.get('parameters', 'assign', 'value').toData())]);
}

/** For a policy of Kubewarden, of which only the settings can be read. */
export function writesOfSettings(spec: Value): Writes {
  return writesOf(() => namesInData(spec.get('settings').toData()));
}

function writesOf(list: () => readonly string[]): Writes {
  const names = lazy(() => new Set(list()));
  return (path) => names().has(String(path.at(-1))) || path.some((step) => names().has(`${step}.${VARIABLE}`));
}

function namesInMutation(mutation: Value): string[] {
  const operations = mutation.get('patchesJson6902').string;
  return [
    ...namesInData(mutation.get('patchStrategicMerge').toData(), 'spec'),
    ...(operations === undefined ? [] : namesInJsonPatch(operations)),
    ...mutation.get('foreach').items.flatMap(namesInMutation),
  ];
}

/** `holder` is the field that the data is for. */
function namesInData(data: Data | undefined, holder = ''): string[] {
  if (typeof data === 'string') return withoutVariables(data, VARIABLE) === VARIABLE ? [`${holder}.${VARIABLE}`] : [];
  if (isDataList(data)) return data.flatMap((item) => namesInData(item, holder));
  return Object.entries(isDataMap(data) ? data : {}).flatMap(([written, below]) => {
    const { anchor, key } = parseKey(written);
    const isCondition = anchor !== undefined && anchor !== 'addition';
    if (!isCondition) return [key, ...namesInData(below, key)];
    return isDataMap(below) && Object.keys(below).some((name) => parseKey(name).anchor) ? namesInData(below) : [];
  });
}

function namesInJsonPatch(text: string): string[] {
  const { root, problem } = readDocument(withoutVariables(text, VARIABLE));
  if (problem || root.kind !== 'list') return [ANYTHING];
  return listAt(root.toData())
    .filter((operation) => stringAt(operation, 'op') !== 'test')
    .flatMap((operation) => {
      const steps = (stringAt(operation, 'path') ?? VARIABLE).split('/');
      const holder = steps.findLast((step) => /^[a-z]/i.test(step)) ?? 'spec';
      // What is copied or moved could be anything.
      const value = isDataMap(operation) && operation.from === undefined ? operation.value : VARIABLE;
      return [...steps, ...namesInData(steps.at(-1), holder), ...namesInData(value, holder)];
    });
}

const CEL_TOKEN = /\/\/.*|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+)(\s*:)?/g;

/** It goes by tokens, since the expression may be one that cannot be parsed: the keys of objects and maps, and JSON pointers. */
function namesInCel(expression: string): string[] {
  return [...expression.matchAll(CEL_TOKEN)].flatMap(([, token = '', colon]) => {
    const text = token.replace(/^["']|["']$/g, '');
    return colon || text.startsWith('/') ? text.split('/') : [];
  });
}
