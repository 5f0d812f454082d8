// The entries of a rule's `context` that come from outside the policy.
import type { Resource } from '../../../kubernetes/resource';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import { Doubt } from '../../truth';
import { dataOf } from '../project';
import type { Reader } from '../reader';

const REMOTE: Readonly<Record<string, string>> = {
  apiCall: 'an API call',
  imageRegistry: "a look-up of an image's metadata",
  globalReference: "Kyverno's global context",
};

/** Why an entry cannot be had, if it never can. */
export function remoteSource(entry: Value): Doubt | undefined {
  const [key, what] = Object.entries(REMOTE).find(([name]) => entry.get(name).isSet) ?? [];
  return key ? new Doubt(`the variable ${entry.get('name').string} comes from ${what}`, entry.get(key)) : undefined;
}

/** Throws a doubt unless the project has it. */
export function configMapOf(entry: Value, policy: Resource, reader: Reader): DataMap {
  const name = reader.text(entry.get('configMap', 'name'));
  const home = policy.kind === 'Policy' ? policy.namespace : undefined;
  const namespace = reader.text(entry.get('configMap', 'namespace')) || (home ?? 'default');
  return { data: dataOf(reader.project, 'ConfigMap', namespace, name), metadata: { name, namespace } };
}
