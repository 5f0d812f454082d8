// Kubernetes' admission policies and their bindings, and the parts of them that other engines borrow.
import { API_SERVER } from '../../expressions/cel-environments';
import type { CelEnvironment } from '../../expressions/cel-types';
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';
import { cel, patchIn } from './expression';
import { inTheirGroups, RESOURCE } from './kind-names';
import { OPERATIONS, SELECTOR } from './selector';
import {
  atLeastOne,
  checked,
  each,
  exactlyOne,
  type MapShape,
  foreign,
  type PolicyShape,
  texts,
  unique,
} from './shape';

export const FAILURE_POLICY = 'Fail|Ignore';
export const ACTIONS: PolicyShape = ['Deny|Audit|Warn'];

/** `mark` is `+` where the lists of a rule are required. */
export function matchResources(mark: '' | '+'): MapShape {
  const rule = checked(
    {
      ...each(['text'], `apiGroups${mark} apiVersions${mark} resourceNames`),
      [`operations${mark}`]: OPERATIONS,
      [`resources${mark}`]: [RESOURCE],
      scope: 'Cluster|Namespaced|*',
    },
    inTheirGroups('apiGroups', 'resources'),
  );
  return {
    ...each([rule], 'resourceRules excludeResourceRules'),
    ...each(SELECTOR, 'namespaceSelector objectSelector'),
    matchPolicy: 'Exact|Equivalent',
  };
}

/** The lists of expressions, as an engine compiles them. */
export function expressionLists(
  environment: CelEnvironment,
): Record<'matchConditions' | 'variables' | 'validations' | 'auditAnnotations' | 'mutations', PolicyShape> {
  const [any, condition] = [cel(environment), cel(environment, 'bool')];
  const mutation = checked(
    {
      'patchType+': 'ApplyConfiguration|JSONPatch',
      applyConfiguration: { 'expression+': patchIn(environment, 'an Object') },
      jsonPatch: { 'expression+': patchIn(environment, 'a list of JSONPatch') },
    },
    hasItsPatch,
  );
  return {
    matchConditions: checked([{ 'name+': 'text', 'expression+': condition }], unique('name')),
    variables: [{ 'name+': 'text', 'expression+': any }],
    validations: [
      { 'expression+': condition, messageExpression: cel(environment, 'string'), ...texts('message reason') },
    ],
    auditAnnotations: [{ 'key+': 'text', 'valueExpression+': any }],
    mutations: [mutation],
  };
}

function hasItsPatch(mutation: Value): InvalidPolicy | undefined {
  const type = mutation.get('patchType').string;
  const key = { ApplyConfiguration: 'applyConfiguration', JSONPatch: 'jsonPatch' }[type ?? ''];
  const isRefused = key && mutation.get(key).isUnset;
  return isRefused ? new InvalidPolicy(`the patchType ${type} needs ${key}`, mutation.get(key)) : undefined;
}

const { matchConditions, variables, validations, auditAnnotations, mutations } = expressionLists(API_SERVER);

const POLICY: MapShape = {
  'matchConstraints!': checked(matchResources('+'), atLeastOne('resourceRules')),
  paramKind: texts('apiVersion+ kind+'),
  failurePolicy: FAILURE_POLICY,
  matchConditions,
  variables,
  ...each(foreign('Set that in its binding'), 'validationActions paramRef matchResources'),
};

const BINDING: MapShape = {
  'policyName+': 'text',
  matchResources: matchResources('+'),
  paramRef: checked(
    { ...texts('name namespace'), selector: SELECTOR, parameterNotFoundAction: 'Allow|Deny' },
    exactlyOne('name', 'selector'),
    saysWhatIfNotFound,
  ),
  matchConstraints: foreign('A binding has matchResources'),
};

export const VALIDATING_ADMISSION_POLICY = checked(
  { ...POLICY, validations, auditAnnotations },
  atLeastOne('validations', 'auditAnnotations'),
);
export const VALIDATING_BINDING: PolicyShape = { ...BINDING, 'validationActions+': checked(ACTIONS, deniesOrWarns) };
export const MUTATING_ADMISSION_POLICY: PolicyShape = {
  ...POLICY,
  'mutations+': mutations,
  'reinvocationPolicy+': 'Never|IfNeeded',
};
export const MUTATING_BINDING: PolicyShape = BINDING;

/** Only the first version of the API has a default. */
function saysWhatIfNotFound(paramRef: Value): InvalidPolicy | undefined {
  const hasDefault = paramRef.parent?.parent?.get('apiVersion').string?.endsWith('/v1alpha1');
  return hasDefault ? undefined : atLeastOne('parameterNotFoundAction')(paramRef);
}

function deniesOrWarns(actions: Value): InvalidPolicy | undefined {
  const hasBoth = actions.strings.includes('Deny') && actions.strings.includes('Warn');
  return hasBoth ? new InvalidPolicy('Deny and Warn may not both be set', actions, { missing: true }) : undefined;
}
