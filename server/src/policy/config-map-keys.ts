// Which keys of a ConfigMap a policy can read. A snapshot keeps only those, and says which it looked for.
import { LEFT_OUT } from '../expressions/masked';
import { variablesIn } from '../expressions/variables';
import { isCore, stringsOf, type Resource } from '../kubernetes/resource';
import { Unknown } from '../kubernetes/tristate';
import { getOrCompute } from '../util/collections';
import { isMasked } from '../util/mask';
import { lazy } from '../util/memo';
import { listAt, stringAt, valuesUnder } from '../yaml/data';
import type { Data } from '../yaml/node';
import type { PolicyResources } from './resources';

/** On a ConfigMap of a snapshot: the keys that were looked for. Whether it has any other is not known. */
export const ONLY_KEYS = 'onlyKeys';

/** A policy that lists the keys, or computes one, can read them all. */
export type KeysRead = readonly string[] | 'all';

/** `resource.Get("v1", "configmaps", NAMESPACE, NAME)`, with any namespace and name that it spells out. */
export const CEL_CONFIG_MAP =
  /\bresource\s*\.\s*[Gg]et\(\s*["']v1["'],\s*["']configmaps["'],\s*(?:["']([\w.-]+)["']|[^,]+),\s*(?:["']([\w.-]+)["']\s*\))?/g;

/** After a ConfigMap: `.data.key`, `.data."key"` or `.data['key']`, perhaps with the `?` of an optional. */
const ONE_KEY = /^\.\??data(?:\.\??(\w+)\b(?!\s*\()|\."([\w.-]+)"|\[\??["']([\w.-]+)["']\])/;
/** After a ConfigMap: what reads no key. */
const NO_KEY = /^(?:\.\??metadata\b|(?:\.data)?\s*[!=]=\s*null\b)/;
/** Before a ConfigMap: `'key' in`, or `has(`. */
const TEST = /(?:["']([\w.-]+)["']\s+in\s+|\bhas\()$/;

/** What the specs of a policy and its exceptions can read of the ConfigMap with this name. */
export function keysRead(spec: Data, name: string): KeysRead {
  const mayBeIt = (named = '{{'): boolean => named === name || named.includes('{{');
  const entries = valuesUnder(spec, 'context').flatMap((context) => listAt(context));
  const variables = entries.flatMap((entry) => {
    const named = stringAt(entry, 'configMap', 'name');
    return named !== undefined && mayBeIt(named) ? (stringAt(entry, 'name') ?? []) : [];
  });
  const asParams = celIn(spec).map((expression) =>
    expression
      .replaceAll('.orValue({})', '')
      .replace(CEL_CONFIG_MAP, (_, _namespace, named?: string) => (mayBeIt(named) ? 'params' : 'another')),
  );
  // A path may also compute which variable it starts at.
  const pathsTo = (variable: string): string[] =>
    jmespathIn(spec).map((path) => path.replace(/^\*(?=\.data)/, variable));
  return joinKeys([
    ...variables.flatMap((variable) => pathsTo(variable).flatMap((path) => usesOf(variable, path))),
    ...withoutAliases(asParams, spec).flatMap((expression) => usesOf('params', expression)),
  ]);
}

export function joinKeys(reads: readonly KeysRead[]): KeysRead {
  return reads.includes('all') ? 'all' : [...new Set(reads.flat())].sort();
}

export function celIn(spec: Data): string[] {
  return [...valuesUnder(spec, 'expression'), ...valuesUnder(spec, 'messageExpression')].filter(isString);
}

/** A variable inside another leaves a `*` in that one, which no key has. */
export function jmespathIn(spec: Data): string[] {
  const bare = [...valuesUnder(spec, 'jmesPath'), ...valuesUnder(spec, 'list')].filter(isString);
  return [...bare.map((path) => `{{${path}}}`), ...textsIn(spec)].flatMap((text) => variablesIn(text, '*'));
}

function textsIn(data: Data): string[] {
  if (typeof data !== 'object' || data === null) return isString(data) ? [data] : [];
  return Object.entries(data).flatMap(([key, child]: [string, Data]) => [key, ...textsIn(child)]);
}

function isString(data: Data): data is string {
  return typeof data === 'string';
}

/** A CEL variable that only names the ConfigMap or its data reads nothing itself. Its users do. */
function withoutAliases(expressions: readonly string[], spec: Data): string[] {
  const written = celIn(spec);
  let result = [...expressions];
  for (const variable of valuesUnder(spec, 'variables').flatMap((list) => listAt(list))) {
    const index = written.indexOf(stringAt(variable, 'expression') ?? '');
    const alias = /^\s*(params(?:\.\??data)?)\s*$/.exec(result[index] ?? '')?.[1];
    if (!alias) continue;
    const name = stringAt(variable, 'name');
    const inline = (use: string, used: string): string => (used === name ? alias : use);
    result = result.map((expression, at) => (at === index ? '' : expression.replace(/\bvariables\.(\w+)/g, inline)));
  }
  return result;
}

/** For each place where an expression names the variable, what is read there. */
function usesOf(variable: string, expression: string): KeysRead[] {
  return placesOf(variable, expression).map(({ before, after }) => {
    const [use, ...keys] = ONE_KEY.exec(after) ?? [];
    if (use) return after[use.length] === '*' ? 'all' : [keys.join('')];
    const [test, key] = TEST.exec(before) ?? [];
    if (key && /^\.\??data\b/.test(after)) return [key];
    return NO_KEY.test(after) || (test && after.startsWith('.data)')) ? [] : 'all';
  });
}

/** The text on both sides of each place where an expression names the variable. */
export function placesOf(variable: string, expression: string): { before: string; after: string }[] {
  const name = variable.replace(/\W/g, '\\$&');
  const uses = expression.matchAll(new RegExp(`(?<![\\w."'])(?:"${name}"|${name}\\b)`, 'g'));
  return Array.from(uses, (use) => ({
    before: expression.slice(0, use.index),
    after: expression.slice(use.index + use[0].length),
  }));
}

/** The project as a policy sees it. `readers` are the policy and the exceptions, whose conditions may read its variables. */
export function guardingConfigMaps(project: PolicyResources, readers: readonly Resource[]): PolicyResources {
  const spec = lazy(() => readers.map(({ value }) => value.get('spec').toData() ?? null));
  const readsOf = new Map<string, KeysRead>();
  const isLacking = ({ name, value }: Resource): boolean => {
    const recorded = value.get(ONLY_KEYS).isSet ? value.get(ONLY_KEYS).items.map(({ string }) => string) : undefined;
    const masked = [...stringsOf(value.get('data'))].flatMap(([key, text]) => (isMasked(text) ? [key] : []));
    if (!recorded && masked.length === 0) return false;
    const read = getOrCompute(readsOf, name, () => keysRead(spec(), name));
    return read === 'all' || read.some((key) => masked.includes(key) || recorded?.includes(key) === false);
  };
  return {
    ...project,
    assertReadable(configMap): void {
      if (isCore(configMap, 'ConfigMap') && isLacking(configMap))
        throw new Unknown(`${LEFT_OUT}, in the ConfigMap ${configMap.name}`);
    },
  };
}
