// Kyverno's `{{ variables }}`, which are JMESPath expressions.
import { compile, registerFunction, TreeInterpreter, TYPE_ANY, type JSONValue } from '@jmespath-community/jmespath';
import { isDataList, isDataMap, type Data } from '../../yaml/node';
import { Doubt, isDoubt } from '../truth';
import { bounded } from './bounded';
import { KYVERNO_FUNCTIONS } from './jmespath-functions';
import { asText } from './operators';
import { unknownJmespathFunction } from './vocabulary';

/** The expression fails in Kyverno as well. What follows from that depends on where it stands. */
export class ExpressionFailure extends Doubt {}

/** A variable with no other inside it. One level of braces may be JMESPath's own. */
const INNERMOST = /(?<!\\)\{\{(?:\{[^{}]*\}|[^{}])*\}\}/g;
const PLAIN_PATH = /^(?:[A-Za-z_]\w*|"[^"\\.]*")(?:\.(?:[A-Za-z_]\w*|"[^"\\.]*"))*$/;
const RAW_STRING = /'(?:[^'\\]|\\.)*'/gs;
const MAX_NESTING = 32;

for (const [name, implementation] of Object.entries(KYVERNO_FUNCTIONS)) {
  const signature = Array.from({ length: implementation.length }, () => ({ types: [TYPE_ANY] }));
  registerFunction(name, (args) => implementation(...(args as Data[])) as JSONValue, signature, { override: true });
}

/** Throws a doubt when there is no answer. */
export function search(expression: string, data: Data): Data {
  const unknown = unknownJmespathFunction(expression);
  if (unknown) throw new Doubt(`Podmit does not have the function ${unknown}`);
  // The library would find what every JavaScript object inherits.
  const inherited = expression
    .replace(RAW_STRING, '')
    .match(/\w+/g)
    ?.find((word) => word in Object.prototype);
  if (inherited) throw new Doubt(`Podmit cannot read a field named ${inherited}`);
  return bounded(() => {
    const tree = parse(expression);
    let result: Data;
    try {
      result = TreeInterpreter.search(tree, data as JSONValue);
    } catch (error) {
      throw isDoubt(error) ? error : new ExpressionFailure(`${expression} fails: ${(error as Error).message}`);
    }
    // Kyverno's JMESPath tells a field that is missing from one that is null.
    if (result === null && PLAIN_PATH.test(expression) && !exists(expression, data)) {
      throw new ExpressionFailure(`there is no ${expression}`);
    }
    return result;
  });
}

/** Replaces the variables in every text. A text that is one variable and no more takes the type of its value. */
export function substitute(data: Data, scope: Data): Data {
  if (isDataList(data)) return data.map((item) => substitute(item, scope));
  if (isDataMap(data)) return Object.fromEntries(Object.entries(data).map(([k, v]) => [k, substitute(v, scope)]));
  return typeof data === 'string' && data.includes('{{') ? bounded(() => substituteText(data, scope)) : data;
}

function substituteText(written: string, scope: Data): Data {
  const valueOf = (variable: string): Data => search(variable.slice(2, -2).trim().replace(/^-\s*/, ''), scope);
  let text = written;
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    const [first] = text.match(INNERMOST) ?? [];
    if (first === undefined) return text.replaceAll('\\{{', '{{');
    if (first === text) return valueOf(text);
    text = text.replace(INNERMOST, (variable) => asText(valueOf(variable)));
  }
  throw new Doubt('its variables expand without end');
}

function parse(expression: string): ReturnType<typeof compile> {
  try {
    return compile(expression, { enable_legacy_literals: true });
  } catch {
    throw new Doubt(`${expression} does not parse as JMESPath`);
  }
}

function exists(path: string, data: Data): boolean {
  const step = (from: Data | undefined, key: string): Data | undefined =>
    isDataMap(from) ? from[key.replaceAll('"', '')] : undefined;
  return path.split('.').reduce(step, data) !== undefined;
}
