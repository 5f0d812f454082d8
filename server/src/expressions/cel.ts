// CEL, with the part of Kubernetes' and Kyverno's libraries that image policies use.
import { isDeepStrictEqual } from 'node:util';
import { Environment, EvaluationError, ParseError, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { isDockerHub, parseImageReference, type ImageReference } from '../kubernetes/image-reference';
import { isUnknown, orUnknown, Unknown, withField, type Tristate } from '../kubernetes/tristate';
import { getOrCompute, isDefined } from '../util/collections';
import { isDataList, isDataMap, type Data } from '../yaml/node';
import { applySplices, type Splice } from '../yaml/span';
import type { Value } from '../yaml/value';
import { bounded, boundedText } from './bounded';
import { callsIn, namesOf, type Call } from './cel-syntax';
import { regExpTest } from './regexp';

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
export class MissingField extends Unknown {}

class Image {
  constructor(readonly reference: ImageReference) {}
}

/** What stands before the dot in `resource.Get`, `time.now`, `json.unmarshal` and `base64.decode`. */
class Library {}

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

/** The library's own `matches` and `split` have no bounds, and cannot be replaced. Ours have this before their names. */
const SAFE = 'safe_';
/** Kyverno's libraries that call out. Their methods share names with those that Podmit has. */
const REMOTE_LIBRARIES = ['http', 'globalContext'];
const MAX_COMPILED = 1000;

/** Evaluation is synchronous, so one environment can serve every host in turn. */
let host: Host | undefined;

const environment = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
})
  .registerType('Image', Image)
  .registerType('Library', Library);

for (const name of ['resource', 'time', 'json', 'base64']) environment.registerConstant(name, 'Library', new Library());

const getResource = (_: Library, _version: string, resource: string, namespace: string, name: string): unknown =>
  host?.resource(resource, namespace, name);
const matches = (text: string, pattern: string): boolean => regExpTest(pattern)(text);

const FUNCTIONS: Readonly<Record<string, (...args: never[]) => unknown>> = {
  'verifyImageSignatures(string, list): int': (image: string, attestors: string[]) =>
    BigInt(host?.verifySignatures?.(image, attestors) ?? outsideValidations()),
  'verifyAttestationSignatures(string, string, list): int': (image: string, name: string, attestors: string[]) =>
    BigInt(host?.verifyAttestations?.(image, name, attestors) ?? outsideValidations()),
  'extractPayload(string, string): dyn': (image: string, name: string) =>
    host?.payload?.(image, name) ?? outsideValidations(),

  'Library.get(string, string, string, string): dyn': getResource,
  'Library.Get(string, string, string, string): dyn': getResource,
  'Library.now(): google.protobuf.Timestamp': () => new Date(),
  'Library.unmarshal(string): dyn': (_: Library, text: string): unknown => JSON.parse(text),
  'Library.decode(string): bytes': (_: Library, text: string) => new Uint8Array(Buffer.from(text, 'base64')),

  'isImage(string): bool': (text: string) => parseImageReference(text) !== undefined,
  'image(string): Image': toImage,
  'parseImageReference(string): Image': toImage,
  'Image.registry(): string': ({ reference: { registry } }: Image) =>
    isDockerHub(registry) ? 'index.docker.io' : registry,
  'Image.repository(): string': ({ reference }: Image) => reference.repository,
  'Image.identifier(): string': ({ reference }: Image) => reference.digest ?? reference.tag ?? 'latest',
  'Image.tag(): string': ({ reference }: Image) => reference.tag ?? (reference.digest ? '' : 'latest'),
  'Image.digest(): string': ({ reference }: Image) => reference.digest ?? '',
  'Image.containsDigest(): bool': ({ reference }: Image) => reference.digest !== undefined,

  [`string.${SAFE}matches(string): bool`]: matches,
  [`${SAFE}matches(string, string): bool`]: matches,
  [`string.${SAFE}split(string): list<string>`]: (text: string, separator: string) => split(text, separator, -1n),
  [`string.${SAFE}split(string, int): list<string>`]: split,
  'string.replace(string, string): string': (text: string, old: string, next: string) =>
    boundedText(text).replaceAll(old, () => next),
  'list.flatten(): list': (items: unknown[]) => items.flat(),
  'list.distinct(): list': (items: unknown[]) =>
    items.filter((item, index) => items.findIndex((other) => isDeepStrictEqual(item, other)) === index),
  'list.sum(): dyn': (items: (bigint | number)[]) =>
    items.every((item) => typeof item === 'bigint')
      ? items.reduce((sum, item) => sum + item, 0n)
      : items.reduce<number>((sum, item) => sum + Number(item), 0),
};

