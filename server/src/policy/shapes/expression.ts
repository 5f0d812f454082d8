// The shape of a field that holds CEL.
import { CelSyntaxError, compileCel } from '../../expressions/cel';
import { type CelEnvironment, CelTypeError, type Declared, type Type, typeOf } from '../../expressions/cel-types';
import { isUnknown, orUnknown, type Unknown } from '../../kubernetes/tristate';
import { isMasked } from '../../util/mask';
import { weakMemo } from '../../util/memo';
import { didYouMean, slipsBetween } from '../../util/spelling';
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';
import { checked, type PolicyShape } from './shape';

/** A function that Podmit lacks may be a newer engine's, unless its name is nearly one of these. */
const STANDARD_FUNCTIONS = [
  'startsWith',
  'endsWith',
  'contains',
  'matches',
  'exists',
  'filter',
  'orValue',
  'lowerAscii',
];

/** `wanted` is the type that the expression must be known to have. */
export function cel(environment: CelEnvironment, wanted?: 'bool' | 'string'): PolicyShape {
  return checked('text', (field) => {
    const type = typeIn(field, environment, variablesFor(field, environment));
    if (type instanceof CelSyntaxError) return new InvalidPolicy(type.why, field);
    if (type instanceof CelTypeError) return new InvalidPolicy(type.why, field, { missing: type.isUndeclared });
    if (!wanted || !type || isUnknown(type) || type.name === wanted) return undefined;
    const cure = wanted === 'bool' ? 'Compare it, as with == true' : 'Put string() around it';
    const found =
      type.name === 'dyn' ? `, and its type is only known when it runs. ${cure}` : `, and gives ${type.name}`;
    return new InvalidPolicy(`the expression must give a ${wanted}${found}`, field);
  });
}

/** For the expression of a mutation. The type of a literal such as `Object{}` is not known here, so only others are refused. */
export function patchIn(environment: CelEnvironment, wanted: 'an Object' | 'a list of JSONPatch'): PolicyShape {
  const others = ['map', 'string', 'bool', 'int', ...(wanted === 'an Object' ? ['list'] : [])];
  return checked(cel(environment), (field) => {
    if (/^\s*JSONPatch\s*\{[^]*\}\s*$/.test(field.string ?? ''))
      return new InvalidPolicy(`the expression must give ${wanted}, and gives one JSONPatch`, field);
    const type = typeIn(field, environment, variablesFor(field, environment));
    if (!type || isUnknown(type) || !others.includes(type.name)) return undefined;
    return new InvalidPolicy(`the expression must give ${wanted}, and gives ${type.name}`, field);
  });
}

/** Nothing if something else writes a part of the expression. */
function typeIn(
  field: Value,
  environment: CelEnvironment,
  variables: Declared | undefined,
): Type | Unknown | undefined {
  const { string: text = '' } = field;
  if (!text || /\{\{|\$\{\w/.test(text) || isMasked(text)) return undefined;
  const compiled = compileCel(text);
  if (isUnknown(compiled)) return compiled;
  const { missingFunction = '' } = compiled;
  const meant = STANDARD_FUNCTIONS.find((name) => slipsBetween(name.toLowerCase(), missingFunction.toLowerCase()) <= 1);
  if (meant) return new CelTypeError(`there is no function ${missingFunction}${didYouMean(meant)}`);
  const hasParams = !holderOf(field, 'paramKind').get('paramKind').isUnset;
  return orUnknown(() => typeOf(compiled.tree, { environment, variables, hasParams }));
}

/** The nearest map above that has the key, or else the whole policy. */
function holderOf(field: Value, key: string): Value {
  const { parent } = field;
  return parent && field.get(key).kind === 'absent' ? holderOf(parent, key) : field;
}

/** The variables that the expression may read. Nothing if a template writes some of their names. */
function variablesFor(field: Value, environment: CelEnvironment): Declared | undefined {
  // These read the variables of their rule's `validate.cel`, which is not above them.
  if (field.path.includes('celPreconditions')) return undefined;
  const list = holderOf(field, 'variables').get('variables');
  const { types: all } = variablesIn(environment)(list);
  if (environment.hidesVariablesFromConditions && field.path.includes('matchConditions')) return new Map();
  const index = field.parent?.parent === list ? Number(field.parent.step) : undefined;
  return all && new Map(index === undefined ? all : [...all].slice(0, index));
}

const variablesIn = weakMemo((environment: CelEnvironment) =>
  weakMemo((list: Value) => ({ types: typesOfVariables(list, environment) })),
);

function typesOfVariables(list: Value, environment: CelEnvironment): Declared | undefined {
  if (!list.isUnset && list.kind !== 'list') return undefined;
  const types = new Map<string, Type | undefined>();
  for (const item of list.items) {
    const name = item.get('name').string ?? '';
    if (!/^\w+$/.test(name)) return undefined;
    const type = typeIn(item.get('expression'), environment, types);
    types.set(name, isUnknown(type) ? undefined : type);
  }
  return types;
}
