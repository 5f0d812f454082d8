// Compiles and evaluates CEL.
import { Environment, EvaluationError, ParseError, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { atField, ExpressionFailure, isUnknown, orUnknown, type Tristate, Unknown } from '../kubernetes/tristate';
import { isDefined } from '../util/collections';
import { isMasked } from '../util/mask';
import { lazy } from '../util/memo';
import { isDataList, isDataMap, type Data } from '../yaml/node';
import { applySplices } from '../yaml/span';
import type { Path, Value } from '../yaml/value';
import { boundedExpression } from './bounded';
import { compiledOnce } from './cache';
import { counted, registerCounting } from './cel-cost';
import { FORMAT_TYPES, NAMED_FORMATS } from './cel-formats';
import { CEL_LIBRARIES, CEL_OPERATORS, CEL_TYPES, type CelFunctions, Library, LIBRARY_NAMES } from './cel-libraries';
import { LITERALS, withoutLiterals } from './cel-literals';
import { NETWORK, NETWORK_OPERATORS, NETWORK_TYPES } from './cel-network';
import { rewriteCall, REWRITTEN_NAMES } from './cel-rewrite';
import { type Call, callsIn } from './cel-syntax';
import { LEFT_OUT } from './masked';
import { noteRead } from './reads';

/** The functions whose answers depend on the project or the registry. They may throw an `Unknown`. */
export interface Host {
  resource(resource: string, namespace: string, name: string): unknown;
  verifySignatures?(image: string, attestors: readonly string[]): number;
  verifyAttestations?(image: string, attestation: string, attestors: readonly string[]): number;
  payload?(image: string, attestation: string): unknown;
}

export interface Activation {
  readonly variables: Readonly<Record<string, unknown>>;
  readonly host: Host;
}

/** The expression reads a field that is not there. */
export class MissingField extends ExpressionFailure {}

/** The text is not CEL, so the cluster would refuse it too. */
export class CelSyntaxError extends Unknown {}

/** An expression that is ready to run. */
export interface Compiled {
  /** The tree of the text as it was written. */
  readonly tree: ASTNode;
  /** The first function that it calls and Podmit does not have. */
  readonly missingFunction?: string;
  readonly program: ParseResult;
}

/** Kyverno's libraries that call out. Their methods share names with those that Podmit has. */
const REMOTE_LIBRARIES = ['http', 'globalContext'];

/** Evaluation is synchronous, so one environment can serve every host in turn. */
let host: Host | undefined;

const getResource = (_: Library, _version: string, resource: string, namespace: string, name: string): unknown =>
  host?.resource(resource, namespace, name);
const HOST_FUNCTIONS: CelFunctions = {
  'verifyImageSignatures(string, list): int': (image: string, attestors: string[]) =>
    BigInt(host?.verifySignatures?.(image, attestors) ?? outsideValidations()),
  'verifyAttestationSignatures(string, string, list): int': (image: string, name: string, attestors: string[]) =>
    BigInt(host?.verifyAttestations?.(image, name, attestors) ?? outsideValidations()),
  'extractPayload(string, string): dyn': (image: string, name: string) =>
    host?.payload?.(image, name) ?? outsideValidations(),

  'Library.get(string, string, string, string): dyn': getResource,
  'Library.Get(string, string, string, string): dyn': getResource,
  'Library.now(): google.protobuf.Timestamp': () => new Date(),
};

const TYPES = { ...CEL_TYPES, ...NETWORK_TYPES, ...FORMAT_TYPES };
const OPERATORS = { ...CEL_OPERATORS, ...NETWORK_OPERATORS };
const FUNCTIONS = [HOST_FUNCTIONS, ...CEL_LIBRARIES, NETWORK, NAMED_FORMATS, LITERALS];

/** Made on first use, since many projects have policies and no CEL. */
const sharedEnvironment = lazy(() => {
  const environment = new Environment({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
  });
  for (const [name, type] of Object.entries(TYPES)) environment.registerType(name, type);
  for (const name of LIBRARY_NAMES) environment.registerConstant(name, 'Library', new Library());
  for (const [signature, handler] of Object.entries(OPERATORS)) {
    environment.registerOperator(signature, handler as (...args: unknown[]) => unknown);
  }
  for (const [signature, handler] of FUNCTIONS.flatMap((library) => Object.entries(library))) {
    environment.registerFunction(signature, handler as (...args: unknown[]) => unknown);
  }
  registerCounting(environment);
  return environment;
});

const functionNames = lazy(
  () =>
    new Set([
      ...sharedEnvironment()
        .getDefinitions()
        .functions.map(({ name }) => name),
      ...REWRITTEN_NAMES,
    ]),
);

/** Each text is parsed once. One that cannot be gives an `Unknown`. */
export const compileCel = compiledOnce((text): Compiled | Unknown => {
  const expression = withoutLiterals(text);
  const environment = sharedEnvironment();
  try {
    const tree = environment.parse(expression).ast;
    const calls = callsIn(tree);
    const rewritten = applySplices(
      expression,
      calls.flatMap((call) => rewriteCall(call, expression)),
    );
    return {
      tree,
      missingFunction: calls.map(nameIfMissing).find(isDefined),
      program: environment.parse(counted(rewritten)),
    };
  } catch (error) {
    return whyUnparsed(error, expression);
  }
});

function nameIfMissing({ name, receiver }: Call): string | undefined {
  if (receiver?.op === 'id' && REMOTE_LIBRARIES.includes(receiver.args)) return `${receiver.args}.${name}`;
  return functionNames().has(name) ? undefined : name;
}

/** The library lacks some of CEL: typed literals other than those of mutations, optional entries, and names in backticks. */
function whyUnparsed(error: unknown, expression: string): Unknown {
  const [reason] = (error as Error).message.split('\n');
  const isOurLimit =
    !(error instanceof ParseError) ||
    error.code === 'limit_exceeded' ||
    ['{', '?', '`'].includes(expression.charAt(error.range?.start ?? -1));
  if (isOurLimit) return new Unknown(`Podmit cannot parse an expression: ${reason}`);
  return new CelSyntaxError(`the expression is not valid CEL: ${reason}`);
}

/** Evaluates the expression in a field. Throws an `Unknown`, placed on that field, when there is no answer. */
export function evaluate(field: Value, activation: Activation): unknown {
  const outer = host;
  host = activation.host;
  try {
    return atField(field, () => boundedExpression(() => run(field, activation)));
  } finally {
    host = outer;
  }
}

export function holds(field: Value, activation: Activation): Tristate {
  const result = orUnknown(() => evaluate(field, activation));
  return typeof result === 'boolean' || isUnknown(result)
    ? result
    : new ExpressionFailure('an expression gives no boolean', field);
}

/** A Kubernetes object as CEL sees it, where whole numbers are integers. With a path, it notes each field that is read. */
export function toCel(data: Data, path?: Path): unknown {
  if (isDataList(data)) return data.map((item, index) => toCel(item, path && [...path, index]));
  if (!isDataMap(data)) return typeof data === 'number' && Number.isInteger(data) ? BigInt(data) : data;
  const map = new Map(Object.entries(data).map(([key, value]) => [key, toCel(value, path && [...path, key])]));
  if (!path) return map;
  // The library takes no subclass of Map.
  const get = (key: string): unknown => {
    const found: unknown = Map.prototype.get.call(map, key);
    noteRead([...path, key], found);
    // A field that is not listed is one that `withLazy` added, and reading it may throw an `Unknown`.
    return found ?? (Object.hasOwn(data, key) ? data[key] : undefined);
  };
  return Object.defineProperty(map, 'get', { value: get });
}

function run(field: Value, { variables }: Activation): unknown {
  const expression = field.string;
  if (expression === undefined) throw new Unknown('an expression is not written out');
  if (isMasked(expression)) throw new Unknown(LEFT_OUT);
  const compiled = compileCel(expression);
  if (isUnknown(compiled)) throw compiled;
  try {
    return compiled.program(variables);
  } catch (error) {
    if (isUnknown(error)) throw error;
    if (compiled.missingFunction) throw new Unknown(`Podmit does not have the function ${compiled.missingFunction}`);
    const [reason = ''] = (error as Error).message.split('\n');
    const why = `an expression fails: ${reason}`;
    if (!(error instanceof EvaluationError)) throw new Unknown(why);
    if (error.code === 'no_such_key') throw new MissingField(why, field);
    throw failsInCluster(error.code, reason) ? new ExpressionFailure(why, field) : new Unknown(why);
  }
}

/** A function or an operator that does not take these types may be one that only the library lacks. */
function failsInCluster(code: string, reason: string): boolean {
  if (code === 'no_such_overload') return !/list|map|optional/.test(reason);
  if (code === 'no_matching_overload') return reason.includes('null');
  return /^index_out_of|_by_zero$|_conversion_error$|^optional_value_missing$|^numeric_overflow$|^invalid_(?:condition|logical)/.test(
    code,
  );
}

function outsideValidations(): never {
  throw new Unknown('the policy verifies images outside its validations');
}