for (const [signature, handler] of Object.entries(FUNCTIONS)) {
  environment.registerFunction(signature, handler as (...args: unknown[]) => unknown);
}

const functionNames = new Set(environment.getDefinitions().functions.map(({ name }) => name));
const compiledByText = new LRUCache<string, Compiled | Unknown>({ max: MAX_COMPILED });

/** Each text is parsed once. One that cannot be gives an `Unknown`. */
export function compileCel(expression: string): Compiled | Unknown {
  return getOrCompute(compiledByText, expression, () => {
    try {
      const tree = environment.parse(expression).ast;
      const calls = callsIn(tree);
      const rewritten = applySplices(
        expression,
        calls.flatMap((call) => rewriteCall(call, expression)),
      );
      return { tree, missingFunction: calls.map(nameIfMissing).find(isDefined), program: environment.parse(rewritten) };
    } catch (error) {
      return whyUnparsed(error, expression);
    }
  });
}

function nameIfMissing({ name, receiver }: Call): string | undefined {
  if (receiver?.op === 'id' && REMOTE_LIBRARIES.includes(receiver.args)) return `${receiver.args}.${name}`;
  return functionNames.has(name) ? undefined : name;
}

/**
 * Sends `matches` and `split` to our own functions. Also, the library's `has` takes only a chain of names, so
 * `has(f(x).y)` becomes `(f(x).?y).hasValue()`.
 */
function rewriteCall({ name, receiver, args: [argument], node }: Call, expression: string): Splice[] {
  if (name === 'matches' || name === 'split') {
    const start = expression.indexOf(name, receiver?.end ?? node.start);
    return [{ start, end: start, text: SAFE }];
  }
  if (name !== 'has' || receiver || argument?.op !== '.' || namesOf(argument)) return [];
  const dot = expression.lastIndexOf('.', argument.end - 1);
  return [
    { start: node.start, end: node.start + name.length, text: '' },
    { start: dot, end: dot + 1, text: '.?' },
    { start: node.end, end: node.end, text: '.hasValue()' },
  ];
}

/** The library lacks some of CEL: typed literals such as `Object{}`, optional entries, and names in backticks. */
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
  const result = orUnknown(() => bounded(() => run(field, activation)));
  host = outer;
  if (isUnknown(result)) throw withField(result, field);
  return result;
}

export function holds(field: Value, activation: Activation): Tristate {
  const result = orUnknown(() => evaluate(field, activation));
  return typeof result === 'boolean' || isUnknown(result)
    ? result
    : new Unknown('an expression gives no boolean', field);
}

/** A Kubernetes object as CEL sees it, where whole numbers are integers. */
export function toCel(data: Data): unknown {
  if (isDataList(data)) return data.map(toCel);
  if (isDataMap(data)) return new Map(Object.entries(data).map(([key, value]) => [key, toCel(value)]));
  return typeof data === 'number' && Number.isInteger(data) ? BigInt(data) : data;
}

function run(field: Value, { variables }: Activation): unknown {
  const expression = field.string;
  if (expression === undefined) throw new Unknown('an expression is not written out');
  const compiled = compileCel(expression);
  if (isUnknown(compiled)) throw compiled;
  try {
    return compiled.program(variables);
  } catch (error) {
    if (isUnknown(error)) throw error;
    if (compiled.missingFunction) throw new Unknown(`Podmit does not have the function ${compiled.missingFunction}`);
    const why = `an expression fails: ${(error as Error).message.split('\n')[0]}`;
    throw error instanceof EvaluationError && error.code === 'no_such_key'
      ? new MissingField(why, field)
      : new Unknown(why);
  }
}

/** The last part is all that is left. A negative number of parts means all. */
function split(text: string, separator: string, count: bigint): string[] {
  const parts = boundedText(text).split(separator);
  if (count < 0n || count >= parts.length) return parts;
  const last = Number(count) - 1;
  return last < 0 ? [] : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function toImage(text: string): Image {
  const reference = parseImageReference(text);
  if (!reference) throw new Error(`${text} is not an image reference`);
  return new Image(reference);
}

function outsideValidations(): never {
  throw new Unknown('the policy verifies images outside its validations');
}
