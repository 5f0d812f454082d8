import { pluralOf } from '../../kubernetes/kinds';
import type { Value } from '../../yaml/value';
import { modeOfActions } from '../validations';
import { CONTROLLERS } from './image-request';

// The switches of a policy of the group policies.kyverno.io: when it applies, and what it does about a failure.

/** Whether the policy takes part in admission, and not only in background scans. */
export function admits(spec: Value): boolean {
  return spec.get('evaluation', 'admission', 'enabled').boolean !== false;
}

export function denies(spec: Value): boolean {
  return admits(spec) && modeOfActions(spec.get('validationActions')) === 'enforce';
}

/** Whether the policy is for Kubernetes objects, and not for any JSON that Kyverno's command line is given. */
export function isForKubernetes(spec: Value): boolean {
  return spec.get('evaluation', 'mode').string !== 'JSON';
}

/** Only a policy for all pods and nothing else is copied to their controllers. */
export function isGeneratedFor(spec: Value, kind: string): boolean {
  const constraints = spec.get('matchConstraints');
  const [rule, ...others] = constraints.get('resourceRules').items;
  const only = (key: string, name: string): boolean =>
    rule?.get(key).items.length === 1 && rule.get(key, 0).string === name;
  const chosen = spec.get('autogen', 'podControllers', 'controllers');
  return (
    CONTROLLERS.includes(kind) &&
    kind !== 'ReplicationController' &&
    (chosen.isUnset || chosen.items.some(({ string }) => string === pluralOf(kind))) &&
    others.length === 0 &&
    only('apiGroups', '') &&
    only('apiVersions', 'v1') &&
    only('resources', 'pods') &&
    !rule?.get('resourceNames').isSet &&
    constraints.get('objectSelector').keys.length + constraints.get('excludeResourceRules').items.length === 0
  );
}
