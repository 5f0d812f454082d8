// What a CEL expression sees of a request and the project.
import type { Value } from '../../yaml/value';
import { holds, toCel, type Activation } from '../expressions/cel';
import { withLazy } from '../expressions/lazy';
import type { Subject } from '../model';
import { all, Doubt, type Truth } from '../truth';
import { dataKindOf, dataOf, type Project } from './project';
import { requestVariable, type Request } from './request';

export function activationOf(request: Request, subject: Subject, project: Project): Activation {
  const variables = withLazy({ request: requestVariable(request), oldObject: null }, [
    ['object', () => toCel(request.object())],
    ['namespaceObject', () => namespaceObject(request, subject)],
  ]);
  const resource = (plural: string, namespace: string, name: string): unknown => {
    const kind = dataKindOf(plural);
    return { kind, metadata: { name, namespace }, data: dataOf(project, kind, namespace, name) };
  };
  return { variables, host: { resource } };
}

/** Whether all of a list of `matchConditions` hold. */
export function conditionsHold(conditions: Value, activation: Activation): Truth {
  return all(conditions.items.map((condition) => holds(condition.get('expression'), activation)));
}

function namespaceObject({ namespace: name, namespaceLabels }: Request, { namespaces }: Subject): unknown {
  const [labels, ...others] = namespaceLabels;
  if (labels?.open || others.length > 0) throw new Doubt(labels?.open ?? 'the Namespace has several definitions');
  const annotations = new Map([...(namespaces[0]?.annotations ?? [])].map(([key, { value }]) => [key, value]));
  return { metadata: { name, labels: labels?.known, annotations } };
}
