// Finds what CEL's compiler would refuse. It follows that compiler where it can, and gives no type where it cannot, so
// that it never objects to an expression which the cluster takes.
import type { ASTNode } from '@marcbachmann/cel-js';
import { Unknown } from '../kubernetes/tristate';
import { didYouMean, misspeltFor } from '../util/spelling';
import { asCall, type Call, childrenOf } from './cel-syntax';

export interface CelEnvironment {
  readonly name: string;
  readonly variables: readonly string[];
  /** The other names that may stand before a dot, or alone. */
  readonly libraries: readonly string[];
  /** The functions and libraries that only other engines have. */
  readonly lacks: readonly string[];
  readonly hidesObjectInRequest?: boolean;
  readonly hidesVariablesFromConditions?: boolean;
}

/** `dyn` is what the compiler leaves open until the expression runs. `undefined` stands for one that Podmit cannot tell. */
export interface Type {
  readonly name: string;
  /** Of a list's items, or of an optional's value. */
  readonly item?: Type;
}

export type Declared = ReadonlyMap<string, Type | undefined>;

export interface TypeScope {
  readonly environment: CelEnvironment;
  /** The fields of `variables`, if they are all known. */
  readonly variables?: Declared;
  readonly hasParams: boolean;
  /** What the macros around the node declare. */
  readonly locals?: Declared;
  /** The values that `format` is given, and the fields of a typed literal, may be of any types. */
  readonly mayMix?: boolean;
}

export class CelTypeError extends Unknown {
  constructor(
    why: string,
    /** Another part of the policy could declare it. */
    readonly isUndeclared = false,
  ) {
    super(why);
  }
}

const DYN: Type = { name: 'dyn' };
const BOOL: Type = { name: 'bool' };
const PRIMITIVES = ['bool', 'int', 'double', 'string'];
const NUMBERS = ['int', 'double'];
const LITERALS: Readonly<Record<string, string>> = {
  boolean: 'bool',
  bigint: 'int',
  number: 'double',
  string: 'string',
};

/** The functions that always give one type. */
const RESULTS = new Map(
  Object.entries({
    bool: 'has all exists exists_one existsOne contains startsWith endsWith matches hasValue bool isLessThan isGreaterThan',
    int: 'size int indexOf lastIndexOf compareTo',
    double: 'double',
    string: 'string lowerAscii upperAscii substring trim join',
    dyn: 'dyn',
  }).flatMap(([name, functions]) => functions.split(' ').map((one): [string, Type] => [one, { name }])),
);

/** The macros that declare variables. Those that may declare two do so when they have this many arguments. */
const MACROS = new Map([
  ...['all', 'exists', 'exists_one', 'existsOne', 'transformList', 'transformMap', 'transformMapEntry'].map(
    (name) => [name, 3] as const,
  ),
  ...['map', 'filter', 'optMap', 'optFlatMap', 'sortBy', 'bind'].map((name) => [name, Infinity] as const),
]);

/** Throws a `CelTypeError` for the first thing that the compiler would refuse. */
export function typeOf(node: ASTNode, scope: TypeScope): Type | undefined {
  const call = asCall(node);
  if (call) return typeOfCall(call, scope);
  if (node.op === 'id') return typeOfName(node.args, scope);
  const types = childrenOf(node).map((child) => typeOf(child, scope));
  const [first, second, third] = types;
  switch (node.op) {
    case 'value': {
      const name = LITERALS[typeof node.args];
      return name ? { name } : undefined;
    }
    case '.':
    case '.?':
      if (node.args[0].op === 'id' && !scope.locals?.has(node.args[0].args)) {
        if (node.args[0].args === 'variables' && node.op === '.') return typeOfVariable(node.args[1], scope);
        if (node.args[0].args === 'request' && scope.environment.hidesObjectInRequest) checkRequestField(node.args[1]);
      }
      return partOf(first, node.op === '.?');
    case '[]':
    case '[?]':
      return first?.name === 'list' && node.op === '[]' ? first.item : partOf(first, node.op === '[?]');
    case 'list':
      checkAlike(types, 'items of a list', scope);
      return { name: 'list', item: types.every((type) => type && type.name === first?.name) ? first : undefined };
    case 'map':
      checkAlike(
        types.filter((_, index) => index % 2 === 1),
        'values of a map',
        scope,
      );
      return { name: 'map' };
    case '!_':
    case '&&':
    case '||':
      for (const type of types) checkCondition(type);
      return BOOL;
    case '?:':
      checkCondition(first);
      return joined(second, third);
    case '==':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      checkOperands(node.op, first, second);
      return BOOL;
    case 'in':
      return BOOL;
    case '+':
      checkOperands(node.op, first, second);
      if (first?.name === 'dyn' && second?.name === 'dyn') return DYN;
      return first && second && [first, second].find(isPrimitive);
    default:
      return undefined;
  }
}

function isPrimitive(type: Type | undefined): type is Type {
  return type !== undefined && PRIMITIVES.includes(type.name);
}

