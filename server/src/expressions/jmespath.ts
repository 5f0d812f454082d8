// Kyverno's `{{ variables }}`, which are JMESPath expressions.
import { compile, registerFunction, TreeInterpreter, TYPE_ANY, type JSONValue } from '@jmespath-community/jmespath';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';
import { attempt } from '../util/attempt';
import { dataAt } from '../yaml/data';
import { isDataList, isDataMap, type Data } from '../yaml/node';
import type { Path } from '../yaml/value';
import { allocateText, boundedExpression, examine, spend } from './bounded';
import { compiledOnce } from './cache';
import { countJmespath, type JmespathTree } from './jmespath-cost';
import { KYVERNO_FUNCTIONS } from './jmespath-functions';
import { asText } from './operators';
import { expressionOf, INNERMOST, MAX_NESTING } from './variables';

/** The text is not JMESPath, so Kyverno would refuse it too. */
export class JmespathSyntaxError extends Unknown {}

/** The expression reads a field that is not there, which Kyverno tells from one that is null. */
export class MissingKey extends ExpressionFailure {}

const PLAIN_PATH = /^(?:[A-Za-z_]\w*|"[^"\\.]*")(?:\.(?:[A-Za-z_]\w*|"[^"\\.]*"))*$/;

/** The library has further functions, which Kyverno lacks or defines otherwise. */
const STANDARD_FUNCTIONS = `abs avg ceil contains ends_with floor join keys length map max max_by merge min min_by
  not_null reverse sort sort_by starts_with sum to_array to_number to_string type values`.split(/\s+/);

/** Gives a value from the variables in scope. Throws an `Unknown` when there is no answer. */
type Expression = (scope: Data) => Data;

countJmespath();
for (const [name, implementation] of Object.entries(KYVERNO_FUNCTIONS)) {
  const signature = Array.from({ length: implementation.length }, () => ({ types: [TYPE_ANY] }));
  registerFunction(name, (args) => implementation(...(args as Data[])) as JSONValue, signature, { override: true });
}

/** Throws an `Unknown` when there is no answer. */
export function search(expression: string, data: Data): Data {
  // A variable may have made the text, and then no cache has it.
  spend(expression.length);
  return compileJmespath(expression)(data);
}

/** Each text is parsed once. One that cannot be evaluated says so when it is run. */
const compileJmespath = compiledOnce((text): Expression => {
  const tree = orUnknown(() => parse(text));
  const isPlainPath = PLAIN_PATH.test(text);
  return (scope) => {
    if (isUnknown(tree)) throw tree;
    const result = boundedExpression(() => interpret(tree, text, scope));
    if (result === null && isPlainPath && !exists(text, scope)) throw new MissingKey(`there is no ${text}`);
    return result;
  };
});

function interpret(tree: JmespathTree, text: string, scope: Data): Data {
  try {
    return TreeInterpreter.search(tree, scope as JSONValue);
  } catch (error) {
    if (isUnknown(error)) throw error;
    // This is a limit of JavaScript, which Kyverno does not share.
    if (error instanceof RangeError) throw new Unknown(`Podmit cannot evaluate ${text}`);
    throw new ExpressionFailure(`${text} fails: ${(error as Error).message}`);
  }
}

export function hasVariables(data: Data): boolean {
  return asText(data).includes('{{');
}

/** The same as `substitute`, for data that is used again and again. Most has no variable, or is one and no more. */
export function compileVariables(data: Data): Expression {
  if (!hasVariables(data)) return () => data;
  const isOneVariable = typeof data === 'string' && data.match(INNERMOST)?.[0] === data;
  if (isOneVariable && expressionOf(data) !== '@') return compileJmespath(expressionOf(data));
  return (scope) => substitute(data, scope);
}

/**
 * Replaces the variables in every text and key. A text that is one variable and no more takes the type of its value.
 * `path` is where the data applies in the request's object, and is what `{{@}}` reads.
 */
export function substitute(data: Data, scope: Data, path?: Path): Data {
  spend(1);
  const below = (step: string | number): Path | undefined => path && [...path, step];
  if (isDataList(data)) return data.map((item, index) => substitute(item, scope, below(index)));
  if (isDataMap(data)) {
    const entries = Object.entries(data);
    return Object.fromEntries(
      entries.map(([key, value]) => [asText(substitute(key, scope)), substitute(value, scope, below(key))]),
    );
  }
  return typeof data === 'string' && data.includes('{{')
    ? boundedExpression(() => substituteText(data, scope, path))
    : data;
}

function substituteText(written: string, scope: Data, path: Path | undefined): Data {
  const valueOf = (variable: string): Data => {
    const expression = expressionOf(variable);
    if (expression !== '@') return search(expression, scope);
    const here = path && dataAt(search('request.object', scope), path);
    if (here === undefined) throw new Unknown('Podmit cannot tell which field {{@}} stands for');
    return here;
  };

  let text = written;
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    examine(text);
    const [first] = text.match(INNERMOST) ?? [];
    if (first === undefined) return text.replaceAll('\\{{', '{{');
    if (first === text) {
      const value = valueOf(text);
      examine(value);
      return value;
    }
    text = text.replace(INNERMOST, (variable) => {
      const value = valueOf(variable);
      allocateText(examine(value));
      return asText(value);
    });
  }
  throw new Unknown('its variables expand without end');
}

/** Throws an `Unknown` for an expression that Podmit cannot evaluate. */
function parse(expression: string): JmespathTree {
  const tree = attempt(() => compile(expression, { enable_legacy_literals: true }))?.value;
  if (!tree) throw new JmespathSyntaxError(`${expression} does not parse as JMESPath`);
  checkSupported(tree);
  return tree;
}

/** The names of the fields that an expression reads. Throws an `Unknown` if it could not be evaluated. */
export function fieldsNamed(expression: string): string[] {
  return namesIn(parse(expression), 'Field');
}

function checkSupported(tree: JmespathTree): void {
  const isSupported = (name: string): boolean =>
    STANDARD_FUNCTIONS.includes(name) || Object.hasOwn(KYVERNO_FUNCTIONS, name);
  const missing = namesIn(tree, 'Function').find((name) => !isSupported(name));
  if (missing) throw new Unknown(`Podmit does not have the function ${missing}`);
  // The library would find what every JavaScript object inherits.
  const inherited = namesIn(tree, 'Field').find((name) => name in Object.prototype);
  if (inherited) throw new Unknown(`Podmit cannot read a field named ${inherited}`);
}

/** The names of all nodes of one type, in the order of the text. */
function namesIn(node: unknown, wanted: 'Function' | 'Field'): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const { type, name } = node as { type?: string; name?: string };
  if (type === 'Literal') return [];
  const below = Object.values(node).flatMap((child) => namesIn(child, wanted));
  return type === wanted && name !== undefined ? [name, ...below] : below;
}

function exists(path: string, data: Data): boolean {
  const step = (from: Data | undefined, key: string): Data | undefined =>
    isDataMap(from) ? from[key.replaceAll('"', '')] : undefined;
  return path.split('.').reduce(step, data) !== undefined;
}
