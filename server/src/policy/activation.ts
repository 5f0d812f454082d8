// What a CEL expression sees of a request and the project.
import { type Activation, evaluate, holds, toCel } from '../expressions/cel';
import { extend, type ScopeVariable } from '../expressions/scope';
import {
  type AdmissionRequest,
  lazyRequestFields,
  plainRequestFields,
  unknownSender,
} from '../kubernetes/admission-request';
import { all, Unknown, withLazy, type Tristate } from '../kubernetes/tristate';
import { lazy, weakMemo } from '../util/memo';
import { mapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import type { Value } from '../yaml/value';
import { annotationsOf } from './namespace-annotations';
import { dataKindOf, dataOf, type PolicyResources } from './resources';

/** Every policy reads the same object, so it is converted once. */
const variablesOf = weakMemo((request: AdmissionRequest) =>
  withLazy({ request: withLazy(plainRequestFields(request), lazyRequestFields(request)), oldObject: null }, [
    ['object', () => toCel(objectOf(request), [])],
    ['namespaceObject', () => namespaceObject(request)],
    ['authorizer', unknownSender],
  ]),
);

/** Converting an object reads all that it lists, so the `spec` of an outline is left for an expression to ask for. */
function objectOf({ object, outline }: AdmissionRequest): DataMap {
  if (!outline) return object();
  const known = { apiVersion: 'v1', kind: 'Pod', metadata: mapAt(object().metadata) };
  return withLazy(known, [['spec', () => object().spec]]);
}

export function activationOf(request: AdmissionRequest, project: PolicyResources): Activation {
  const resource = (plural: string, namespace: string, name: string): unknown => {
    const kind = dataKindOf(plural);
    return { kind, metadata: { name, namespace }, data: dataOf(project, kind, namespace, name) };
  };
  return { variables: variablesOf(request), host: { resource } };
}

/**
 * The same with a sender, for an expression of which it only matters whether it gives an error. Every sender has a name
 * and groups, so one that only quotes those gives none. What a sender may lack is still unknown.
 */
export function activationWithSender({ host, variables }: Activation): Activation {
  const userInfo = withLazy({ username: 'someone', groups: ['system:authenticated'] }, [
    ['uid', unknownSender],
    ['extra', unknownSender],
  ]);
  const request = lazy(() =>
    extend<unknown>(variables.request as Record<string, unknown>, [['userInfo', () => userInfo]]),
  );
  return { host, variables: extend(variables, [['request', request]]) };
}

/** Whether all of a list of `matchConditions` hold. */
export function conditionsHold(conditions: Value, activation: Activation): Tristate {
  return all(conditions.items.map((condition) => holds(condition.get('expression'), activation)));
}

function namespaceObject({ namespace: name, namespaceLabels, applied: { definitions } }: AdmissionRequest): unknown {
  const [labels, ...others] = namespaceLabels;
  if (labels?.open || others.length > 0) throw new Unknown(labels?.open ?? 'the Namespace has several definitions');
  const annotations = annotationsOf(definitions[0]);
  const metadata = { name, labels: labels?.known, annotations };
  return { metadata, spec: { finalizers: ['kubernetes'] }, status: { phase: 'Active' } };
}

/** The policy's `variables`, each of which sees those before it. */
export function withVariables(spec: Value, base: Activation, more: object = {}): Activation {
  const given = Object.entries(more).map(([name, value]: [string, unknown]) => [name, (): unknown => value] as const);
  const scopeWith = (count: number): Activation => {
    const variables = lazy(() => withLazy({}, own.slice(0, count)));
    return { host: base.host, variables: extend(base.variables, [...given, ['variables', variables]]) };
  };
  const own = spec
    .get('variables')
    .items.map((item, index): ScopeVariable<unknown> => [
      item.get('name').string ?? '',
      lazy(() => evaluate(item.get('expression'), scopeWith(index))),
    ]);
  return scopeWith(own.length);
}