/** The type of something that is either of the two. */
function joined(a: Type | undefined, b: Type | undefined): Type | undefined {
  if (!a || !b) return undefined;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  return a.name === b.name ? { name: a.name } : undefined;
}

/** Of a field or an item. */
function partOf(whole: Type | undefined, isOptional: boolean): Type | undefined {
  if (whole?.name === 'optional') return whole.item?.name === 'dyn' ? whole : undefined;
  if (whole?.name !== 'dyn') return undefined;
  return isOptional ? { name: 'optional', item: DYN } : DYN;
}

function typeOfName(name: string, { environment, locals, variables, hasParams }: TypeScope): Type | undefined {
  if (locals?.has(name)) return locals.get(name);
  if (name === 'object' || name === 'oldObject' || (name === 'params' && hasParams)) return DYN;
  if (environment.variables.includes(name) || environment.libraries.includes(name)) return undefined;
  if (name === 'params') throw new CelTypeError('the expression reads params, and the policy has no paramKind', true);
  const meant = variables?.has(name)
    ? `variables.${name}`
    : ['spec', 'metadata'].includes(name)
      ? `object.${name}`
      : misspeltFor(name, [...(locals?.keys() ?? []), ...environment.variables]);
  throw new CelTypeError(`the expression reads ${name}, which is not declared${didYouMean(meant)}`);
}

function typeOfVariable(name: string, { variables }: TypeScope): Type | undefined {
  const type = variables?.get(name);
  // The API server forgets that a variable is an optional.
  if (!variables || variables.has(name)) return type?.name === 'optional' ? undefined : type;
  const meant = didYouMean(misspeltFor(name, [...variables.keys()]));
  throw new CelTypeError(`the expression reads variables.${name}, which is not defined at this point${meant}`, true);
}

function checkRequestField(name: string): void {
  if (name === 'object' || name === 'oldObject') {
    throw new CelTypeError(`request has no field ${name}${didYouMean(name)}`);
  }
}

function typeOfCall(call: Call, scope: TypeScope): Type | undefined {
  const { name, receiver, args } = call;
  const { environment, locals } = scope;
  const library = receiver?.op === 'id' && !locals?.has(receiver.args) ? receiver.args : undefined;
  if (environment.lacks.includes(library ?? (receiver ? '' : name))) {
    const called = library ? `${library}.${name}` : name;
    throw new CelTypeError(`the expression calls ${called}, which ${environment.name} does not have`);
  }
  const known = [...RESULTS.keys(), ...MACROS.keys(), 'orValue'];
  const meant = known.find((other) => other.toLowerCase() === name.toLowerCase());
  if (meant && meant !== name) throw new CelTypeError(`there is no function ${name}${didYouMean(meant)}`);

  // What stands before a function that Podmit does not know may be a newer library.
  const target = receiver && (meant || !library) ? typeOf(receiver, scope) : undefined;
  if (receiver && MACROS.has(name) && args.length > 1) return typeOfMacro(call, target, scope);
  const inner = name === 'format' || name === 'literal_' ? { ...scope, mayMix: true } : scope;
  const [first] = args.map((argument) => typeOf(argument, inner));
  if (name === 'orValue') return target?.name === 'optional' ? joined(target.item, first) : undefined;
  return RESULTS.get(name);
}

function typeOfMacro({ name, args }: Call, range: Type | undefined, scope: TypeScope): Type | undefined {
  const count = args.length >= (MACROS.get(name) ?? 0) ? 2 : 1;
  const item = range?.name === 'dyn' ? DYN : range?.item;
  const locals = new Map(scope.locals);
  for (const variable of args.slice(0, count)) {
    if (variable.op === 'id') locals.set(variable.args, count === 1 ? item : undefined);
  }
  const result = args
    .slice(count)
    .map((argument) => typeOf(argument, { ...scope, locals }))
    .at(-1);
  if (name === 'filter' || RESULTS.has(name)) checkCondition(result);
  if (name === 'filter') return { name: 'list', item };
  return name === 'map' ? { name: 'list', item: result } : RESULTS.get(name);
}

function checkCondition(type: Type | undefined): void {
  if (type && type.name !== 'bool' && type.name !== 'dyn') {
    throw new CelTypeError(`the expression has ${type.name} where a bool is needed`);
  }
}

function checkOperands(operator: string, a: Type | undefined, b: Type | undefined): void {
  if (!isPrimitive(a) || !isPrimitive(b) || a.name === b.name) return;
  if (/[<>]/.test(operator) && NUMBERS.includes(a.name) && NUMBERS.includes(b.name)) return;
  throw new CelTypeError(`the expression has ${a.name} ${operator} ${b.name}, and those types do not go together`);
}

function checkAlike(types: readonly (Type | undefined)[], what: string, scope: TypeScope): void {
  const [a, b] = new Set(types.flatMap((type) => type?.name ?? []));
  if (!b || scope.mayMix) return;
  throw new CelTypeError(`the ${what} must have one type, and these are ${a} and ${b}. Put dyn() around each`);
}
