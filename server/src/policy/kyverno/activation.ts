// What a CEL expression sees of a request and the project.
import { holds, toCel, type Activation } from '../../expressions/cel';
import { requestVariable, type AdmissionRequest, type Applied } from '../../kubernetes/admission-request';
import { all, Unknown, withLazy, type Tristate } from '../../kubernetes/tristate';
import type { Value } from '../../yaml/value';
import { dataKindOf, dataOf, type PolicyResources } from './resources';

export function activationOf(request: AdmissionRequest, subject: Applied, project: PolicyResources): Activation {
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
export function conditionsHold(conditions: Value, activation: Activation): Tristate {
  return all(conditions.items.map((condition) => holds(condition.get('expression'), activation)));
}

function namespaceObject({ namespace: name, namespaceLabels }: AdmissionRequest, { definitions }: Applied): unknown {
  const [labels, ...others] = namespaceLabels;
  if (labels?.open || others.length > 0) throw new Unknown(labels?.open ?? 'the Namespace has several definitions');
  const annotations = new Map([...(definitions[0]?.annotations ?? [])].map(([key, { value }]) => [key, value]));
  return { metadata: { name, labels: labels?.known, annotations } };
}
