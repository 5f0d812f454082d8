// The entries of a rule's `context` that come from outside the policy.
import type { Resource } from '../../../kubernetes/resource';
import { Unknown } from '../../../kubernetes/tristate';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import type { PolicyReader } from '../reader';
import { dataOf } from '../resources';

const REMOTE: Readonly<Record<string, string>> = {
  apiCall: 'an API call',
  imageRegistry: "a look-up of an image's metadata",
  globalReference: "Kyverno's global context",
};

/** Why an entry cannot be had, if it never can. */
export function remoteSource(entry: Value): Unknown | undefined {
  const [key, what] = Object.entries(REMOTE).find(([name]) => entry.get(name).isSet) ?? [];
  return key ? new Unknown(`the variable ${entry.get('name').string} comes from ${what}`, entry.get(key)) : undefined;
}

/** Throws an `Unknown` unless the project has it. */
export function configMapOf(entry: Value, policy: Resource, reader: PolicyReader): DataMap {
  const name = reader.text(entry.get('configMap', 'name'));
  const home = policy.kind === 'Policy' ? policy.namespace : undefined;
  const namespace = reader.text(entry.get('configMap', 'namespace')) || (home ?? 'default');
  return { data: dataOf(reader.project, 'ConfigMap', namespace, name), metadata: { name, namespace } };
}
